"""What `status` says of today's spending and of each pass."""

from skillforge.core.text import count
from skillforge.learn.journal import Journal
from skillforge.learn.verifier import DISTRUST_HINT, distrust
from skillforge.library.context import Context, Note
from skillforge.model import Budget
from skillforge.schedule.due import local_time

_FAILURES_FOR_A_PERSON = 3


def status_notes(context: Context) -> list[Note]:
    journal, notes = Journal(context), []
    if context.settings.has_model:
        (made, most), spent = journal.daily_runs(), Budget.of(context).spending()
        notes.append(Note("today", f"{spent}; {made} of {count(most, 'reflection')}"))
        notes += [Note("verifier", text, DISTRUST_HINT)] if (text := distrust(context)) else []
    for name, record in journal.records().items():
        facts = [f"last succeeded {local_time(record.succeeded)}"] if record.succeeded else []
        if record.failures:
            facts.append(f"{count(record.failures, 'failure')} in a row: {record.error.rstrip('.')}")
        if record.skipped:
            facts.append(f"skipped {local_time(record.skipped)}: {record.reason.rstrip('.')}")
        if facts:
            is_stuck = record.failures >= _FAILURES_FOR_A_PERSON
            notes.append(Note(name, "; ".join(facts), record.hint, needs_person=is_stuck))
    return notes
