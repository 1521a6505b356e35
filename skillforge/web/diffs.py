"""Turn a unified diff into rows of text, with the changed words picked out."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from skillforge.merge import word_diff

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
                yield Row("place", [(False, line)]) if line[:1] == "@" else Row("kept", [(False, line[1:])])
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
