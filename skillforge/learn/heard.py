"""What became of the turns that a model heard: which may teach, and what was not kept of those."""

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from skillforge.observe.ledger import Ledger
from skillforge.transcripts.turn import Turn

SCHEMA = """
CREATE TABLE IF NOT EXISTS heard (
    agent TEXT, turn TEXT,
    messages INTEGER, -- how many the person had typed in it by then
    picks TEXT,       -- JSON: those that may teach
    PRIMARY KEY (agent, turn));
CREATE TABLE IF NOT EXISTS unkept (
    agent TEXT, time REAL, run TEXT, turn TEXT, said TEXT, target TEXT, lesson TEXT, stage TEXT, reason TEXT);
"""


class Pick(NamedTuple):
    """A message that the listener thinks may teach."""

    message: int  # its place in `Turn.said`
    skill: str = ""  # the one that it is about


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
    target: str  # as in `Dropped`; this and `lesson` are empty if no lesson was drafted
    lesson: str
    stage: Stage
    reason: str


class Hearings:
    """One agent's records, kept beside its ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self._db, self._agent = ledger.db, ledger.agent
        self._db.executescript(SCHEMA)

    def picks(self, turns: Iterable[Turn]) -> dict[str, list[Pick]]:
        """Return the picks of each turn that has been heard whole, by its id."""
        query = "SELECT picks FROM heard WHERE agent = ? AND turn = ? AND messages >= ?"
        return {
            turn.id: [Pick(*pick) for pick in json.loads(picks)]
            for turn in turns
            for (picks,) in self._db.execute(query, (self._agent, turn.id, len(turn.said)))
        }

    def record(self, turns: Sequence[Turn], picks: Mapping[str, Sequence[Pick]]) -> None:
        rows = [(self._agent, turn.id, len(turn.said), json.dumps(picks.get(turn.id, []))) for turn in turns]
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO heard VALUES (?, ?, ?, ?)", rows)

    def record_unkept(self, items: Iterable[Unkept]) -> None:
        rows = [(self._agent, *item) for item in items]
        with self._db:
            self._db.executemany("INSERT INTO unkept VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
