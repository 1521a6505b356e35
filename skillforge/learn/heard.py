"""What became of the turns that a model heard: which may teach, and what was not kept of those.

`log` imports this module, so it does not load the ledger and the transcript readers behind that.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.observe.exclusion import excluder

if TYPE_CHECKING:
    from skillforge.library.context import Context
    from skillforge.observe.ledger import Ledger
    from skillforge.transcripts.turn import Turn

_HEARD_SCHEMA = """
CREATE TABLE IF NOT EXISTS heard (
    agent TEXT, turn TEXT,
    messages INTEGER, -- how many the person had typed in it by then
    picks TEXT,       -- JSON: those that may teach
    PRIMARY KEY (agent, turn));
-- Replacing a turn's text, as when the turn goes on, is no deletion to SQLite.
CREATE TRIGGER IF NOT EXISTS heard_goes_with_text AFTER DELETE ON turn_bodies
    BEGIN DELETE FROM heard WHERE agent = old.agent AND turn = old.id; END;
"""
UNKEPT_SCHEMA = """
CREATE TABLE IF NOT EXISTS unkept (
    agent TEXT, time REAL, run TEXT, turn TEXT, said TEXT, target TEXT, lesson TEXT, stage TEXT, reason TEXT,
    places TEXT, -- JSON: the logs and folders that it may have come from, for `learn.exclude`
    UNIQUE (agent, turn, said, target, lesson));
"""
UNKEPT_DAYS = 90
_MOST_UNKEPT = 1000
_LONGEST_TEXT = 500


class Pick(NamedTuple):
    """A message that the listener thinks may teach."""

    message: int  # its place in `Turn.said`
    skill: str = ""  # the one that it is about
    procedure: bool = False  # whether it asks for the way that something was done to be remembered


class Stage(StrEnum):
    """Who decided not to keep something."""

    SCOUT = "scout"
    CHECK = "check"
    VERIFIER = "verifier"


class Unkept(NamedTuple):
    """Words that seemed to teach, and why nothing came of them. All of its text is redacted."""

    time: float
    run: str
    turn: str  # empty if its quotation is in none
    said: str
    target: str  # as in `Dropped`; if no lesson was drafted, `lesson` is empty and this may be
    lesson: str
    stage: Stage
    reason: str


class Hearings:
    """One agent's records, kept beside its ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._db, self._agent = ledger, ledger.db, ledger.agent
        self._db.executescript(_HEARD_SCHEMA + UNKEPT_SCHEMA)

    def picks(self, turns: Iterable[Turn]) -> dict[str, list[Pick]]:
        """Return the picks of each turn that has been heard whole, by its id."""
        query = "SELECT picks FROM heard WHERE agent = ? AND turn = ? AND messages >= ?"
        return {
            turn.id: [Pick(*pick) for pick in json.loads(picks)]
            for turn in turns
            for (picks,) in self._db.execute(query, (self._agent, turn.id, len(turn.said)))
        }

    def left_for_later(self, unread: Iterable[Turn]) -> set[str]:
        """Return those of the unread turns that a run refused a lesson of, and so left unread on purpose."""
        rows = self._db.execute("SELECT turn FROM unkept WHERE agent = ?", (self._agent,))
        return {turn for (turn,) in rows} & {turn.id for turn in unread}

    def record(self, turns: Sequence[Turn], picks: Mapping[str, Sequence[Pick]]) -> None:
        rows = [(self._agent, turn.id, len(turn.said), json.dumps(picks.get(turn.id, []))) for turn in turns]
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO heard VALUES (?, ?, ?, ?)", rows)

    def record_unkept(self, items: Iterable[Unkept]) -> None:
        """Keep these, each in place of an earlier record of the same words and lesson."""
        rows, places_of = [], cache(self._ledger.places_of)
        for item in items:
            target = item.target or self._skill_picked(item.turn)
            texts = (item.said, target, item.lesson, item.stage, item.reason)
            safe = [one_line(redact(text), _LONGEST_TEXT) for text in texts]
            places = json.dumps(places_of(item.turn))
            rows.append((self._agent, item.time, item.run, item.turn, *safe, places))
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO unkept VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self._db.execute(
                "DELETE FROM unkept WHERE rowid IN"
                " (SELECT rowid FROM unkept WHERE agent = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (self._agent, _MOST_UNKEPT),
            )

    def forget_undrafted(self, turn: str, said: str) -> None:
        """Drop the record that a message gave no lesson, once the library is known to have that lesson."""
        key = (self._agent, turn, Stage.SCOUT, one_line(redact(one_line(said, 300)), _LONGEST_TEXT))
        with self._db:
            self._db.execute(
                "DELETE FROM unkept WHERE agent = ? AND turn = ? AND stage = ? AND said = ?", key
            )

    def _skill_picked(self, turn: str) -> str:
        """The skill that the listener named for a turn, if it named just one."""
        rows = self._db.execute("SELECT picks FROM heard WHERE agent = ? AND turn = ?", (self._agent, turn))
        named = {Pick(*pick).skill for (picks,) in rows for pick in json.loads(picks)}
        return named.pop() if len(named) == 1 else ""


def current_unkept(context: Context, db: sqlite3.Connection) -> list[Unkept]:
    """Return the records, newest first, after forgetting those that are old or of an excluded project."""
    db.executescript(UNKEPT_SCHEMA)
    query = f"SELECT rowid, places, {', '.join(Unkept._fields)} FROM unkept WHERE agent = ?"
    rows = db.execute(f"{query} ORDER BY time DESC, rowid DESC", (context.agent,)).fetchall()
    patterns, oldest = context.settings.learn.exclude, context.clock() - UNKEPT_DAYS * 86400
    is_excluded = excluder(patterns)
    current, gone = [], []
    for row, places, *fields in rows:
        record = Unkept(*fields)
        if record.time < oldest or (patterns and any(map(is_excluded, json.loads(places)))):
            gone.append((row,))
        else:
            current.append(record._replace(stage=Stage(record.stage)))
    if gone:
        with db:
            db.executemany("DELETE FROM unkept WHERE rowid = ?", gone)
    return current
