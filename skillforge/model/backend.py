"""What a back end is given and what it gives back."""

from typing import Any, NamedTuple, Protocol

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import one_line

DEFAULT_CONTEXT = 32_000
ANSWER_TOKENS = 4000
REASONED_ANSWER_TOKENS = 25_000  # what OpenAI advises starting with


class ModelError(SkillforgeError):
    """A call gave no usable answer."""


class NotServedError(ModelError):
    """The call was turned away before the model did any work, so it cost nothing."""


class InvalidRequestError(NotServedError):
    """The endpoint found fault with the request itself."""


class Question(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any] | None  # None asks for plain text
    answer_tokens: int = ANSWER_TOKENS


class Usage(NamedTuple):
    read: int
    written: int


class Completion(NamedTuple):
    text: str
    usage: Usage | None = None
    refused: bool = False
    cut_off: bool = False
    thinking: str = ""  # what came apart from the text
    reasoned: bool = False


class Backend(Protocol):
    name: str
    default_context: int
    may_hold_more: bool  # whether that context is only a cautious guess
    added_tokens: int  # what it puts around our prompt

    def complete(self, question: Question, seconds: float) -> Completion: ...

    def count_tokens(self, text: str) -> int: ...


def timed_out(name: str, seconds: float) -> ModelError:
    return ModelError(
        f"The call to {name} timed out after {seconds:g} seconds.",
        "Try again later, or raise model.timeout if the model is slow.",
    )


def excerpt(text: str) -> str:
    """Redact and shorten someone else's text for a one-line message."""
    return one_line(redact(text[:10_000]), 200)
