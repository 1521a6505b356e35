"""Which skills were offered and used. Hooks import this, so it needs only the standard library and core.

Open the connection with `open_state(home, usage.SCHEMA)`.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from skillforge.core.state import open_state

if TYPE_CHECKING:
    from skillforge.library.context import Context

SCHEMA = """
CREATE TABLE IF NOT EXISTS uses (
    agent TEXT, skill TEXT, conversation TEXT,
    turn TEXT,  -- empty when a hook or `read` reported the use
    time REAL, ended REAL,
    failed INTEGER,  -- null when the turn says nothing of the skill's worth
    edited INTEGER DEFAULT 0,
    UNIQUE (agent, skill, conversation, turn, time));
CREATE INDEX IF NOT EXISTS uses_by_turn ON uses (agent, turn);
CREATE TABLE IF NOT EXISTS used_elsewhere (agent TEXT, skill TEXT, time REAL, PRIMARY KEY (agent, skill));
-- Most conversations are offered the same long list, so each list is kept once.
CREATE TABLE IF NOT EXISTS listings (id INTEGER PRIMARY KEY, agent TEXT, skills TEXT);
CREATE TABLE IF NOT EXISTS offers (
    agent TEXT, conversation TEXT, listing INTEGER, time REAL, PRIMARY KEY (agent, conversation, listing));
"""

# A reported use is left out once a transcript shows it: in that conversation or, as `read` knows of none,
# in a turn that was running at the time.
_DISTINCT_USES = """
SELECT * FROM uses AS use WHERE agent = ? AND (turn != '' OR NOT EXISTS (
    SELECT 1 FROM uses WHERE agent = use.agent AND skill = use.skill AND turn != ''
    AND (conversation = use.conversation OR use.time BETWEEN time - 1 AND ended + 1)))
ORDER BY time, rowid
"""


def record_offers(
    db: sqlite3.Connection, agent: str, conversation: str, skills: Iterable[str], now: float
) -> None:
    listing = (agent, json.dumps(sorted(set(skills))))
    known = db.execute("SELECT id FROM listings WHERE agent = ? AND skills = ?", listing).fetchone()
    number = known[0] if known else db.execute("INSERT INTO listings VALUES (NULL, ?, ?)", listing).lastrowid
    db.execute("INSERT OR IGNORE INTO offers VALUES (?, ?, ?, ?)", (agent, conversation, number, now))


def record_use(db: sqlite3.Connection, agent: str, skill: str, now: float, conversation: str = "") -> None:
    """A use seen as it happens. `conversation` is the host's id for it, if known."""
    db.execute(
        "INSERT OR IGNORE INTO uses (agent, skill, conversation, turn, time) VALUES (?, ?, ?, '', ?)",
        (agent, skill, conversation, now),
    )


def distinct_uses(db: sqlite3.Connection, agent: str) -> list[sqlite3.Row]:
    return db.execute(_DISTINCT_USES, (agent,)).fetchall()


def used_between(db: sqlite3.Connection, agent: str, conversation: str, start: float, end: float) -> set[str]:
    """The skills used in a conversation before `end`, or meanwhile by a `read`, which knows of none."""
    rows = db.execute(
        "SELECT skill FROM uses WHERE agent = ? AND time < ?"
        " AND (conversation = ? OR (conversation = '' AND time >= ?))",
        (agent, end, conversation, start),
    )
    return {skill for (skill,) in rows}


def offered_in(db: sqlite3.Connection, agent: str, conversation: str) -> set[str]:
    """The skills that a conversation was offered. Empty if that is not known."""
    query = (
        "SELECT skills FROM offers JOIN listings ON id = listing WHERE offers.agent = ? AND conversation = ?"
    )
    return {skill for (listed,) in db.execute(query, (agent, conversation)) for skill in json.loads(listed)}


def last_used(db: sqlite3.Connection, agent: str) -> dict[str, float]:
    """Each skill's latest use on any machine. A skill that is absent has no known use, which is not none."""
    rows = db.execute(
        "SELECT skill, max(time) FROM (SELECT skill, time FROM uses WHERE agent = :agent"
        " UNION ALL SELECT skill, time FROM used_elsewhere WHERE agent = :agent) GROUP BY skill",
        {"agent": agent},
    )
    return dict(map(tuple, rows))


def merge_last_used(db: sqlite3.Connection, agent: str, times: Mapping[str, float]) -> None:
    """Take in other machines' dates. The later date wins."""
    db.executemany(
        "INSERT INTO used_elsewhere VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET time = max(time, excluded.time)",
        [(agent, skill, time) for skill, time in times.items()],
    )


def move_usage(db: sqlite3.Connection, agent: str, old: str, new: str) -> None:
    """Credit `new` with all of `old`'s history, after a rename or a merge of two skills."""
    if old == new:
        return
    if (time := last_used(db, agent).get(old)) is not None:
        merge_last_used(db, agent, {new: time})
    db.execute("DELETE FROM used_elsewhere WHERE agent = ? AND skill = ?", (agent, old))
    db.execute("UPDATE OR REPLACE uses SET skill = ? WHERE agent = ? AND skill = ?", (new, agent, old))
    for number, listed in db.execute("SELECT id, skills FROM listings WHERE agent = ?", (agent,)).fetchall():
        skills = {new if skill == old else skill for skill in json.loads(listed)}
        db.execute("UPDATE listings SET skills = ? WHERE id = ?", (json.dumps(sorted(skills)), number))


def follow_renames(context: "Context", renames: Mapping[str, str]) -> None:
    # By way of names that no skill can have, since two may swap.
    steps = [*((old, f"/{old}") for old in renames), *((f"/{old}", new) for old, new in renames.items())]
    if steps:
        with open_state(context.home, SCHEMA) as state:
            for old, new in steps:
                move_usage(state, context.agent, old, new)


def follow_merge(context: "Context") -> None:
    """Move the usage of the skills that the last commit absorbed, whether at once or on approval."""
    tip = context.store.tip(context.branch)
    trailers = context.store.objects.commit(tip).trailers if tip else {}
    if "Absorbed" in trailers and "Into" in trailers:
        follow_renames(context, dict.fromkeys(trailers["Absorbed"].split(", "), trailers["Into"]))
