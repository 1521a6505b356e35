"""Turn a unified diff into rows of text, with the changed words picked out."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from skillforge.library.diffs import FileDiff
from skillforge.merge import word_diff

_HUNK = re.compile(r"@@ \S+ \+(\d+)")
_SIDES = ((-1, "removed"), (1, "added"))


class Row(NamedTuple):
    kind: str  # place, kept, removed, added or cut
    pieces: list[tuple[bool, str]]  # whether each changed, and its text


def rows(patch: str, most: int | None = None) -> Iterator[Row]:
    lines = patch.split("\n")
    for is_change, group in groupby(lines[:most], lambda line: line[:1] in ("+", "-")):
        if is_change:
            yield from _change(list(group))
        else:
            for line in group:
                if not (place := _HUNK.match(line)):
                    yield Row("kept", [(False, line[1:])])
                elif int(place[1]) > 1:
                    yield Row("place", [(False, f"line {place[1]}")])
    if most and len(lines) > most:
        yield Row("cut", [(False, f"… and {len(lines) - most:,} more lines")])


def _change(lines: list[str]) -> Iterator[Row]:
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] == sign) for sign in "-+")
    runs = word_diff(old, new)
    for side, kind in _SIDES:
        pieces: list[tuple[bool, str]] = []
        for sign, text in (run for run in runs if run[0] in (0, side)):
            for number, part in enumerate(text.split("\n")):
                if number:
                    is_mixed = not all(changed for changed, _ in pieces)  # else the row's colour says it all
                    yield Row(kind, [(changed and is_mixed, words) for changed, words in pieces])
                    pieces = []
                if part:
                    pieces.append((bool(sign), part))


def added_text(diffs: Iterable[FileDiff]) -> str:
    return "\n".join(
        line[1:] for diff in diffs for line in diff.patch.split("\n") if line.startswith("+")
    ).strip()


def marked(text: str, other: str) -> list[tuple[bool, str]]:
    """A text in pieces, each with whether `other` lacks it."""
    return [(bool(sign), part) for sign, part in word_diff(other, text) if sign >= 0]
