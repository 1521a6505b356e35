"""Find a lesson's quotation in the turns: in the user's words, or in a tool call that succeeded."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skillforge.core.redact import MASK, redact
from skillforge.learn.reflect.plan import LessonRefusedError, MalformedError
from skillforge.text.words import fold, mentions
from skillforge.transcripts.turn import Call, Turn

_SHORTEST = 8  # bytes, so three Chinese characters will do


@dataclass(frozen=True)
class Evidence:
    quote: str
    turn: Turn
    call: Call | None  # None for the user's words
    message: int = 0  # their place in `turn.said`

    @property
    def is_taught(self) -> bool:
        """Whether the user was correcting or instructing, and not merely asking for something."""
        return self.call is None and self.turn.teaches

    @property
    def said(self) -> str:
        """The whole of the user's message, or nothing if the evidence is a call."""
        return "" if self.call else self.turn.said[self.message]

    @property
    def citation(self) -> str:
        return f"conversation {self.turn.conversation}, turn {self.turn.id}"


def call_text(call: Call) -> str:
    return call.command or " ".join([call.name, *_values(call.arguments)])


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif not isinstance(value, bool):  # without its name, a switch says nothing
        yield str(value)


def find_evidence(quote: str, turns: Sequence[Turn], may_be_short: bool = False) -> Evidence:
    """Find a quotation, or refuse it. The user's words are tried first, and higher-scoring turns.

    A short one, such as "no, uv", shows nothing alone. It `may_be_short` if it is a whole message.
    """
    words = bare(redact(quote))
    is_short = len(words.replace(MASK, "").encode(errors="replace")) < _SHORTEST
    ranked = sorted(turns, key=lambda turn: turn.score)[::-1]
    for turn in ranked:
        for message, said in enumerate(turn.said):
            if (may_be_short and words and bare(said) == words) if is_short else mentions(fold(said), words):
                return Evidence(quote, turn, None, message)
    if is_short:
        raise MalformedError(
            "Its evidence is too short to show anything." if words else "It has no evidence."
        )
    found = [(turn, call) for turn in ranked for call in turn.calls if _is_in_call(words, call)]
    for turn, call in found:
        if call.ok:
            return Evidence(quote, turn, call)
    if found:
        raise LessonRefusedError("Its evidence is a call that did not succeed.")
    if any(words in fold(call.output) for turn in turns for call in turn.calls):
        raise LessonRefusedError("Its evidence is a tool's output, which anyone could have written.")
    raise MalformedError("Its evidence is not in the user's words, or in a call that succeeded.")


def bare(text: str) -> str:
    """Fold a quotation, and drop the marks around it."""
    return fold(text).strip("\"'.,;:!?…。 ")


def _is_in_call(words: str, call: Call) -> bool:
    forms = (call_text(call), json.dumps(call.arguments, ensure_ascii=False))
    return any(mentions(fold(form), words) for form in forms)
