"""Propose a remedy for a lesson that came back: a sharper description, firmer words, or a move to memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import File
from skillforge.core.text import count, newline_of, one_line
from skillforge.learn.consolidate.verifying import Passage, Rewrite, verify_rewrites
from skillforge.learn.consolidate.wording import fault_of
from skillforge.learn.curate.describing import propose_description
from skillforge.learn.memory import Entry, with_changes, with_entry
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.loading import Request
from skillforge.learn.verifier import require_verifier
from skillforge.learn.watch.causes import gets_memory
from skillforge.learn.watch.lessons import REMEDY, Taught
from skillforge.learn.watch.records import Cause, Record
from skillforge.library import layout, skills
from skillforge.library.context import Context
from skillforge.library.forks import Changes
from skillforge.library.history.revert import undone
from skillforge.library.memos import ENTRY_FILES, MEMOS
from skillforge.library.proposals import Filed, Queue, QueueFullError, submit
from skillforge.library.revision import Revision
from skillforge.model import Model, ModelError
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import LIST_MARKER, without_marker
from skillforge.text.outline import limit_of
from skillforge.text.sameness import is_same

# After one of these, a later run tries again.
_PASSING_ERRORS = (ModelError, QueueFullError, BusyError)
_MOST_SHOWN = 3  # of the repeats, to a model


class Firmer(BaseModel):
    rule: str


@dataclass
class Remedy:
    """The search for one lesson's remedy. `repeats` are those that count against it, newest first."""

    context: Context
    model: Model
    run: str
    revision: Revision
    lesson: Taught
    repeats: Sequence[Record]

    def propose(self, record: Record) -> tuple[Record, Filed | None]:
        """Return the record with what was done about it, and the proposal if it is new."""
        queue = Queue(self.context, self.revision)
        tried = dict(self._tried(queue))
        for filed in tried.values():
            if self._settles(filed, record):
                return record._replace(proposal=filed.id), None
        if record.started < self.lesson.origin.worded:
            return record._replace(no_remedy="It has been reworded since that conversation began."), None
        if queue.is_full():
            raise QueueFullError("The queue of proposals is full.")
        is_ignored, reasons = record.cause == Cause.IGNORED, []
        ways = {"rewording": self._reword} if is_ignored else {"description": self._describe}
        for kind, way in (ways if self.lesson.entry else ways | {"move": self._move}).items():
            try:
                if self.lesson.skill:
                    skills.check_not_pinned(self.revision, self.lesson.skill)
                if kind in tried:
                    raise SkillforgeError(f"A {kind} was proposed before, as {tried[kind].id}.")
                proposal = way(self._message(kind, record))
                return record._replace(proposal=proposal), Queue(self.context, self.revision).find(proposal)
            except _PASSING_ERRORS:
                raise
            except SkillforgeError as error:
                reasons.append(error.message)
        return record._replace(no_remedy=" ".join(dict.fromkeys(reasons))), None

    def _tried(self, queue: Queue) -> Iterator[tuple[str, Filed]]:
        """Yield the kind of each earlier remedy, and its proposal."""
        recorded = {one.proposal for one in self.repeats}
        for filed in queue.all():
            kind, _, key = (filed.commit.trailers.get(REMEDY, "") if filed.commit else "").partition(" ")
            if key == self.lesson.origin.key or filed.id in recorded:
                yield kind or "description", filed  # that is the whole skill's, so it has no lesson's trailer

    def _settles(self, filed: Filed, record: Record) -> bool:
        """Whether an earlier remedy waits, was declined, or has not had its chance yet."""
        if filed.closing is None or filed.verdict == "rejected":
            return True
        is_too_new = filed.closing.time > record.started
        return filed.verdict == "approved" and (is_too_new or filed.closing.id in undone(self.revision))

    def _message(self, kind: str, record: Record) -> Message:
        how = (
            "its skill was not loaded" if record.cause == Cause.NOT_LOADED else "the agent had been given it"
        )
        why = (
            f'The user had to repeat "{one_line(self.lesson.text, 200)}" '
            f"({count(len(self.repeats), 'time')} so far), and {how}."
        )
        trailers = {"Run": self.run, "Model": self.model.name, REMEDY: f"{kind} {record.key}"}
        return Message("", "curate", why=why, actor="curator", trailers=trailers)

    def _describe(self, message: Message) -> str:
        missed = [one for one in self.repeats if one.cause == Cause.NOT_LOADED and one.task]
        requests = [Request(one.task, one.project) for one in missed[:_MOST_SHOWN]]
        done = propose_description(self.context, self.lesson.skill, requests)
        if not done.proposal:
            raise SkillforgeError(done.reason)
        return done.proposal

    def _reword(self, message: Message) -> str:
        lesson = self._plain_lesson()
        # It is not shown what the person said, which could bring one project's details into a shared rule.
        answer = self.model.ask(prompt("watch/reword"), f"The rule: {lesson.text}", Firmer)
        words = one_line(without_marker(answer.rule))
        if not words or is_same(words, lesson.text):
            raise SkillforgeError("The model found no firmer words.")
        if fault := fault_of(words, [lesson.text]):
            raise SkillforgeError(f"Firmer words were refused: {fault}.")
        where = ", ".join(filter(None, (lesson.target, lesson.heading)))
        rewrite = Rewrite((Passage(where, lesson.text),), Passage(where, words))
        checked = verify_rewrites(require_verifier(self.context), [rewrite])
        if checked.failure:
            raise checked.failure
        if (verdict := checked.verdicts[rewrite]).word != "follows":
            raise SkillforgeError(f"Firmer words were refused: {verdict.reason}.")
        trailers = message.trailers | {"Verified": verdict.word}
        message = replace(message, subject=f"Reword in {lesson.target}: {words}", trailers=trailers)
        tests = self._tests(lambda case: replace(case, lesson=words))
        if not lesson.entry:
            return self._file(message, self._skill_with(words), tests)
        path = ENTRY_FILES[lesson.entry.kind]
        text = with_changes(self.revision.tree.text(path), {lesson.entry: lesson.entry._replace(text=words)})
        return self._file(message, None, {**tests, path: File.of(text)})

    def _move(self, message: Message) -> str:
        """Put the rule where every conversation starts with it. A step that its skill needs is copied."""
        lesson, path = self._plain_lesson(), MEMOS["facts"].path
        if not any(gets_memory(self.context, one.host) for one in self.repeats):
            raise SkillforgeError(f"{self.repeats[0].host} has no hooks, so memory would not reach it.")
        limit = f" ({lesson.heading})" if limit_of(lesson.heading) else ""
        entry = Entry(f"In work that the skill {lesson.skill} covers{limit}: {lesson.text}", lesson.project)
        tests = self._tests(
            lambda case: replace(
                case, skill=layout.MEMORY_TESTS, lesson=entry.text, project=case.project or lesson.project
            )
        )
        is_cut = lesson.origin.is_addition
        subject = f"{'Move' if is_cut else 'Copy'} from {lesson.skill} to memory: {lesson.text}"
        changes = {**tests, path: File.of(with_entry(self.revision.tree.text(path), entry))}
        return self._file(
            replace(message, subject=subject), self._skill_with("") if is_cut else None, changes
        )

    def _plain_lesson(self) -> Taught:
        if not self.lesson.is_plain:
            raise SkillforgeError("It has code or a list under it, so it is left to you.")
        return self.lesson

    def _skill_with(self, words: str) -> str:
        """Return the skill's text with these words in the lesson's place, or without the lesson."""
        text, (start, end) = self.revision.text(self.lesson.skill), self.lesson.span
        marker = LIST_MARKER.match(text[start:end])
        line = f"{marker[0] if marker else ''}{words}{newline_of(text)}"
        return text[:start] + line * bool(words) + text[end:]

    def _tests(self, change: Callable[[Case], Case]) -> Changes:
        """Change the lesson's own tests."""
        changes: Changes = {}
        for case in read_cases(self.revision, self.lesson.skill or layout.MEMORY_TESTS)[0]:
            if is_same(one_line(case.lesson), self.lesson.text):
                changes |= {case.path: None, change(case).path: change(case).as_file()}
        return changes

    def _file(self, message: Message, skill_text: str | None, changes: Changes) -> str:
        name = self.lesson.skill

        def build(transaction: Transaction) -> None:
            if transaction.tree.id != self.revision.tree.id:
                raise BusyError("The library changed while a remedy was drafted.")
            if skill_text is not None:
                skills.write(
                    transaction, name, skills.with_text(self.revision.folder(name), skill_text), message
                )
            if changes:
                transaction.commit(changes, message)

        return submit(self.context, build, review=True).proposal or ""
