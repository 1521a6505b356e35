"""The copies of a skill that wait in quarantine. The branch has the newest, and history the others."""

from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.library import layout
from skillforge.library.history.revert import DISCARDED, undone
from skillforge.library.history.timeline import Timeline
from skillforge.library.revision import Revision
from skillforge.store.history import log
from skillforge.store.message import Commit
from skillforge.store.objects import Entry


class Copy(NamedTuple):
    commit: Commit  # that set it aside
    entry: Entry


def copies(revision: Revision, name: str) -> list[Copy]:
    """Those that were neither restored nor discarded since the quarantine was last empty, newest first."""
    objects, timeline, gone = revision.objects, Timeline(revision, name), undone(revision)
    discards = log(objects.path, revision.commit, f"^{revision.vendor}", grep=f"^{DISCARDED}: ")
    settled = gone | {one.trailers.get(DISCARDED) for one in discards if one.id not in gone}
    found = []
    for commit in timeline.everything():
        if commit.id in settled or not commit.parents:
            continue
        then, before = timeline.name_at(commit.id), revision.at(commit.parents[0])
        if not revision.at(commit.id).is_quarantined(then):
            if before.is_quarantined(then):
                break
        elif commit.op == "quarantine" and (entry := before.entry(then)):
            found.append(Copy(commit, entry))
    return found if revision.is_quarantined(name) else []


def take_out(revision: Revision, name: str, commit: str) -> tuple[Copy, dict[str, Entry | None]]:
    """The copy that this commit set aside, and the change that leaves only the others in quarantine."""
    waiting = copies(revision, name)
    if not (copy := next((one for one in waiting if one.commit.id == commit), None)):
        raise SkillforgeError(f"That copy of {name} is no longer in quarantine.")
    others = (one.entry for one in waiting if one is not copy)
    return copy, {f"{layout.QUARANTINE}/{name}": next(others, None)}
