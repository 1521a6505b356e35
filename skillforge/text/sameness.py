"""Whether two statements say the same: the same words, in the same order.

Whatever drops, removes or joins text asks here. Every word counts unless this module names it, so a word
or a language that it does not know can only keep two statements apart.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from skillforge.text.words import split_words, terms_of

Claim = tuple[str, ...]

_CONDITIONS = frozenset({"if", "when", "unless", "until", "before", "after", "while", "except", "during"})
REFERS_BACK = re.compile(
    r"(?i)^\W*(?:its?|they|their|s?he|his|her|that|then|and|but|or|so|next|finally|otherwise|except|however"
    r"|these|those|only(?! (?:use|run)\b)|unless(?![^.]*,)"
    r"|this(?! (?:project|repo|repository|workspace|machine|file)\b))\b|\b(?:above(?! \d)|previous)\b"
)
_OPENERS = ("always", "please")
_FULL_STOPS = (".", "!", "。", "！")
_LONGEST = 4000  # characters; a longer text equals only itself


def is_same(one: str, other: str) -> bool:
    return bool(claims(one)) and claims(one) == claims(other)


@lru_cache(maxsize=10_000)
def claims(text: str) -> tuple[Claim, ...]:
    """A statement's sentences in a standard form. One that leans on the sentence before is part of it."""
    if len(text) > _LONGEST or "\n" in text:  # in code and tables, every character counts
        return ((text,),)
    found: list[Claim] = []
    for sentence in _sentences(text):
        if found and (_governs(found[-1]) or REFERS_BACK.search(" ".join(sentence))):
            found[-1] += (".", *sentence)
        else:
            found.append(sentence)
    return tuple(found)


def _sentences(text: str) -> list[Claim]:
    """Each sentence's words. An opening "Always" is dropped, and "Never" is "Do not": a rule holds always."""
    sentences: list[list[str]] = [[]]
    for word in split_words(text):
        if word in _FULL_STOPS:
            sentences.append([])
        elif word != "the" and (sentences[-1] or word not in _OPENERS):  # "a" is a preposition in Spanish
            sentences[-1] += ["do", "not"] if word == "never" and not sentences[-1] else [word]
    return [tuple(sentence) for sentence in sentences if sentence]


def _governs(claim: Claim) -> bool:
    """Whether it may limit the sentences after it, as a condition, a label or a question does."""
    return claim[0] in _CONDITIONS or not {":", "：", "?", "？"}.isdisjoint(claim)


def is_in_order(some: Iterable[object], whole: Iterable[object]) -> bool:
    remaining = iter(whole)
    return all(one in remaining for one in some)


def says_all(wording: str, sources: Sequence[str]) -> bool:
    """Whether the wording makes each source's claims in their order, and no other claim."""
    made, needed = claims(wording), [claims(source) for source in sources]
    return all(is_in_order(own, made) for own in needed) and set(made) <= set().union(*needed)


def resembles(one: str, other: str) -> bool:
    """Whether two statements may be one lesson in other words. It is a reason to ask a person, no more."""
    ours, theirs = set(terms_of(one)), set(terms_of(other))
    shared, fewest = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= max(2, fewest / 2) or (0 < shared == fewest and len(ours | theirs) <= 3)
