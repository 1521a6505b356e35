"""What `stats` and `why` say of the corrections that came back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skillforge.learn.fate import Fate
from skillforge.learn.watch.lessons import Lessons, Taught
from skillforge.learn.watch.records import Cause, Record, Records
from skillforge.library.context import Context
from skillforge.library.proposals import Filed, Queue
from skillforge.library.revision import Revision
from skillforge.observe.ledger import open_ledger
from skillforge.observe.stats import stats
from skillforge.store.message import iso_time

_REASONS = {
    Cause.IGNORED: "The agent had been given the lesson, and did not follow it.",
    Cause.NOT_LOADED: "Its skill was not loaded.",
    Cause.IN_ADVANCE: "It was said before the agent had a chance to follow the lesson.",
    Cause.TOO_LATE: "The lesson went live after that conversation began.",
    Cause.NO_ROOM: "The lesson did not fit in the memory that the conversation started with.",
    Cause.NOT_OFFERED: "The host did not offer its skill, or gets no memory.",
    Cause.PROPOSED: "The lesson was still a proposal.",
    Cause.OTHER_PROJECT: "The lesson does not hold in that project.",
}
_HINTS = {
    Cause.NO_ROOM: "`skillforge consolidate` makes room, and so does a higher context.characters.",
    Cause.NOT_OFFERED: "`skillforge doctor` checks what each host is given.",
}


@dataclass(frozen=True)
class Repeat:
    """A message that repeats a lesson."""

    date: str
    turn: str
    message: int  # 0 for the turn's prompt, and then each thing that was typed during it
    said: str
    lesson: str
    target: str  # a skill, or facts, competence or strategies
    commit: str  # that taught the lesson
    cause: str
    counts: bool  # against the lesson
    reason: str
    remedy: str  # what was done, and what came of it
    proposal: str | None
    hint: str

    def fate(self) -> Fate:
        reason = f"The library had this lesson already. {self.reason} {self.remedy}".strip()
        return Fate(
            "repeated", reason, self.hint, target=self.target, lesson=self.lesson, proposal=self.proposal
        )


@dataclass(frozen=True)
class Learning:
    lessons: int = 0  # in force
    since: str | None = None  # when the first of them went live
    conversations: int = 0  # that began since then
    came_back: int = 0  # the repeats that count
    repeats: list[Repeat] = field(default_factory=list)  # newest first


def learning(context: Context, name: str | None = None, live: Sequence[Taught] | None = None) -> Learning:
    """Count the lessons of the library or of one skill, the conversations since, and the repeats.

    `live` spares tracing the lessons again.
    """
    if not context.store.exists():
        return Learning()
    revision = context.revision()
    if name is not None:
        name = stats(context, name)[0].name  # which also knows the skills that only a host has
    lessons = [one for one in (Lessons(revision).live if live is None else live) if name in (None, one.skill)]
    since = min((lesson.origin.since for lesson in lessons), default=None)
    with open_ledger(context.home, context.agent) as ledger:
        records = Records(context, ledger.db).current()
        conversations = 0 if since is None else ledger.conversations_since(since)
    if name is not None:
        records = [record for record in records if record.target in revision.aliases(name)]
    return Learning(
        len({lesson.origin.commit.id for lesson in lessons}),
        None if since is None else iso_time(since),
        conversations,
        sum(record.cause.counts for record in records),
        describe(context, revision, records),
    )


def describe(context: Context, revision: Revision, records: Sequence[Record]) -> list[Repeat]:
    """Describe each repeat, with its proposal as that stands now."""
    if not records:
        return []
    proposals = {one.id: one for one in Queue(context, revision).all()}
    return [_described(record, proposals.get(record.proposal)) for record in records]


def _described(record: Record, filed: Filed | None) -> Repeat:
    remedy, hint = "", _HINTS.get(record.cause, "")
    if filed and not filed.closing:
        remedy = f'"{filed.summary}" waits for your approval.'
        hint = f"`skillforge proposals show {filed.id}` shows it, for you to approve or reject."
    elif filed and filed.closing:
        verdict = "expired" if filed.verdict == "expired" else f"was {filed.verdict}"
        remedy = f'"{filed.summary}" {verdict}{", and then reverted" * filed.undone}.'
    elif record.no_remedy:
        remedy = f"Nothing was proposed. {record.no_remedy}"
    elif record.needs_a_remedy:
        remedy = "The next reflection looks for a remedy."
    return Repeat(
        iso_time(record.time),
        record.turn,
        record.message,
        record.said,
        record.lesson,
        record.target,
        record.taught_in,
        record.cause.value,
        record.cause.counts,
        _REASONS[record.cause],
        remedy,
        record.proposal or None,
        hint,
    )
