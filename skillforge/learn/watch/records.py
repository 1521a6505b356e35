"""The repeats in `state.db`, and the messages that wait to be compared with the lessons."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.library.context import Context
from skillforge.observe.exclusion import excluder

_WAITING_SCHEMA = """
CREATE TABLE IF NOT EXISTS compared (
    agent TEXT, turn TEXT, message INTEGER, skill TEXT, done INTEGER, PRIMARY KEY (agent, turn, message));
CREATE TRIGGER IF NOT EXISTS compared_goes_with_text AFTER DELETE ON turn_bodies
    BEGIN DELETE FROM compared WHERE agent = old.agent AND turn = old.id; END;
"""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS repeats (
    agent TEXT,
    places TEXT, -- JSON: its log and folder, for `learn.exclude`
    turn TEXT, message INTEGER, time REAL, started REAL, host TEXT, project TEXT, said TEXT, task TEXT,
    key TEXT, lesson TEXT, target TEXT, taught_in TEXT, cause TEXT, proposal TEXT, no_remedy TEXT,
    PRIMARY KEY (agent, turn, message));
"""
_MOST_RECORDS = 5000
_WORDS_KEPT_SECONDS = 90 * 86400
_LONGEST_TEXT = 500


class Cause(StrEnum):
    """Why a lesson did not spare the person from repeating it."""

    IGNORED = "ignored"
    NOT_LOADED = "not loaded"
    IN_ADVANCE = "said in advance"
    TOO_LATE = "learned too late"
    NO_ROOM = "no room"
    NOT_OFFERED = "not offered"
    PROPOSED = "still a proposal"
    OTHER_PROJECT = "another project's"

    @property
    def counts(self) -> bool:
        """Whether it counts against the lesson, which could have reached the conversation."""
        return self in (Cause.IGNORED, Cause.NOT_LOADED)


class Record(NamedTuple):
    turn: str
    message: int  # its place in `Turn.said`
    time: float
    started: float  # when its conversation began
    host: str
    project: str
    said: str
    task: str  # the request whose work it corrects
    key: str  # as in `Origin`
    lesson: str
    target: str
    taught_in: str  # a commit
    cause: Cause
    proposal: str = ""  # of the remedy, or in which the lesson itself waits
    no_remedy: str = ""  # why none was proposed

    @property
    def needs_a_remedy(self) -> bool:
        return self.cause.counts and not (self.proposal or self.no_remedy)


class Waiting(NamedTuple):
    turn: str
    message: int
    skill: str  # that the listener thinks it is about


class Backlog:
    """The picked messages. Each waits until a call has compared it, so a failed call loses none."""

    def __init__(self, db: sqlite3.Connection, agent: str) -> None:
        self._db, self._agent = db, agent
        db.executescript(_WAITING_SCHEMA)

    def add(self, messages: Iterable[Waiting]) -> None:
        self._write("INSERT OR IGNORE INTO compared VALUES (?, ?, ?, ?, 0)", messages)

    def finish(self, messages: Iterable[Waiting]) -> None:
        self._write("INSERT OR REPLACE INTO compared VALUES (?, ?, ?, ?, 1)", messages)

    def waiting(self) -> list[Waiting]:
        query = "SELECT turn, message, skill FROM compared WHERE agent = ? AND NOT done ORDER BY rowid"
        return [Waiting(*row) for row in self._db.execute(query, (self._agent,))]

    def _write(self, statement: str, messages: Iterable[Waiting]) -> None:
        with self._db:
            self._db.executemany(statement, [(self._agent, *message) for message in messages])


class Records:
    def __init__(self, context: Context, db: sqlite3.Connection) -> None:
        self._context, self._db, self._agent = context, db, context.agent
        db.executescript(_SCHEMA)

    def add(self, record: Record, places: Sequence[str]) -> None:
        """Keep a repeat, unless its message has one already."""
        said, task, lesson = map(_safe, (record.said, record.task, record.lesson))
        row = (self._agent, json.dumps(places), *record._replace(said=said, task=task, lesson=lesson))
        with self._db:
            self._db.execute(f"INSERT OR IGNORE INTO repeats VALUES ({', '.join('?' * len(row))})", row)

    def settle(self, record: Record) -> None:
        """Keep what was done about a repeat."""
        with self._db:
            self._db.execute(
                "UPDATE repeats SET proposal = ?, no_remedy = ? WHERE agent = ? AND turn = ? AND message = ?",
                (record.proposal, _safe(record.no_remedy), self._agent, record.turn, record.message),
            )

    def current(self) -> list[Record]:
        """Return the records, newest first."""
        self.forget()
        query = f"SELECT {', '.join(Record._fields)} FROM repeats WHERE agent = ? ORDER BY time DESC"
        records = (Record(*row) for row in self._db.execute(query, (self._agent,)))
        return [record._replace(cause=Cause(record.cause)) for record in records]

    def forget(self) -> None:
        """Drop the records of excluded projects, and those over the limit. An old one loses its words."""
        patterns, oldest = self._context.settings.learn.exclude, self._context.clock() - _WORDS_KEPT_SECONDS
        query = "SELECT rowid, places, time, said FROM repeats WHERE agent = ? ORDER BY time DESC"
        rows, is_excluded = self._db.execute(query, (self._agent,)).fetchall(), excluder(patterns)
        gone = [
            (row,)
            for rank, (row, places, _, _) in enumerate(rows)
            if rank >= _MOST_RECORDS or (patterns and any(map(is_excluded, json.loads(places))))
        ]
        old = [(row,) for row, _, time, said in rows if said and time < oldest]
        if gone or old:
            with self._db:
                self._db.executemany("DELETE FROM repeats WHERE rowid = ?", gone)
                self._db.executemany("UPDATE repeats SET said = '', task = '' WHERE rowid = ?", old)


def _safe(text: str) -> str:
    return one_line(redact(text), _LONGEST_TEXT)
