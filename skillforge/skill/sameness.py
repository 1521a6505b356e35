"""Whether two rules say the same."""

import re
from collections.abc import Iterator

from skillforge.skill.terms import fold, overlap_of, terms_of

# Words that bind what follows them: "pnpm, not npm" is not "npm, not pnpm".
_BINDERS = {
    "not": re.compile(
        r"\b(?:\w+n't|dont|cannot|not|no|never|avoid|without|stop|instead of|rather than"
        r"|không|đừng|nunca|nicht|nie|keine?|jamais|pas|não|не|никогда)\b"
        r"|不(?![同过断仅])[要得能可]?|(?<![特分区识类级性个])别|勿|禁止|避免|没有|ない|ません|ไม่|อย่า(?!ง)|ห้าม"
    ),
    "before": re.compile(r"\b(?:before|prior to|ahead of)\b|ก่อน"),
    "after": re.compile(r"\bafter\b|หลัง"),
}
_DOUBLE_NEGATIVE = re.compile(r"\b(?:don't|do not|never) (?:forget|fail) to\b")
_CLAUSE_END = re.compile(r"[,;:!?。]|\.(?!\w)|\b(?:but|when|if|unless)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|。")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b")
_OPPOSITES = (
    ("before", "after"),
    ("first", "last"),
    ("enabl", "disabl"),
    ("list", "exclud"),
    ("list", "remov"),
    ("ascend", "descend"),
    ("之前", "之后"),
)


class _Rule:
    def __init__(self, folded: str) -> None:
        text = _DOUBLE_NEGATIVE.sub("", folded)
        text = _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS.index(word[0])), text)
        self.numbers = set(re.findall(r"\d+(?:\.\d+)*|[二两三四五六七八九十百千]+", text))
        self.terms = set(self._meanings(text))
        self.bound: dict[str, list[list[str]]] = {}
        for kind, binder in _BINDERS.items():
            clauses = (_CLAUSE_END.split(text[found.end() :], 1)[0] for found in binder.finditer(text))
            if scopes := [self._meanings(clause) for clause in clauses]:
                self.bound[kind] = scopes

    @staticmethod
    def _meanings(text: str) -> list[str]:
        for binder in _BINDERS.values():
            text = binder.sub(" ", text)
        return list(terms_of(text))

    def agrees(self, other: "_Rule") -> bool:
        if self.numbers != other.numbers or ("not" in self.bound) != ("not" in other.bound):
            return False
        return not (self._reverses(other) or other._reverses(self))

    def _reverses(self, other: "_Rule") -> bool:
        ours, theirs = self.terms | set(self.bound), other.terms | set(other.bound)
        if any(one in ours - theirs and opposite in theirs - ours for one, opposite in _OPPOSITES):
            return True
        for kind in self.bound.keys() & other.bound.keys():
            unbound = other.terms.difference(*other.bound[kind])
            if any(scope and scope[0] in unbound for scope in self.bound[kind]):
                return True
        return False


def same_rule(a: str, b: str, *, loosely: bool = False) -> bool:
    """Whether two rules say nearly the same. A negation, a number or an order that differs means no.

    By default neither may swap one of the other's words ("staging" for "production"). `loosely` lets
    more be reworded, for when a false match costs less than a miss.
    """
    first, second = _Rule(fold(a)), _Rule(fold(b))
    overlap = overlap_of(first.terms, second.terms)
    nested = first.terms <= second.terms or second.terms <= first.terms
    return (overlap >= 0.55 if loosely else nested and overlap >= 0.75) and first.agrees(second)


def rule_in_text(rule: str, text: str) -> bool:
    """Whether the text says the rule, whole or sentence by sentence. One that adds a word is new."""
    statements = [_Rule(statement) for statement in set(_statements(text))]

    def said(part: str) -> bool:
        new = _Rule(part)
        return any(
            new.terms <= old.terms and overlap_of(new.terms, old.terms) >= 0.7 and new.agrees(old)
            for old in statements
        )

    sentences = [sentence for sentence in _SENTENCE_END.split(fold(rule)) if sentence.strip()]
    return bool(sentences) and (said(fold(rule)) or all(map(said, sentences)))


def _statements(text: str) -> Iterator[str]:
    """Lines and their sentences. Wrapped lines are joined, or one could lose its "never"."""
    for line in fold(re.sub(r"(?<=\S) ?\r?\n[ \t]*(?=[a-z`])", " ", text)).splitlines():
        yield line
        yield from _SENTENCE_END.split(line)
