"""What code can tell of a new wording. Finding nothing proves nothing: the verifier judges the rest."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from skillforge.core.redact import MASK, find_secrets
from skillforge.text.sameness import claims
from skillforge.text.words import NEGATION, is_mark, is_ordinary, split_words, stem, terms_of, words_of

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_PATH_OR_FLAG = re.compile(r"[\w.~]/|/\w|\w_\w|\w\w\.[^\W\d]|[@#$=]\w|^--?[^\W\d]")
_AROUND = "()[]<>*'\",;:!?"


def fault_of(wording: str, sources: Sequence[str], known: Sequence[str] = ()) -> str:
    """Say which number, command, path or negation the wording loses or invents, if any.

    It may bring in the details of the texts that are `known`, such as its sources' headings.
    """
    if MASK in wording or find_secrets(wording):
        return "the wording holds a secret, or its mask"
    negates, made = NEGATION.search(wording), _clauses(wording)
    for source in sources:
        if lost := lost_details(source, [wording]):
            return f"it loses '{lost[0]}'"
        if NEGATION.search(source) and not negates:
            return "it loses a negation"
        if any((terms, not is_negated) in made for terms, is_negated in _clauses(source) - made):
            return "it reverses a statement"
    if negates and not any(map(NEGATION.search, sources)):
        return "it adds a negation"
    invented = lost_details(wording, [*sources, *known])
    return f"it adds '{invented[0]}'" if invented else ""


def doubt_of(wording: str, sources: Sequence[str]) -> str:
    """Say which sentence, name or negation leaves no trace. It may be a paraphrase, so a person decides."""
    kept = set(terms_of(wording))
    for claim in (claim for source in sources for claim in claims(source)):
        names = [word for before, word in pairwise(claim) if is_ordinary(before) and word.istitle()]
        for words in (" ".join(claim), *(name for name in names if name.isalpha())):
            if (terms := set(terms_of(words))) and kept.isdisjoint(terms):
                return f'the wording has no trace of "{words}"'
    if any(len(NEGATION.findall(source)) > len(NEGATION.findall(wording)) for source in sources):
        return "the wording has fewer negations"
    return ""


def lost_details(text: str, others: Sequence[str]) -> list[str]:
    """List the text's numbers, code, quotations, paths and flags that none of the others has."""
    numbers = set(_NUMBER.findall(text)).difference(*map(_NUMBER.findall, others))
    words = [_words(other) for other in others]
    literals = [word for word in _words(text) if _is_quoted(word) or _PATH_OR_FLAG.search(word)]
    lost = [word for word in literals if not any(_has(own, word) for own in words)]
    return [*map(_unquoted, lost), *sorted(numbers)]


def stems(text: str) -> list[str]:
    return [stem(word) for claim in claims(text) for word in words_of(" ".join(claim))]


def _words(text: str) -> list[str]:
    # Code is set apart from a bracket or an asterisk before it, which would make one word with it.
    spaced = re.sub(r"(`+).+?\1", r" \g<0>", " ".join(text.split()))
    words = (word if _is_quoted(word) else word.strip(_AROUND) for word in split_words(spaced))
    return [word for word in words if word]


def _has(words: Sequence[str], literal: str) -> bool:
    """Whether the literal is there, in backticks or not. As part of a longer command, it is another one."""
    wanted = _unquoted(literal)
    if wanted in map(_unquoted, words):
        return True
    prose = " ".join(_unquoted(word) for word in words if not (_is_quoted(word) and _is_quoted(literal)))
    return f" {wanted} " in f" {prose} "


def _is_quoted(word: str) -> bool:
    return len(word) > 2 and word[0] == word[-1] and word[0] in '`"'


def _unquoted(word: str) -> str:
    return word.strip(word[0]).strip() if _is_quoted(word) else word


def _clauses(text: str) -> set[tuple[frozenset[str], bool]]:
    """Collect what each clause is about, and whether it is negated."""
    clauses = (" ".join(words) for _, words in groupby(split_words(text), is_mark))
    found = {(frozenset(terms_of(NEGATION.sub(" ", one))), bool(NEGATION.search(one))) for one in clauses}
    return {clause for clause in found if clause[0]}
