"""What an agent is given in a trial: one skill with its project's rules, or else memory."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skillforge.core.files import File, Folder
from skillforge.learn.memory import Entry, all_entries
from skillforge.learn.project import Project
from skillforge.learn.prove.cases import Case
from skillforge.learn.scope import in_force
from skillforge.learn.start_context import entry_line
from skillforge.library import layout
from skillforge.library.memos import ENTRY_FILES, MEMOS, RULES
from skillforge.library.revision import Revision
from skillforge.merge import Prefer, merge_folders

EVALS = "evals"  # the folder of a skill's own tests
_NOTES = f"{EVALS}/notes.md"  # a path that no guidance has, under which notes are merged


class Guidance(NamedTuple):
    skill: str  # empty if there is none
    folder: Folder
    notes: str  # as the start of a conversation gives them

    @property
    def fingerprint(self) -> str:
        """Leaves out the skill's name, so that a result outlives a renaming of its folder."""
        return hashlib.sha256(repr((sorted(self.folder.items()), self.notes)).encode()).hexdigest()


NO_GUIDANCE = Guidance("", {}, "")


def guidance_for(
    revision: Revision, case: Case, skill: str = "", omit: Callable[[Entry], bool] = lambda _: False
) -> Guidance:
    """Return what holds for a test at a revision. `skill` is its skill's name there, if that differs.

    `omit` leaves out entries of memory, so that a rule to which one is an exception holds again.
    """
    name = "" if case.skill == layout.MEMORY_TESTS else skill or case.skill
    project = Project(case.project, Path(case.project), True) if case.project else None
    entries = [entry for entry in all_entries(revision.tree) if not omit(entry)]
    held = [entry for entry in in_force(entries, project) if entry.skill == name]
    sections = {kind: "".join(entry_line(one) for one in held if one.kind == kind) for kind in ENTRY_FILES}
    notes = "\n".join(f"## {MEMOS.get(kind, RULES).title}\n{text}" for kind, text in sections.items() if text)
    folder = without_evals(revision.folder(name)) if name and revision.has(name) else {}
    return Guidance(name if folder else "", folder, notes)


def without_evals(folder: Folder) -> Folder:
    """Leave out a skill's own tests, which would tell the agent what is expected."""
    return {path: file for path, file in folder.items() if not layout.is_in(path.lower(), EVALS)}


def with_change(guidance: Guidance, old: Guidance, new: Guidance) -> tuple[Guidance, bool]:
    """Make the change from `old` to `new`, and say if it merged cleanly. In a conflict the change wins."""
    base, ours, theirs = (one.folder | {_NOTES: File.of(one.notes)} for one in (old, guidance, new))
    merge = merge_folders(base, ours, theirs, reverting=True, prefer=Prefer.THEIRS)
    folder, notes = without_evals(merge.files), merge.files[_NOTES].text
    return Guidance((guidance.skill or new.skill) if folder else "", folder, notes), not merge.conflicts
