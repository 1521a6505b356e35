"""A pass over transcripts that reads only what is new, into the ledger."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count
from skillforge.observe import clipping, edits
from skillforge.observe.ledger import Ledger
from skillforge.observe.logs import Log, Position, find_logs
from skillforge.observe.signals import Scorer
from skillforge.transcripts.neutral import COINCIDENCE
from skillforge.transcripts.turn import ErrorClass, Turn

# Whether a conversation counts, by its log, working folder ("" if unknown) and start (None if unknown).
Wanted = Callable[[Path, str, float | None], bool]
# Told the bytes read so far, and the bytes to read in all.
Progress = Callable[[int, int], None]

_BATCH = 300  # state.db is locked only while a batch is written, so that hooks get their turn


@dataclass(frozen=True, slots=True)
class ObservedTurn:
    id: str
    conversation: str
    host: str
    prompt: str
    tool_calls: int
    errors: list[ErrorClass]
    correction: bool
    interrupted: bool
    skills: list[str]
    signals: list[str]
    score: float


@dataclass
class Observation:
    turns: list[ObservedTurn] = field(default_factory=list)
    logs: int = 0  # opened, and found to be transcripts
    waiting: int = 0  # logs whose last turn is unfinished
    warnings: list[str] = field(default_factory=list)


class _Unread(NamedTuple):
    path: Path
    stamp: str
    size: int
    position: Position
    filtered: bool


class Observer:
    """Reads new turns into the ledger.

    `idle` is how many seconds a log must lie still for its last turn to count as over; 0 takes it now.
    """

    def __init__(
        self, ledger: Ledger, scorer: Scorer, now: float, *, idle: float = 1800, wanted: Wanted | None = None
    ) -> None:
        self._ledger, self._scorer, self._now, self._idle, self._wanted = ledger, scorer, now, idle, wanted
        self._report = Observation()
        self._turns: list[tuple[Turn, Path]] = []
        self._positions: list[tuple[object, ...]] = []

    def observe(
        self, paths: Sequence[Path], progress: Progress = lambda done, total: None, since: float = 0
    ) -> Observation:
        """Read what is new in the logs that changed `since`.

        A bad file is a warning, unless nothing that was named can be read.
        """
        self._report = Observation()
        named = {path.expanduser().resolve() for path in paths}
        unread = [log for path in find_logs(paths, since) if (log := self._unread(path, path in named))]
        done, total = 0, sum(log.size for log in unread)
        refusals = []
        for entry in unread:
            try:
                for position in self._read(entry, entry.path in named):
                    progress(done + position, total)
            except SkillforgeError as error:
                self._report.warnings.append(error.message)
                refusals += [error] if entry.path in named else []
            done += entry.size
            progress(done, total)
        if refusals and len(refusals) == len(named):
            raise refusals[0]
        self._write()
        edits.check(self._ledger.db, self._ledger.agent, self._now)
        self._ledger.db.commit()
        return self._report

    def record(self, turns: Sequence[Turn]) -> list[ObservedTurn]:
        """Keep turns that come from no log, and return those that are new."""
        self._report = Observation()
        for turn in turns:
            if not self._wanted or self._wanted(Path(), turn.cwd, turn.started):
                clipping.clip_whole(turn)
                self._turns.append((turn, Path()))
        self._write()
        return self._report.turns

    def _is_over(self, modified: float) -> bool:
        return not self._idle or self._now - modified >= self._idle

    def _unread(self, path: Path, named: bool) -> _Unread | None:
        """What is left to read of a log, judged without opening it."""
        try:
            status = path.stat()
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"
            if path.suffix != ".jsonl" and os.path.exists(journal := f"{path}-wal"):
                stamp += f" {os.path.getsize(journal)} {os.path.getmtime(journal)}"
        except OSError:
            return None  # deleted since it was listed
        query = "SELECT * FROM logs WHERE agent = ? AND path = ?"
        known = self._ledger.db.execute(query, (self._ledger.agent, os.fsencode(path))).fetchone()
        if not known or (known["filtered"] and not self._wanted):
            return _Unread(path, stamp, status.st_size, Position(), False)
        position = Position(**json.loads(known["position"]))
        overdue = known["busy_since"] is not None and self._is_over(status.st_mtime)
        if known["stamp"] != stamp or overdue or (named and not position.host):
            return _Unread(path, stamp, max(0, status.st_size - position.offset), position, known["filtered"])
        self._report.waiting += known["busy_since"] is not None
        return None

    def _read(self, entry: _Unread, named: bool) -> Iterator[int]:
        log, filtered = Log(entry.path, entry.position, clipping.shorten), entry.filtered
        for turn in self._without_copied_opening(log.turns(self._is_over)):
            if self._wanted and not self._wanted(entry.path, turn.cwd, turn.started):
                filtered = True
            else:
                clipping.finish(turn)
                self._turns.append((turn, entry.path))
            if len(self._turns) >= _BATCH:
                self._write()
            yield min(log.bytes_read, entry.size)
        self._report.warnings += log.warnings
        if log.bad_lines:
            self._report.warnings.append(f"Skipped {count(log.bad_lines, 'bad line')} in {entry.path}.")
        if named:
            log.check_recognised()
        self._report.logs += bool(log.position.host)
        self._report.waiting += bool(log.waiting)
        busy_since = (log.waiting.time or 0) if log.waiting else None
        position = json.dumps(vars(log.position))
        self._positions.append((os.fsencode(entry.path), entry.stamp, position, busy_since, filtered))

    def _without_copied_opening(self, turns: Iterator[Turn]) -> Iterator[Turn]:
        """Drop opening turns that have no times, if enough of them match to show that they are copies."""
        opening = list(islice(turns, COINCIDENCE + 1))
        if len(opening) > COINCIDENCE and opening[-1].time is None:
            self._write()
            known = self._ledger.find(opening[-1])
            if known and known["conversation"] != opening[-1].conversation:
                opening = []
        yield from opening
        yield from turns

    def _write(self) -> None:
        """Store the turns and positions read so far, together, so that an interrupted pass loses nothing."""
        ledger = self._ledger
        if not (self._turns or self._positions):
            return
        with ledger.db:
            if not ledger.db.in_transaction:
                ledger.db.execute("BEGIN IMMEDIATE")  # or two passes could both find a turn new
            for turn, path in self._turns:
                if ledger.record(turn, path, self._scorer, self._now) and turn.human:
                    self._report.turns.append(_summary(turn))
            rows = [(ledger.agent, *row) for row in self._positions]
            ledger.db.executemany("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._turns, self._positions = [], []


def _summary(turn: Turn) -> ObservedTurn:
    facts = {name: getattr(turn, name) for name in ObservedTurn.__match_args__ if name != "tool_calls"}
    return ObservedTurn(**facts, tool_calls=len(turn.calls))
