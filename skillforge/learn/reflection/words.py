"""Compare a lesson's words with a transcript's."""

import re
import unicodedata
from functools import cache

from skillforge.observe.phrasebook import Phrasebook

_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "`")


def fold(text: str) -> str:
    """Without the differences that copying brings: case, spacing and the shape of quotation marks."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())


def mentions(text: str, words: str) -> bool:
    """Whether folded text has these words whole: "npm install" is not in "pnpm install"."""
    return words in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", text))


def terms(text: str) -> frozenset[str]:
    return _phrasebook().terms(text)


@cache
def _phrasebook() -> Phrasebook:
    return Phrasebook()
