"""Learn from the conversations before `init`. Nobody knew that those would teach, so all is only proposed."""

from skillforge.core.errors import SkillforgeError
from skillforge.learn.reflect.report import Reflection
from skillforge.learn.reflect.run import reflect
from skillforge.learn.runs import check_learning_is_on, observe_into
from skillforge.library.context import Context
from skillforge.library.proposals import Queue
from skillforge.model import require_model
from skillforge.observe.ledger import open_ledger
from skillforge.observe.logs import find_logs
from skillforge.observe.watch import watched

_SECONDS = 14 * 86400
_ENOUGH_PROPOSALS = 5  # to stop at, so that the wait is short and today's budget lasts


def transcripts(context: Context) -> list[str]:
    """List the watched transcripts that changed in the past two weeks."""
    places = [path for path in watched(context)[0] if path.exists()]
    return [str(path) for path in find_logs(places, context.clock() - _SECONDS)]


def learn(context: Context) -> Reflection:
    """Reflect until there is enough to review. Later runs read the turns that are left, as proposals too.

    The report is of all its reflections together. A failure raises only if there is nothing to show.
    """
    check_learning_is_on(context)
    require_model(context)
    warnings = _observe(context)
    whole = latest = reflect(context)
    whole.warnings += warnings
    while latest.left and latest.reviewed and not _has_enough(context, whole):
        try:
            latest = reflect(context)
        except SkillforgeError as error:
            context.notify(f"Learning stopped early. {error.message} {error.hint}".strip())
            break
        whole.extend(latest)
    return whole


def _has_enough(context: Context, report: Reflection) -> bool:
    return len(report.proposed) >= _ENOUGH_PROPOSALS or Queue(context).is_full()


def _observe(context: Context) -> list[str]:
    """Read the past conversations into the ledger, and return the warnings."""
    with open_ledger(context.home, context.agent) as ledger:
        ledger.reread_filtered_logs()
        try:
            return observe_into(context, ledger, finish=True, since=context.clock() - _SECONDS)
        finally:
            ledger.mark_unread_for_review()
