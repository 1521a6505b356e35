"""Find a text by a few of its words, as a person recalls them: in any order, and not quite as written."""

import textwrap
import unicodedata
from collections.abc import Iterator
from functools import cache

from rapidfuzz.fuzz import ratio

from skillforge.text.words import split_runs, stem, terms_of

_NEAR = 0.8  # the worth of a word in another form, or misspelt
_LEAST_RATIO = 80
_LEAST_START = 3  # letters, for a word to stand for the longer ones that begin with it
_COMMON = 0.2  # the weight of a word such as "the"


class Recalled:
    """The words that someone remembers."""

    def __init__(self, words: str) -> None:
        self._words: dict[str, float] = {}  # with their weights
        self._pieces: set[str] = set()  # of scripts without spaces
        for han, thai, word in split_runs(_plain(words)):
            if word:
                self._words[word] = 1 if any(terms_of(word)) else _COMMON
            else:
                self._pieces.update(terms_of(han or thai))
        self._likeness = cache(self._compare)

    def __bool__(self) -> bool:
        return bool(self._words or self._pieces)

    def share_in(self, text: str) -> float:
        """How much of the words a text has, from 0 to 1."""
        plain, best = _plain(text), dict[str, float]()
        for word in {word for _, _, word in split_runs(plain) if word}:
            for wanted, worth in self._likeness(word):
                best[wanted] = max(worth, best.get(wanted, 0))
        found = sum(self._words[word] * worth for word, worth in best.items())
        found += sum(piece in plain for piece in self._pieces)
        return found / (sum(self._words.values()) + len(self._pieces) or 1)

    def passage_in(self, text: str, size: int) -> str:
        """The part of a text, of about this many characters, that has most of the words."""
        return max(_passages(" ".join(text.split()), size), key=self.share_in)

    def _compare(self, word: str) -> list[tuple[str, float]]:
        """The recalled words that this one may be, each with its worth."""
        return [
            (wanted, 1 if wanted == word else _NEAR)
            for wanted in self._words
            if wanted == word or _is_near(wanted, word)
        ]


def _is_near(wanted: str, word: str) -> bool:
    if len(wanted) < _LEAST_START or any(map(str.isdigit, wanted)):
        return False
    return word.startswith(wanted) or stem(word) == stem(wanted) or ratio(wanted, word) >= _LEAST_RATIO


def _plain(text: str) -> str:
    """Without case or accents, which people leave out when they search."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("đ", "d"))  # no decomposition has it
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _passages(text: str, size: int) -> Iterator[str]:
    """Overlapping parts, so that a cut falls inside the wanted words in only one of two."""
    if len(text) <= size:
        yield text
        return
    halves = textwrap.wrap(text, size // 2, drop_whitespace=False)
    for start in range(len(halves) - 1):
        yield "…" * (start > 0) + "".join(halves[start : start + 2]).strip() + "…" * (start + 2 < len(halves))
