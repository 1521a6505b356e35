"""Split text into words.

`split_words` is exact, to decide what a text says. `words_of` and `terms_of` are rough, to find how alike
texts are. `split_as_written` and `split_finely` let a merge and a diff put the text back together.
"""

import re
import unicodedata
from collections.abc import Iterator, Set
from functools import lru_cache

from skillforge.core.lazy import lazy_pattern

_HAN = "\u3040-\u30ff\u3400-\u9fff"  # with kana
_THAI = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # with Lao, Burmese and Khmer
UNSPACED = _HAN + _THAI  # the scripts that are written without spaces, as a character class
_STOPS = ".,;:!?。，、；：！？"
# Code, quotations and links are one word each, and so is a character of a script that has no spaces.
# Any other run of characters is one word, less the punctuation that closes it.
_RUN = rf"[^\s{UNSPACED}。，、；：！？]"
_WORD = lazy_pattern(
    r"""(`+).+?\1|"[^"]+"|\[[^\][]*\]\([^()]*\)|(?i:e\.g\.|i\.e\.|etc\.|vs\.)|(?<!\S)\.+(?!\S)"""
    rf"|{_RUN}+(?<![{_STOPS}])|\S"
)
_LETTERS = rf"[^\W{UNSPACED}]+|[{UNSPACED}]"
_TERM = lazy_pattern(rf"([{_HAN}]+)|([{_THAI}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0dff])+)")
_AS_WRITTEN = rf"""(?x)\s*(?:[{UNSPACED}][。！？]?
    |(?:`[^`\n]{{1,300}}`|\[[^\]\n]{{0,300}}\]\([^)\s]{{0,300}}\)|"[^"\n]{{1,80}}"|[^\s{UNSPACED}])+)"""
_SENTENCE_END = lazy_pattern(r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?。！？][*_"'”)\]]{0,4}\s*$""")
_BOLD = lazy_pattern(r"(?<!\S)\*\*(\w[^*`]*)\*\*(?=[.,;:!?]*(?:\s|$))")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_NOT = {"cannot": "can", "can't": "can", "won't": "will", "shan't": "shall"}
_STRESSED = ("ALWAYS", "NEVER", "NOT", "DO", "DON'T", "MUST")

# The negations that warn against the words after them, as a pattern for folded text.
PROHIBITION = r"\b(?:never|avoid|don't|do not|not|instead of|rather than|đừng|không)\b|不要|别用|避免|禁止"
# No list of these is complete, so finding none proves nothing. Use it only to refuse more.
NEGATION = lazy_pattern(
    rf"(?i){PROHIBITION}|\b(?:no|none|nothing|nor|neither|without|cannot|unable|instead|rather|fails? to"
    r"|\w+n['’]t|(?:ca|do|does|wo)nt|nunca|nicht|nie|kein\w*|jamais|pas|não|не|никогда)\b"
    r"|[不勿没禁]|ない|ません|ไม่|ห้าม"
)
_EXCEPTION = lazy_pattern(r"(?i)\b(?:unless|except)\b")

_LIST_NUMBER = lazy_pattern(r"^[ \t>]*(?:step )?\d+(?:[.):][ \t]|、|\.(?=[^\0-\x7f]))", re.MULTILINE)
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a an the and or of to in on for with by from as at is are be been it its this that these those
        use used using when whenever if then into any all each every can will should must do does has have
        you your we our i my me them they their there s always please make sure ensure remember
        user users ask asks wants skill step steps not no""",
    )
)


def split_words(text: str) -> list[str]:
    """Every word and mark, in order. "Don't" is "do not".

    A capital that only starts a sentence, or only shouts, is dropped. Any other may mark a name.
    """
    words: list[str] = []
    text = _BOLD.sub(r"\1", unicodedata.normalize("NFC", text).translate(_STRAIGHT))
    is_shouted = text.isupper() and text.count(" ") > 1
    for found in _WORD.finditer(text):
        word = found[0]
        if not word.strip(".") and text[found.start() - 1 : found.start()].isspace():
            word = f"`{word}`"  # a folder, not a full stop
        opens = (not words or words[-1] in (".", "!", "?", ";")) and word[1:] == word[1:].lower()
        if (opens or is_shouted or word in _STRESSED) and is_ordinary(word.lower()):
            word = word.lower()
        is_contracted = word in _NOT or (word.endswith("n't") and is_ordinary(word))
        words += [_NOT.get(word, word[:-3]), "not"] if is_contracted else [word]
    return words


def split_as_written(text: str) -> list[str]:
    """Each word with the space before it and its punctuation. Code, a link or a quotation is one word."""
    return re.findall(_AS_WRITTEN, text)


def words_of(text: str) -> list[str]:
    """Each run of letters and digits, in lower case. In a script without spaces, each character."""
    return re.findall(_LETTERS, text.lower())


def split_finely(text: str) -> list[str]:
    """Each word as `words_of` finds it, each run of spaces and each mark. Joined, they are the text."""
    return re.findall(rf"{_LETTERS}|\s+|.", text)


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-16:]))


def negates_or_excepts(text: str) -> bool:
    return bool(NEGATION.search(text) or _EXCEPTION.search(text))


def is_ordinary(word: str) -> bool:
    """Whether it is a lower-case word, and not a number, a path, a command, a name or a mark."""
    return word.replace("'", "").isalpha() and word == word.lower()


def is_mark(word: str) -> bool:
    return len(word) == 1 and word in _STOPS


def fold(text: str) -> str:
    """The text without the differences that copying brings: case, spacing and the shape of quotes."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT)
    return " ".join(plain.replace("`", "").replace("–", "-").replace("—", "-").split())


def mentions(text: str, words: str) -> bool:
    """Whether folded text has these words whole: "npm install" is not in "pnpm install"."""
    return words in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", text))


def split_runs(text: str) -> list[tuple[str, str, str]]:
    """Each run of letters and digits, as one of three: Chinese or Japanese, Thai or the like, or a word."""
    return _TERM.findall(text)


def terms_of(text: str) -> Iterator[str]:
    """The stems that show a text's topic. They can tell that two texts are alike, never that they agree.

    In scripts written without spaces, overlapping pieces about a word long stand in for them.
    """
    folded = _LIST_NUMBER.sub("", unicodedata.normalize("NFKC", text).casefold())
    for han, thai, word in split_runs(folded):
        if not word:
            run, size = (han, 2) if han else (thai, 3)
            yield from (run[start : start + size] for start in range(max(1, len(run) - size + 1)))
        elif word not in _COMMON:
            yield _topic(word)


def stem(word: str) -> str:
    if not word.isalpha():
        return word
    word = re.sub(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$", "", word.lower())
    return re.sub(r"(?<=\w{2})(\w)\1$", r"\1", re.sub(r"y$", "i", word))


@lru_cache(maxsize=100_000)
def _topic(word: str) -> str:
    start = stem(word)[:7] if word.isalpha() else word
    return next((group[0] for group in _RELATED if start in group), start)


_RELATED = [
    [stem(word)[:7] for word in group.split()]
    for group in (
        "first top start begin lead",
        "last bottom end",
        "list put place go goes show include mention add",
        "run execute invoke",
        "check verify confirm validate",
        "remove delete drop",
        "folder directory",
    )
]


def overlap_of(one: Set[object], other: Set[object]) -> float:
    """The share of their members that two sets have in common, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)
