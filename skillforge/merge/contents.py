"""Merge the three versions of one block."""

from dataclasses import replace

from skillforge.merge.blocks import Block, cells, keeps_fences
from skillforge.merge.code import merge_touching
from skillforge.merge.lines import merge_part
from skillforge.merge.prose import merge_cells, merge_prose
from skillforge.merge.results import Note, Prefer, Remark
from skillforge.merge.sequences import is_one_sided, three_way
from skillforge.merge.settling import choose_cells, choose_lines, choose_prose

MOST_CODE_BLOCKS = 500  # each one that both sides changed starts git


class ContentMerger:
    """Merges the blocks of one file, and adds its notes to `review`."""

    def __init__(self, review: list[Remark]) -> None:
        self.review = review
        self.code_blocks = 0

    def merge(self, base: Block, ours: Block, theirs: Block) -> Block | None:
        """The block with both sides' edits, or None if they compete."""
        if ours.text == base.text:
            return theirs
        if theirs.text in (base.text, ours.text):
            return ours
        shape = theirs if ours.lead == base.lead else ours
        body = self._body(base, ours, theirs)
        return None if body is None else replace(shape, body=body)

    def choose(self, base: Block, ours: Block, theirs: Block, prefer: Prefer) -> list[Block]:
        """What stands in the place of a block whose edits compete."""
        shape = theirs if ours.lead == base.lead else ours
        bodies = base.body, ours.body, theirs.body
        if prefer is Prefer.BOTH:
            is_same_fence = base.kind == "code" and len({body.partition("\n")[0] for body in bodies}) == 1
            is_lines = ours.kind == theirs.kind == "paragraph" and base.body.count("\n") > 1
            if not (is_same_fence or is_lines):
                return [ours, theirs]
            body = choose_lines(*bodies, prefer)
        elif base.kind == "heading":
            return [prefer.pick(ours, theirs)]
        elif base.kind == "code":
            body = choose_lines(*bodies, prefer)
        elif base.kind == "row":
            body = choose_cells(cells(base.body), cells(ours.body), cells(theirs.body), prefer)
        else:
            body = choose_prose(*bodies, prefer)
        if base.kind == "code" and not keeps_fences(body, ours.body, theirs.body):
            return [ours, theirs] if prefer is Prefer.BOTH else [prefer.pick(ours, theirs)]
        if body not in bodies:
            self.review.append(Note.KEPT_BOTH(what=theirs.locate(body)))
        return [replace(shape, body=body)]

    def _body(self, base: Block, ours: Block, theirs: Block) -> str | None:
        if is_one_sided(base.body, ours.body, theirs.body):
            return three_way(base.body, ours.body, theirs.body)
        if is_one_sided(base.key, ours.key, theirs.key):
            return theirs.body if ours.key == base.key else ours.body
        if base.kind == "code":
            return self._code(base, ours, theirs)
        if base.kind == "row":
            return self._row(base, ours, theirs)
        merged = merge_prose(base.body, ours.body, theirs.body)
        if merged and merged[1]:
            self.review.append(merged[1](what=theirs.locate(merged[0])))
        return merged[0] if merged else None

    def _code(self, base: Block, ours: Block, theirs: Block) -> str | None:
        self.code_blocks += 1
        if self.code_blocks > MOST_CODE_BLOCKS:
            return None
        by_git = merge_part(base.body, ours.body, theirs.body)
        text = by_git or merge_touching(base.body, ours.body, theirs.body)
        if not (text and keeps_fences(text, ours.body, theirs.body)):
            return None
        if not by_git:
            self.review.append(Note.BY_LINE(what=f"the code {theirs.locate(text)}"))
        return text

    def _row(self, base: Block, ours: Block, theirs: Block) -> str | None:
        if row := merge_cells(cells(base.body), cells(ours.body), cells(theirs.body)):
            self.review.append(Note.BY_WORD(what=f"the row {theirs.locate(row)}"))
        return row
