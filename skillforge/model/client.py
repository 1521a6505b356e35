"""The one way to ask a model: redacted, marked, budgeted and checked."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.settings import Settings
from skillforge.library.context import Context
from skillforge.model.answer import RETRY_HINT, json_object, plain_text
from skillforge.model.backend import Backend, Completion, ModelError, NotServedError, Question, Usage, excerpt
from skillforge.model.budget import Budget
from skillforge.model.command import Command
from skillforge.model.endpoint import Endpoint
from skillforge.transcripts.turn import MODEL_CALL_MARKER

if TYPE_CHECKING:
    from pydantic import BaseModel

Shape = TypeVar("Shape", bound="BaseModel")

NO_MODEL_HINT = (
    "Run `skillforge init`, or use `skillforge config set` for model.base_url and model.name, "
    "or for model.command (`claude` and `codex` use your login)."
)
_SMALLEST_ROOM = 1500  # tokens; with less, a call may as well wait for tomorrow


class Model:
    """Every failure of a call is a `ModelError`. Nothing is retried, and no other model stands in."""

    def __init__(self, settings: Settings, budget: Budget, as_verifier: bool = False) -> None:
        self._backend = _backend(settings, settings.model.verifier.strip() if as_verifier else "")
        self._seconds: float = settings.model.timeout
        self.budget = budget
        self.name = self._backend.name
        self.context_tokens: int = settings.model.context_tokens or self._backend.default_context
        quarter = min(self.context_tokens, budget.token_cap) // 4
        self._answer_tokens: int = min(settings.model.answer_tokens, quarter)
        self.prompt_tokens = self.context_tokens - self._answer_tokens  # the most that fit

    def count_tokens(self, text: str) -> int:
        return self._backend.count_tokens(text)

    def clip(self, text: str, tokens: int) -> str:
        """Return as much of the text's beginning as fits in so many tokens, with a little to spare."""
        while text and (needed := self.count_tokens(text) + 10) > tokens:
            text = text[: len(text) * tokens // needed - 1] if tokens else ""
        return text

    def room(self, system: str, shape: "type[BaseModel]") -> int:
        """Return the tokens that a user prompt may have, to fit both the context and a day's budget."""
        fixed = self._read_tokens(self._question(system, "", shape)) + self._answer_tokens
        return max(0, min(self.context_tokens, self.budget.token_cap) - fixed)

    def room_today(self, system: str, shape: "type[BaseModel]") -> int:
        """Return the room, but less of it when little of today's budget is left."""
        room, spent = self.room(system, shape), self.budget.spending()
        short = min(self.context_tokens, spent.token_cap) - (spent.token_cap - spent.tokens)
        return room - short if 0 < short <= room - _SMALLEST_ROOM else room

    def ask(self, system: str, user: str, shape: type[Shape]) -> Shape:
        from pydantic import ValidationError

        answer = self.ask_json(system, user, shape)
        try:
            return shape.model_validate(answer)
        except ValidationError as error:
            first = error.errors()[0]
            fault = excerpt(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
            raise ModelError(
                f"The answer from {self.name} has the wrong shape ({fault}).", RETRY_HINT
            ) from error

    def ask_json(self, system: str, user: str, shape: "type[BaseModel]") -> dict[str, Any]:
        """Send the shape's schema, but return any JSON object, for checking item by item."""
        return json_object(self._complete(self._question(system, user, shape)), self.name)

    def say(self, system: str, user: str) -> str:
        """Ask for a reply in plain text."""
        question = Question(outgoing(system), outgoing(user), None, self._answer_tokens)
        return plain_text(self._complete(question), self.name)

    def _complete(self, question: Question) -> Completion:
        read = self._read_tokens(question)
        # Checked here because Ollama silently drops what does not fit.
        if read + self._answer_tokens > self.context_tokens:
            raise ModelError(
                f"A prompt of about {read:,} tokens and its answer do not fit "
                f"in the {self.context_tokens:,}-token context of {self.name}.",
                "Set model.context_tokens if the model holds more.",
            )
        reservation = self.budget.reserve(self.name, Usage(read, self._answer_tokens))
        try:
            completion = self._backend.complete(question, self._seconds)
        except NotServedError:
            self.budget.settle(reservation, Usage(0, 0))
            raise
        self.budget.settle(reservation, completion.usage or Usage(read, self.count_tokens(completion.text)))
        return completion

    def _question(self, system: str, user: str, shape: "type[BaseModel]") -> Question:
        # The schema is in the prompt too: local servers constrain the output by it but never show it.
        schema, compact = _schema(shape)
        system = f"{system}\n\nAnswer with one JSON object and nothing else. Its schema: {compact}"
        return Question(outgoing(system), outgoing(user), schema, self._answer_tokens)

    def _read_tokens(self, question: Question) -> int:
        prompts = self.count_tokens(question.system) + self.count_tokens(question.user)
        return prompts + self._backend.added_tokens


def find_model(context: Context) -> Model | None:
    """Return the agent's model, or None when none is set. One that is set wrongly is an error."""
    settings = context.settings
    return Model(settings, Budget.of(context)) if settings.has_model else None


def require_model(context: Context) -> Model:
    model = find_model(context)
    if model is None:
        raise SkillforgeError("No model is set.", NO_MODEL_HINT)
    return model


def _backend(settings: Settings, second: str) -> Backend:
    """Return the back end of the model, or of a `second` one that is reached in the same way."""
    chosen = settings.model
    command, base_url, name = chosen.command.strip(), chosen.base_url.strip(), chosen.name.strip()
    if command and base_url:
        raise SkillforgeError(
            "Both model.command and model.base_url are set, so it is unclear where transcripts may go.",
            "Clear one, as in `skillforge config set model.command ''`.",
        )
    if command:
        first = Command(command, name)
        if not second:
            return first
        return Command(command, second) if first.takes_a_name else Command(second, "")
    if not (base_url and name):
        raise SkillforgeError(
            f"{'model.name' if base_url else 'model.base_url'} is not set.",
            "An endpoint needs both model.base_url and model.name; `skillforge config set` sets them.",
        )
    return Endpoint(base_url, second or name, settings.model.api_key_env)


def outgoing(text: str) -> str:
    """Mark and redact a prompt, and replace lone surrogates, which no request can carry."""
    return f"{MODEL_CALL_MARKER}\n{redact(text)}".encode("utf-8", "replace").decode()


@cache
def _schema(shape: "type[BaseModel]") -> tuple[dict[str, Any], str]:
    """Return a shape's schema, and its short form for a prompt. Pydantic would build it anew each time."""
    schema = shape.model_json_schema()
    return schema, json.dumps(_untitled(schema), ensure_ascii=False, separators=(",", ":"))


def _untitled(schema: Any) -> Any:
    """Strip the titles that pydantic adds, which only use up a small model's context."""
    if not isinstance(schema, dict):
        return schema
    return {k: _untitled(v) for k, v in schema.items() if not (k == "title" and isinstance(v, str))}
