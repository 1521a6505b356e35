"""A Markdown file as statements under headings. Joined again, they are the same bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from skillforge.core.text import newline_of
from skillforge.learn.memory import split_project
from skillforge.learn.tidy.places import Place
from skillforge.merge import blocks
from skillforge.merge.rules import WARNS
from skillforge.skill.layout import split_header

LEAD_IN = 7  # "Never:" governs what follows as a heading does, so it is one below the lowest

# A heading made only of these words limits nothing that stands under it.
_GENERAL = frozenset(
    re.findall(
        r"\w+",
        """general rule rules note notes instructions guidelines guidance misc miscellaneous other more
        additional important key memory memories fact facts lessons learned learnings preferences reminders
        daily log session long term and the""",
    )
)
_DAY_OR_TIME = re.compile(
    r"\d{4}-\d\d-\d\d|\b\d\d?:\d\d(?: ?[ap]m)?|\b(?:morning|afternoon|evening|(?:mon|tues|wednes|thurs|fri"
    r"|satur|sun)day)\b"
)
_EVENT = re.compile(
    r"(?i)^\W*(?:\w+ ){0,2}(?<!\bis )(?<!\bare )"
    r"(?:\w+(?<!e)ed|ran|sent|met|made|wrote|took|got|had|did|was|were|went|built|paid)\b"
    r"|\b(?:today|yesterday|tomorrow|tonight|again|still|(?:this|next|last) (?:morning|week|night))\b"
)
_REFERS_BACK = re.compile(
    r"(?i)^\W*(?:it|they|that|then|and|but|or|so|next|finally|otherwise|except|unless|however|these|those"
    r"|this(?! (?:project|repo|repository|workspace|machine|file)\b))\b|\b(?:above|previous)\b"
)
_MARKUP = re.compile(r"(?m)^\s*<|<!--|-->")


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

    @property
    def is_bullet(self) -> bool:
        return self.marker.strip() in ("-", "*", "+")

    @property
    def is_step(self) -> bool:
        return self.marker.strip()[:1].isdigit()

    @cached_property
    def text(self) -> str:
        """Without its marker, or line breaks that only wrap it."""
        lines = self.body.strip().splitlines()
        return " ".join(map(str.strip, lines)) if self.is_plain else "\n".join(map(str.rstrip, lines))

    @property
    def title(self) -> str:
        return self.text if self.level == LEAD_IN else re.sub(r" (?:#+|={3,}|-{3,})$", "", self.text)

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
        return _title(self.parts)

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
    document = blocks.parse(text[start:] + newline * ends_open)
    parts = _situated(name, place, list(_parts(document.blocks)), text[:start].count("\n") + 1)
    return Page(name, place, text[:start], tuple(parts), document.tail, newline, ends_open)


def _parts(found: list[blocks.Block]) -> Iterator[Part]:
    """An item keeps what is nested in it, and code or a table stays with the text before it."""
    start = 1
    while start < len(found):
        first, end = found[start], start + 1
        if first.kind != "heading":
            end = first.end
            while end < len(found) and found[end].kind in ("code", "row"):
                end += 1
        body = first.body + blocks.join(found[start + 1 : end])
        is_plain = end == start + 1 and first.kind not in ("code", "row")
        following = found[end] if end < len(found) else None
        if first.kind == "heading":
            level = first.depth
        else:
            opens_a_list = first.kind == "paragraph" and following is not None and following.kind == "item"
            is_label = first.introduces or first.body.rstrip().rstrip("*_").endswith((":", "：", "?"))
            has_markup = any(_MARKUP.search(block.text) for block in found[start:end] if block.kind != "code")
            level = LEAD_IN if has_markup or (is_plain and (opens_a_list or is_label)) else 0
        part = Part(first.gap, first.lead, body, level, is_plain)
        is_prose = first.kind == "paragraph" and (len(body.split()) >= 3 or not body.isascii())
        is_referred_to = following and following.kind != "heading" and _REFERS_BACK.search(following.body)
        stands_alone = not (level or is_referred_to or _REFERS_BACK.search(first.body) or "below" in body)
        yield replace(part, is_loose=(part.is_bullet or is_prose) and stands_alone)
        start = end


def _title(parts: list[Part] | tuple[Part, ...]) -> Part | None:
    """A heading that opens the file and has no equal."""
    headings = [part for part in parts if 0 < part.level < LEAD_IN]
    is_title = headings and headings[0].level == 1 and all(other.level > 1 for other in headings[1:])
    return headings[0] if is_title else None


def _situated(name: str, place: Place, parts: list[Part], line: int) -> Iterator[Part]:
    title = _title(parts)
    above: list[tuple[Part, str]] = []
    for part in parts:
        if part.level:
            names_the_file = part is title and not place.is_daily and not is_forbidding(part.title)
            limit = (
                part.text if part.level == LEAD_IN else "" if names_the_file else _limit(part.title, place)
            )
            above = [*(pair for pair in above if pair[0].level < part.level), (part, limit)]
        headings = tuple(heading.title for heading, _ in above)
        is_event = place.is_daily and not part.level and bool(_EVENT.search(part.text))
        scope = [place.subject, *(limit for _, limit in above), split_project(part.text)[1]]
        if is_event:  # the same words on another day, or at another hour, are another event
            scope += [name, *headings]
        line += part.gap.count("\n")
        yield replace(
            part, is_event=is_event, file=name, line=line, headings=headings, scope=tuple(filter(None, scope))
        )
        line += part.body.count("\n")


def _limit(title: str, place: Place) -> str:
    """What a heading confines its statements to. Empty for "Notes" and the like."""
    title = _DAY_OR_TIME.sub("", title.casefold()) if place.is_daily else title.casefold()
    words = re.findall(r"\w[\w'+#.]*|[❌✅🚫⛔]", title)
    if _GENERAL.issuperset(words):
        return ""
    return " ".join(word for word in words if word not in ("rules", "notes", "guidelines"))


def is_forbidding(heading: str) -> bool:
    """Under "Never" or "Common mistakes", a statement means the opposite of what it says."""
    return bool(WARNS.search(heading) or re.search(r"(?i)\b(?:not|no|never|avoid)\b|n['’]t\b", heading))
