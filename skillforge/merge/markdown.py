"""Merge Markdown that git could not: the frontmatter and the body, each by its own rules."""

from dataclasses import replace

from skillforge.merge.blocks import parse
from skillforge.merge.frontmatter import merge_frontmatter, split
from skillforge.merge.lines import locate_conflicts, merge_part
from skillforge.merge.results import Conflict, Draft
from skillforge.merge.sequences import split_lines
from skillforge.merge.structure import merge_body


def merge_markdown(base: str, ours: str, theirs: str, reverting: bool) -> Draft:
    headers, bodies = zip(split(base), split(ours), split(theirs), strict=True)
    header = merge_frontmatter(*headers)
    if header.conflicts and (text := merge_part(*headers)) is not None:
        header = Draft([text])
    # A body that git can merge is git's, though the frontmatter needed more.
    text = merge_part(*bodies) if len(set(headers)) == 3 == len(set(bodies)) else None
    old, mine, other = bodies
    body = Draft([text]) if text is not None else merge_body(old, mine, other, reverting) or _by_line(*bodies)
    return Draft(header.pieces + body.pieces, header.review + body.review)


def _by_line(base: str, ours: str, theirs: str) -> Draft:
    """Git's conflicts. One is prose if none of its lines is a line of code in any version."""
    blocks = (block for side in (base, ours, theirs) for block in parse(side).blocks)
    code = {
        line for block in blocks if block.kind == "code" for line in split_lines(block.text) if line.strip()
    }
    return Draft(
        [
            replace(piece, prose=code.isdisjoint(split_lines(piece.base + piece.ours + piece.theirs)))
            if isinstance(piece, Conflict)
            else piece
            for piece in locate_conflicts(base, ours, theirs).pieces
        ]
    )
