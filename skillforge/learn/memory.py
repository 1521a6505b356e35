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


class Memo(NamedTuple):
    path: str
    title: str
    limit: int | None = None  # characters


# By their keys in a plan.
MEMOS = {
    "facts": Memo("memory/MEMORY.md", "Memory"),
    "competence": Memo("memory/COMPETENCE.md", "Competence", 3000),
    "strategies": Memo("memory/STRATEGIES.md", "Strategies", 4000),
}
# A line, with the indented lines that continue it.
_BLOCK = re.compile(r"^\ufeff?[ \t]*(\S.*(?:\n[ \t]+\S.*)*)\n?", re.MULTILINE)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+")
_PROJECT = re.compile(r"\s*\[project: *(.+)\]$")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")


class Entry(NamedTuple):
    text: str
    project: str = ""  # empty when it holds everywhere
    heading: str = ""  # the subheading that a person put it under
    span: tuple[int, int] = (0, 0)  # where it stands in the file

    def __str__(self) -> str:
        return f"- {self.text} [project: {self.project}]" if self.project else f"- {self.text}"


def entries(text: str) -> list[Entry]:
    """In the file's order, so the newest is last. A line of prose counts as an entry too."""
    found, heading = [], ""
    for block in _BLOCK.finditer(text):
        line = " ".join(block[1].lstrip("\ufeff").split())
        if title := _HEADING.match(line):
            heading = title[2] if len(title[1]) > 1 else ""
        elif any(char.isalnum() for char in line):
            bullet = _BULLET.match(line)
            words, project = split_project(line[bullet.end() if bullet else 0 :])
            found.append(Entry(words, project, heading, (block.start(1), block.end())))
    return found


def split_project(line: str) -> tuple[str, str]:
    tag = _PROJECT.search(line)
    return (line[: tag.start()], tag[1].strip()) if tag else (line, "")


def with_entry(text: str, entry: Entry) -> str:
    newline = newline_of(text)
    return f"{text}{newline * (text[-1:] not in ('', newline[-1]))}{entry}{newline}"


def with_changes(text: str, changes: Mapping[Entry, Entry | None]) -> str:
    """Each entry is replaced where it stands, or removed. No other byte changes."""
    newline = newline_of(text)
    for old in sorted(changes, key=lambda entry: entry.span, reverse=True):
        new, (start, end) = changes[old], old.span
        text = text[:start] + (f"{new}{newline}" if new else "") + text[end:]
    return text


def memory_lock(home: Home, agent: str) -> AbstractContextManager[None]:
    """Held through a reflection, or a consolidation of memory."""
    busy = f"The agent {agent} is already reflecting, or its memory is being consolidated."
    return alone(home, f"{agent}.memory", busy)
