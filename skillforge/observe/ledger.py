"""One agent's turns in `state.db`: each counted once, redacted, clipped and scored."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from skillforge.core.home import Home
from skillforge.core.state import open_state
from skillforge.library import usage
from skillforge.observe import clipping, edits
from skillforge.observe.logs import find_logs
from skillforge.observe.recovery import went_wrong
from skillforge.observe.repeats import REMEMBERED, Requests
from skillforge.observe.signals import Scorer
from skillforge.transcripts.turn import Turn

_SCHEMA = """
CREATE TABLE IF NOT EXISTS logs (
    agent TEXT, path BLOB,
    stamp TEXT,       -- size, time and inode when it was read
    position TEXT,
    busy_since REAL,  -- the start of an unfinished last turn
    filtered INTEGER, -- whether some of its turns were not wanted
    PRIMARY KEY (agent, path));
CREATE TABLE IF NOT EXISTS turns (
    agent TEXT, id TEXT, conversation TEXT, log BLOB, time REAL, ended REAL, read_at REAL,
    size INTEGER,     -- grows when a turn that seemed finished goes on
    signals TEXT, score REAL, reflected INTEGER,
    request TEXT,     -- its terms, if it succeeded with no skill
    PRIMARY KEY (agent, id));
CREATE INDEX IF NOT EXISTS turns_by_log ON turns (agent, log);
-- Of a turn with corrections typed during it, the places in `Turn.said` of all its corrections.
CREATE TABLE IF NOT EXISTS corrections (
    agent TEXT, turn TEXT, message INTEGER, PRIMARY KEY (agent, turn, message));
-- The turns whose lessons wait for a person, whichever run reads them.
CREATE TABLE IF NOT EXISTS turns_for_review (agent TEXT, id TEXT, PRIMARY KEY (agent, id));
-- Only turns with a person in them have one, and not for ever.
CREATE TABLE IF NOT EXISTS turn_bodies (agent TEXT, id TEXT, body BLOB, PRIMARY KEY (agent, id));
"""
_SCHEMAS = (_SCHEMA, usage.SCHEMA, edits.SCHEMA)
_KEPT_SECONDS = 30 * 86400


class Ledger:
    def __init__(self, db: sqlite3.Connection, agent: str) -> None:
        self.db = db
        self.agent = agent

    def _select(self, condition: str, *values: object) -> Iterator[Turn]:
        rows = self.db.execute(
            "SELECT body, signals, score, log FROM turns JOIN turn_bodies USING (agent, id)"
            f" WHERE agent = ? AND {condition} ORDER BY coalesce(time, read_at), turns.rowid",
            (self.agent, *values),
        )
        for body, signals, score, log in rows:
            turn = clipping.unpack(body)
            turn.signals, turn.score = signals.split(), score
            turn.log = os.fsdecode(log) if os.path.isabs(log) else ""
            yield turn

    def unreflected(self, threshold: float = 0) -> list[Turn]:
        """The turns not yet reflected on that score at least this, oldest first."""
        return list(self._select("NOT reflected AND score >= ?", threshold))

    def all(self) -> list[Turn]:
        """Every turn whose text is still kept, oldest first."""
        return list(self._select("1"))

    def count_unreflected(self, threshold: float) -> int:
        query = "SELECT count(*) FROM turns JOIN turn_bodies USING (agent, id) WHERE agent = ?"
        rows = self.db.execute(f"{query} AND NOT reflected AND score >= ?", (self.agent, threshold))
        return int(rows.fetchone()[0])

    def turns_of(self, paths: Iterable[Path], *, reflected: bool = True) -> list[Turn]:
        """The turns first read from these files and folders. With `reflected` false, only those pending."""
        condition = "log = ? AND (? OR NOT reflected)"
        return [
            turn for log in find_logs(paths) for turn in self._select(condition, os.fsencode(log), reflected)
        ]

    def before(self, turn: Turn) -> Turn | None:
        """The human turn before this one: the work that a correction is about."""
        return self.turn(turn.previous)

    def turn(self, turn: str) -> Turn | None:
        """The turn with this id, if its text is still kept."""
        return next(self._select("id = ?", turn), None)

    def time_of(self, turn: str) -> float | None:
        """When the turn with this id began or, if its log has no times, when it was read."""
        query = "SELECT coalesce(time, read_at) FROM turns WHERE agent = ? AND id = ?"
        return next((time for (time,) in self.db.execute(query, (self.agent, turn))), None)

    def conversations_since(self, moment: float) -> int:
        began = (
            "SELECT min(coalesce(time, read_at)) AS start FROM turns WHERE agent = ? GROUP BY conversation"
        )
        rows = self.db.execute(f"SELECT count(*) FROM ({began}) WHERE start >= ?", (self.agent, moment))
        return int(rows.fetchone()[0])

    def kept(self) -> Iterator[tuple[Turn, bool]]:
        """Every turn whose text is kept, with whether it has been reflected on."""
        yield from ((turn, True) for turn in self._select("reflected"))
        yield from ((turn, False) for turn in self._select("NOT reflected"))

    def places_of(self, turn: str) -> list[str]:
        """The log and folder of the turn with this id. With no id, those of every turn that waits."""
        turns = self._select("id = ?", turn) if turn else self._select("NOT reflected")
        return sorted({path for one in turns for path in one.places})

    def mark_reflected(self, ids: Iterable[str]) -> None:
        rows = [(self.agent, turn) for turn in ids]
        self.db.executemany("UPDATE turns SET reflected = 1 WHERE agent = ? AND id = ?", rows)

    def mark_unread_for_review(self) -> None:
        unread = "SELECT agent, id FROM turns WHERE agent = ? AND NOT reflected"
        with self.db:
            self.db.execute(f"INSERT OR IGNORE INTO turns_for_review {unread}", (self.agent,))

    def for_review(self) -> set[str]:
        """The ids of the turns whose lessons may only be proposed."""
        rows = self.db.execute("SELECT id FROM turns_for_review WHERE agent = ?", (self.agent,))
        return {turn for (turn,) in rows}

    def find(self, turn: Turn) -> sqlite3.Row | None:
        query = "SELECT * FROM turns WHERE agent = ? AND id = ?"
        row: sqlite3.Row | None = self.db.execute(query, (self.agent, turn.id)).fetchone()
        return row

    @cached_property
    def _requests(self) -> Requests:
        requests = Requests()
        rows = self.db.execute(
            "SELECT id, conversation, request FROM turns WHERE agent = ? AND request != ''"
            " ORDER BY rowid DESC LIMIT ?",
            (self.agent, REMEMBERED),
        )
        for turn, conversation, terms in reversed(rows.fetchall()):
            requests.add(turn, conversation, frozenset(terms.split()))
        return requests

    def record(self, turn: Turn, log: Path, scorer: Scorer, now: float) -> bool:
        """Score and keep a clipped turn, and say whether it is new. A known turn is brought up to date."""
        if turn.offered:
            usage.record_offers(self.db, self.agent, turn.conversation, turn.offered, turn.time or now)
        known = self.find(turn)
        size = len(turn.events) + len(turn.skills) + sum(call.outcome != "unfinished" for call in turn.calls)
        if known and known["log"] != os.fsencode(log) and not os.path.exists(known["log"]) and log.is_file():
            moved = (os.fsencode(log), self.agent, turn.id)  # as by archiving
            self.db.execute("UPDATE turns SET log = ? WHERE agent = ? AND id = ?", moved)
        if known and (known["conversation"] != turn.conversation or known["size"] >= size):
            return False
        has_person = turn.has_person
        request, corrections = self._score(turn, scorer) if has_person else ("", [])
        signals = " ".join(turn.signals)
        reflected = bool(known and known["reflected"] and not self._has_more_to_teach(turn, known))
        row = (turn.conversation, os.fsencode(log), turn.time, turn.ended, now, size, signals, turn.score)
        self.db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self.agent, turn.id, *row, reflected, request),
        )
        if has_person:
            body = (self.agent, turn.id, clipping.pack(turn))
            self.db.execute("INSERT OR REPLACE INTO turn_bodies VALUES (?, ?, ?)", body)
        self._record_uses(turn, now)
        self._record_corrections(turn, corrections)
        edits.watch(self.db, self.agent, turn, now)
        return not known

    def _has_more_to_teach(self, turn: Turn, known: sqlite3.Row) -> bool:
        """Whether a turn that went on has gained a signal, or typed words."""
        stored = self.turn(turn.id)
        gained_words = len(turn.said) > (len(stored.said) if stored else 1)
        return gained_words or not set(turn.signals) <= set(known["signals"].split())

    def _score(self, turn: Turn, scorer: Scorer) -> tuple[str, list[int]]:
        """Score a turn. Return its request's terms, and the places in `said` of its corrections."""
        terms = scorer.request(turn)
        corrections = scorer.score(turn, repeated=self._requests.is_repeated(turn.conversation, terms))
        self._requests.forget(turn.id)
        if corrections:
            return "", corrections
        if terms:
            self._requests.add(turn.id, turn.conversation, terms)
        return " ".join(sorted(terms)), []

    def _record_corrections(self, turn: Turn, places: list[int]) -> None:
        """A prompt corrects the turn before, and words typed during a turn correct that turn."""
        for corrected in filter(None, {turn.id if place else turn.previous for place in places}):
            key = (self.agent, corrected)
            self._requests.forget(corrected)
            self.db.execute("UPDATE turns SET request = '' WHERE agent = ? AND id = ?", key)
            self.db.execute("UPDATE uses SET edited = 1 WHERE agent = ? AND turn = ?", key)
        if any(places):
            self.db.execute("DELETE FROM corrections WHERE agent = ? AND turn = ?", (self.agent, turn.id))
            rows = [(self.agent, turn.id, place) for place in places]
            self.db.executemany("INSERT INTO corrections VALUES (?, ?, ?)", rows)

    def _record_uses(self, turn: Turn, now: float) -> None:
        if turn.skills:
            self.db.execute("DELETE FROM uses WHERE agent = ? AND turn = ?", (self.agent, turn.id))
            facts = (turn.conversation, turn.id, turn.time or now, turn.ended or now, went_wrong(turn))
            rows = [(self.agent, skill, *facts) for skill in turn.skills]
            self.db.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?, ?, ?, ?, 0)", rows)

    def corrections_of(
        self, skill: str, is_excluded: Callable[[str], bool] = lambda _: False
    ) -> list[tuple[str, str]]:
        """The folder and the words of each correction of work that was done with the skill, oldest first."""
        query = "SELECT turn FROM uses WHERE agent = ? AND skill = ? AND edited"
        corrected = {turn for (turn,) in self.db.execute(query, (self.agent, skill))}
        return [
            (turn.cwd, turn.said[place])
            for turn in self._select("signals LIKE '%user_correction%'")
            if not any(map(is_excluded, turn.places))
            for place in self._corrections_in(turn)
            if (turn.id if place else turn.previous) in corrected
        ]

    def _corrections_in(self, turn: Turn) -> list[int]:
        query = "SELECT message FROM corrections WHERE agent = ? AND turn = ? AND message < ? ORDER BY 1"
        return [place for (place,) in self.db.execute(query, (self.agent, turn.id, len(turn.said)))] or [0]

    def forget_unread(self, is_excluded: Callable[[str], bool]) -> None:
        """Drop the text of waiting turns whose log or folder is excluded, so that none is sent."""
        query = "SELECT id, log, body FROM turns JOIN turn_bodies USING (agent, id) WHERE agent = ?"
        excluded = [
            (self.agent, turn)
            for turn, log, body in self.db.execute(f"{query} AND NOT reflected", (self.agent,))
            if is_excluded(os.fsdecode(log)) or is_excluded(clipping.unpack(body).cwd)
        ]
        with self.db:
            self.db.executemany("DELETE FROM turn_bodies WHERE agent = ? AND id = ?", excluded)

    def reread_filtered_logs(self) -> None:
        self.db.execute("DELETE FROM logs WHERE agent = ? AND filtered", (self.agent,))

    def prune(self, now: float, threshold: float) -> None:
        """Drop the text of old turns, but not of unread ones that score at least `threshold`."""
        self.db.execute(
            "DELETE FROM turn_bodies WHERE agent = ?1 AND id IN"
            " (SELECT id FROM turns WHERE agent = ?1 AND read_at < ?2 AND (reflected OR score < ?3))",
            (self.agent, now - _KEPT_SECONDS, threshold),
        )


@contextmanager
def open_ledger(home: Home, agent: str) -> Iterator[Ledger]:
    with open_state(home, *_SCHEMAS) as db:
        yield Ledger(db, agent)


@contextmanager
def scratch_ledger() -> Iterator[Ledger]:
    """An empty ledger that is thrown away, for reading and scoring without storing anything."""
    with closing(sqlite3.connect("")) as db:
        db.row_factory = sqlite3.Row
        db.executescript("".join(_SCHEMAS))
        yield Ledger(db, "")
