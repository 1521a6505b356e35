"""Every check that a lesson passes before it is kept. To add one, write its function and list it here.

A check takes a `Candidate`, and returns its objection as a sentence for the user, or else None.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial

from skillforge.learn.reflect import recorded, repeat_checks, text_checks, transcript_checks
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.history import declined_changes
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError, MalformedError
from skillforge.learn.reflect.scripts import with_scripts
from skillforge.learn.reflect.verify import verify
from skillforge.learn.runs import draft_revision
from skillforge.learn.verifier import find_verifier
from skillforge.library.context import Context
from skillforge.library.proposals import Queue
from skillforge.transcripts.turn import Turn


class Stage(Enum):
    """When a check is made, and what its objection does."""

    # What code can know exactly.
    TEXT = auto()  # drops any lesson, even one that an agent recorded itself
    FORM = auto()  # likewise, but the scout may try once more
    TRANSCRIPT = auto()  # drops a lesson that was drawn from a conversation
    # Guesses from words. They are hints to the verifier, and decide only when there is none.
    WORDING = auto()  # drops any lesson
    READING = auto()  # drops a lesson that was drawn from a conversation
    DOUBT = auto()  # makes the lesson a proposal


# In order: the first objection is the one reported.
CHECKS: list[tuple[Stage, Callable[[Candidate], str | None]]] = [
    (Stage.TEXT, text_checks.switched_off),
    (Stage.FORM, text_checks.empty_or_too_long),
    (Stage.TEXT, text_checks.unsafe_text),
    (Stage.FORM, text_checks.copied_label),
    (Stage.FORM, text_checks.malformed_skill),
    (Stage.TEXT, repeat_checks.declined_before),
    (Stage.TRANSCRIPT, transcript_checks.turn_already_used),
    (Stage.TRANSCRIPT, recorded.already_recorded),
    (Stage.TRANSCRIPT, repeat_checks.kept_elsewhere),
    (Stage.WORDING, text_checks.not_an_order),
    (Stage.READING, transcript_checks.blames_a_tool),
    (Stage.READING, transcript_checks.rests_on_transient_error),
    (Stage.READING, transcript_checks.never_worked),
    (Stage.READING, transcript_checks.taken_from_output),
    (Stage.READING, transcript_checks.one_off_request),
    (Stage.DOUBT, repeat_checks.resembles_declined),
    (Stage.DOUBT, repeat_checks.resembles_a_skill),
    (Stage.DOUBT, repeat_checks.stands_under_a_heading),
]


def candidates(context: Context, turns: Sequence[Turn] = ()) -> partial[Candidate]:
    """Return a function that makes a lesson a candidate. The library and its history are read only once."""
    revision = draft_revision(context)
    queue = Queue(context, revision)
    return partial(
        Candidate,
        settings=context.settings,
        revision=revision,
        verifier=find_verifier(context),
        declined=declined_changes(revision, queue),
        recorded=recorded.recorded_lessons(revision, queue),
        turns=turns,
        around=turns,
    )


def check_reflected(candidate: Candidate) -> Evidence:
    """Refuse a lesson for what code can tell of its text and conversation. Return the evidence."""
    require(candidate, Stage.TEXT, Stage.FORM, *_unless_verified(candidate, Stage.WORDING))
    evidence = candidate.evidence
    require(candidate, Stage.TRANSCRIPT, *_unless_verified(candidate, Stage.READING))
    return evidence


def check_recorded(candidate: Candidate) -> Lesson:
    """Make every check of a lesson that an agent recorded. Return it with its verdict and any doubt."""
    if candidate.account:
        require(candidate, Stage.TEXT, Stage.FORM, *_unless_verified(candidate, Stage.WORDING))
    else:
        check_reflected(candidate)
    return judged(replace(candidate, lesson=with_scripts(candidate)))


def judged(candidate: Candidate) -> Lesson:
    """Return a checked lesson with its verdict and any doubt, or refuse one that the verifier finds wrong."""
    if candidate.verifier:
        guesses = [Stage.WORDING, Stage.DOUBT, *([] if candidate.account else [Stage.READING])]
        return verify(candidate.verifier, candidate, [hint for _, hint in _objections(candidate, guesses)])
    return candidate.lesson.doubted(next((reason for _, reason in _objections(candidate, [Stage.DOUBT])), ""))


def _unless_verified(candidate: Candidate, stage: Stage) -> list[Stage]:
    return [] if candidate.verifier else [stage]


def require(candidate: Candidate, *stages: Stage) -> None:
    for stage, reason in _objections(candidate, stages):
        raise (MalformedError if stage is Stage.FORM else LessonRefusedError)(reason)


def _objections(candidate: Candidate, stages: Sequence[Stage]) -> Iterator[tuple[Stage, str]]:
    return ((stage, reason) for stage, check in CHECKS if stage in stages and (reason := check(candidate)))
