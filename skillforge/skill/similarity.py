"""Whether two skills, or two rules, say nearly the same. It compares words, and ignores skills' names."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from skillforge.skill.header import read_header
from skillforge.skill.layout import split_header

DUPLICATE_SCORE = 0.53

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


def _fold(text: str) -> str:
    return _LIST_MARKER.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("’", "'")


def _terms(folded: str) -> Iterator[str]:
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


def _overlap(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Nearest(NamedTuple):
    name: str
    score: float
    duplicate: bool


_ACTIONS = {
    verb: action
    for action, verbs in {
        "make": "create generate scaffold write draft",
        "change": "update edit modify revise",
        "undo": "clear remove delete undo revert uninstall disable",
    }.items()
    for verb in verbs.split()
}


class _Profile:
    def __init__(self, text: str) -> None:
        parts = (read_header(text).text("description"), text[split_header(text)[1] :])
        described, body = (Counter(_terms(_fold(part))) for part in parts)
        self.described = set(described)
        actions = [_ACTIONS.get(word.removesuffix("s")) for word in re.findall(r"\w+", _fold(parts[0]))]
        self.action, self.actions = next(iter(actions), None), set(actions)
        self.counts = described + body
        self.size = self.counts.total()
        self.whole = _unit_vector(self.counts)
        # A new description must not hide the same steps, but a placeholder body proves nothing.
        self.body = _unit_vector(body) if len(body) >= 10 else {}

    def score(self, other: "_Profile") -> float:
        return min(1, max(_cosine(self.whole, other.whole), _cosine(self.body, other.body)))

    def is_duplicate(self, other: "_Profile", score: float) -> bool:
        is_apart = self._acts_otherwise(other) or other._acts_otherwise(self)
        return score >= DUPLICATE_SCORE and not (is_apart or self._has_another_subject(other))

    def _acts_otherwise(self, other: "_Profile") -> bool:
        """Making a thing, changing it and undoing it are three jobs, told in much the same words."""
        return self.action not in (None, *other.actions) and bool(other.action or self.action == "undo")

    def _has_another_subject(self, other: "_Profile") -> bool:
        """Skills for AWS and for Azure can share most words, yet each dwells on one that the other lacks."""
        if min(self.size, other.size) < 150:  # too short to tell a subject from a choice of words
            return False
        ours = self._emphasis(self.described - other.described, other)
        theirs = other._emphasis(other.described - self.described, self)
        if min(ours, theirs) >= 4.5:
            return True
        # Descriptions from one template differ only in their subject, so less evidence will do.
        return _overlap(self.described, other.described) >= 0.8 and (
            max(ours, theirs) >= 8
            or min(self._emphasis(self.described, other), other._emphasis(other.described, self)) >= 3
        )

    def _emphasis(self, terms: set[str], other: "_Profile") -> float:
        """How many times more than the other this skill uses one of the terms, allowing for length."""
        scale = min(1, other.size / self.size)
        return max((self.counts[term] * scale / (other.counts[term] + 1) for term in terms), default=0)


def _unit_vector(counts: Counter[str]) -> dict[str, float]:
    length = math.sqrt(sum(count**1.5 for count in counts.values()))
    return {term: count**0.75 / length for term, count in counts.items()}


def _cosine(a: dict[str, float], b: dict[str, float]) -> float:
    return sum(a[term] * b[term] for term in a.keys() & b.keys())


def nearest_skill(text: str, skills: Mapping[str, str]) -> Nearest | None:
    """The skill most like this `SKILL.md` text, a duplicate before any other. `skills` has texts by name."""
    new, found = _Profile(text), []
    for name in sorted(skills):
        profile = _Profile(skills[name])
        if score := new.score(profile):
            found.append(Nearest(name, score, new.is_duplicate(profile, score)))
    return max(found, key=lambda near: (near.duplicate, near.score), default=None)


def duplicate_pairs(skills: Mapping[str, str]) -> list[Pair]:
    """The likely duplicates among `SKILL.md` texts by name, most alike first."""
    profiles = {name: _Profile(skills[name]) for name in sorted(skills)}
    keywords = _keywords(profiles)
    earlier: dict[str, list[str]] = defaultdict(list)
    pairs = []
    for name, profile in profiles.items():
        shared: Counter[str] = Counter()
        for term in keywords[name]:
            shared.update(earlier[term])
            earlier[term].append(name)
        # Comparing only the likeliest few, for as long as they match, keeps the work near linear.
        misses = 0
        for other, count in shared.most_common():
            if misses == 8 or count < min(3, len(keywords[name])):
                break
            score = profile.score(profiles[other])
            if profile.is_duplicate(profiles[other], score):
                pairs.append(Pair(other, name, score))
            else:
                misses += 1
    return sorted(pairs, key=lambda pair: (-round(pair.score, 6), pair.first, pair.second))


def _keywords(profiles: Mapping[str, _Profile]) -> dict[str, list[str]]:
    """Each skill's most telling terms, among those that some other skill has too."""
    spread = Counter(term for profile in profiles.values() for term in profile.counts)
    rarity = {term: math.log(1 + len(profiles) / count) for term, count in spread.items() if count > 1}
    keywords = {}
    for name, profile in profiles.items():
        weighted = ((weight * rarity[term], term) for term, weight in profile.whole.items() if term in rarity)
        keywords[name] = [term for _, term in nlargest(30, weighted)]
    return keywords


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
        return list(_terms(text))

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
    first, second = _Rule(_fold(a)), _Rule(_fold(b))
    overlap = _overlap(first.terms, second.terms)
    nested = first.terms <= second.terms or second.terms <= first.terms
    return (overlap >= 0.55 if loosely else nested and overlap >= 0.75) and first.agrees(second)


def rule_in_text(rule: str, text: str) -> bool:
    """Whether the text says the rule, whole or sentence by sentence. One that adds a word is new."""
    statements = [_Rule(statement) for statement in set(_statements(text))]

    def said(part: str) -> bool:
        new = _Rule(part)
        return any(
            new.terms <= old.terms and _overlap(new.terms, old.terms) >= 0.7 and new.agrees(old)
            for old in statements
        )

    sentences = [sentence for sentence in _SENTENCE_END.split(_fold(rule)) if sentence.strip()]
    return bool(sentences) and (said(_fold(rule)) or all(map(said, sentences)))


def _statements(text: str) -> Iterator[str]:
    """Lines and their sentences. Wrapped lines are joined, or one could lose its "never"."""
    for line in _fold(re.sub(r"(?<=\S) ?\r?\n[ \t]*(?=[a-z`])", " ", text)).splitlines():
        yield line
        yield from _SENTENCE_END.split(line)
