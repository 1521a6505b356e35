"""Merge two edits of one code block that touch, which git refuses. Two changes to one line never merge."""

import re
from itertools import product
from typing import NamedTuple

from skillforge.merge.lines import DISTINCTIVE, has_duplicates
from skillforge.merge.sequences import edits, split_lines
from skillforge.merge.settling import CONTINUED, MOST_COMPARISONS

ALIKE = 60  # percent of their characters that two added lines share when they are versions of one line
_SETS = re.compile(r"\s*(?:\w+ )?([\w.\"'$-]+)\s*(?:=|:(?!//))")


class _Change(NamedTuple):
    start: int
    end: int
    new: tuple[str, ...]
    above: str  # the line before it, on its own side


def merge_touching(base: str, ours: str, theirs: str) -> str | None:
    """None if the changes overlap or do one thing twice, or if one would alter what the other continues."""
    old = split_lines(base)
    mine, others = (_changes(old, split_lines(side)) for side in (ours, theirs))
    if len(mine) * len(others) > MOST_COMPARISONS:
        return None
    shared = {one[:3] for one in mine if any(_has(other, one) for other in others)}
    mine = [one for one in mine if one[:3] not in shared]
    others = [other for other in others if not any(_has(one, other) for one in mine)]
    ordered = sorted([*others, *mine], key=lambda change: change[:2])
    lines, position = [], 0
    for change in ordered:
        lines += old[position : change.start]
        if change.start < position or not _may_follow(_last(lines), change):
            return None
        lines += change.new
        position = change.end
    text = "".join(lines + old[position:])
    own = [one for one in others if one[:3] not in shared]
    return None if has_duplicates(ours, theirs, text, DISTINCTIVE) or _are_rivals(old, mine, own) else text


def _changes(old: list[str], side: list[str]) -> list[_Change]:
    return [
        _Change(start, end, tuple(side[new_start:new_end]), _last(side[:new_start]))
        for start, end, new_start, new_end in edits(old, side)
    ]


def _last(lines: list[str]) -> str:
    return next((line for line in reversed(lines) if line.strip()), "")


def _has(one: _Change, other: _Change) -> bool:
    """Whether a change is the other, or adds at the same place all that the other does, and more."""
    if one[:2] != other[:2] or one.start != one.end:
        return one[:3] == other[:3]
    return any(one.new[at : at + len(other.new)] == other.new for at in range(len(one.new)))


def _may_follow(line: str, change: _Change) -> bool:
    """Whether a change means the same after this line as after the one that it was written under."""
    if line == change.above:
        return True
    continued = [found[0].strip() if (found := CONTINUED.search(one)) else "" for one in (line, change.above)]
    first = next((one for one in change.new if one.strip()), "")
    now, then, own = (len(one) - len(one.lstrip()) for one in (line, change.above, first))
    return continued[0] == continued[1] and (now == then or own <= min(now, then))


def _are_rivals(old: list[str], *sides: list[_Change]) -> bool:
    """Whether the sides set one name, or wrote lines more like each other than like those they replace."""
    from rapidfuzz.fuzz import ratio  # slow to import

    mine, others = (
        [
            (line, old[one.start : one.end])
            for one in side
            for line in one.new
            if line.strip() and line not in old
        ]
        for side in sides
    )
    if len(mine) * len(others) > MOST_COMPARISONS:
        return True
    for (one, replaced), (other, other_replaced) in product(mine, others):
        names = [found[1] for line in (one, other) if (found := _SETS.match(line))]
        alike = ratio(one.strip(), other.strip())
        if (len(names) == 2 and names[0] == names[1]) or (
            alike >= ALIKE
            and all(ratio(one.strip(), line.strip()) <= alike for line in replaced)
            and all(ratio(other.strip(), line.strip()) <= alike for line in other_replaced)
        ):
            return True
    return False
