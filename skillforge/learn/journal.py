"""What each pass did for an agent, and when. The schedule is worked out from this alone."""

from datetime import date
from typing import NamedTuple

from skillforge.core.home import Home
from skillforge.core.redact import redact
from skillforge.core.state import open_state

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


class Record(NamedTuple):
    """Times are 0 for never."""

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

    def runs_on_day_of(self, now: float) -> int:
        return self.runs if self.day == _day(now) else 0


class Journal:
    def __init__(self, home: Home, agent: str) -> None:
        self._home, self._agent = home, agent

    def records(self) -> dict[str, Record]:
        if not self._home.state.exists():
            return {}
        with open_state(self._home, _SCHEMA) as state:
            query = f"SELECT name, {', '.join(Record._fields)} FROM passes WHERE agent = ? ORDER BY rowid"
            return {name: Record(*rest) for name, *rest in state.execute(query, (self._agent,))}

    def record(self, name: str) -> Record:
        return self.records().get(name, Record())

    def first_seen(self, name: str, now: float) -> None:
        self._update(name, now, "first_seen = ?", now)

    def started(self, name: str, now: float) -> None:
        """Written first, so that a pass that kills its process still cools down."""
        self._update(name, now, "tried = ?, skipped = 0", now)

    def succeeded(self, name: str, now: float) -> None:
        change = f"{_CLEAN}, succeeded = ?, runs = 1 + CASE day WHEN ? THEN runs ELSE 0 END, day = ?"
        self._update(name, now, change, now, _day(now), _day(now))

    def forgive(self) -> None:
        """End every back-off, because the model works again."""
        with open_state(self._home, _SCHEMA) as state:
            state.execute(f"UPDATE passes SET {_CLEAN} WHERE agent = ?", (self._agent,))

    def failed(self, name: str, now: float, error: str, hint: str) -> None:
        change = "failures = failures + 1, error = ?, hint = ?"
        self._update(name, now, change, redact(error), redact(hint))

    def skipped(self, name: str, now: float, reason: str) -> None:
        self._update(name, now, "skipped = ?, reason = ?", now, redact(reason))

    def _update(self, name: str, now: float, change: str, *values: object) -> None:
        with open_state(self._home, _SCHEMA) as state:
            key = (self._agent, name)
            state.execute(
                "INSERT OR IGNORE INTO passes (agent, name, first_seen) VALUES (?, ?, ?)", (*key, now)
            )
            state.execute(f"UPDATE passes SET {change} WHERE agent = ? AND name = ?", (*values, *key))


def _day(now: float) -> str:
    return date.fromtimestamp(now).isoformat()
