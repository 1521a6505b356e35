"""Work out, with no model, why a lesson did not spare a person from repeating it."""

from dataclasses import dataclass
from functools import cached_property

from skillforge.hosts.connections import read_record
from skillforge.learn.memory import all_entries
from skillforge.learn.project import Project, find_project
from skillforge.learn.scope import in_force, reaches
from skillforge.learn.start_context import entry_line, fit_context
from skillforge.learn.watch.lessons import Lessons, Taught
from skillforge.learn.watch.records import Cause, Waiting
from skillforge.library import usage
from skillforge.library.context import Context
from skillforge.observe.ledger import Ledger
from skillforge.text.sameness import is_same
from skillforge.transcripts.turn import Turn


@dataclass
class Said:
    """A picked message, and what its conversation was like by then."""

    ledger: Ledger
    turn: Turn
    waiting: Waiting

    @property
    def words(self) -> str:
        return self.turn.said[self.waiting.message]

    @cached_property
    def time(self) -> float:
        return self.ledger.time_of(self.turn.id) or 0

    @cached_property
    def started(self) -> float:
        first = self.earlier[-1] if self.earlier else self.turn
        return first.started or self.ledger.time_of(first.id) or 0

    @cached_property
    def project(self) -> Project | None:
        return find_project(self.turn.cwd) if self.turn.cwd else None

    @cached_property
    def earlier(self) -> list[Turn]:
        """The turns before its own, newest first, including those of a conversation that this one resumes."""
        turns, turn = dict[str, Turn](), self.ledger.before(self.turn)
        while turn and turn.id not in turns:
            turns[turn.id], turn = turn, self.ledger.before(turn)
        return list(turns.values())

    @property
    def corrected(self) -> Turn:
        """The turn whose work it is about."""
        return self.turn if self.waiting.message or not self.earlier else self.earlier[0]

    @cached_property
    def loaded(self) -> set[str]:
        """The skills that had been loaded. One that the agent loads on being corrected is not among them."""
        db, agent = self.ledger.db, self.ledger.agent
        reported = usage.used_between(db, agent, self.turn.conversation, self.started, self.time)
        return reported.union(self.corrected.skills, *(turn.skills for turn in self.earlier))

    def comes_after(self, lesson: Taught) -> bool:
        """Whether the lesson had been given before. The words that taught it are no repeat of it."""
        commit = lesson.origin.commit
        # Git has whole seconds, and the agent may record a lesson within one of hearing it.
        given = self.ledger.time_of(commit.turn) or commit.time + (commit.actor == "agent")
        return commit.turn != self.turn.id and self.time >= given


def cause_of(context: Context, lessons: Lessons, lesson: Taught, said: Said, is_correction: bool) -> Cause:
    if not (reaches(lesson.project, said.project) and _has_no_exception(lessons, lesson, said.project)):
        return Cause.OTHER_PROJECT
    if lesson.proposal:
        return Cause.PROPOSED
    if lesson.origin.since > said.started:
        return Cause.TOO_LATE
    if not is_correction:
        return Cause.IN_ADVANCE
    names, then = set(lessons.revision.aliases(lesson.skill)), lessons.as_of(said.started)
    if not lesson.entry and names & said.loaded:
        return Cause.IGNORED
    if any(map(then.is_disabled, names - {""})):
        return Cause.NOT_OFFERED
    if not lesson.entry:
        offered = usage.offered_in(said.ledger.db, said.ledger.agent, said.turn.conversation)
        # A project's own skill is offered with memory, so a host's list need not have it.
        is_offered = not offered or names & offered or lesson.project
        return Cause.NOT_LOADED if is_offered else Cause.NOT_OFFERED
    if not gets_memory(context, said.turn.host):
        return Cause.NOT_OFFERED
    held = in_force(all_entries(then.tree), said.project)
    given = fit_context(held, {}, context.settings.context.characters).text
    lines = [entry_line(entry) for entry in held if entry.text == lesson.entry.text]
    return Cause.NO_ROOM if lines and not any(line in given for line in lines) else Cause.IGNORED


def gets_memory(context: Context, host: str) -> bool:
    """False for a host that is connected without hooks, which is given skills alone."""
    connections = [one for one in read_record(context.home).of(context.agent) if one.host == host]
    return not connections or any(one.hooks for one in connections)


def _has_no_exception(lessons: Lessons, lesson: Taught, project: Project | None) -> bool:
    entries = (one.entry for one in lessons.live if one.entry and one.entry.holds_in(project))
    return not any(is_same(entry.instead_of, lesson.text) for entry in entries if entry.instead_of)
