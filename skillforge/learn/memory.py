"""Memory: Markdown bullets that a person can edit. One that ends in `[project: NAME]` holds only there.

The start hook imports this, so it imports nothing heavy.
"""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from skillforge.core.home import Home
from skillforge.core.locks import alone
from skillforge.core.text import newline_of
from skillforge.learn.project import Project
from skillforge.library import layout
from skillforge.library.memos import ENTRY_FILES, Files
from skillforge.text.markdown import read_statements, split_lines, title_of, without_marker

_SPACE = r"[ \t\xa0]"
# In the order in which they are taken off the end of a line.
_PROJECT, _SKILL, _INSTEAD_OF = (
    re.compile(rf"(?<!{_SPACE}){_SPACE}*\[{key}: *((?:(?!\[{key}:).)+)\]{_SPACE}*$", re.MULTILINE)
    for key in ("project", "skill", f"instead{_SPACE}of")
)


class Entry(NamedTuple):
    text: str
    project: str = ""  # empty when it holds everywhere
    heading: str = ""  # the subheading that a person put it under
    span: tuple[int, int] = (0, 0)  # where it stands in the file
    block: str = ""  # the code, table or indented lines that follow its text, line for line
    skill: str = ""  # that it is a rule for
    instead_of: str = ""  # the general rule to which it is its project's exception
    kind: str = ""  # its file's key in `ENTRY_FILES`

    def holds_in(self, project: Project | None) -> bool:
        return not self.project or bool(project and project.owns(self.project))

    def __str__(self) -> str:
        tags = {"instead of": self.instead_of, "skill": self.skill, "project": self.project}
        line = " ".join([f"- {self.text}", *(f"[{key}: {value}]" for key, value in tags.items() if value)])
        return "\n".join(filter(None, (line, self.block)))


def all_entries(files: Files) -> list[Entry]:
    """Return every project's memory and rules. A rule's `skill` is the name that the skill has now.

    A rule that names no skill of the library is left out. It stays in its file, as the skill may be restored.
    """
    found = [entry for kind, path in ENTRY_FILES.items() for entry in entries(files.text(path), kind)]
    names = _present_names(files, {entry.skill for entry in found if entry.kind == "rules"})
    return [
        entry._replace(skill=names.get(entry.skill, entry.skill))
        for entry in found
        if entry.skill in names or entry.kind != "rules"
    ]


def _present_names(files: Files, wanted: set[str]) -> dict[str, str]:
    """Find each skill, though upstream has renamed it, or that renaming was reverted."""
    present = set(files.children(layout.SKILLS) if wanted else ())
    names = {name: name for name in wanted & present}
    if wanted - present:
        from skillforge.library.records import read_bundles  # TOML is slow to import

        for bundle in read_bundles(files).values():
            for name, skill in bundle.skills.items():
                aliases = [name, *reversed(skill.formerly)]
                if now := next((alias for alias in aliases if alias in present), ""):
                    names = dict.fromkeys(wanted.intersection(aliases), now) | names
    return names


def entries(text: str, kind: str = "") -> list[Entry]:
    """Read a memory file's entries, newest last. A line of prose counts as an entry too."""
    found, heading, start = [], "", int(text.startswith("\ufeff"))
    for block in read_statements(text[start:], by_line=True):
        if block.level and block.marker:
            heading = title_of(block.text) if block.level > 1 else ""
        elif any(char.isalnum() for char in block.body):
            lines = [line.rstrip("\r\n") for line in split_lines(block.body)]
            body, project = split_project("\n".join(filter(None, ("\n".join(lines), block.open_fence))))
            body, skill = _split_tag(_SKILL, body)
            body, instead_of = _split_tag(_INSTEAD_OF, body)
            # Commands in line with the bullet's text look like wrapped prose, but end no sentence.
            if block.level or (block.is_plain and body.rstrip().endswith((".", "!", "?", "。"))):
                words, rest = title_of(body) if block.level else body, ""
            elif block.kind in ("code", "table") or body.startswith(("```", "~~~")):
                words, rest = "", " " * len(block.marker) + body
            else:
                words, _, rest = body.partition("\n")
            words = words if block.marker else without_marker(words)  # a bullet before a no-break space
            span = (start + block.start, start + block.end)
            found.append(
                Entry(" ".join(words.split()), project, heading, span, rest, skill, instead_of, kind)
            )
    return found


def split_project(line: str) -> tuple[str, str]:
    """Split an entry from its project tag. If nested lines name several, it belongs to none of them."""
    return _split_tag(_PROJECT, line)


def _split_tag(tag: re.Pattern[str], line: str) -> tuple[str, str]:
    return tag.sub("", line), ", ".join(dict.fromkeys(map(str.strip, tag.findall(line))))


def without_tags(text: str) -> str:
    return _INSTEAD_OF.sub("", _SKILL.sub("", _PROJECT.sub("", text.replace("\r\n", "\n"))))


def with_entry(text: str, entry: Entry) -> str:
    newline = newline_of(text)
    return f"{text}{newline * (text[-1:] not in ('', newline[-1]))}{entry}{newline}"


def with_changes(text: str, changes: Mapping[Entry, Entry | None]) -> str:
    """Replace or remove each entry where it stands. No other byte changes."""
    newline = newline_of(text)
    for old in sorted(changes, key=lambda entry: entry.span, reverse=True):
        new, (start, end) = changes[old], old.span
        text = text[:start] + (f"{new}\n".replace("\n", newline) if new else "") + text[end:]
    return text


def memory_lock(home: Home, agent: str) -> AbstractContextManager[None]:
    """Return the lock that keeps reflection and the consolidation of memory from overlapping."""
    busy = f"The agent {agent} is already reflecting, or its memory is being consolidated."
    return alone(home, f"{agent}.memory", busy)
