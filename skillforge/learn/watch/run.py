"""After a reflection: find the lessons that its messages repeat, record why, and propose remedies."""

from collections.abc import Sequence
from functools import cached_property

from skillforge.core.errors import SkillforgeError
from skillforge.learn.heard import Hearings
from skillforge.learn.reflect.report import Reflection
from skillforge.learn.runs import draft_revision
from skillforge.learn.watch.causes import Said, cause_of
from skillforge.learn.watch.lessons import Lessons, Taught
from skillforge.learn.watch.matching import Match, match
from skillforge.learn.watch.records import Backlog, Cause, Record, Records, Waiting
from skillforge.learn.watch.remedies import Remedy
from skillforge.library.context import Context
from skillforge.library.proposals import Queue
from skillforge.model import require_model
from skillforge.observe.exclusion import excluder
from skillforge.observe.ledger import Ledger

_MOST_REMEDIES = 3  # sought in one run


def watch(context: Context, ledger: Ledger, report: Reflection, force: bool) -> None:
    """Watch the turns that were reviewed. It comes last and only warns, so it can cost no lesson."""
    run = _Watch(context, ledger, report)
    run.add_messages(has_listened=context.settings.reflect.listen == "all" and not force)
    try:
        run.find_repeats()
        run.propose_remedies()
    except SkillforgeError as error:
        report.warnings.append(f"Watching for repeated corrections waits for the next run. {error.message}")


class _Watch:
    def __init__(self, context: Context, ledger: Ledger, report: Reflection) -> None:
        self._context, self._ledger, self._report = context, ledger, report
        self._backlog, self._records = Backlog(ledger.db, ledger.agent), Records(context, ledger.db)
        self._is_excluded = excluder(context.settings.learn.exclude)

    @cached_property
    def _lessons(self) -> Lessons:
        return Lessons(draft_revision(self._context))

    def add_messages(self, has_listened: bool) -> None:
        """Queue the picked messages. Where no listener ran, the signals pick them."""
        turns = list(filter(None, map(self._ledger.turn, self._report.reviewed)))
        picks = Hearings(self._ledger).picks(turns)
        self._backlog.add(Waiting(turn, one.message, one.skill) for turn in picks for one in picks[turn])
        scored = [] if has_listened else [turn for turn in turns if turn.teaches]
        self._backlog.add(
            Waiting(turn.id, place, "") for turn in scored for place, words in enumerate(turn.said) if words
        )

    def find_repeats(self) -> None:
        if not (waiting := self._backlog.waiting()):
            return
        lessons, messages = self._earlier_lessons(), []
        for one in waiting:
            turn = self._ledger.turn(one.turn)
            if turn and one.message < len(turn.said) and not any(map(self._is_excluded, turn.places)):
                said = Said(self._ledger, turn, one)
                messages += [said] * any(map(said.comes_after, lessons))
        self._backlog.finish(set(waiting) - {said.waiting for said in messages})
        if messages:
            lessons = [one for one in lessons if any(said.comes_after(one) for said in messages)]
            found = match(require_model(self._context, "watching"), messages, lessons)
            for said, matches in zip(messages, found, strict=False):
                self._record(said, [one for one in matches if said.comes_after(one.lesson)])
                self._backlog.finish([said.waiting])

    def _earlier_lessons(self) -> list[Taught]:
        """List the lessons, less this run's. One that this run replaced is gone, so it cannot be repeated."""
        lessons = self._lessons
        return [
            one
            for one in (*lessons.live, *lessons.proposed(Queue(self._context, lessons.revision)))
            if one.origin.commit.trailers.get("Run") != self._report.run
            and not (one.project and self._is_excluded(one.project))
        ]

    def _record(self, said: Said, matches: Sequence[Match]) -> None:
        """Record one repeat for a message: of the lesson that came nearest to reaching it."""
        causes = [
            (cause_of(self._context, self._lessons, lesson, said, is_correction), lesson)
            for lesson, is_correction in matches
        ]
        if causes:
            cause, lesson = min(causes, key=lambda pair: list(Cause).index(pair[0]))
            record = Record(
                turn=said.turn.id,
                message=said.waiting.message,
                time=said.time,
                started=said.started,
                host=said.turn.host,
                project=said.project.name if said.project else "",
                said=said.words,
                task=said.corrected.prompt,
                key=lesson.origin.key,
                lesson=lesson.text,
                target=lesson.target,
                taught_in=lesson.origin.commit.id,
                cause=cause,
                proposal=lesson.proposal,
            )
            self._records.add(record, self._ledger.places_of(said.turn.id))
            if cause != Cause.OTHER_PROJECT:  # there, the lesson is still to be learned
                Hearings(self._ledger).forget_undrafted(said.turn.id, said.words)

    def propose_remedies(self) -> None:
        sought = set[str]()
        for record in (one for one in self._records.current() if one.needs_a_remedy):
            if len(sought | {record.key}) > _MOST_REMEDIES:
                continue
            sought.add(record.key)
            if lesson := next((one for one in self._lessons.live if one.origin.key == record.key), None):
                repeats = [
                    one for one in self._records.current() if one.key == record.key and one.cause.counts
                ]
                model, revision = require_model(self._context, "watching"), self._lessons.revision
                remedy = Remedy(self._context, model, self._report.run, revision, lesson, repeats)
                record, filed = remedy.propose(record)
                if filed:
                    self._report.add(lesson.target, filed.summary, None, filed.id, dry_run=False)
            else:
                record = record._replace(no_remedy="The lesson has been removed or replaced since.")
            self._records.settle(record)
