"""The verifier's call: a fresh look at one lesson, which never sees the scout's reasoning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.learn.prompts import prompt
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.dossier import dossier, line_it_can_replace
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError
from skillforge.learn.verifier import Verifier
from skillforge.model import Model, ModelError

UNANSWERED = "unanswered"
_LONGEST_REASON = 300


class JudgedWrongError(LessonRefusedError):
    """The verifier found that the lesson should not be kept."""


class Judgement(BaseModel):
    reason: str  # first, so that a model weighs the case before it decides
    verdict: Literal["follows", "doubtful", "wrong"]
    at_odds_with: str = ""


def verify(verifier: Verifier, candidate: Candidate, hints: Sequence[str]) -> Lesson:
    """Return the lesson with its verdict, and with a doubt unless it may go live. Refuse a wrong one."""
    lesson, model = candidate.lesson, verifier.model
    room = model.room(prompt("reflect/verify"), Judgement)
    try:
        judgement = judge(model, dossier(candidate, hints, room, model.count_tokens))
    except ModelError as error:
        return unanswered(lesson, error.message)
    reason, verdict = one_line(redact(judgement.reason), _LONGEST_REASON), judgement.verdict
    if verdict == "wrong" and verifier.is_trusted:
        raise JudgedWrongError(f"The verifier found it wrong: {reason}")
    if old := line_it_can_replace(candidate, judgement.at_odds_with):
        # So that approving it leaves no contradiction. One model's word never removes a line unasked.
        kind = "rewording" if lesson.kind == "rule" else lesson.kind
        lesson, verdict = replace(lesson, kind=kind, old=old), "doubtful"
    if not verifier.is_trusted:
        doubt = f"{model.name} failed its built-in cases, so it cannot decide. It said: {reason}"
    else:
        doubt = f"The verifier has doubts: {reason}" if verdict == "doubtful" else ""
    return replace(lesson, verified=verdict).doubted(doubt)


def unanswered(lesson: Lesson, why: str) -> Lesson:
    return replace(lesson, verified=UNANSWERED).doubted(f"It is not verified. {why}")


def judge(model: Model, question: str) -> Judgement:
    return model.ask(prompt("reflect/verify"), question, Judgement)
