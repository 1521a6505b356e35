"""Have a model lay out one skill from the statements of several. Code accounts for each of them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, ValidationError

from skillforge.core.text import one_line
from skillforge.learn.consolidate import editing, wording
from skillforge.learn.consolidate.operations import RefusedError, checked_rewrite
from skillforge.learn.consolidate.outcome import Whereabouts
from skillforge.learn.consolidate.statements import Page, Part
from skillforge.learn.memory import split_project
from skillforge.learn.prompts import prompt
from skillforge.model import Model
from skillforge.text.markdown import without_marker
from skillforge.text.outline import LEAD_IN


class Item(BaseModel):
    covers: list[int]
    text: str


class Section(BaseModel):
    heading: str
    numbered: bool
    items: list[Item]


class Layout(BaseModel):
    sections: list[Section]


@dataclass(frozen=True)
class Organised:
    page: Page
    removed: list[Whereabouts]  # the absorbed skills' statements, and the first skill's that were reworded
    doubt: str


def suggest_layout(model: Model, pages: Sequence[Page]) -> dict[str, object]:
    """Return the model's answer, which is empty if the skills are too long to be shown whole."""
    lines, where = [], ""
    for number, part in enumerate(_statements(pages), 1):
        headings = part.headings[:-1] if part.level else part.headings
        if where != (where := one_line(" > ".join([part.file, *headings]), 200)):
            lines.append(f"\nIn {where}")
        text = f"{part.marker.lstrip()}{part.text}".replace("\r\n", "\n").replace("\n", "\n    ")
        lines.append(f"[{number}] {text}")
    system, listing = prompt("curate/organise"), "\n".join(lines).strip()
    fits = model.count_tokens(listing) <= model.room(system, Layout)
    return model.ask_json(system, listing, Layout) if fits else {}


def organised(pages: Sequence[Page], answer: dict[str, object]) -> Organised:
    """Write the first page anew as the model laid it out, or refuse a layout that plainly loses something."""
    try:
        sections = [section for section in Layout.model_validate(answer).sections if section.items]
    except ValidationError as error:
        raise RefusedError("the model's answer is no layout") from error
    page, statements = pages[0], dict(enumerate(_statements(pages), 1))
    _check_covers(statements, [item for section in sections for item in section.items])
    parts, covers = _laid_out(page, statements, sections)
    result, lines = page.with_parts(parts), _first_lines(page, parts)
    _check_headings(pages, parts, result)
    starts, doubts = [part.line for part in result.parts], []
    for index, numbers in covers.items():
        as_read = result.parts[bisect_right(starts, lines[index]) - 1]
        sources = [statements[number] for number in numbers]
        doubts.append(checked_rewrite(sources, replace(parts[index], headings=as_read.headings)).doubt)
    homes = {number: index for index, numbers in reversed(covers.items()) for number in numbers}
    removed = [
        Whereabouts(part.text, part.file, page.name, lines[homes[number]], parts[homes[number]].text)
        for number, part in statements.items()
        if part.file != page.name or part.text != parts[homes[number]].text
    ]
    return Organised(result, removed, next(filter(None, doubts), ""))


def _statements(pages: Sequence[Page]) -> list[Part]:
    """List all but the headings. A line that introduces a list may say something of its own."""
    return [part for page in pages for part in page.parts if part.level in (0, LEAD_IN)]


def _check_covers(statements: dict[int, Part], items: Sequence[Item]) -> None:
    """Each statement must have a place, and each list of steps its order."""
    if not all(item.covers and statements.keys() >= set(item.covers) for item in items):
        raise RefusedError("the layout has a statement that none of them has")
    last_step: dict[str, int] = defaultdict(int)
    for number, part in statements.items():
        places = [place for place, item in enumerate(items) if number in item.covers]
        if not places:
            raise RefusedError(f'the layout leaves out "{one_line(part.text, 60)}"')
        if part.is_step:
            if places[-1] < last_step[part.where]:
                raise RefusedError(f'the layout puts "{one_line(part.text, 60)}" before an earlier step')
            last_step[part.where] = min(place for place in places if place >= last_step[part.where])


def _laid_out(
    page: Page, statements: dict[int, Part], sections: Sequence[Section]
) -> tuple[list[Part], dict[int, list[int]]]:
    """Return the page's new parts and, by a part's index, the statements that it covers."""
    parts = [replace(page.title, gap=page.parts[0].gap)] if page.title else []
    covers = {}
    for section in sections:
        if heading := one_line(section.heading).strip("# "):
            parts.append(editing.new_heading(page, heading, page.top_level))
        steps, is_in_list = 0, False
        for item in section.items:
            part = _wording(page, [statements[number] for number in item.covers], item.text)
            if part.marker:
                steps += 1
                part = _with_marker(part, f"{steps}. " if section.numbered else "- ")
            covers[len(parts)] = item.covers
            parts.append(replace(part, gap="" if is_in_list and part.marker else page.newline))
            is_in_list = bool(part.marker)
    return parts, covers


def _wording(page: Page, sources: Sequence[Part], offered: str) -> Part:
    """Return the statement that stands for the sources. One with code or a table is kept as it is."""
    first = next((part for part in sources if not part.is_plain), sources[0])
    text = split_project(one_line(without_marker(offered)))[0]
    if first.is_plain:
        first = replace(first, marker=next((part.marker for part in sources if part.marker), ""))
        words = split_project(first.text)[0]
        if text and text != words:
            first = replace(first, body=f"{text}{first.text[len(words) :]}\n")
    return editing.in_style(page, first)


def _with_marker(part: Part, marker: str) -> Part:
    """Give an item another bullet or number, and move its later lines with it."""
    body = re.sub(rf"(?<=\n) {{{len(part.marker)}}}", " " * len(marker), part.body)
    return replace(part, marker=marker, body=body)


def _check_headings(pages: Sequence[Page], parts: Sequence[Part], result: Page) -> None:
    """The text must read as it was laid out, and the details of its headings must be the skills' own."""
    written, read = (_headings(some) for some in (parts, result.parts))
    if written != read:
        raise RefusedError("the layout would read differently")
    old = [heading for page in pages for heading in _headings(page.parts)]
    lost = wording.lost_details("\n".join(old), [result.text])
    added = wording.lost_details("\n".join(read), [page.text for page in pages])
    if lost or added:
        raise RefusedError(f"its headings lose '{lost[0]}'" if lost else f"its headings add '{added[0]}'")


def _headings(parts: Sequence[Part]) -> list[str]:
    return [part.title for part in parts if 0 < part.level < LEAD_IN and not part.is_title]


def _first_lines(page: Page, parts: Sequence[Part]) -> list[int]:
    line, lines = page.header.count("\n") + 1, []
    for part in parts:
        lines.append(line + part.gap.count("\n"))
        line = lines[-1] + part.body.count("\n")
    return lines
