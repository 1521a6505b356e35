"""What a back end is given and what it gives back."""

from typing import Any, NamedTuple, Protocol

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import one_line

DEFAULT_CONTEXT = 32_000


class ModelError(SkillforgeError):
    """A call gave no usable answer."""


class NotServedError(ModelError):
    """The call was turned away before the model did any work, so it cost nothing."""


class Question(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any] | None  # None asks for plain text
    answer_tokens: int


class Usage(NamedTuple):
    read: int
    written: int


class Completion(NamedTuple):
    text: str
    usage: Usage | None = None
    refused: bool = False
    cut_off: bool = False


class Backend(Protocol):
    name: str
    default_context: int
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
