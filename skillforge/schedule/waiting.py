"""Why reflection has yet to read the turns that wait, and what would let it."""

from skillforge.core.text import count
from skillforge.learn.fate import Advice
from skillforge.learn.journal import REFLECT, Journal
from skillforge.learn.runs import draft_revision
from skillforge.library.context import Context
from skillforge.library.proposals import Queue
from skillforge.model import Budget, BudgetError
from skillforge.observe.ledger import Ledger
from skillforge.schedule.due import decide_reflection

_NOW = "`skillforge reflect` reads it now."


def why_waiting(context: Context, ledger: Ledger) -> Advice:
    """Name the first obstacle: a setting, then the model, the budget and the schedule."""
    settings, journal = context.settings, Journal(context)
    if not settings.learn.enabled:
        return Advice("Learning is off.", "`skillforge config set learn.enabled true` switches it on.")
    if not (settings.learn.facts or settings.learn.skills):
        hint = "`skillforge config set learn.skills true` switches one on."
        return Advice("learn.facts and learn.skills are both off.", hint)
    if not settings.has_model:
        return Advice("No model is set.", "`skillforge init` finds one.")
    record = journal.record(REFLECT)
    if record.failures:
        reason = f"{count(record.failures, 'reflection')} in a row failed: {record.error}"
        return Advice(reason, "`skillforge doctor` tests the model.")
    try:
        journal.check_daily_runs()
    except BudgetError as error:
        return Advice(error.message, error.hint)
    if context.home.state.exists() and (advice := _budget_spent(context)):
        return advice
    if settings.schedule.mode == "on-demand":
        return Advice("schedule.mode is on-demand.", _NOW)
    if settings.autonomy == "review" and Queue(context, draft_revision(context)).is_full():
        return Advice(
            "The queue of proposals is full.", "Approve or reject some: `skillforge proposals list`."
        )
    if record.skipped and record.tried > record.succeeded:  # as when a call was too large for what is left
        return Advice(f"The last try was put off: {record.reason}", _NOW)
    if reason := decide_reflection(settings, record, ledger, context.clock()).reason:
        return Advice(f"Reflection is not due: {reason}.", _NOW)
    return Advice("The next `run` will reflect.", _NOW)


def _budget_spent(context: Context) -> Advice | None:
    spent = Budget.of(context).spending()
    for setting, is_spent in (
        ("budget.daily_tokens", spent.tokens >= spent.token_cap),
        ("budget.daily_cost", spent.cost_cap and spent.cost >= spent.cost_cap),
    ):
        if is_spent:
            return Advice(f"Today's budget is spent: {spent}.", f"Wait until tomorrow, or raise {setting}.")
    return None
