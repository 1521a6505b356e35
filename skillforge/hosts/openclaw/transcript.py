"""OpenClaw: pi's entries, as rows in each agent's SQLite database. Its older logs are pi's own."""

import json
import sqlite3
from collections.abc import Iterator

from skillforge.hosts.pi.transcript import PiReader
from skillforge.transcripts.reader import DatabaseReader, Record, Session

_SESSIONS = """
SELECT session_id, max(created_at) AS updated FROM transcript_events
GROUP BY session_id HAVING updated >= ? ORDER BY min(created_at)
"""
_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
_LARGEST_EVENT = 4 << 20  # of those that it compresses


def _rows(db: sqlite3.Connection, query: str, *values: object) -> Iterator[Record]:
    """Yield rows by their columns' names, since its schema gains columns from one release to the next."""
    rows = db.execute(query, values)
    names = [column[0] for column in rows.description]
    return (dict(zip(names, row, strict=True)) for row in rows)


def _decompressed(data: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(_LARGEST_EVENT)
    except zstandard.ZstdError as error:
        raise ValueError(error) from error


class OpenClawReader(PiReader, DatabaseReader):
    host = "openclaw"
    shares_ids_with = PiReader.host  # it moves its older logs into the database
    schemas = (frozenset({"transcript_events"}),)

    @staticmethod
    def recognises(record: Record) -> bool:
        return False

    @staticmethod
    def sessions(db: sqlite3.Connection, tables: set[str], since: int) -> Iterator[Session]:
        windows = _rows(db, "SELECT * FROM session_windows") if "session_windows" in tables else ()
        # No person writes in a subagent's session, nor in one that an email or a webhook began.
        unattended = {
            one["session_id"]
            for one in windows
            if one.get("spawned_by") or one.get("hook_external_content_source")
        }
        for session, updated in db.execute(_SESSIONS, (since,)).fetchall():
            context = {"conversation": session, "subagent": session in unattended}
            yield Session(context, updated, _rows(db, _EVENTS, session))

    def feed(self, record: Record) -> None:
        # Its main session may last for months, so each turn is new or old by its own time.
        self.context.pop("started", None)
        super().feed(json.loads(record["event_json"] or _decompressed(record["event_zstd"])))
