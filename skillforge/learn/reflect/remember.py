"""`remember`: keep at once what the person has just told the agent, or take it back."""

import errno
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.hosts.connections import read_record
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.catalogue import host_skills
from skillforge.learn.reflect.checks import candidates, check_recorded
from skillforge.learn.reflect.claims import Claim, check_claim, doubt_from_output
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError, Scope, split_plan
from skillforge.learn.reflect.recorded import latest_recorded, lesson_with, reverted_before, standing_lessons
from skillforge.learn.reflect.recording import signature
from skillforge.learn.reflect.repeat_checks import declined_before
from skillforge.learn.reflect.words import terms
from skillforge.learn.reflect.writing import Writer
from skillforge.learn.runs import check_learning_is_on, program_for
from skillforge.learn.team import FOR_REVIEW
from skillforge.library import layout, proposals
from skillforge.library.context import Context
from skillforge.library.history import commits
from skillforge.library.project.checkout import StrPath
from skillforge.library.proposals import Queue
from skillforge.library.review import reject
from skillforge.library.skills import check_not_pinned
from skillforge.observe.exclusion import excluder
from skillforge.observe.signals import Scorer

_UNPROVED = "The agent says that the user asked for this. No transcript was found to show it."
_AFTER_ALL = (
    "If the user wants it after all, they can `skillforge revert` the commit that undid it, "
    "or `skillforge proposals approve --reopen` its proposal."
)


@dataclass(frozen=True)
class Remembered:
    """What became of a lesson. `str()` gives the words for the agent to pass on."""

    outcome: Literal["saved", "proposed", "forgotten"]
    agent: str
    lesson: str
    undo: str  # a command
    skill: str = ""  # none for memory
    project: str = ""  # none if it holds everywhere
    commit: str | None = None
    proposal: str | None = None
    doubt: str = ""  # why it was only proposed

    def __str__(self) -> str:
        place = f"the skill {self.skill}" if self.skill else "memory"
        place += f", for {f'the project {self.project}' if self.project else 'every project'}"
        if self.outcome == "forgotten":
            return f"Forgot: {self.lesson}\nIt will not be learned again unasked. To undo this: {self.undo}"
        undo = f'To undo it, say "forget that", or run: {self.undo}'
        if self.outcome == "saved":
            return f"Saved in {place}: {self.lesson}\nIt holds from the next conversation.\n{undo}"
        return (
            f"Proposed for {place}, and not yet in force: {self.lesson}\n{self.doubt}\n"
            f"To see it: {program_for(self.agent)} proposals show {self.proposal}\n"
            f"For the user to approve it: {program_for(self.agent)} proposals approve {self.proposal}\n{undo}"
        )


class Request(NamedTuple):
    """What an agent asks to have remembered. `Library.remember` describes the fields."""

    text: str
    said: str
    skill: str
    section: str
    replaces: str
    description: str
    scripts: Sequence[str]
    scope: Scope | None

    def as_lesson(self) -> Lesson:
        """Make the lesson as a plan's item, so that it has the same form and defaults."""
        if (self.description or self.section) and not self.skill:
            raise SkillforgeError("A description or a section needs the name of a skill.")
        if self.scripts and not self.description:
            raise SkillforgeError("Only a new skill can carry a script.", "Give it a name and a description.")
        if self.description and self.replaces:
            raise SkillforgeError("A new skill has no old text to replace.")
        item = self._asdict() | {"evidence": self.said or self.text}
        if self.description:
            item |= {"action": "create", "body": self.text}
        elif self.replaces:
            item |= {"action": "update", "replace": [{"old": self.replaces, "new": self.text}]}
        else:
            item |= {"action": "update", "add": [self.text]}
        draft = split_plan({"skills" if self.skill else "facts": [item]})
        if draft.unreadable:
            raise SkillforgeError(draft.unreadable[0].reason)
        return draft.lessons[0]


def remember(context: Context, request: Request, project: StrPath, any_agent: bool) -> Remembered:
    """Check a lesson against what the person said, and commit or propose it in the agent's name."""
    lesson = request.as_lesson()
    context, claim = _begin(context, lesson.evidence, project, any_agent)
    check_learning_is_on(context)
    if any(map(excluder(context.settings.learn.exclude), claim.places)):
        raise SkillforgeError("Nothing is learned in this folder, because learn.exclude names it.")
    candidate = _candidate(context, lesson.taught_in(context.home, claim.folder), claim)
    evidence = None if candidate.account else candidate.evidence
    if reason := declined_before(candidate):
        raise LessonRefusedError(reason, _AFTER_ALL)
    lesson = check_recorded(candidate)
    may_quote, unproved = context.settings.reflect.quote_evidence, signature(_UNPROVED)
    writer = Writer(
        replace(unproved, quote=lesson.evidence * may_quote),
        may_quote,
        context.settings.autonomy == "review",
        host_skills(candidate.turns, context.home.root),
        project=claim.folder,
    )
    build = partial(writer.write, lesson=lesson, evidence=evidence)
    return _report(context, lesson, proposals.submit(context, build, review=bool(lesson.doubt)))


def forget(context: Context, words: str, said: str, project: StrPath, any_agent: bool) -> Remembered:
    """Revert or reject the lesson with these words, or else the latest that the agent recorded."""
    context, claim = _begin(context, said, project, any_agent)
    revision = context.revision()
    lessons = standing_lessons(revision, Queue(context, revision))
    conversation = claim.conversation.turns[-1].conversation if claim.conversation else ""
    learned = lesson_with(lessons, words) if words.strip() else latest_recorded(lessons, conversation)
    program, commit = program_for(context.agent), learned.commit
    if claim.is_unfounded:
        by_hand = f"proposals reject {learned.proposal}" if learned.proposal else f"revert {commit.id[:10]}"
        raise SkillforgeError(
            "The conversation does not show that the user asked for that.",
            f"Quote their latest words exactly as `said`, or let them run `{program} {by_hand}`.",
        )
    why = "The user asked the agent to forget it."
    summary = commit.subject if learned.change.skills else learned.text or commit.subject
    done = partial(Remembered, "forgotten", context.agent, one_line(summary, 300))
    if learned.proposal:
        closing = reject(context, learned.proposal, why).closed_by
        undo = f"{program} proposals approve --reopen {learned.proposal}"
        return done(undo, commit=closing, proposal=learned.proposal)
    for name in filter(revision.has, commit.skills):
        check_not_pinned(revision, name)
    (reverted,) = commits.revert(context, commit.id, why=why)
    return done(f"{program} revert {reverted.commit[:10]}", commit=reverted.commit)


def _begin(context: Context, said: str, project: StrPath, any_agent: bool) -> tuple[Context, Claim]:
    folder = os.path.realpath(os.path.expanduser(project))
    if not os.path.isdir(folder):
        raise SkillforgeError(f"{project} is not a folder.")
    _check_writable(context)
    claim = check_claim(context, said, folder)
    agent = claim.agent(read_record(context.home), context.agent) if any_agent else context.agent
    return context.for_agent(agent), claim


def _check_writable(context: Context) -> None:
    """Try a write before any model call is spent. Permissions do not show a sandbox."""
    try:
        context.home.create()
        tempfile.TemporaryFile(dir=context.home.root).close()
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        raise SkillforgeError(
            f"Nothing was changed: this command may not write to {context.home.root} ({error.strerror}).",
            "If a sandbox is the cause, ask the user's permission to run the same command outside it, "
            "or give it to them to run in a terminal.",
        ) from error


def _candidate(context: Context, lesson: Lesson, claim: Claim) -> Candidate:
    if refusal := claim.refusal:
        raise LessonRefusedError(refusal, "Quote exactly what the user typed. Only the user can teach.")
    if claim.conversation is None:
        if lesson.script_names:
            raise LessonRefusedError(
                "No transcript was found to show that the script worked.",
                "Save the steps without it, and let the user add it with `skillforge edit`.",
            )
        account = f'The user said "{one_line(lesson.evidence, 1000)}", and asked me to remember it.'
        lesson = replace(lesson, doubt=claim.doubt)
        return candidates(context)(lesson, account=account, account_folder=claim.folder)
    turns = claim.conversation.as_observed(Scorer(context.settings.signals.weights()))
    for turn in turns:
        turn.score = 0  # so that words which were said twice are found in the later turn
    candidate = candidates(context, turns)(lesson, recorded=())  # it may draw several from one message
    evidence = candidate.evidence
    if evidence.call:
        raise LessonRefusedError("Its evidence is not in the user's words.")
    if not candidate.verifier:
        lesson = replace(lesson, doubt=_doubt_without_verifier(candidate, claim))
    # To ask again, after taking a lesson back, is to teach it on purpose.
    taken_back = reverted_before(candidate.revision, evidence.turn.time or 0)
    declined = [one for one in candidate.declined if one.commit not in taken_back]
    return replace(candidate, lesson=lesson, declined=declined)


def _doubt_without_verifier(candidate: Candidate, claim: Claim) -> str:
    """Doubt a lesson that a true quotation may have been lent to."""
    lesson = candidate.lesson
    if lesson.kind != "skill" and terms(lesson.wording).isdisjoint(terms(lesson.evidence)):
        return "It shares no word with what the user said, and no model is set to verify it."
    return doubt_from_output(candidate, filter(None, [claim.conversation]))


def _report(context: Context, lesson: Lesson, done: proposals.Submitted) -> Remembered:
    program = program_for(context.agent)
    if done.proposal:
        commit, undo = (
            Queue(context).find(done.proposal).commit,
            f"{program} proposals reject {done.proposal}",
        )
    else:
        commit = context.store.objects.commit(str(done.commit))
        undo = f"{program} revert {commit.id[:10]}"
    project = commit.trailers.get("Project", "") if commit else ""
    why_proposed = FOR_REVIEW if lesson.checkout else "The setting autonomy is review."
    if lesson.checkout:
        project = str(lesson.checkout.root)
    elif lesson.skill and not project:  # the whole skill may be one project's
        project = layout.project_of(context.revision().tree, lesson.skill) or ""
    return Remembered(
        "proposed" if done.proposal else "saved",
        context.agent,
        lesson.summary,
        undo,
        lesson.skill,
        project,
        done.commit,
        done.proposal,
        one_line(lesson.doubt or why_proposed) if done.proposal else "",
    )
