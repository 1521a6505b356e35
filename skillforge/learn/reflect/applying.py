"""Take a plan's lessons through every check, and into the library or the queue of proposals."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.cap import keep_to_cap
from skillforge.learn.reflect.catalogue import host_skills
from skillforge.learn.reflect.checks import candidates, check_reflected, with_doubt
from skillforge.learn.reflect.condense import condense
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.plan import Lesson, as_plan
from skillforge.learn.reflect.report import Reflection
from skillforge.learn.reflect.scout import Scout
from skillforge.learn.reflect.writing import MemoFullError, Writer, instruction_file
from skillforge.library.context import Context
from skillforge.library.memos import MEMOS
from skillforge.library.proposals import QueueFullError, submit, submit_instructions
from skillforge.model import ModelError
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.transcripts.turn import Turn


class Checked(NamedTuple):
    """A lesson that has passed the checks."""

    lesson: Lesson
    evidence: Evidence


def apply_lessons(
    context: Context,
    lessons: Sequence[Lesson],
    turns: Sequence[Turn],
    report: Reflection,
    dry_run: bool,
    scout: Scout | None = None,
    spent: Collection[str] = (),
) -> None:
    """Commit, propose or drop each lesson, and say which in the report. The `scout` reviews new skills."""
    settings = context.settings
    trailers = {"Run": report.run, "Evidence": "", "Model": report.model or "none (a saved plan)"}
    writer = Writer(
        Message("", "reflect", actor="reflection", trailers=trailers),
        settings.reflect.quote_evidence,
        settings.autonomy == "review",
        host_skills(turns, context.home.root),
    )
    batch = _Batch(context, candidates(context, turns, spent), writer, report, dry_run)
    checked = batch.check(lessons)
    instructions = [item for item in checked if item.lesson.kind == "instructions"]
    others = batch.rehearse([item for item in checked if item not in instructions], scout)
    if context.store.exists() and not dry_run:
        context.store.check_writable(context.agent)
    instructions, others = batch.mark_doubts(instructions), batch.mark_doubts(others)
    waiting = [item for item in others if writer.for_review or item.lesson.doubt]
    # Proposals come first: if we die between the two, history must not yet show their turns as used.
    kept = batch.propose(instructions + waiting)
    kept += batch.commit([item for item in others if item not in waiting])
    keep_to_cap(context, report, dry_run)
    report.plan = as_plan(kept)
    report.reviewed = [turn for turn in report.reviewed if turn not in batch.put_off]


@dataclass
class _Batch:
    """The steps that one plan's lessons go through. Each step returns the lessons that it did not drop."""

    context: Context
    candidate: Callable[..., Candidate]
    writer: Writer
    report: Reflection
    dry_run: bool
    put_off: set[str] = field(default_factory=set)  # turns whose lesson found no room, to be read again

    def check(self, lessons: Sequence[Lesson]) -> list[Checked]:
        passed = []
        for lesson in lessons:
            with self._dropping(lesson):
                passed.append(Checked(lesson, check_reflected(self.candidate(lesson))))
        return passed

    def rehearse(self, items: Sequence[Checked], scout: Scout | None) -> list[Checked]:
        """Write the lessons to a draft, so that only those that would apply cost further model calls."""
        draft = self.context.write(lambda draft: draft, dry_run=True)
        texts = {kind: draft.tree.text(memo.path) for kind, memo in MEMOS.items()}
        kept, full = [], defaultdict[str, list[Checked]](list)
        for item, outcome in zip(items, self._write_each(draft, items), strict=True):
            with self._dropping(item.lesson):
                if isinstance(outcome, MemoFullError):
                    full[item.lesson.kind].append(item)
                elif isinstance(outcome, SkillforgeError):
                    raise outcome
                kept.append(self._reviewed(item, scout) if scout and item.lesson.kind == "skill" else item)
        for kind, arriving in sorted(full.items()):
            kept = [item for item in kept if item not in arriving] + self._make_room(texts[kind], arriving)
        return kept

    def _make_room(self, text: str, items: list[Checked]) -> list[Checked]:
        """Condense the memo that has no room for these lessons. If that is in doubt, they wait with it."""
        kind = items[0].lesson.kind
        try:
            condensation = condense(self.context, MEMOS[kind], text, [item.lesson.text for item in items])
        except ModelError:
            self.put_off |= {item.evidence.turn.id for item in items}
            return items
        self.writer.condensations[kind] = condensation
        if not condensation.verdict.needs_a_person:
            return items
        doubt = f"Other entries were joined to make room, and {condensation.verdict.reason}."
        return [
            Checked(replace(lesson, doubt=f"{lesson.doubt} {doubt}".strip()), evidence)
            for lesson, evidence in items
        ]

    def mark_doubts(self, items: Sequence[Checked]) -> list[Checked]:
        """Mark the lessons that need a person. A new skill is also compared with those before it."""
        others, marked = dict(self.writer.host_skills), []
        for lesson, evidence in items:
            with self._dropping(lesson):
                marked.append(Checked(with_doubt(self.candidate(lesson, other_skills=others)), evidence))
                if lesson.kind == "skill":
                    others[lesson.skill] = lesson.wording
        return marked

    def propose(self, items: Sequence[Checked]) -> list[Lesson]:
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
                kept.append(lesson)
        return kept

    def commit(self, items: Sequence[Checked]) -> list[Lesson]:
        """Commit the lessons in one transaction, so that a crash keeps all of them or none."""
        outcomes = self.context.write(partial(self._write_each, items=items), self.dry_run) if items else []
        kept = []
        for (lesson, _), outcome in zip(items, outcomes, strict=True):
            if isinstance(outcome, SkillforgeError):
                self.report.dropped.append(lesson.dropped(outcome.message))
            else:
                self.report.add(lesson.target, lesson.summary, outcome, None, self.dry_run)
                kept.append(lesson)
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

    def _reviewed(self, item: Checked, scout: Scout) -> Checked:
        revised = scout.review(item.lesson)
        with suppress(SkillforgeError):  # a revision that fails a check is no improvement
            return Checked(revised, check_reflected(self.candidate(revised)))
        return item

    @contextmanager
    def _dropping(self, lesson: Lesson, evidence: Evidence | None = None) -> Iterator[None]:
        """Drop this lesson alone if it is refused. A busy library is no fault of the lesson's."""
        try:
            yield
        except BusyError:
            raise
        except SkillforgeError as error:
            self.report.dropped.append(lesson.dropped(error.message))
            if evidence and isinstance(error, QueueFullError):
                self.put_off.add(evidence.turn.id)
