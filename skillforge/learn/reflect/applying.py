"""Take a plan's lessons through every check, and into the library or the queue of proposals."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.learn.heard import Stage, Unkept
from skillforge.learn.prove.gate import find_trials
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.cap import keep_to_cap
from skillforge.learn.reflect.catalogue import host_skills
from skillforge.learn.reflect.checks import candidates, check_reflected, judged
from skillforge.learn.reflect.condense import condense
from skillforge.learn.reflect.evidence import Evidence, find_evidence
from skillforge.learn.reflect.history import NO_MODEL
from skillforge.learn.reflect.plan import Draft, Lesson, MalformedError, as_plan
from skillforge.learn.reflect.report import Dropped, Reflection
from skillforge.learn.reflect.scripts import with_scripts
from skillforge.learn.reflect.trying import Gate
from skillforge.learn.reflect.verify import UNANSWERED, JudgedWrongError, unanswered
from skillforge.learn.reflect.writing import MemoFullError, Writer, instruction_file
from skillforge.learn.runs import draft_revision
from skillforge.library.context import Context
from skillforge.library.memos import MEMOS
from skillforge.library.proposals import QueueFullError, submit, submit_instructions
from skillforge.model import ModelError
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.transcripts.turn import Turn

_MOST_FAILURES = 2  # of the verifier, in a row; each may have waited for the whole timeout
# When a plan puts one lesson in several places, the first of these has it.
_PLACES = ("rewording", "rule", "skill", "instructions", *MEMOS)
_FROM_THE_PAST = "It comes from a past conversation, which `init` read."

Redraft = Callable[[Sequence[Dropped]], Draft]


class Reading(NamedTuple):
    """The turns behind a plan. The fields are those of `Candidate`."""

    turns: Sequence[Turn]
    around: Sequence[Turn]
    teaching: Collection[str] = ()
    spent: Collection[str] = ()


class Checked(NamedTuple):
    """A lesson that has passed the checks."""

    lesson: Lesson
    evidence: Evidence


class Refused(NamedTuple):
    dropped: Dropped
    lesson: Lesson | None = None
    error: SkillforgeError | None = None  # this and `lesson` are None for an item that could not be read

    @property
    def is_for_its_form(self) -> bool:
        return self.error is None or isinstance(self.error, MalformedError)


class Applying(NamedTuple):
    """What came of a plan, beyond its report."""

    unkept: list[Unkept]
    quoted: list[Evidence]  # by any of its lessons, kept or not


def apply_plan(
    context: Context,
    draft: Draft,
    reading: Reading,
    report: Reflection,
    dry_run: bool,
    redraft: Redraft | None = None,
    for_review: Collection[str] = (),
) -> Applying:
    """Commit, propose or drop each lesson, and say which in the report.

    A lesson from one of the turns `for_review` is at most proposed.
    """
    settings = context.settings
    trailers = {"Run": report.run, "Evidence": "", "Model": report.model or NO_MODEL}
    writer = Writer(
        Message("", "reflect", actor="reflection", trailers=trailers),
        settings.reflect.quote_evidence,
        settings.autonomy == "review",
        host_skills(reading.turns, context.home.root),
    )
    batch = _Batch(context, partial(candidates(context), **reading._asdict()), writer, report, dry_run)
    checked = batch.rehearse(batch.check(draft))
    if redraft:
        checked = batch.mend(checked, redraft)
    if context.store.exists() and not dry_run:
        context.store.check_writable(context.agent)
    checked = batch.try_out(batch.make_room(batch.judge(checked)))
    checked = [
        one._replace(lesson=one.lesson.doubted(_FROM_THE_PAST)) if one.evidence.turn.id in for_review else one
        for one in checked
    ]
    waiting = [one for one in checked if writer.for_review or one.lesson.needs_review or _is_instruction(one)]
    # Proposals come first: if we die between the two, history must not yet show their turns as used.
    kept = batch.propose(waiting) + batch.commit([one for one in checked if one not in waiting])
    keep_to_cap(context, report, dry_run)
    report.plan = as_plan([one.lesson for one in kept])
    report.dropped = [refused.dropped for refused in batch.refused]
    report.reviewed = [turn for turn in report.reviewed if turn not in batch.put_off]
    unkept, quoted = [], [one.evidence for one in kept]
    for dropped, lesson, error in batch.refused:
        said, turn = one_line(redact(lesson.evidence), 300) if lesson else "", ""
        with suppress(SkillforgeError):
            quoted.append(find_evidence(lesson.evidence if lesson else "", reading.turns, True))
            turn = quoted[-1].turn.id
        stage = Stage.VERIFIER if isinstance(error, JudgedWrongError) else Stage.CHECK
        facts = (said, dropped.target, dropped.summary, stage, dropped.reason)
        unkept.append(Unkept(context.clock(), report.run, turn, *facts))
    return Applying(unkept, quoted)


@dataclass
class _Batch:
    """The steps that one plan's lessons go through. Each step returns the lessons that it did not drop."""

    context: Context
    candidate: Callable[..., Candidate]
    writer: Writer
    report: Reflection
    dry_run: bool
    refused: list[Refused] = field(default_factory=list)
    put_off: set[str] = field(default_factory=set)  # turns whose lesson found no room, to be read again
    no_room: list[Evidence] = field(default_factory=list)  # of the lessons whose memo is full

    def check(self, draft: Draft) -> list[Checked]:
        self.refused += map(Refused, draft.unreadable)
        for lesson in draft.withdrawn:
            self._drop(lesson, SkillforgeError("The model withdrew it on reading the skill."))
        passed = []
        for lesson in draft.lessons:
            with suppress(SkillforgeError):  # the checks say what is wrong with its evidence
                lesson = lesson.taught_in(self.context.home, self.candidate(lesson).folder)
            with self._dropping(lesson):
                evidence = check_reflected(candidate := self.candidate(lesson))
                passed.append(Checked(with_scripts(candidate), evidence))
        return passed

    def rehearse(self, items: Sequence[Checked]) -> list[Checked]:
        """Write the lessons to a draft, so that only those that would apply cost further model calls."""
        draft, kept = self.context.write(lambda draft: draft, dry_run=True), []
        for item in items:
            line = draft.side_line() if item.lesson.checkout else draft
            outcome = "" if _is_instruction(item) else self._write_each(line, [item])[0]
            if isinstance(outcome, MemoFullError):
                self.no_room.append(item.evidence)
            elif isinstance(outcome, SkillforgeError):
                self._drop(item.lesson, outcome)
                continue
            kept.append(item)
        return kept

    def mend(self, items: list[Checked], redraft: Redraft) -> list[Checked]:
        """Let the scout try once more at the items that were refused for their form."""
        malformed = [refused for refused in self.refused if refused.is_for_its_form]
        if not malformed:
            return items
        draft = redraft([refused.dropped for refused in malformed])
        passed = [item.lesson for item in items]
        again = draft._replace(lessons=[lesson for lesson in draft.lessons if lesson not in passed])
        if len(again.lessons) + len(again.unreadable) >= len(malformed):
            self.refused = [refused for refused in self.refused if refused not in malformed]
        return self.rehearse(items + self.check(again))

    def judge(self, items: Sequence[Checked]) -> list[Checked]:
        """Have each lesson verified, in the light of those that passed before it."""
        passed, others, failures = dict[int, Checked](), dict(self.writer.host_skills), list[Lesson]()
        for place in sorted(range(len(items)), key=lambda place: _PLACES.index(items[place].lesson.kind)):
            lesson, evidence = items[place]
            self.context.progress(f"Verifying: {lesson.summary}")
            kept = [one.lesson for one in passed.values() if _reaches(one, evidence)]
            with self._dropping(lesson):
                check_reflected(candidate := self.candidate(lesson, kept=kept, other_skills=others))
                if len(failures) < _MOST_FAILURES:
                    failed, failures = failures, []
                    lesson = judged(candidate)
                    failures = [*failed, lesson] if lesson.verified == UNANSWERED else []
                else:
                    lesson = unanswered(lesson, "The verifier kept failing.")
                passed[place] = Checked(lesson, evidence)
                if lesson.kind == "skill":
                    others[lesson.skill] = lesson.wording
        return [passed[place] for place in sorted(passed)]

    def make_room(self, items: list[Checked]) -> list[Checked]:
        """Condense each memo that has no room for its lessons. If that is in doubt, they wait with it."""
        for kind, memo in MEMOS.items():
            arriving = [one for one in items if one.lesson.kind == kind and one.evidence in self.no_room]
            if not arriving:
                continue
            text = draft_revision(self.context).tree.text(memo.path)
            try:
                condensation = condense(self.context, memo, text, [one.lesson.text for one in arriving])
            except ModelError:
                self.put_off |= {one.evidence.turn.id for one in arriving}
                continue
            self.writer.condensations[kind] = condensation
            if condensation.verdict.needs_a_person:
                doubt = f"Other entries were joined to make room, and {condensation.verdict.reason}."
                items = [
                    one._replace(lesson=one.lesson.doubted(doubt)) if one in arriving else one
                    for one in items
                ]
        return items

    def try_out(self, items: Sequence[Checked]) -> list[Checked]:
        """Take each lesson through the gate, last, so that no trial spends the verifier's budget."""
        gate = Gate(
            self.context, find_trials(self.context), self.context.write(lambda draft: draft, dry_run=True)
        )

        def recheck(lesson: Lesson) -> Lesson:
            check_reflected(candidate := self.candidate(lesson))
            return judged(candidate)

        def admit(item: Checked) -> Checked:
            self.context.progress(f"Testing: {item.lesson.summary}")
            lesson = gate.admit(
                item.lesson, lambda draft, one: self.writer.write(draft, one, item.evidence), recheck
            )
            return item._replace(lesson=lesson)

        return [item if _is_instruction(item) else admit(item) for item in items]

    def propose(self, items: Sequence[Checked]) -> list[Checked]:
        """Submit each lesson on its own. An instruction is committed at once if the settings allow it."""
        kept = []
        for lesson, evidence in items:
            with self._dropping(lesson, evidence):
                target, review = lesson.target, bool(lesson.doubt)
                if lesson.kind == "instructions":
                    file = instruction_file(evidence.turn.cwd, evidence.turn.host)
                    target = file.name
                    message = self.writer.message(f"Add to {target}: {lesson.text}", lesson, evidence)
                    done = submit_instructions(
                        self.context, file, [lesson.text], message, dry_run=self.dry_run, review=review
                    )
                else:
                    build = partial(self.writer.write, lesson=lesson, evidence=evidence)
                    done = submit(self.context, build, self.dry_run, review)
                self.report.add(target, lesson.summary, done.commit, done.proposal, self.dry_run)
                kept.append(Checked(lesson, evidence))
        return kept

    def commit(self, items: Sequence[Checked]) -> list[Checked]:
        """Commit the lessons in one transaction, so that a crash keeps all of them or none."""
        outcomes = self.context.write(partial(self._write_each, items=items), self.dry_run) if items else []
        kept = []
        for item, outcome in zip(items, outcomes, strict=True):
            if isinstance(outcome, SkillforgeError):
                self._drop(item.lesson, outcome)
            else:
                self.report.add(item.lesson.target, item.lesson.summary, outcome, None, self.dry_run)
                kept.append(item)
        return kept

    def _write_each(self, transaction: Transaction, items: Sequence[Checked]) -> list[str | SkillforgeError]:
        """Return each lesson's commit, or why it has none. It has no other effect, so it may run twice."""
        outcomes: list[str | SkillforgeError] = []
        for item in items:
            head = transaction.head
            try:
                outcomes.append(self.writer.write(transaction, *item))
            except SkillforgeError as error:
                transaction.move_to(head)
                outcomes.append(error)
        return outcomes

    @contextmanager
    def _dropping(self, lesson: Lesson, evidence: Evidence | None = None) -> Iterator[None]:
        """Drop this lesson alone if it is refused. A busy library is no fault of the lesson's."""
        try:
            yield
        except BusyError:
            raise
        except SkillforgeError as error:
            self._drop(lesson, error)
            if evidence and isinstance(error, QueueFullError):
                self.put_off.add(evidence.turn.id)

    def _drop(self, lesson: Lesson, error: SkillforgeError) -> None:
        self.refused.append(Refused(lesson.dropped(error.message), lesson, error))


def _is_instruction(item: Checked) -> bool:
    return item.lesson.kind == "instructions"


def _reaches(item: Checked, evidence: Evidence) -> bool:
    """Whether a lesson would hold in the folder that this evidence comes from."""
    return item.lesson.is_global or item.evidence.turn.cwd == evidence.turn.cwd
