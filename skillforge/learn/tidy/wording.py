"""Whether one wording says what several statements said.

There are two standards. `says_all` is strict enough to act on: the same claims, word for word, apart from a
few turns of phrase. `lost_detail` only finds what is plainly missing, and a person must judge the rest.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

Claim = tuple[str, ...]

_LONGEST = 4000  # characters; a longer text equals only itself

# Code, quotations and links are single tokens. So is any run of other characters, less closing punctuation.
_TOKEN = re.compile(
    r"""`[^`]+`|"[^"]+"|“[^”]+”|\[[^\]]*\]\([^)]*\)|(?i:e\.g\.|i\.e\.|etc\.|vs\.)"""
    r"""|\S*[^\s.,;:!?](?=[.,;:!?]*(?:\s|$))|\S"""
)
_CONTRACTIONS = {"don't": "do not", "doesn't": "does not", "shouldn't": "should not", "mustn't": "must not"}
_NEGATIONS = re.compile(r"not|no|never|none|nothing|nor|without|avoid|cannot|instead|rather|.*n't")
_CONDITIONS = frozenset(
    {"if", "when", "unless", "until", "before", "after", "while", "except", "only", "during"}
)
_FRONTED = (_CONDITIONS - {"only"}) | {"for", "in", "on"}
_SMALL_WORDS = frozenset({"a", "an", "the", "please"})
_SYNONYMS = {"whenever": "when", "each": "every", "must": "should"}
_PARTICIPLES = {
    "kept": "keep",
    "written": "write",
    "made": "make",
    "sent": "send",
    "shown": "show",
    "built": "build",
    "run": "run",
    "put": "put",
}
_COMMAND = re.compile(r"^(?:you should |(?:make sure|be sure|remember) to )?(?:always )?")
_PROHIBITION = re.compile(r"^(?:never|do not|you should (?:not|never)) ")
_PASSIVE = re.compile(r"^(?P<object>[^,]+?) should (?:always |(?P<not>not |never ))?be (?P<verb>[a-z]+)\b")
_GRAMMAR = frozenset(
    re.findall(
        r"\w+",
        """and or of to in on for with by from as at is are be it its this that you your should always do
        does every when""",
    )
)


def _tokens(text: str) -> list[str]:
    """A capital that only starts a sentence is dropped. Any other marks a name."""
    tokens: list[str] = []
    text = re.sub(r"(?<!\S)(\.+)(?!\S)", r"`\1`", text)  # a folder, not a full stop
    for token in _TOKEN.findall(text.replace("’", "'")):
        if (
            (not tokens or tokens[-1] in ".!?;")
            and token[1:] == token[1:].lower()
            and _is_word(token.lower())
        ):
            token = token.lower()
        tokens += _CONTRACTIONS[token].split() if token in _CONTRACTIONS else [_SYNONYMS.get(token, token)]
    return tokens


def _is_word(token: str) -> bool:
    return token.replace("'", "").isalpha() and token == token.lower()


def _stem(token: str, endings: str = "s") -> str:
    if not (_is_word(token) and token.isascii()):
        return token
    stem = re.sub(r"(?<=[a-z]{2})(?:ies|y)$", "i", token)
    stem = re.sub(rf"(?<=[a-z]{{2}})(?<!s(?=s))(?:{endings})$", "", stem)
    stem = re.sub(r"(?<=[a-z]{2})([a-z])\1$", r"\1", re.sub(r"(?<=[a-z]{3})e$", "", stem))
    return stem if re.search("[aeiou]", stem) else token  # https is not the plural of http


@lru_cache(maxsize=10_000)
def claims(text: str) -> tuple[Claim, ...]:
    """Each sentence in a standard form, in which word order and every word that matters survive."""
    if len(text) > _LONGEST:
        return ((text,),)
    sentences: list[list[str]] = [[]]
    for token in _tokens(text):
        if token in (".", "!", ";"):
            sentences.append([])
        elif token not in _SMALL_WORDS:
            sentences[-1].append(token)
    return tuple(_standard(sentence) for sentence in sentences if sentence)


def _standard(tokens: list[str]) -> Claim:
    condition: list[str] = []
    if tokens[0] in _FRONTED and tokens.count(",") == 1:
        comma = tokens.index(",")
        condition, tokens = tokens[:comma], tokens[comma + 1 :]
    # Spaces inside a token are hidden, so that the patterns see whole tokens.
    text = _active(" ".join(token.replace(" ", "\0") for token in tokens))
    words = _COMMAND.sub("", _PROHIBITION.sub("not ", text)).split()
    words += [token.replace(" ", "\0") for token in condition]
    standard = []
    for previous, word in zip(["", *words], words, strict=False):
        if not (word == "every" and previous in ("before", "after")):
            standard.append(_stem(word, "s|ing" if previous in ("before", "after", "when") else "s"))
    return tuple(standard)


def _active(text: str) -> str:
    """From "summaries should be kept short" to "keep summaries short"."""
    found = _PASSIVE.match(text)
    if not found or not (found["verb"] in _PARTICIPLES or found["verb"].endswith("ed")):
        return text
    verb = _PARTICIPLES.get(found["verb"]) or _stem(found["verb"], "ed")
    return f"{'not ' if found['not'] else ''}{verb} {found['object']}{text[found.end() :]}"


def says_all(wording: str, sources: Sequence[str]) -> bool:
    """Whether the wording makes each source's claims in their order, and no other claim."""
    made = claims(wording)

    def follows(source: str) -> bool:
        remaining = iter(made)
        return all(claim in remaining for claim in claims(source))

    return all(map(follows, sources)) and set(made) <= {claim for one in sources for claim in claims(one)}


def repeats_a_claim(sources: Sequence[str]) -> bool:
    made = [claim for source in sources for claim in set(claims(source))]
    return len(set(made)) < len(made)


def content_words(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return {_stem(word, "s|ing|ed") for word in words if word not in _GRAMMAR and word not in _SMALL_WORDS}


def implies(text: str, heading: str) -> bool:
    """Whether each sentence names the heading's subject itself, so that the heading adds no limit."""
    subject = content_words(heading)
    if not subject or re.search(r"(?i)\b(?:except|unless|outside|other than|but)\b|\bnon-", text):
        return False
    return all(subject <= content_words(sentence) for sentence in re.split(r"[.;!]\s+", text))


def literals(text: str) -> set[str]:
    """Numbers, paths, commands and names: whatever is not an ordinary word."""
    return {token for token in _tokens(text) if not _is_word(token) and token not in tuple(".,;:!?")}


def lost_detail(wording: str, sources: Sequence[str], share: float = 0.5, known: Iterable[str] = ()) -> str:
    """What the wording plainly loses or invents, if anything.

    It must keep `share` of each source's words, and may bring in only the literals that are `known`.
    """
    tokens = set(_tokens(wording))
    for source in sources:
        needed = literals(source) | (_CONDITIONS - {"when"}).intersection(_tokens(source))
        if lost := sorted(needed - tokens - {token.capitalize() for token in tokens}):
            return f"it loses '{lost[0]}'"
        if _is_negated(source) and not _is_negated(wording):
            return "it loses a negation"
        words = content_words(source)
        if len(words & content_words(wording)) < share * len(words):
            return "it leaves out too many words"
    if _is_negated(wording) and not any(map(_is_negated, sources)):
        return "it adds a negation"
    allowed = {token.casefold() for token in chain(known, *map(_tokens, sources))}
    invented = sorted(token for token in literals(wording) if token.casefold() not in allowed)
    return f"it adds '{invented[0]}'" if invented else ""


def _is_negated(text: str) -> bool:
    return any(_NEGATIONS.fullmatch(token.lower()) for token in _tokens(text))
