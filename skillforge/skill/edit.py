"""Edit a Markdown file as text, changing only the bytes that must change."""

import re
from itertools import groupby

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import newline_of
from skillforge.skill.layout import LESSONS, body_of, split_header
from skillforge.text.markdown import Block, read_blocks, title_of, without_marker
from skillforge.text.outline import limit_of, places_of
from skillforge.text.sameness import is_same
from skillforge.text.words import mentions


def headings(text: str) -> list[str]:
    return [title_of(block.text) for block in read_blocks(body_of(text)) if block.level]


def near_heading(text: str, section: str) -> str | None:
    """Return the heading that a section's name was probably meant to be, if no heading is that name."""
    from difflib import get_close_matches

    known, wanted = {_plain(title): title for title in headings(text)}, _plain(_title(section))
    if wanted in known or wanted == _plain(LESSONS):
        return None
    # Another number makes another section, as with "Step 2" beside "Step 1".
    alike = [title for title in known if set(re.findall(r"\d+", wanted)) <= set(re.findall(r"\d+", title))]
    near = get_close_matches(wanted, alike, n=1, cutoff=0.8) or [
        one for one in alike if mentions(one, wanted)
    ]
    return known[near[0]] if near else None


def has_rule(text: str, rule: str, section: str | None = None) -> bool:
    """Whether the text says the rule already: in that section, or where nothing limits it.

    Under "Frontend", "Never:" or another item, the same words are another rule.
    """
    rule, title = without_marker(rule), _title(section)
    as_added = read_blocks("\n".join(_item("- ", rule)))[0].text
    last_list = _last_list(_section(read_blocks(body_of(text)), title))
    if any(is_same(item.text, as_added) for item in last_list):
        return True
    unlimited = {limit_of(title), "steps"}
    return any(unlimited.issuperset(limits) for limits in places_of(as_added, body_of(text)))


def add_rule(text: str, rule: str, section: str | None = None) -> str:
    """Append a rule to the section's last list. The list, and the section, are made if missing."""
    start = split_header(text)[1]
    blocks, title, rule = read_blocks(text[start:]), _title(section), without_marker(rule)
    own = _section(blocks, title)
    if items := _last_list(own):
        end, added = start + items[-1].end, _next_item(items, rule)
    elif own:
        end, added = start + own[-1].end, [*_closing_fence(own), "", *_item("- ", rule)]
    else:
        gap = [] if not text or re.search(r"(?:\A|\n)[ \t]*\r?\n\Z", text[start:]) else [""]
        end, added = len(text), [*_closing_fence(blocks), *gap, f"## {title}", "", *_item("- ", rule)]

    newline, before = newline_of(text), text[:end]
    if before and not before.endswith(("\n", "\r")):
        return before + newline + newline.join(added)
    return before + newline.join(added) + newline + text[end:]


def replace_once(text: str, old: str, new: str) -> str:
    if "\r\n" in text:
        old, new = (re.sub(r"\r?\n", "\r\n", part) for part in (old, new))
    found = text.count(old) if old.strip() else 0
    if found != 1:
        raise SkillforgeError(f"The text to replace occurs {found} times, not once: {old[:60]!r}.")
    return text.replace(old, new)


def _title(section: str | None) -> str:
    return " ".join((section or "").lstrip("# ").split()) or LESSONS


def _section(blocks: list[Block], title: str) -> list[Block]:
    """The heading and the blocks under it, up to the next heading of any level."""
    starts = [index for index, block in enumerate(blocks) if block.level]
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=False):
        if _plain(title_of(blocks[start].text)) == _plain(title):
            return blocks[start:end]
    return []


def _plain(title: str) -> str:
    return " ".join(re.sub(r"[*_`:]", "", title).casefold().split())


def _last_list(blocks: list[Block]) -> list[Block]:
    runs = [list(run) for kind, run in groupby(blocks, lambda block: block.kind) if kind == "item"]
    return runs[-1] if runs else []


def _next_item(items: list[Block], rule: str) -> list[str]:
    marker = items[-1].marker.rstrip() or "-"
    is_all_one_number = len(items) > 1 and items[-2].marker.rstrip() == marker
    marker = re.sub(r"\d+", lambda number: str(int(number[0]) + (not is_all_one_number)), marker)
    return [""] * bool(len(items) > 1 and items[-1].gap) + _item(f"{marker} ", rule)


def _item(marker: str, rule: str) -> list[str]:
    first, *rest = rule.splitlines() or [""]
    return [marker + first, *((" " * len(marker) + line).rstrip() for line in rest)]


def _closing_fence(blocks: list[Block]) -> list[str]:
    """The line that closes a final code block, if it was left open and would swallow the rule."""
    return [block.open_fence for block in blocks[-1:] if block.open_fence]
