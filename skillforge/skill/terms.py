"""The words that carry a text's meaning, in a form that can be compared."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

_HAN = "\u3040-\u30ff\u3400-\u9fff"  # with kana
_THAI = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # with Lao, Burmese and Khmer
_WORD = re.compile(rf"([{_HAN}]+)|([{_THAI}]+)|((?:[^\W_{_HAN}{_THAI}]|[\u0900-\u0dff])+)")
_LIST_MARKER = re.compile(r"^[ \t>]*(?:[-*+][ \t]|(?:step )?\d+(?:[.):][ \t]|、|\.(?=[^\0-\x7f])))", re.M)
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the and or of to in on for with by from as at is are be been it its this that these those
        use used using when whenever if then into any all each every can will should must do does has have
        you your we our i my me them they their there s always please make sure ensure remember
        user users ask asks wants skill step steps not no""",
    )
)


def fold(text: str) -> str:
    return _LIST_MARKER.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("’", "'")


def terms_of(folded: str) -> Iterator[str]:
    """Stems; for scripts written without spaces, overlapping pieces about a word long."""
    for han, thai, word in _WORD.findall(folded):
        if not word:
            run, size = (han, 2) if han else (thai, 3)
            yield from (run[start : start + size] for start in range(max(1, len(run) - size + 1)))
        elif word not in _FILLER:
            stem = _stem(word)
            yield _SYNONYMS.get(stem, stem)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    word = re.sub(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$", "", word)
    return re.sub(r"(?<=\w{2})(\w)\1$", r"\1", re.sub(r"y$", "i", word))[:7]


_SYNONYMS = {
    _stem(word): _stem(group.split()[0])
    for group in (
        "first top start begin lead",
        "last bottom end",
        "list put place go goes show include mention add",
        "run execute invoke",
        "check verify confirm validate",
        "remove delete drop",
        "folder directory",
    )
    for word in group.split()
}


def overlap_of(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0
