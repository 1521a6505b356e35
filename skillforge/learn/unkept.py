"""What was heard and not kept, for `log` and `status`."""

from skillforge.core.state import open_state
from skillforge.core.text import count
from skillforge.learn.fate import Fate, how_to_teach
from skillforge.learn.heard import Stage, Unkept, current_unkept
from skillforge.library.context import Context, Note
from skillforge.library.memos import MEMOS
from skillforge.library.revision import Revision
from skillforge.store.message import iso_time

_RECENT_DAYS = 7
_OPENINGS = {
    Stage.SCOUT: "It seemed to teach, but no lesson was drafted.",
    Stage.CHECK: "A check refused it.",
    Stage.VERIFIER: "",  # its reasons name it
}


def list_unkept(context: Context, name: str | None = None, limit: int | None = None) -> list[Fate]:
    """What was not kept, newest first. `name` may also be a skill that was removed, or never made."""
    records, revision = read_unkept(context), _committed(context)
    if name is not None:
        names = revision.aliases(name) if revision and revision.has(name) else [name]
        records = [record for record in records if record.target in names]
        if not records and name not in (*MEMOS, "instructions"):
            (revision or context.revision()).existing(name)
    return [fate_of(record, revision) for record in records[:limit]]


def status_notes(context: Context) -> list[Note]:
    since = context.clock() - _RECENT_DAYS * 86400
    recent = {(record.turn, record.said) for record in read_unkept(context) if record.time >= since}
    text = f"{count(len(recent), 'thing')} heard and not kept in the last {_RECENT_DAYS} days"
    return [Note("unkept", text, "skillforge log --unkept")] if recent else []


def read_unkept(context: Context) -> list[Unkept]:
    if not context.home.state.exists():
        return []
    with open_state(context.home) as state:
        return current_unkept(context, state)


def fate_of(record: Unkept, revision: Revision | None) -> Fate:
    return Fate(
        "undrafted" if record.stage == Stage.SCOUT else "dropped",
        f"{_OPENINGS[record.stage]} {record.reason}".strip(),
        how_to_teach(revision, record.target),
        record.said,
        iso_time(record.time),
        turn=record.turn,
        target=record.target,
        lesson=record.lesson,
        stage=record.stage.value,
        run=record.run,
    )


def _committed(context: Context) -> Revision | None:
    """The skills at the last commit, which spares `log` a second look through the worktree."""
    tip = context.store.exists() and context.store.tip(context.branch)
    return Revision(context.store.objects, tip, context.store.vendor()) if tip else None
