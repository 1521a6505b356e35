"""The call that compares picked messages with the lessons, and says which repeat one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from skillforge.core.text import fitting, one_line
from skillforge.learn.prompts import prompt
from skillforge.learn.reflect.dialogue import clip, exchanges, render_step
from skillforge.learn.reflect.words import terms
from skillforge.learn.scope import reaches
from skillforge.learn.watch.causes import Said
from skillforge.learn.watch.lessons import Taught
from skillforge.model import Model
from skillforge.text.outline import limit_of

_MOST_TOKENS = 6000  # of which the messages may have half
_MOST_MESSAGES = 40
_MESSAGE, _LESSON, _BACKGROUND = 600, 400, 120  # characters


class Matched(BaseModel):
    message: int
    lesson: int
    relation: Literal["corrects", "reminds", "changes"]


class Matches(BaseModel):
    matches: list[Matched]


class Match(NamedTuple):
    lesson: Taught
    is_correction: bool


def match(model: Model, messages: Sequence[Said], lessons: Sequence[Taught]) -> list[list[Match]]:
    """Return the lessons that each message repeats, for as many of the first messages as fit in one call."""
    system = prompt("watch/match")
    room = min(model.room_today(system, Matches), _MOST_TOKENS)
    spoken = [_message(number, said) for number, said in enumerate(messages[:_MOST_MESSAGES], 1)]
    spoken = _fitting(model, spoken, room // 2)
    ranked = _ranked(messages[: len(spoken)], lessons)
    listed = [_lesson(number, lesson) for number, lesson in enumerate(ranked, 1)]
    listed = _fitting(model, listed, room - model.count_tokens("".join(spoken)) - 10)
    answer = model.ask(system, f"## Lessons\n{''.join(listed)}\n## Messages\n{''.join(spoken)}", Matches)
    changes = {(one.message, one.lesson) for one in answer.matches if one.relation == "changes"}
    found: list[list[Match]] = [[] for _ in spoken]
    for one in answer.matches:
        is_listed = 1 <= one.message <= len(spoken) and 1 <= one.lesson <= len(listed)
        if is_listed and (one.message, one.lesson) not in changes:
            found[one.message - 1].append(Match(ranked[one.lesson - 1], one.relation == "corrects"))
    return found


def _fitting(model: Model, lines: list[str], room: int) -> list[str]:
    """Return the first line, and as many after it as fit."""
    return fitting(lines, room, model.count_tokens, gaps=False) or lines[:1]


def _ranked(messages: Sequence[Said], lessons: Sequence[Taught]) -> list[Taught]:
    """Put each message's likeliest lesson first, then each one's second, and so on."""
    topics = [terms(f"{lesson.skill} {lesson.text} {lesson.origin.commit.quote}") for lesson in lessons]
    best = [len(lessons)] * len(lessons)
    for said in messages:
        words = terms(f"{clip(said.words, _MESSAGE)} {clip(said.corrected.prompt, _BACKGROUND)}")
        skills = {said.waiting.skill, *said.corrected.skills} - {""}
        is_here = {owner: reaches(owner, said.project) for owner in {lesson.project for lesson in lessons}}
        scores = [
            (len(words & topic) + 2 * (one.skill in skills) + is_here[one.project], one.origin.since)
            for one, topic in zip(lessons, topics, strict=True)
        ]
        for rank, place in enumerate(sorted(range(len(lessons)), key=scores.__getitem__, reverse=True)):
            best[place] = min(best[place], rank)
    return [lessons[place] for place in sorted(range(len(lessons)), key=best.__getitem__)]


def _lesson(number: int, lesson: Taught) -> str:
    where = ", ".join(filter(None, (lesson.skill, limit_of(lesson.heading) and lesson.heading)))
    label = f" ({one_line(where, _BACKGROUND)})" if where else ""
    return f"{number}. LESSON{label}: {clip(lesson.text, _LESSON)}\n"


def _message(number: int, said: Said) -> str:
    answered, _ = list(exchanges(said.turn, next(iter(said.earlier), None)))[said.waiting.message]
    lines = []
    if said.earlier or said.waiting.message:
        lines.append(f"  REQUEST: {clip(said.corrected.prompt, _BACKGROUND)}")
    if answered:
        lines.append(f"  {render_step(answered, _BACKGROUND).splitlines()[0]}")
    return "".join(f"{line}\n" for line in (*lines, f"{number}. USER: {clip(said.words, _MESSAGE)}", ""))
