"""Keep a report to about one screen, and say when something was left out."""

import shutil
import sys
from collections.abc import Sequence
from typing import TypeVar

import click

from skillforge.cli.output import paragraph, warn
from skillforge.core.text import count, one_line

T = TypeVar("T")
_MOST_WARNINGS = 4

verbose_option = click.option("-v", "--verbose", is_flag=True, help="Leave nothing out to fit a screen.")


class Brief:
    """Shortens the parts of one report, unless it is to be `verbose`."""

    def __init__(self, verbose: bool) -> None:
        self.verbose, self.is_cut = verbose, False

    def first(self, items: Sequence[T], most: int) -> Sequence[T]:
        if self.verbose or len(items) <= most:
            return items
        self.is_cut = True
        return items[:most]

    def names(self, names: Sequence[str], most: int = 10) -> str:
        shown = self.first(names, most)
        return ", ".join(shown) + f" and {len(names) - len(shown):,} more" * (len(shown) < len(names))

    def text(self, text: str, most: int = 160) -> str:
        """Leave out the middle, since in a message that is where a long list stands."""
        line = one_line(text)
        if self.verbose or len(line) <= most:
            return line
        self.is_cut = True
        head, tail = line[: most - most // 3], line[-(most // 3) :]
        return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"

    def warn(self, warnings: Sequence[str]) -> None:
        shown = self.first(warnings, _MOST_WARNINGS)
        for warning in shown:
            warn(warning)
        if len(shown) < len(warnings):
            warn(f"And {count(len(warnings) - len(shown), 'more warning')}.")

    def finish(self, where: str = "--verbose shows the rest.") -> None:
        if self.is_cut:
            paragraph(where, dim=True)


def screen_rows() -> int | None:
    """Return the rows that a listing may fill, or None for a pipe, which gets all of it."""
    return max(shutil.get_terminal_size().lines - 4, 10) if sys.stdout.isatty() else None
