"""Cut Markdown into the blocks that a merge treats as units. Joined again, they are the same text.

A full CommonMark parser would cost more than the whole merge, and would not keep the bytes.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from skillforge.merge.sequences import split_lines, vocabulary

Kind = Literal["heading", "paragraph", "item", "row", "code", "rule"]

FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})")
OPENERS: dict[Kind, re.Pattern[str]] = {
    "heading": re.compile(r" {0,3}#{1,6}(?:[ \t]+|$)"),
    "rule": re.compile(r"(?= {0,3}([-*_])(?: *\1){2,} *\r?$)"),
    "item": re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+"),
    "row": re.compile(r"[ \t]*(?=\|)"),
}
UNDERLINE = re.compile(r"(={3,}|-{3,})\s*$")
QUOTED_FENCE = re.compile(r"^[ >]*(```|~~~)", re.MULTILINE)
CODE_INDENT = 4
LONGEST_QUOTE = 300  # lines


@dataclass(eq=False)
class Block:
    kind: Kind
    gap: str  # the blank lines before it
    lead: str  # its indentation, and its bullet, number or hashes
    body: str
    depth: int = 0  # a heading's level, or else the indentation
    index: int = 0
    end: int = 0  # the index after its last descendant
    parent: "Block | None" = field(default=None, repr=False)  # the item or heading that it stands under
    children: "list[Block]" = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        return self.lead + self.body

    @cached_property
    def key(self) -> tuple[Kind, str]:
        """What it says, without list markers, wrapping or a table's padding."""
        if self.kind == "code":
            return self.kind, self.body
        if self.kind == "row":
            return self.kind, "|".join(re.sub(r"-{2,}", "-", cell.strip()) for cell in cells(self.body))
        return self.kind, " ".join(self.body.split())

    @cached_property
    def words(self) -> frozenset[str]:
        return vocabulary(self.body)

    @property
    def number(self) -> int | None:
        digits = self.lead.strip()[:-1]
        return int(digits) if self.kind == "item" and digits else None

    @property
    def section(self) -> "Block":
        """The nearest heading: itself, if it is one."""
        block = self
        while block.kind != "heading" and block.parent:
            block = block.parent
        return block

    @property
    def title(self) -> str:
        return excerpt(self.section.body) if self.section.index else "the top"

    @property
    def introduces(self) -> bool:
        """Whether it is a lead-in or a label, which nothing may part from what follows."""
        text = self.body.strip()
        is_label = text.startswith("**") and text.endswith("**") and text.count("**") == 2
        return self.kind == "paragraph" and (is_label or text.rstrip("*_").endswith((":", "：")))


@dataclass
class Document:
    blocks: list[Block]  # the first is an empty heading of level 0, which everything stands under
    tail: str  # the blank lines at the end

    @cached_property
    def lists(self) -> dict[Block, list[Block]]:
        """For each item or row, the members of its list or table."""
        found: dict[Block, list[Block]] = {}
        for parent in self.blocks:
            members: list[Block] = []
            for block in parent.children:
                if not members or _style(members[-1]) != _style(block) or (block.kind == "row" and block.gap):
                    members = []
                members.append(block)
                if block.kind in ("item", "row"):
                    found[block] = members
        return found

    def lead_in(self, block: Block) -> Block | None:
        """The paragraph that introduces a block, or the list that it is in."""
        before = self.blocks[self.lists.get(block, [block])[0].index - 1]
        return before if before.introduces else None


def _style(block: Block) -> tuple[Kind, bool]:
    return block.kind, block.number is None


def cells(row: str) -> list[str]:
    return re.split(r"(?<!\\)\|", row)


def columns(row: Block) -> int:
    return len(cells(row.body.strip().strip("|")))


def excerpt(text: str) -> str:
    line = " ".join(text.split())
    return f"'{line}'" if len(line) <= 48 else f"'{line[:45]}...'"


def join(blocks: list[Block]) -> str:
    return "".join(block.gap + block.text for block in blocks)


def parse(text: str) -> Document:
    lines = split_lines(text)
    blocks = [Block("heading", "", "", "")]
    start = gap_start = 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
            continue
        in_list = blocks[-1].kind == "item" or blocks[-1].parent is not None
        block, end = _read_block(lines, start, in_list)
        block.gap = "".join(lines[gap_start:start])
        # Until `nest` has run, a parent only tells that the list goes on.
        block.parent = blocks[-1] if in_list and block.depth and block.kind != "heading" else None
        blocks.append(block)
        start = gap_start = end
    nest(blocks)
    return Document(blocks, "".join(lines[gap_start:]))


def _opener(line: str) -> tuple[Kind, str]:
    if FENCE.match(line):
        return "code", ""
    for kind, pattern in OPENERS.items():
        if found := pattern.match(line):
            return kind, found.group()
    return "paragraph", line[: len(line) - len(line.lstrip(" \t"))]


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _read_block(lines: list[str], start: int, in_list: bool) -> tuple[Block, int]:
    line = lines[start]
    kind, lead = _opener(line)
    depth = lead.count("#") if kind == "heading" else _indent(line)
    end = start + 1
    if fence := FENCE.match(line):
        end = _fence_end(lines, start, fence.group(1))
    elif depth >= CODE_INDENT and kind != "heading" and not in_list:
        kind, lead = "code", ""
        while end < len(lines) and lines[end].strip() and _indent(lines[end]) >= CODE_INDENT:
            end += 1
    elif kind == "paragraph" and not depth and end < len(lines) and UNDERLINE.match(lines[end]):
        kind, depth, end = "heading", 1 if lines[end][0] == "=" else 2, end + 1
    elif kind in ("paragraph", "item"):
        while end < len(lines) and _continues(lines[end], kind):
            end += 1
    text = "".join(lines[start:end])
    if kind == "paragraph" and QUOTED_FENCE.search(text):
        kind, lead = "code", ""
    return Block(kind, "", lead, text[len(lead) :], depth), end


def _fence_end(lines: list[str], start: int, mark: str) -> int:
    # People quote fenced code inside a ```markdown fence without lengthening it. Read that as they meant it.
    nests = lines[start].strip().lstrip(mark[0]) in ("markdown", "md")
    depth, first = 1, None
    for position in range(start + 1, len(lines)):
        line = lines[position].strip()
        if first and position > first + LONGEST_QUOTE:
            break
        if line.startswith(mark) and line.strip(mark[0]):
            depth += nests
        elif line.startswith(mark):
            depth, first = depth - 1, first or position + 1
            if not depth:
                return position + 1
    return first or len(lines)


def _continues(line: str, kind: Kind) -> bool:
    # A closing tag straight after a list ends the list: it is no part of the last item.
    return bool(line.strip()) and _opener(line)[0] == "paragraph" and not (kind == "item" and line[0] == "<")


def nest(blocks: list[Block]) -> None:
    """Work out each block's place in the outline from the order and the depths."""
    above: list[Block] = []
    for index, block in enumerate(blocks):
        while above and not _holds(above[-1], block):
            above.pop().end = index
        block.index, block.end, block.children = index, len(blocks), []
        block.parent = above[-1] if above else None
        if block.parent:
            block.parent.children.append(block)
        above.append(block)


def _holds(outer: Block, inner: Block) -> bool:
    if inner.kind == "heading":
        return outer.kind == "heading" and outer.depth < inner.depth
    return outer.kind == "heading" or (outer.kind == "item" and outer.depth < inner.depth)
