"""What a person's words say: a correction, a standing instruction, a topic. The phrases are data files."""

import re
import tomllib
import unicodedata
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.text.words import UNSPACED, split_runs, stem

_SHIPPED = Path(__file__).with_name("phrases")
_LISTS = ("ignore", "strong", "weak", "against", "instruction")
_ENOUGH = 2
_CHANCE_HIT_EVERY = 130  # characters: any long request has some weak phrases
# People say what they mean first and last. The middle of a long message is what they pasted.
_HEAD, _TAIL = 500, 300
_NOT_THEIR_WORDS = re.compile(
    r"```(?s:.*?)(?:```|\Z)|`[^`\n]*`|\".*?\"|“.{0,300}?”|「.{0,300}?」|(?<!\w)'.{0,300}?'(?!\w)|^>.*",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\s*\n\s*")
_APOSTROPHE_LEFT_OUT = re.compile(r"\b(do|does|did|is|was|are|were|have|should|ca|wo)nt\b|\b(that)s\b")


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")


class _Language:
    """One file's phrases, compiled when a message in its script first comes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._table: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise self._invalid(str(error)) from error
        for key, value in self._table.items():
            if key not in (*_LISTS, "script", "common"):
                raise self._invalid(f"'{key}' is not one of {', '.join(_LISTS)}")
            if not isinstance(value, list if key in _LISTS else str):
                raise self._invalid(f"'{key}' must be {'a list' if key in _LISTS else 'text'}")
        self.script = self._compile(self._table.get("script", ""))
        self.common = _normal(self._table.get("common", "")).split()

    def _invalid(self, cause: str) -> SkillforgeError:
        return SkillforgeError(f"Cannot use the phrases in {self._path}: {cause}.", "Correct that file.")

    def _compile(self, pattern: str) -> re.Pattern[str]:
        try:
            return re.compile(unicodedata.normalize("NFC", pattern).replace("’", "'"), re.MULTILINE)
        except re.error as error:
            raise self._invalid(f"{error.msg} in a regular expression") from error

    @cached_property
    def patterns(self) -> dict[str, list[re.Pattern[str]]]:
        """Phrases that score separately stay apart; the rest of a list is one pattern."""
        compiled = {}
        for key in _LISTS:
            # Only letters that are not escapes can be lowered: \S is not \s.
            phrases = [
                re.sub(r"(?<!\\)\w", lambda letter: letter[0].lower(), str(phrase))
                for phrase in self._table.get(key, ())
                if phrase
            ]
            groups = phrases if key in ("weak", "against") or not phrases else ["|".join(phrases)]
            start = "" if re.search(f"[{UNSPACED}]", "".join(phrases)) else r"\b"
            compiled[key] = [self._compile(f"{start}(?:{group})") for group in groups]
        return compiled


@cache
def _shipped() -> list[_Language]:
    return [_Language(path) for path in sorted(_SHIPPED.glob("*.toml"))]


class Phrasebook:
    def __init__(self, extra: Path | None = None) -> None:
        """`extra` is a folder of the user's own phrase files."""
        self._languages = _shipped() + [
            _Language(path) for path in sorted(extra.glob("*.toml") if extra else ())
        ]
        self._common = {word for language in self._languages for word in language.common}
        self._unspaced = sorted(word for word in self._common if re.match(f"[{UNSPACED}]", word))

    def hear(self, message: str) -> tuple[bool, bool]:
        """Whether this corrects earlier work, and whether it gives a standing instruction."""
        text = _NOT_THEIR_WORDS.sub("it", _normal(message))
        if len(text) > _HEAD + _TAIL:
            text = f"{text[:_HEAD]} … {text[-_TAIL:]}"
        text = _APOSTROPHE_LEFT_OUT.sub(lambda word: f"{word[1]}n't" if word[1] else "that's", text)
        text = _SENTENCE_END.sub("\n", text.strip())
        spoken = [language.patterns for language in self._languages if language.script.search(text)]

        def found(key: str) -> int:
            return sum(1 for patterns in spoken for pattern in patterns[key] if pattern.search(text))

        instructs = bool(found("instruction"))
        for patterns in spoken:
            for pattern in patterns["ignore"]:
                text = pattern.sub("~", text)
        score = _ENOUGH * min(1, found("strong")) + max(0, found("weak") - len(text) // _CHANCE_HIT_EVERY)
        return score >= _ENOUGH and score - found("against") >= _ENOUGH, instructs

    def terms(self, text: str) -> frozenset[str]:
        """The words that carry the topic. In scripts without spaces, pairs of characters stand for words."""
        terms: set[str] = set()
        for han, thai, word in set(split_runs(_normal(text))):
            if run := han or thai:
                for common in self._unspaced:
                    run = run.replace(common, " ")
                terms.update(part[i : i + 2] for part in run.split() for i in range(len(part) - 1))
            elif len(word) > 1 and word not in self._common and not word.isdigit():
                terms.add(stem(word))
        return frozenset(terms)
