"""Where the features meet: what each does around a read or a write, and adds to `status`, `doctor` and `run`.

An entry is a lambda over a lazy module, so that a feature is imported only when its turn comes.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillforge.connect.live import Live, entries
from skillforge.core.home import Home
from skillforge.core.lazy import LazyModule
from skillforge.hosts.routing import CONNECTIONS
from skillforge.library.context import Context, Triggers
from skillforge.store.store import agent_named

if TYPE_CHECKING:
    from skillforge.connect import activity, checkup, links, overlaps, problems, silence
    from skillforge.hosts import connections
    from skillforge.learn import checkup as model_checkup
    from skillforge.learn import remembering, resolver, unkept
    from skillforge.learn.fate import Advice
    from skillforge.learn.prove import defeats, retesting
    from skillforge.library import doctor, proposals, status, usage, workspace
    from skillforge.library.sync import exchange
    from skillforge.observe import stalling, stats
    from skillforge.observe.ledger import Ledger
    from skillforge.schedule import status as runs
    from skillforge.schedule import waiting
else:
    resolver = LazyModule("skillforge.learn.resolver")
    status = LazyModule("skillforge.library.status")
    exchange = LazyModule("skillforge.library.sync.exchange")
    proposals = LazyModule("skillforge.library.proposals")
    workspace = LazyModule("skillforge.library.workspace")
    activity = LazyModule("skillforge.connect.activity")
    checkup = LazyModule("skillforge.connect.checkup")
    overlaps = LazyModule("skillforge.connect.overlaps")
    silence = LazyModule("skillforge.connect.silence")
    problems = LazyModule("skillforge.connect.problems")
    model_checkup = LazyModule("skillforge.learn.checkup")
    doctor = LazyModule("skillforge.library.doctor")
    links = LazyModule("skillforge.connect.links")
    connections = LazyModule("skillforge.hosts.connections")
    stalling = LazyModule("skillforge.observe.stalling")
    usage = LazyModule("skillforge.library.usage")
    remembering = LazyModule("skillforge.learn.remembering")
    runs = LazyModule("skillforge.schedule.status")
    stats = LazyModule("skillforge.observe.stats")
    defeats = LazyModule("skillforge.learn.prove.defeats")
    retesting = LazyModule("skillforge.learn.prove.retesting")
    unkept = LazyModule("skillforge.learn.unkept")
    waiting = LazyModule("skillforge.schedule.waiting")


def _is_connected(context: Context) -> bool:
    return (context.home.root / CONNECTIONS).exists()


def _is_in_project() -> bool:
    with suppress(FileNotFoundError):
        folders = (Path.cwd(), *Path.cwd().parents)
        return any(os.path.exists(one / name) for one in folders for name in (".git", ".agents"))
    return False


def _gather(context: Context) -> None:
    if _is_connected(context) or entries(Live(context.home.root).spool(context.agent)):
        activity.gather(context.home, context.agent, context.store.wait)


def _update_links(context: Context) -> None:
    if _is_connected(context):
        with context.warning("The hosts' links were not updated"):
            links.follow(context.home, context.agent, context.store.wait, tell=context.remark)


def _records_names(context: Context) -> bool:
    return _is_connected(context) and connections.read_record(context.home).has_names


def _rename_recorded(context: Context, renames: Mapping[str, str]) -> None:
    links.rename(context.home, context.agent, dict(renames))


TRIGGERS = Triggers(
    new_resolver=lambda context: resolver.ProseResolver(context),
    before_read=[
        _gather,
        # Git runs no hook when `core.hooksPath` is set, so reading catches up with a plain `git revert`.
        lambda context: workspace.write_back_or_warn(context),
    ],
    before_write=[
        _gather,
    ],
    after_commit=[
        _update_links,
        lambda context: usage.follow_merge(context),
        lambda context: workspace.write_back_or_warn(context),
    ],
    after_project_change=[lambda context: links.hide_again(context.home)],
    wants_renames=[_records_names],
    on_rename=[_rename_recorded],
)

# The lines of `status`, in the order shown.
STATUS: list[status.Question] = [
    lambda context, revision, draft: problems.status_notes(context),
    lambda context, revision, draft: (
        overlaps.status_notes(context) if _is_connected(context) or _is_in_project() else []
    ),
    lambda context, revision, draft: silence.status_notes(context) if _is_connected(context) else [],
    lambda context, revision, draft: exchange.status_notes(context, revision),
    lambda context, revision, draft: remembering.status_notes(context, revision),
    lambda context, revision, draft: stats.status_notes(context, revision),
    lambda context, revision, draft: unkept.status_notes(context),
    lambda context, revision, draft: stalling.status_notes(context),
    lambda context, revision, draft: status.status_notes(context, revision, draft),
    lambda context, revision, draft: (
        retesting.status_notes(context, revision) if defeats.has_defeats(context) else []
    ),
    lambda context, revision, draft: proposals.status_notes(context, revision),
    lambda context, revision, draft: workspace.status_notes(context),
    lambda context, revision, draft: runs.status_notes(context),
]

# The checks of `doctor` by topic, in the order shown, and what `doctor --fix` does before them.
DOCTOR: doctor.Checks = {
    "library": lambda one: doctor.check_library(one, STATUS),
    "model": lambda one: model_checkup.check_model(one),
    "hosts": lambda one: checkup.check_hosts(one),
    "skills": lambda one: doctor.check_skills(one),
}
REPAIRS: list[Callable[[Context], None]] = [
    lambda context: doctor.repair_library(context),
    lambda context: checkup.repair_hosts(context),
]

# What `run` does besides reflection is listed in `schedule.cycle.PASSES`.


def why_waiting(context: Context, ledger: Ledger) -> Advice:
    """What the schedule tells `why` about the turns that reflection has yet to read."""
    return waiting.why_waiting(context, ledger)


def open_context(
    home: str | os.PathLike[str] | None = None,
    agent: str | None = None,
    *,
    on_notice: Callable[[str], None] | None = None,
    on_remark: Callable[[str], None] | None = None,
    on_progress: Callable[[str], None] | None = None,
    clock: Callable[[], float] = time.time,
) -> Context:
    """A context in which every feature takes part. Its arguments are those of `Library`."""
    return Context(
        Home(home),
        agent_named(agent),
        TRIGGERS,
        on_notice=on_notice,
        on_remark=on_remark,
        on_progress=on_progress,
        clock=clock,
    )
