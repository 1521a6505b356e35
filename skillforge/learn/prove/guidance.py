"""What an agent is given in a trial: one skill with its project's rules, or else memory."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from skillforge.core.files import Folder
from skillforge.learn.memory import all_entries
from skillforge.learn.project import Project
from skillforge.learn.prove.cases import Case
from skillforge.learn.scope import in_force
from skillforge.learn.start_context import entry_line
from skillforge.library import layout
from skillforge.library.memos import ENTRY_FILES, MEMOS, RULES
from skillforge.library.revision import Revision


class Guidance(NamedTuple):
    skill: str  # empty if there is none
    folder: Folder
    notes: str  # as the start of a conversation gives them

    @property
    def fingerprint(self) -> str:
        """Leaves out the skill's name, so that a result outlives a renaming of its folder."""
        return hashlib.sha256(repr((sorted(self.folder.items()), self.notes)).encode()).hexdigest()


NO_GUIDANCE = Guidance("", {}, "")


def guidance_for(revision: Revision, case: Case, skill: str = "") -> Guidance:
    """Return what holds for a test at a revision. `skill` is its skill's name there, if that differs."""
    name = "" if case.skill == layout.MEMORY_TESTS else skill or case.skill
    project = Project(case.project, Path(case.project), True) if case.project else None
    held = [entry for entry in in_force(all_entries(revision.tree), project) if entry.skill == name]
    sections = {kind: "".join(entry_line(one) for one in held if one.kind == kind) for kind in ENTRY_FILES}
    notes = "\n".join(f"## {MEMOS.get(kind, RULES).title}\n{text}" for kind, text in sections.items() if text)
    folder = revision.folder(name) if name and revision.has(name) else {}
    return Guidance(name if folder else "", folder, notes)
