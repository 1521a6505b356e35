"""A Markdown file as statements under headings. Joined again, they are the same bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from skillforge.core.text import newline_of
from skillforge.hosts.workspace import Place
from skillforge.learn.memory import split_project
from skillforge.skill.layout import split_header
from skillforge.text.markdown import Block, title_of, unwrapped
from skillforge.text.outline import (
    LEAD_IN,
    bound_statements,
    document_title,
    is_forbidding,
    limit_of,
    read_outline,
    record_heads,
)

_DAY_OR_TIME = re.compile(
    r"(?i)\d{4}-\d\d-\d\d|\b\d\d?:\d\d(?: ?[ap]m)?|\b(?:morning|afternoon|evening|(?:mon|tues|wednes|thurs"
    r"|fri|satur|sun)day)\b"
)
_EVENT = re.compile(
    r"(?i)^\W*(?:\w+ ){0,2}(?<!\bis )(?<!\bare )"
    r"(?:\w+(?<!e)ed|ran|sent|met|made|wrote|took|got|had|did|was|were|went|built|paid)\b"
    r"|\b(?:today|yesterday|tomorrow|tonight|again|still|(?:this|next|last) (?:morning|week|night))\b"
)


class Identity(NamedTuple):
    """A statement, known by what it says and where. It survives edits to the rest of the file."""

    file: str
    scope: tuple[str, ...]
    key: str


@dataclass(frozen=True)
class Part:
    gap: str  # the blank lines before it
    marker: str  # its bullet, number or hashes
    body: str
    level: int = 0  # a heading's or a lead-in's; 0 for a statement
    is_plain: bool = True  # one paragraph or item, with no code, table or list inside it
    is_loose: bool = False  # it means the same wherever it stands in its scope
    is_event: bool = False  # it tells what happened on one day
    file: str = ""
    line: int = 0
    headings: tuple[str, ...] = ()  # and the lead-in; a heading's include itself
    scope: tuple[str, ...] = ()
    record: int = 0  # tells the record that it is in from the file's others; 0 outside any
    is_title: bool = False

    @property
    def is_bullet(self) -> bool:
        return self.marker.strip() in ("-", "*", "+")

    @property
    def is_step(self) -> bool:
        return self.marker.strip()[:1].isdigit()

    @cached_property
    def text(self) -> str:
        """Its words, without its marker or the line breaks that only wrap it."""
        return unwrapped(self.body, self.is_plain)

    @property
    def where(self) -> str:
        return " > ".join([self.file, *self.headings])

    @property
    def project(self) -> str:
        """The project that its tag names, if it has one."""
        return split_project(self.text)[1]

    @property
    def title(self) -> str:
        return self.text if self.level == LEAD_IN else title_of(self.text)

    @cached_property
    def identity(self) -> Identity:
        return Identity(self.file, self.scope, re.sub(r"(?<=\w)\.$", "", self.text))


@dataclass(frozen=True)
class Page:
    name: str
    place: Place
    header: str  # frontmatter, or a byte order mark
    parts: tuple[Part, ...]
    tail: str
    newline: str
    ends_open: bool  # it was saved without a final newline

    @cached_property
    def text(self) -> str:
        text = self.header + "".join(part.gap + part.marker + part.body for part in self.parts) + self.tail
        return text.removesuffix(self.newline) if self.ends_open else text

    @property
    def statements(self) -> list[Part]:
        return [part for part in self.parts if not part.level]

    @property
    def title(self) -> Part | None:
        return next((part for part in self.parts if part.is_title), None)

    @property
    def top_level(self) -> int:
        """The level of its main headings."""
        levels = [part.level for part in self.parts if 0 < part.level < LEAD_IN and part is not self.title]
        return min(levels, default=2)

    def with_parts(self, parts: list[Part]) -> "Page":
        """Read afresh, so that what is checked is what a reader would see."""
        return read_page(self.name, replace(self, parts=tuple(parts)).text, self.place)


def read_page(name: str, text: str, place: Place) -> Page:
    newline, start = newline_of(text), split_header(text)[1]
    ends_open = bool(text[start:]) and not text.endswith("\n")
    body = text[start:] + newline * ends_open
    parts = tuple(_parts(name, place, body, text[:start].count("\n") + 1))
    tail = body[sum(len(part.gap + part.marker + part.body) for part in parts) :]
    return Page(name, place, text[:start], parts, tail, newline, ends_open)


def _parts(name: str, place: Place, body: str, line: int) -> Iterator[Part]:
    outline = read_outline(body)
    blocks = [block for block, _ in outline]
    title, bound = document_title(blocks), set(bound_statements(outline))
    limits = {one: _limit(one, one is title, place) for one in blocks if one.level}
    for (block, above), head in zip(outline, record_heads(blocks), strict=True):
        headings = tuple(one.text if one.level == LEAD_IN else title_of(one.text) for one in above)
        is_event = place.is_daily and not block.level and bool(_EVENT.search(block.text))
        scope = [place.subject, *map(limits.get, above), split_project(block.text)[1]]
        if is_event:  # the same words on another day, or at another hour, are another event
            scope += [name, *headings]
        line += block.gap.count("\n")
        yield Part(
            *(block.gap, block.marker, block.body, block.level, block.is_plain),
            is_loose=block not in bound,
            is_event=is_event,
            file=name,
            line=line,
            headings=headings,
            scope=tuple(filter(None, scope)),
            record=head.end if head else 0,
            is_title=block is title,
        )
        line += block.body.count("\n")


def _limit(heading: Block, is_title: bool, place: Place) -> str:
    if heading.level == LEAD_IN:
        return heading.text
    title = title_of(heading.text)
    if place.is_daily:
        return limit_of(_DAY_OR_TIME.sub("", title))
    return "" if is_title and not is_forbidding(title) else limit_of(title)
