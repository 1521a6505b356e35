"""The list of checks that a lesson passes before any file is touched.

A check is a function that takes a `Candidate` and returns its objection as a sentence, or None. To add one,
write the function and enter it in `CHECKS`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial

from skillforge.learn.reflect import repeat_checks, text_checks, transcript_checks
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.history import declined_changes
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError
from skillforge.learn.reflect.scripts import with_scripts
from skillforge.learn.runs import draft_revision
from skillforge.library.context import Context
from skillforge.library.proposals import Queue
from skillforge.transcripts.turn import Turn


class Stage(Enum):
    """When a check is made, and what its objection does."""

    TEXT = auto()  # drops any lesson, even one that an agent recorded itself
    TRANSCRIPT = auto()  # drops a lesson that was drawn from a conversation
    DOUBT = auto()  # makes the lesson a proposal, because only a person can tell


# In order: the first objection is the one reported.
CHECKS: list[tuple[Stage, Callable[[Candidate], str | None]]] = [
    (Stage.TEXT, text_checks.switched_off),
    (Stage.TEXT, text_checks.empty_or_too_long),
    (Stage.TEXT, text_checks.unsafe_text),
    (Stage.TEXT, text_checks.copied_label),
    (Stage.TEXT, text_checks.not_an_order),
    (Stage.TEXT, text_checks.malformed_skill),
    (Stage.TEXT, repeat_checks.declined_before),
    (Stage.TRANSCRIPT, transcript_checks.turn_already_used),
    (Stage.TRANSCRIPT, transcript_checks.blames_a_tool),
    (Stage.TRANSCRIPT, transcript_checks.rests_on_transient_error),
    (Stage.TRANSCRIPT, transcript_checks.never_worked),
    (Stage.TRANSCRIPT, transcript_checks.taken_from_output),
    (Stage.TRANSCRIPT, transcript_checks.one_off_request),
    (Stage.DOUBT, repeat_checks.resembles_declined),
    (Stage.DOUBT, repeat_checks.resembles_a_skill),
    (Stage.DOUBT, repeat_checks.stands_under_a_heading),
]


def candidates(
    context: Context, turns: Sequence[Turn] = (), spent: Collection[str] = ()
) -> partial[Candidate]:
    """Return a function that makes a lesson a candidate. The library and its history are read only once."""
    revision = draft_revision(context)
    declined = declined_changes(revision, Queue(context, revision))
    return partial(
        Candidate, settings=context.settings, revision=revision, declined=declined, turns=turns, spent=spent
    )


def check_reflected(candidate: Candidate) -> Evidence:
    """Refuse a lesson whose text or conversation fails a check. Return the evidence of one that passes."""
    require(Stage.TEXT, candidate)
    evidence = candidate.evidence
    require(Stage.TRANSCRIPT, candidate)
    return evidence


def check_recorded(candidate: Candidate) -> Lesson:
    """Make the checks that need no transcript, and return the lesson with any doubt."""
    require(Stage.TEXT, candidate)
    return with_doubt(candidate)


def with_doubt(candidate: Candidate) -> Lesson:
    """Return the lesson, marked for a person's approval if a check doubts it."""
    lesson = with_scripts(candidate)
    return replace(lesson, doubt=f"{lesson.doubt} {_objection(Stage.DOUBT, candidate)}".strip())


def require(stage: Stage, candidate: Candidate) -> None:
    if reason := _objection(stage, candidate):
        raise LessonRefusedError(reason)


def _objection(stage: Stage, candidate: Candidate) -> str:
    return next(filter(None, (check(candidate) for when, check in CHECKS if when is stage)), "")
