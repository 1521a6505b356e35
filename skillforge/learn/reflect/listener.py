"""The cheap call that hears all that people typed, and picks the messages that may teach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.learn.heard import Pick
from skillforge.learn.prompts import prompt
from skillforge.learn.reflect.dialogue import clip, exchanges, render_step
from skillforge.model import Model
from skillforge.transcripts.turn import Turn

_ANSWERED = 120  # characters of the line that a message answers
_MOST_MESSAGES = 120  # in one call; a model's attention thins over more
_HEADING_TOKENS = 10


class Picked(BaseModel):
    message: int
    skill: str = ""
    procedure: bool = False


class Heard(BaseModel):
    picks: list[Picked]


@dataclass
class _Batch:
    """The messages of one call, numbered from 1."""

    lines: list[str] = field(default_factory=list)
    sources: list[tuple[Turn, int]] = field(default_factory=list)  # each one's turn, and its place in `said`
    tokens: int = 0


class Listener:
    def __init__(self, model: Model, skills: Sequence[str], most_tokens: int) -> None:
        self._model, self._system = model, prompt("reflect/listen")
        room = min(model.room_today(self._system, Heard), most_tokens)
        self._skills = set(skills)
        self._names = model.clip(", ".join(skills), room // 8)
        self._room = room - model.count_tokens(self._names) - _HEADING_TOKENS

    def hear(
        self, turns: Sequence[Turn], before: Callable[[Turn], Turn | None]
    ) -> tuple[list[Turn], dict[str, list[Pick]]]:
        """Hear as many of the turns as fit in one call, and at least one. Return those, and their picks."""
        batch, heard = _Batch(), list[Turn]()
        order = list(dict.fromkeys(turn.conversation for turn in turns))
        for turn in sorted(turns, key=lambda turn: order.index(turn.conversation)):
            is_first = not heard or heard[-1].conversation != turn.conversation
            messages = self._messages(turn, before(turn), len(batch.sources))
            tokens = sum(map(self._model.count_tokens, messages.values())) + _HEADING_TOKENS * is_first
            if heard and (batch.tokens + tokens > self._room or len(batch.sources) >= _MOST_MESSAGES):
                break
            batch.lines += ["\n## A conversation\n"] * is_first + list(messages.values())
            batch.sources += [(turn, place) for place in messages]
            batch.tokens += tokens
            heard.append(turn)
        return heard, self._ask(batch) if batch.sources else {}

    def _messages(self, turn: Turn, before: Turn | None, done: int) -> dict[int, str]:
        """Write out a turn's messages, by their places in it. They shrink only if no call could hold them."""
        pairs = {place: pair for place, pair in enumerate(exchanges(turn, before)) if pair[1].strip()}
        for length in (0, 2000, 1000, 400, 100):
            messages = {}
            for number, (place, (answered, words)) in enumerate(pairs.items(), done + 1):
                step = f"  {render_step(answered, _ANSWERED).splitlines()[0]}\n" if answered else ""
                messages[place] = f"{step}{number}. USER: {clip(words, length)}\n"
            if sum(map(self._model.count_tokens, messages.values())) <= self._room - _HEADING_TOKENS:
                break
        return messages

    def _ask(self, batch: _Batch) -> dict[str, list[Pick]]:
        question = f"Skills: {self._names or 'none'}\n{''.join(batch.lines)}"
        picks: dict[str, list[Pick]] = {}
        for one in self._model.ask(self._system, question, Heard).picks:
            if 1 <= one.message <= len(batch.sources):
                turn, place = batch.sources[one.message - 1]
                skill = name if (name := one_line(one.skill)) in self._skills else ""
                picks.setdefault(turn.id, []).append(Pick(place, skill, one.procedure))
        return picks
