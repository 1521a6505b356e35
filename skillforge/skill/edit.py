"""Edit a Markdown file as text, changing only the bytes that must change."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import newline_of
from skillforge.skill.layout import LESSONS, split_header

_PARSER = MarkdownIt("commonmark").disable(["inline", "html_block"]).enable("table")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ITEM = re.compile(r"( *)(?:([-*+])|(\d+)([.)]))[ \t]+")


class _Block(NamedTuple):
    kind: str
    start: int
    end: int  # the line after its last one that is not blank
    title: str = ""
    items: tuple[int, ...] = ()  # a list's items' first lines


def headings(text: str) -> list[str]:
    body = text[split_header(text)[1] :]
    return [block.title for block in _blocks(body) if block.kind == "heading"]


def has_rule(text: str, rule: str) -> bool:
    """Whether the rule already stands as a line or item of its own."""
    words = r"\s+".join(map(re.escape, without_marker(rule).split()))
    return bool(re.search(rf"(?im)^[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?{words}[ \t\r]*$", text))


def without_marker(line: str) -> str:
    marker = _ITEM.match(line.strip())
    return line.strip()[marker.end() if marker else 0 :]


def add_rule(text: str, rule: str, section: str | None = None) -> str:
    """Append a rule to the section's last list. The list, and the section, are made if missing."""
    body_start = split_header(text)[1]
    lines = _LINE.findall(text[body_start:])
    blocks = _blocks(text[body_start:])
    title = " ".join((section or "").lstrip("# ").split()) or LESSONS
    rule = without_marker(rule)

    own = _section(blocks, title)
    lists = [block for block in own if block.items]
    if lists:
        after, added = lists[-1].end, _next_item(lines, lists[-1], rule)
    elif own:
        after, added = own[-1].end, [*_closing_fence(lines, own), "", *_item("- ", rule)]
    else:
        gap = [] if not text or (lines and not lines[-1].strip()) else [""]
        after, added = (
            len(lines),
            [*_closing_fence(lines, blocks), *gap, f"## {title}", "", *_item("- ", rule)],
        )

    newline = newline_of(text)
    before = text[:body_start] + "".join(lines[:after])
    if before and not before.endswith(("\n", "\r")):
        return before + newline + newline.join(added)
    return before + newline.join(added) + newline + "".join(lines[after:])


def replace_once(text: str, old: str, new: str) -> str:
    if "\r\n" in text:
        old, new = (re.sub(r"\r?\n", "\r\n", part) for part in (old, new))
    found = text.count(old) if old.strip() else 0
    if found != 1:
        raise SkillforgeError(f"The text to replace occurs {found} times, not once: {old[:60]!r}.")
    return text.replace(old, new)


def _blocks(body: str) -> list[_Block]:
    lines = _LINE.findall(body)
    tokens: list[Token] = _PARSER.parse(body)
    blocks: list[_Block] = []
    for index, token in enumerate(tokens):
        if token.map and token.level == 0:
            start, end = token.map
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            title = tokens[index + 1].content if token.type == "heading_open" else token.markup
            blocks.append(_Block(token.type.removesuffix("_open"), start, end, title))
        elif token.map and token.level == 1 and token.type == "list_item_open":
            blocks[-1] = blocks[-1]._replace(items=(*blocks[-1].items, token.map[0]))
    return blocks


def _section(blocks: list[_Block], title: str) -> list[_Block]:
    """The heading and the blocks under it, up to the next heading of any level."""
    starts = [index for index, block in enumerate(blocks) if block.kind == "heading"]
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=False):
        if _plain(blocks[start].title) == _plain(title):
            return blocks[start:end]
    return []


def _plain(title: str) -> str:
    return " ".join(re.sub(r"[*_`:]", "", title).casefold().split())


def _next_item(lines: list[str], block: _Block, rule: str) -> list[str]:
    marks = [mark for line in block.items[-2:] if (mark := _ITEM.match(lines[line]))]
    indent, bullet, number, dot = marks[-1].groups() if marks else ("", "-", "", "")
    all_one_number = len(marks) == 2 and marks[0][3] == number
    marker = bullet or f"{int(number) + (not all_one_number)}{dot}"
    is_loose = len(block.items) > 1 and not lines[block.items[-1] - 1].strip()
    return [""] * is_loose + _item(f"{indent}{marker} ", rule)


def _item(marker: str, rule: str) -> list[str]:
    first, *rest = rule.splitlines()
    return [marker + first, *((" " * len(marker) + line).rstrip() for line in rest)]


def _closing_fence(lines: list[str], blocks: list[_Block]) -> list[str]:
    """A code block left open at the end of the file would swallow the rule."""
    if not blocks or blocks[-1].kind != "fence":
        return []
    last = blocks[-1]
    closer = lines[last.end - 1].strip()
    is_closed = last.end - last.start > 1 and closer.startswith(last.title) and not closer.strip("`~")
    return [] if is_closed else [last.title]
