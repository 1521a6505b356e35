"""What a run needs as it begins, whether it reflects, curates or consolidates."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.learn.heard import current_unkept
from skillforge.learn.watch.records import Records
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.observe.ledger import Ledger, open_ledger, scratch_ledger
from skillforge.observe.watch import make_observer, reading_progress, watched
from skillforge.store.store import DEFAULT_AGENT, agent_named


def check_learning_is_on(context: Context) -> None:
    if not context.settings.learn.enabled:
        raise SkillforgeError(
            f"Learning is switched off for the agent {context.agent}.",
            "`skillforge config set learn.enabled true` switches it on.",
        )


def new_run_id(context: Context) -> str:
    """Make the id that a run's commits share, and that `revert --run` takes."""
    return time.strftime("%Y%m%d-", time.gmtime(context.clock())) + os.urandom(3).hex()


def program_for(agent: str) -> str:
    """Return the start of a command that acts for this agent, whichever `$SKILLFORGE_AGENT` names."""
    return "skillforge" if agent == DEFAULT_AGENT == agent_named(None) else f"skillforge --agent {agent}"


def draft_revision(context: Context) -> Revision:
    """Return the skills as the next write would find them, even before there is a library."""
    return context.write(Revision.of, dry_run=True)


@contextmanager
def ledger_for(context: Context, dry_run: bool) -> Iterator[Ledger]:
    """Open the agent's ledger. A dry run gets a copy, to read into and throw away."""
    if not dry_run:
        with open_ledger(context.home, context.agent) as ledger:
            current_unkept(context, ledger.db)  # so that old and excluded records go though nobody looks
            Records(context, ledger.db).forget()
            yield ledger
        return
    with scratch_ledger() as scratch:
        if context.home.state.exists():
            with open_ledger(context.home, context.agent) as real:
                real.db.backup(scratch.db)
        yield Ledger(scratch.db, context.agent)


def observe_into(
    context: Context,
    ledger: Ledger,
    named: Sequence[Path] = (),
    finish: bool = False,
    since: float | None = None,
) -> list[str]:
    """Read the named transcripts, or else the watched ones, into the ledger. Return the warnings."""
    paths, wanted = (named, None) if named else watched(context, since)
    found = [path for path in paths if named or path.exists()]
    observer = make_observer(context, ledger, wanted, finish or bool(named))
    return observer.observe(found, reading_progress(context), since or 0).warnings
