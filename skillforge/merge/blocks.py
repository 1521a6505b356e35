"""A Markdown document as the tree of blocks that a merge treats as units."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from skillforge.merge.sequences import split_lines
from skillforge.text import markdown
from skillforge.text.outline import is_forbidding, is_self_contained, may_refer
from skillforge.text.words import negates_or_excepts, vocabulary


@dataclass(eq=False)
class Block:
    kind: str  # heading, paragraph, item, row, code or rule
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
    def key(self) -> tuple[str, str]:
        """What it says, without list markers, wrapping or a table's padding."""
        if self.kind == "code":
            return self.kind, self.body
        if self.kind == "row":
            return self.kind, re.sub(r"-{2,}", "-", "|".join(map(str.strip, cells(self.body))))
        return self.kind, " ".join(self.body.split())

    @cached_property
    def words(self) -> frozenset[str]:
        return vocabulary(self.body)

    @cached_property
    def label(self) -> str:
        """What a row or an item is about: its first cell, or its opening words in bold."""
        if self.kind == "row":
            return cells(self.key[1])[1]
        return self.body.split("**")[1].rstrip(":") if self.body.startswith("**") else ""

    @property
    def number(self) -> int | None:
        digits = self.kind == "item" and self.lead.strip()[:-1]
        return int(digits) if digits else None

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

    def detached(self) -> "Block":
        """A copy that has no place in a document yet."""
        return Block(self.kind, self.gap, self.lead, self.body, self.depth)

    def locate(self, text: str) -> str:
        """The start of a text and this block's heading, as a note names a place."""
        return f"{excerpt(text)} under {self.title}"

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
                if block.kind not in ("item", "row"):
                    members = []
                    continue
                if members and (_style(members[-1]) != _style(block) or (block.kind == "row" and block.gap)):
                    members = []
                members.append(block)
                found[block] = members
        return found

    def lead_in(self, block: Block) -> Block | None:
        """The paragraph that introduces a block, or the list that it is in."""
        before = self.blocks[self.lists.get(block, [block])[0].index - 1]
        return before if before.introduces else None

    def is_forbidding(self, block: Block) -> bool:
        """Whether a block's heading or lead-in, such as "Never:", turns its meaning round."""
        context = " ".join(each.body for each in (block.section, self.lead_in(block)) if each)
        return is_forbidding(context) or negates_or_excepts(context)

    def stands_alone(self, block: Block) -> bool:
        """Whether a block is a rule that means the same away from the text around it."""
        is_rule = block.kind in ("paragraph", "item") and block.parent is block.section
        return is_rule and is_self_contained(block.body) and not self.is_forbidding(block)

    def needs_only_heading(self, block: Block) -> bool:
        """Whether a block is a bullet that means the same under its heading, with nothing else there."""
        is_bullet = block.kind == "item" and block.number is None and block.parent is block.section
        return is_bullet and not self.lead_in(block) and not may_refer(block.body)


def _style(block: Block) -> tuple[str, bool]:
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
    leaves = markdown.read_leaves(split_lines(text))
    blocks = [Block("heading", "", "", ""), *map(_block, leaves)]
    nest(blocks)
    return Document(blocks, text[leaves[-1].end :] if leaves else text)


def keeps_fences(merged: str, *sides: str) -> bool:
    """Whether no line has turned from prose into code or back, and no more fences are open than on a side.

    Lines that are settled one by one can lose a fence. A later one then closes the block, so counting
    those that stay open is not enough.
    """
    (roles, left_open), *others = map(_roles, (merged, *sides))
    known = {role for side, _ in others for role in side}
    is_turned = any((line, not is_code) in known for line, is_code in roles - known)
    return not is_turned and left_open <= max(count for _, count in others)


def _roles(text: str) -> tuple[set[tuple[str, bool]], int]:
    """Each line with whether it is code, and how many fences are unclosed or lack their opening."""
    leaves = markdown.read_leaves(split_lines(text))
    roles = {
        (line.strip(), leaf.kind == "code")
        for leaf in leaves
        for line in split_lines(leaf.marker + leaf.body)
        if line.strip()
    }
    marks = sum(line.lstrip(" \t>").startswith(("```", "~~~")) for line in split_lines(text))
    return roles, sum(bool(leaf.open_fence) for leaf in leaves) + marks % 2


def _block(leaf: markdown.Block) -> Block:
    text = leaf.marker + leaf.body
    if leaf.level or text[0] not in " \t":
        return Block(leaf.kind, leaf.gap, leaf.marker, leaf.body, leaf.level)
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    lead = indent if leaf.kind in ("paragraph", "row") else leaf.marker
    return Block(leaf.kind, leaf.gap, lead, text[len(lead) :], len(indent.expandtabs(4)))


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
