"""OpenCode: a SQLite database of sessions, messages and their parts, which is only ever read.

OpenCode 2 has tables of its own, and names that end in 2 are about those. An upgraded database has both sets.
"""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from skillforge.hosts.opencode import lines_read
from skillforge.transcripts.reader import DatabaseReader, Record, Session, seconds, text_of
from skillforge.transcripts.turn import Call, Outcome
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
_SESSIONS_2 = """
SELECT session_v2.id, parent_id, directory, max(session_message.time_updated) AS updated
FROM session_v2 JOIN session_message ON session_id = session_v2.id
GROUP BY session_v2.id HAVING updated >= ? ORDER BY min(session_message.time_created), session_v2.rowid
"""
_MESSAGES_2 = "SELECT type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"
_TABLES, _TABLES_2 = frozenset({"session", "message", "part"}), frozenset({"session_v2", "session_message"})
_NOTICE = "\n\n<skillforge>"  # what our plugin adds to a result
# A rule's refusal and a headless run's stand where a person's comment would.
_BY_NOBODY = ("Permission denied: ", "This non-interactive run cannot ask")


def _records(db: sqlite3.Connection, session: str) -> Iterator[Record]:
    for (_, message), rows in groupby(db.execute(_PARTS, (session,)), key=lambda row: row[:2]):
        yield {"message": message, "parts": [row[2] for row in rows if row[2]]}


def _records_2(db: sqlite3.Connection, session: str) -> Iterator[Record]:
    for kind, time, data in db.execute(_MESSAGES_2, (session,)):
        yield {"type": kind, "time": time, "message": data}


class OpenCodeReader(DatabaseReader):
    host = "opencode"
    schemas = (_TABLES, _TABLES_2)

    @staticmethod
    def sessions(db: sqlite3.Connection, tables: set[str], since: int) -> Iterator[Session]:
        for schema, query, records in ((_TABLES, _SESSIONS, _records), (_TABLES_2, _SESSIONS_2, _records_2)):
            rows = db.execute(query, (since,)).fetchall() if schema <= tables else []
            for session, parent, directory, updated in rows:
                context = {"conversation": parent or session, "cwd": directory, "subagent": bool(parent)}
                yield Session(context, updated, records(db, session))

    def feed(self, record: Record) -> None:
        message = json.loads(record["message"])
        time = seconds(message.get("time", {}).get("created") or record.get("time"))
        if "type" in record:
            self._message_2(record["type"], message, time)
        elif message["role"] == "user":
            self._user([*map(json.loads, record["parts"])], time)
        elif not message.get("summary"):
            self._assistant(message, [*map(json.loads, record["parts"])], time)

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
            self._completed(call, text_of(state.get("output")), state.get("metadata") or {}, ended)
            self.attach(call, [{"url": file.get("url")} for file in state.get("attachments") or ()])
        elif state.get("status") == "error":
            error = text_of(state.get("error"))
            # An MCP tool is named `server_tool`, and its server can word an error as it likes.
            is_built_in = "_" not in call.name or call.name == "apply_patch"
            error, said = split_refusal(error) if is_built_in else (error, [])
            ran = call.name != "bash"  # a shell command that started is "completed" however it ends
            self.settle(call, error, ended, failed=True, ran=ran, outcome="denied" if said else None)
            self.typed(said, ended, call)

    def _message_2(self, kind: str, message: Record, time: float | None) -> None:
        if kind == "user":
            self.begin(time, message["text"], time)
            for skill in message.get("skills") or ():
                self.use(skill["name"])
        elif kind == "assistant":
            self._assistant_2(message, time)
        elif kind == "skill":
            self.current(time)
            self.use(message["name"])
        elif kind == "compaction":
            self.note("compaction", time)
        elif kind == "idle" and self.turn:
            self.answered = True
            if message.get("outcome") == "interrupted":
                self.note("interrupt", time)
            elif message.get("outcome") == "failed":
                self.note("model_error", time, text_of(message.get("error", {}).get("message")))

    def _assistant_2(self, message: Record, time: float | None) -> None:
        for part in message["content"]:
            if part["type"] == "text":
                self.note("text", time, part["text"])
            elif part["type"] == "tool":
                self._tool_2(part, part["state"], time)
        self.answered = message.get("finish") == "stop"

    def _tool_2(self, part: Record, state: Record, time: float | None) -> None:
        call = self.call(part.get("id"), part["name"], state.get("input"), time)
        ended, metadata = seconds(part.get("time", {}).get("completed")), state.get("metadata") or {}
        if state.get("status") == "completed":
            output, code = text_of(state.get("content")), metadata.get("exit")
            self._completed(call, output.removesuffix(f"\nExited with code {code}"), metadata, ended)
            self.attach(call, state.get("content"))
        elif state.get("status") == "error" and (cause := state["error"].get("type")) != "aborted":
            error = text_of(state["error"].get("message"))
            if cause == "permission.rejected" and not error.startswith(_BY_NOBODY):
                self.settle(call, "The user rejected it.", ended, outcome="denied")
                self.typed([error], ended, call)  # a person's comment is the whole message
            else:
                outcome: Outcome | None = "denied" if cause == "permission.rejected" else None
                self.settle(call, error, ended, failed=True, ran=call.name != "shell", outcome=outcome)

    def _completed(self, call: Call, output: str, metadata: Record, time: float | None) -> None:
        output = lines_read(output) if call.name == "read" else output
        self.settle(call, output.partition(_NOTICE)[0], time, exit_code=metadata.get("exit"))
        if call.name == "question":
            self.typed([", ".join(answer) for answer in metadata.get("answers") or ()], time, call)
