"""What each pass did for an agent, and when. The schedule is worked out from this alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.settings import PRESETS
from skillforge.core.state import open_state, read_state, write_state
from skillforge.core.text import count
from skillforge.learn.outlook import Outlook, outlook, save_outlook
from skillforge.library.context import Context
from skillforge.model import BudgetError

REFLECT = "reflect"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS passes (
    agent TEXT, name TEXT,
    tried REAL DEFAULT 0, succeeded REAL DEFAULT 0,
    failures INTEGER DEFAULT 0, error TEXT DEFAULT '', hint TEXT DEFAULT '',
    skipped REAL DEFAULT 0, reason TEXT DEFAULT '',
    day TEXT DEFAULT '', runs INTEGER DEFAULT 0,
    first_seen REAL,
    PRIMARY KEY (agent, name));
"""
_CLEAN = "failures = 0, error = '', hint = ''"


class NothingToDoError(SkillforgeError):
    """A pass that was due found no work, and so does not count as having run."""


class Record(NamedTuple):
    """One pass's entry in the journal. Times are 0 for never."""

    tried: float = 0
    succeeded: float = 0
    failures: int = 0  # in a row
    error: str = ""
    hint: str = ""
    skipped: float = 0
    reason: str = ""
    day: str = ""
    runs: int = 0  # that succeeded on that day
    first_seen: float = 0


class Journal:
    def __init__(self, context: Context) -> None:
        self._context, self._home, self._agent = context, context.home, context.agent

    def records(self) -> dict[str, Record]:
        query = f"SELECT name, {', '.join(Record._fields)} FROM passes WHERE agent = ? ORDER BY rowid"
        return {name: Record(*rest) for name, *rest in read_state(self._home, _SCHEMA, query, self._agent)}

    def record(self, name: str) -> Record:
        return self.records().get(name, Record())

    @contextmanager
    def recording(self, name: str) -> Iterator[None]:
        """Record how a pass ends. A spent budget or a busy library is nobody's fault, and so a skip."""
        # Written first, so that a pass that kills its process still cools down.
        self._update(name, "tried = :now, skipped = 0")
        try:
            yield
        except NothingToDoError:
            raise
        except (BudgetError, BusyError) as error:
            self.skipped(name, error.message)
            raise
        except (SkillforgeError, OSError) as error:
            change = "failures = failures + 1, error = :error, hint = :hint"
            self._update(name, change, error=redact(str(error)), hint=redact(getattr(error, "hint", "")))
            raise
        else:
            change = (
                f"{_CLEAN}, succeeded = :now, runs = 1 + CASE day WHEN :day THEN runs ELSE 0 END, day = :day"
            )
            self._update(name, change, day=self._today())
        finally:
            if name == REFLECT:
                self.leave_outlook()

    def first_seen(self, name: str) -> None:
        self._update(name, "first_seen = :now")

    def skipped(self, name: str, reason: str) -> None:
        self._update(name, "skipped = :now, reason = :reason", reason=redact(reason))

    def clear_failures(self) -> None:
        """End every back-off, because the model works again."""
        write_state(self._home, _SCHEMA, f"UPDATE passes SET {_CLEAN} WHERE agent = ?", (self._agent,))
        self.leave_outlook()

    def leave_outlook(self, next_run: float | None = None) -> None:
        """Copy reflection's failures, and the time of the next cycle, to the file that the hook reads."""
        record, next_run = self.record(REFLECT), next_run or outlook(self._home, self._agent).next_run
        save_outlook(self._home, self._agent, Outlook(next_run, record.failures, record.error))

    def daily_runs(self) -> tuple[int, int]:
        """Return the number of reflections made today, and the most that may be made."""
        record, settings = self.record(REFLECT), self._context.settings
        most = settings.budget.daily_runs or PRESETS[settings.schedule.preset].daily_runs
        return record.runs if record.day == self._today() else 0, most

    def check_daily_runs(self) -> None:
        made, most = self.daily_runs()
        if made >= most:
            raise BudgetError(
                f"Today's budget of {count(most, 'reflection')} is spent.",
                "The turns wait for tomorrow, or for a higher budget.daily_runs.",
            )

    def _today(self) -> str:
        return date.fromtimestamp(self._context.clock()).isoformat()

    def _update(self, name: str, change: str, **values: object) -> None:
        values |= {"agent": self._agent, "name": name, "now": self._context.clock()}
        with open_state(self._home, _SCHEMA) as state:
            state.execute(
                "INSERT OR IGNORE INTO passes (agent, name, first_seen) VALUES (:agent, :name, :now)", values
            )
            state.execute(f"UPDATE passes SET {change} WHERE agent = :agent AND name = :name", values)
