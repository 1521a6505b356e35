"""`state.db`: what this machine has read, used and spent. Losing it loses no content."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import set_aside
from skillforge.core.home import Home

FORMAT = 1
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Checking reads the whole file. Damage in a larger one shows when a query meets it.
_CHECKED_BYTES = 2 << 20


class _DamagedError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


@contextmanager
def open_state(home: Home, *schemas: str, wait: float = 30) -> Iterator[sqlite3.Connection]:
    """A connection that commits when the block ends well and rolls back otherwise.

    Each schema is the `CREATE ... IF NOT EXISTS` script of the module that owns those tables.
    """
    home.create()
    try:
        connection = _connect(home.state, schemas, wait)
    except sqlite3.DatabaseError as error:
        _set_aside_if_damaged(home.state, error)
        connection = _connect(home.state, schemas, wait)
    try:
        with closing(connection), connection:
            yield connection
    except sqlite3.DatabaseError as error:
        aside = _set_aside_if_damaged(home.state, error)
        raise SkillforgeError(
            f"state.db was damaged and is now {aside.name}. No skill or memory was lost.",
            "Run the command again to rebuild it.",
        ) from error


def read_state(home: Home, schema: str, query: str, *values: object) -> list[sqlite3.Row]:
    """Return a query's rows. Without a `state.db` there are none, and reading does not make one."""
    if not home.state.exists():
        return []
    with open_state(home, schema) as state:
        return state.execute(query, values).fetchall()


def write_state(home: Home, schema: str, statement: str, *rows: Sequence[object]) -> None:
    """Run a statement once for each row of values, all or none."""
    with open_state(home, schema) as state:
        state.executemany(statement, rows)


def _connect(path: Path, schemas: tuple[str, ...], wait: float) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=wait)
    try:
        connection.row_factory = sqlite3.Row
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise SkillforgeError(
                f"{path} has format {version}; this skillforge reads up to {FORMAT}.", "Upgrade skillforge."
            )
        if (
            path.stat().st_size < _CHECKED_BYTES
            and connection.execute("PRAGMA quick_check").fetchone()[0] != "ok"
        ):
            raise _DamagedError
        if version == 0:
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        for schema in schemas:
            connection.executescript(schema)
    except BaseException:
        connection.close()
        raise
    return connection


def _set_aside_if_damaged(path: Path, error: sqlite3.DatabaseError) -> Path:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
        if isinstance(error, sqlite3.OperationalError):
            raise SkillforgeError(f"Cannot use {path}: {error}.") from error
        raise error
    aside = set_aside(path)
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    return aside
