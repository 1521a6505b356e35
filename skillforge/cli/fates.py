"""Print what became of a person's words, for `why` and `log --unkept`."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

from skillforge.cli.output import paragraph, say
from skillforge.cli.session import addressed

if TYPE_CHECKING:
    from skillforge.learn.fate import Fate

_INDENT = " " * 13
_COLOURS = {
    "learned": "green",
    "proposed": "cyan",
    "dropped": "yellow",
    "undrafted": "yellow",
    "repeated": "yellow",
}


def print_fates(fates: list[Fate]) -> None:
    """Print each message once, and under it all that came of it."""
    for number, (_, group) in enumerate(groupby(fates, lambda fate: (fate.turn, fate.said, fate.date))):
        first, *others = group
        if number:
            say()
        if first.said:
            paragraph(f'"{first.said}"', bold=True)
        if place := " in ".join(filter(None, (first.date, first.project))):
            paragraph(place, "  ", dim=True)
        for fate in (first, *others):
            _print_outcome(fate)


def _print_outcome(fate: Fate) -> None:
    label = (fate.proposal or fate.commit or "")[: 8 if fate.proposal else 7]
    lesson = fate.lesson if label else f"{fate.target}: {fate.lesson}" * bool(fate.lesson)
    headline, *details = filter(None, (f"{label} {lesson}".strip(), fate.reason, fate.state))
    paragraph(headline, f"  {fate.state}".ljust(len(_INDENT)), fg=_COLOURS.get(fate.state))
    for line in details[:-1]:
        paragraph(line, _INDENT)
    if fate.verified:
        paragraph(f"verified: {fate.verified}", _INDENT)
    if fate.trial:
        paragraph(f"trial: {fate.trial}", _INDENT)
    paragraph(addressed(fate.hint), f"{_INDENT}→ ", dim=True)
