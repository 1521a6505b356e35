"""Other people's text, made safe for a commit message or a terminal."""

import re
from collections.abc import Callable, Iterable

UNREADABLE = "\ufffd"
# Controls (but not tab or newline), line separators, direction overrides and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace each character that could control a terminal or hide text."""
    return _UNPRINTABLE.sub(UNREADABLE, text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    """Return printable text on one line, cut with an ellipsis at `limit` characters."""
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def newline_of(text: str) -> str:
    """Return the line ending that most of a text's lines have."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def fitting(texts: Iterable[str], room: int, size: Callable[[str], int], gaps: bool = True) -> list[str]:
    """Take the texts in order while there is room. Without `gaps`, the first that is too large ends it."""
    kept = []
    for text in texts:
        if (cost := size(text)) <= room:
            kept.append(text)
            room -= cost
        elif not gaps:
            break
    return kept
