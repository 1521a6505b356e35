"""What reaches a project: its own skills, its rules for shared skills, and memory.

The start hook imports this, so it imports nothing heavy, and reads a worktree as well as a commit.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillforge.learn.project import Project, find_project
from skillforge.library import layout
from skillforge.library.memos import Files
from skillforge.text.sameness import is_same

if TYPE_CHECKING:
    from skillforge.learn.memory import Entry
    from skillforge.library.catalogue import Skill


class WorktreeFiles(NamedTuple):
    """A worktree, read as a commit's tree is."""

    root: Path

    def text(self, path: str) -> str:
        file = self.root / path
        return file.read_text("utf-8", "replace") if file.is_file() else ""

    def children(self, path: str) -> Collection[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.listdir(self.root / path)
        return []


def reaches(owner: str | None, project: Project | None) -> bool:
    """Whether what belongs to the project named `owner`, or to none, holds in `project`."""
    return not owner or bool(project and project.owns(owner))


def skill_reaches(files: Files, name: str, project: Project | None) -> bool:
    return reaches(layout.project_of(files, name), project)


def skills_in(folder: str | os.PathLike[str] | None, skills: list[Skill]) -> list[Skill]:
    """Leave out the skills of other projects than that of `folder`, by default the current one."""
    project = find_project(folder or ".")
    return [skill for skill in skills if reaches(skill.project, project)]


def worded(entry: Entry) -> str:
    """Return an entry's words for an agent. A rule names what it overrides, which the skill still says."""
    return (
        f'{entry.text} (instead of "{entry.instead_of}")' if entry.skill and entry.instead_of else entry.text
    )


def in_force(entries: Sequence[Entry], project: Project | None) -> list[Entry]:
    """Return the entries that hold in a project, less the global ones to which it has an exception."""
    holds = cache(lambda owner: reaches(owner, project))
    held = [entry for entry in entries if holds(entry.project)]
    overruled = [entry.instead_of for entry in held if entry.instead_of]
    return [
        entry for entry in held if entry.project or not any(is_same(entry.text, old) for old in overruled)
    ]
