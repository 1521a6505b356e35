"""Print text, tables and JSON that fit the terminal."""

import os
import shutil
import sys
import textwrap
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from skillforge.core.text import one_line, printable

NOTHING_CHANGED = "Nothing was changed (dry run)."
_LEAST_ROOM = 15  # for a table's last column
_LOG_SECONDS = 10  # between lines of progress


class _Progress:
    """What slow work is doing. A terminal gets one line, rewritten, and a log gets a line now and then."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self._written, self._is_shown = time.monotonic(), False

    def __call__(self, text: str) -> None:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            # The cursor returns to the start, so that git's prompt for a password covers the line and stays.
            click.echo(f"{_cut(one_line(text), columns() - 2).rstrip('.…')}…\x1b[K\r", nl=False, err=True)
            self._is_shown = True
        elif time.monotonic() - self._written >= _LOG_SECONDS:
            click.echo(one_line(text), err=True)
            self._written = time.monotonic()

    def clear(self) -> None:
        if self._is_shown:
            click.echo("\x1b[K", nl=False, err=True)
            self._is_shown = False


progress = _Progress()


def say(text: str = "", **style: Any) -> None:
    """Print text, which may be anyone's: nothing in it can steer the terminal."""
    progress.clear()
    click.echo(click.style(printable(text), **style) if style else printable(text))


def warn(text: str) -> None:
    progress.clear()
    click.echo(click.style(printable(text), fg="yellow"), err=True)


def complain(message: str, hint: str = "") -> None:
    from skillforge.core.redact import redact

    progress.clear()
    click.echo(f"{click.style('error:', fg='red', bold=True)} {one_line(redact(message))}", err=True)
    if hint:
        click.echo(f"hint: {one_line(redact(hint))}", err=True)


@contextmanager
def working(word: str) -> Iterator[None]:
    """Show that slow work is under way, until it says more itself."""
    progress(word)
    try:
        yield
    finally:
        progress.clear()


def print_json(value: Any) -> None:
    import json

    progress.clear()
    text = json.dumps(value, default=_plain, ensure_ascii=False, indent=2)
    click.echo("\n".join(map(_escaped, text.split("\n"))) if printable(text) != text else text)


def paragraph(text: str, first: str = "", **style: Any) -> None:
    """Wrap text to the terminal, hanging under the end of the prefix `first`. A pipe gets one line."""
    is_read_by_eye = sys.stdout.isatty() or "COLUMNS" in os.environ
    lines = textwrap.wrap(
        one_line(text),
        max(columns(), len(first) + 30) if is_read_by_eye else sys.maxsize,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )
    say("\n".join(lines) or first.rstrip(), **style)


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], wrap: bool = False, stack: bool = False
) -> None:
    """The last column is cut, or wrapped, to fit. The others are never cut, so that they can be copied.

    With `stack`, a table that is still too wide gives each row's first cell a line of its own.
    """
    cells = [[one_line(str(cell)) for cell in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(_width(cell) for cell in column) for column in zip(*cells, strict=True)][:-1]
    is_stacked = stack and sum(widths) + 2 * len(widths) + _LEAST_ROOM > columns()
    if is_stacked:
        widths[0] = 0
    room = max(columns() - sum(widths) - 2 * len(widths), _LEAST_ROOM)
    for number, (*fixed, last) in enumerate(cells):
        style = {"bold": True} if header and not number else {}
        if is_stacked:
            say(fixed[0], **style)
            fixed[0] = ""
        start = "".join(
            cell + " " * (width - _width(cell) + 2) for cell, width in zip(fixed, widths, strict=True)
        )
        if wrap:
            paragraph(last, start)
        else:
            say((start + _cut(last, room)).rstrip(), **style)


def columns() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(char) == "Mn" else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def _cut(text: str, room: int) -> str:
    if _width(text) <= room:
        return text
    text = text[: room - 1]
    while _width(text) >= room:
        text = text[:-1]
    return text.rstrip() + "…"


def _plain(value: Any) -> Any:
    from dataclasses import fields, is_dataclass

    return {f.name: getattr(value, f.name) for f in fields(value)} if is_dataclass(value) else str(value)


def _escaped(line: str) -> str:
    return "".join(char if printable(char) == char else f"\\u{ord(char):04x}" for char in line)
