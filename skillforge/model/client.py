"""The one way to ask a model: redacted, marked, budgeted and checked."""

import json
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.settings import Settings
from skillforge.library.context import Context
from skillforge.model.answer import RETRY_HINT, json_object, plain_text
from skillforge.model.backend import (
    ANSWER_TOKENS,
    REASONED_ANSWER_TOKENS,
    Backend,
    Completion,
    InvalidRequestError,
    ModelError,
    NotServedError,
    Question,
    Usage,
    excerpt,
)
from skillforge.model.budget import Budget, Purpose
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
_TODAY_HINT = "Today's budget had no more. Wait a day, or raise budget.daily_tokens or budget.daily_cost."


class Limit(NamedTuple):
    """The most tokens of an answer, and what a person can do to lift that."""

    tokens: int
    hint: str


class Model:
    """Every failure of a call is a `ModelError`. Nothing is retried, and no other model stands in."""

    def __init__(self, settings: Settings, budget: Budget, as_verifier: bool = False) -> None:
        self._backend = _backend(settings, settings.model.verifier.strip() if as_verifier else "")
        self._seconds: float = settings.model.timeout
        self.budget = budget
        self.name = self._backend.name
        self.context_tokens: int = settings.model.context_tokens or self._backend.default_context
        self._context_is_firm = bool(settings.model.context_tokens) or not self._backend.may_hold_more
        self._chosen_tokens: int = settings.model.answer_tokens
        self._effort: str = settings.model.reasoning_effort if isinstance(self._backend, Endpoint) else "none"

    @property
    def prompt_tokens(self) -> int:
        """The most that fit."""
        return self.context_tokens - self._answer_tokens

    @cached_property
    def _answer_tokens(self) -> int:
        """What every prompt leaves for its answer. A call gets more if there is more, up to `_limit`."""
        return min(self._wanted_tokens(), min(self.context_tokens, self.budget.token_cap) // 4)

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
        question = Question(outgoing(system), outgoing(user), None)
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
        least, limit = self._answer_tokens, self._limit(read)
        reservation = self.budget.reserve(self.name, Usage(read, least))
        if (most := limit.tokens) > least:
            allowed = least + self.budget.extend(reservation, most - least)
            limit = limit if allowed == most else Limit(allowed, _TODAY_HINT)
        try:
            completion, limit = self._send(question, limit)
        except NotServedError:
            self.budget.settle(reservation, Usage(0, 0))
            raise
        written = (
            limit.tokens if completion.cut_off else self.count_tokens(completion.thinking + completion.text)
        )
        self.budget.settle(reservation, completion.usage or Usage(read, written), completion.reasoned)
        if completion.cut_off and not completion.refused:
            raise self._cut_off(completion, limit, read, most)
        return completion

    def _wanted_tokens(self) -> int:
        if self._chosen_tokens:
            return self._chosen_tokens
        reasons = self._effort != "none" if self._effort else self.budget.has_reasoned(self.name)
        return REASONED_ANSWER_TOKENS if reasons else ANSWER_TOKENS

    def _limit(self, read: int) -> Limit:
        """Return the tightest limit on the answer to a prompt of this length."""
        limits = [
            Limit(self.budget.token_cap // 4, "Raise budget.daily_tokens: an answer gets a quarter at most."),
            Limit(self._wanted_tokens(), "Raise model.answer_tokens."),
        ]
        if self._context_is_firm:
            hint = "The prompt left no more: raise model.context_tokens if the model holds more."
            limits.insert(0, Limit(self.context_tokens - read, hint))
        return min(limits, key=lambda limit: limit.tokens)

    def _send(self, question: Question, limit: Limit) -> tuple[Completion, Limit]:
        """Ask within the limit or, since a server may not allow one so high, within the least."""
        try:
            return self._backend.complete(question._replace(answer_tokens=limit.tokens), self._seconds), limit
        except InvalidRequestError:
            if limit.tokens <= self._answer_tokens:
                raise
        hint = f"The endpoint refused {limit.tokens:,}. Set model.context_tokens to what the model holds."
        return self._send(question, Limit(self._answer_tokens, hint))

    def _cut_off(self, completion: Completion, limit: Limit, read: int, before: int) -> ModelError:
        """`before` is what `_limit` gave until this call, which may have shown that the model reasons."""
        hint = limit.hint
        if completion.reasoned:
            hint += " A lower model.reasoning_effort leaves more for the answer."
        if (more := self._limit(read).tokens) > before:
            hint = f"It reasons, so the next call gets {more:,} tokens. model.answer_tokens changes that."
        return ModelError(f"The answer from {self.name} was cut off at {limit.tokens:,} tokens.", hint)

    def _question(self, system: str, user: str, shape: "type[BaseModel]") -> Question:
        # The schema is in the prompt too: local servers constrain the output by it but never show it.
        schema, compact = _schema(shape)
        system = f"{system}\n\nAnswer with one JSON object and nothing else. Its schema: {compact}"
        return Question(outgoing(system), outgoing(user), schema)

    def _read_tokens(self, question: Question) -> int:
        prompts = self.count_tokens(question.system) + self.count_tokens(question.user)
        return prompts + self._backend.added_tokens


def find_model(context: Context, purpose: Purpose = "learning") -> Model | None:
    """Return the agent's model, or None when none is set. One that is set wrongly is an error."""
    settings = context.settings
    return Model(settings, Budget.of(context, purpose)) if settings.has_model else None


def require_model(context: Context, purpose: Purpose = "learning") -> Model:
    model = find_model(context, purpose)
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
    return Endpoint(base_url, second or name, chosen.api_key_env, chosen.reasoning_effort)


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
