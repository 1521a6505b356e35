"""Merge one file."""

from skillforge.merge.lines import merge_lines
from skillforge.merge.results import Conflict, TextMerge


def merge_text(
    base: str,
    ours: str,
    theirs: str,
    path: str = "SKILL.md",
    *,
    labels: tuple[str, str, str] = ("ours", "base", "theirs"),
    marker_size: int = 7,
) -> TextMerge:
    """Combine what `ours` and `theirs` each did to `base`."""
    if theirs in (base, ours):
        return TextMerge(ours)
    if ours == base:
        return TextMerge(theirs)
    pieces = merge_lines(base, ours, theirs)
    conflicts = [piece for piece in pieces if isinstance(piece, Conflict)]
    text = "".join(
        piece
        if isinstance(piece, str)
        else f"{'<' * marker_size} {labels[0]}\n{piece.ours}{'=' * marker_size}\n{piece.theirs}"
        f"{'>' * marker_size} {labels[2]}\n"
        for piece in pieces
    )
    return TextMerge(text, not conflicts, [], conflicts)
