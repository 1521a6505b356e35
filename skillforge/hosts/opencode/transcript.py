"""OpenCode: a SQLite database of sessions, messages and their parts, which is only ever read."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from skillforge.transcripts.reader import DatabaseReader, Record, seconds, text_of
from skillforge.transcripts.typed import split_refusal

_SESSIONS = """
SELECT session.id, parent_id, directory, max(message.time_updated) AS updated
FROM session JOIN message ON session_id = session.id
GROUP BY session.id HAVING updated >= ? ORDER BY session.time_created
"""
_PARTS = """
SELECT message.id, message.data, part.data FROM message LEFT JOIN part ON message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


class OpenCodeReader(DatabaseReader):
    host = "opencode"
    tables = frozenset({"session", "message", "part"})

    @staticmethod
    def sessions(db: sqlite3.Connection, since: int) -> Iterator[tuple[str, Record, int]]:
        for session, parent, directory, updated in db.execute(_SESSIONS, (since,)).fetchall():
            context = {"conversation": parent or session, "cwd": directory, "subagent": bool(parent)}
            yield session, context, updated

    @staticmethod
    def records(db: sqlite3.Connection, session: str) -> Iterator[Record]:
        for (_, message), rows in groupby(db.execute(_PARTS, (session,)), key=lambda row: row[:2]):
            yield {"message": message, "parts": [row[2] for row in rows if row[2]]}

    def feed(self, record: Record) -> None:
        message, parts = json.loads(record["message"]), [json.loads(part) for part in record["parts"]]
        time = seconds(message.get("time", {}).get("created"))
        if message["role"] == "user":
            self._user(parts, time)
        elif not message.get("summary"):
            self._assistant(message, parts, time)

    def _user(self, parts: list[Record], time: float | None) -> None:
        typed = [part for part in parts if part.get("type") == "text" and not part.get("synthetic")]
        if any(part.get("type") == "compaction" for part in parts):
            self.note("compaction", time)
        elif typed:
            own = text_of([part for part in typed if not part.get("ignored")])  # such as a plugin's notice
            # A fork copies rows under new ids, with their times.
            self.begin(time, text_of(typed), time, own=own)

    def _assistant(self, message: Record, parts: list[Record], time: float | None) -> None:
        for part in parts:
            if part.get("type") == "text" and not part.get("synthetic"):
                self.note("text", time, part["text"])
            elif part.get("type") == "tool":
                self._tool(part, part["state"], time)
        self.answered = message.get("finish") not in (None, "tool-calls", "unknown")
        if error := message.get("error"):
            if error.get("name") == "MessageAbortedError":
                self.note("interrupt", time)
            else:
                self.note("model_error", time, text_of(error.get("data", {}).get("message")))

    def _tool(self, part: Record, state: Record, time: float | None) -> None:
        span = state.get("time", {})
        call = self.call(
            part.get("callID"), part["tool"], state.get("input"), seconds(span.get("start")) or time
        )
        ended = seconds(span.get("end"))
        if state.get("status") == "completed":
            metadata = state.get("metadata") or {}
            self.settle(call, text_of(state.get("output")), ended, exit_code=metadata.get("exit"))
            self.attach(call, [{"url": file.get("url")} for file in state.get("attachments") or ()])
            if call.name == "question":
                self.typed([", ".join(answer) for answer in metadata.get("answers") or ()], ended, call)
        elif state.get("status") == "error":
            error = text_of(state.get("error"))
            # An MCP tool is named `server_tool`, and its server can word an error as it likes.
            is_built_in = "_" not in call.name or call.name == "apply_patch"
            error, said = split_refusal(error) if is_built_in else (error, [])
            ran = call.name != "bash"  # a shell command that started is "completed" however it ends
            self.settle(call, error, ended, failed=True, ran=ran, outcome="denied" if said else None)
            self.typed(said, ended, call)
