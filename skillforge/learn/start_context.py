"""What an agent should know as it starts: memory, its notes on itself, and an index of its skills.

The start hook imports this, so it imports nothing heavy.
"""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from skillforge.core.redact import redact
from skillforge.core.text import fitting, one_line, printable
from skillforge.learn.memory import Entry, all_entries
from skillforge.learn.project import Project, find_project
from skillforge.learn.scope import WorktreeFiles, in_force, reaches, skill_reaches, worded
from skillforge.library import layout
from skillforge.library.memos import ENTRY_FILES, MEMOS, RULES
from skillforge.skill.layout import main_file

_TITLES = {
    **{kind: memo.title for kind, memo in MEMOS.items()},
    "rules": RULES.title,
    "own skills": "This project's skills (when one fits the task, read its file and follow it)",
    "skills": "Skills (read one with `skillforge read NAME`)",
}
_DESCRIPTION_LENGTHS = (1024, 250, 120, 60, 0)


class StartContext(NamedTuple):
    text: str
    left_out: dict[str, int]  # entries that did not fit, by their section's key


class _Redacted(WorktreeFiles):
    def text(self, path: str) -> str:
        return redact(super().text(path))


def build_context(
    worktree: Path,
    folder: str | os.PathLike[str],
    limit: int,
    skills: Mapping[str, str] | None = None,
    linked: Collection[str] = (),
) -> StartContext:
    """Write at most `limit` characters for an agent in `folder`. `skills` has descriptions by name.

    The project's own skills are offered with their paths, except the `linked` ones that the host lists.
    The sections share the room evenly, and one that needs less leaves the rest to the others. An entry
    is given whole or not at all, the newest first; descriptions shrink before any skill is left out.
    """
    project, files = find_project(folder), WorktreeFiles(worktree)
    disabled = files.children(layout.DISABLED)
    held = [
        entry
        for entry in in_force(all_entries(_Redacted(worktree)), project)
        if not entry.skill or (entry.skill not in disabled and skill_reaches(files, entry.skill, project))
    ]
    indexes = {"own skills": _own_skills(files, project, {*disabled, *linked}), "skills": skills or {}}
    return fit_context(held, indexes, limit)


def fit_context(
    held: Collection[Entry], indexes: Mapping[str, Mapping[str, str]], limit: int
) -> StartContext:
    sections = {kind: [entry_line(entry) for entry in held if entry.kind == kind] for kind in ENTRY_FILES}
    sections |= {kind: skill_index(listed, limit) for kind, listed in indexes.items()}
    waiting = sorted(filter(sections.get, sections), key=lambda kind: _size(sections[kind]))
    texts, left_out, room = {}, {}, limit + 1
    for done, kind in enumerate(waiting):
        title = f"## {_TITLES[kind]}\n"
        share = room // (len(waiting) - done) - len(title) - 1
        lines = skill_index(indexes[kind], share) if kind in indexes else sections[kind]
        if kept := fitting(reversed(lines), share, len)[::-1]:
            texts[kind] = title + "".join(kept)
            room -= len(texts[kind]) + 1
        if len(kept) < len(lines):
            left_out[kind] = len(lines) - len(kept)
    return StartContext("\n".join(texts[kind] for kind in sections if kind in texts), left_out)


def _own_skills(files: WorktreeFiles, project: Project, left_out: Collection[str]) -> dict[str, str]:
    """Map the name and path of each of the project's own skills to its description."""
    found = {}
    for name in sorted(files.children(layout.SKILLS)):
        owner, folder = layout.project_of(files, name), layout.skill_path(name)
        is_offered = owner and name not in left_out and reaches(owner, project)
        if is_offered and (main := main_file(files.children(folder))):
            from skillforge.skill.header import read_header  # YAML is slow to import

            description = read_header(files.text(f"{folder}/{main}")).text("description")
            found[f"{name} ({files.root / folder / main})"] = redact(description)
    return found


def entry_line(entry: Entry) -> str:
    words = one_line(": ".join([*filter(None, (entry.skill, entry.heading)), worded(entry)]))
    return "".join(f"{part}\n" for part in (words and f"- {words}", printable(entry.block)) if part)


def skill_index(skills: Mapping[str, str], room: int) -> list[str]:
    """List skills in so many characters, if shortening their descriptions can do it."""
    for length in _DESCRIPTION_LENGTHS:
        lines = [
            f"- {name}: {one_line(description, length)}\n" if length and description else f"- {name}\n"
            for name, description in skills.items()
        ]
        if _size(lines) <= room:
            break
    return lines


def _size(lines: list[str]) -> int:
    return sum(map(len, lines))
