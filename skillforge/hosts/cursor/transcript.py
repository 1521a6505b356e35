"""Cursor: one message a line, with no ids, no folder and no tool's result. Only a prompt may have a time."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from skillforge.transcripts.reader import Reader, Record, text_of

# Attached files come before it, and may quote the tag.
_QUERY = re.compile(r"(?:.*\n)?<user_query>(.*)</user_query>", re.DOTALL)
_STAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)</timestamp>")


def _time(text: str) -> float | None:
    """Return the end of the prompt's minute, so that one sent just after `connect` is not taken for older."""
    if stamp := _STAMP.search(text):
        with suppress(ValueError):
            clock = datetime.strptime(stamp[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC).timestamp()
            offset = 3600 * int(stamp[3] or 0) + 60 * int(stamp[4] or 0)
            return clock + (offset if stamp[2] == "-" else -offset) + 59
    return None


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9]+", name))


def _folders(slug: str, parent: str) -> Iterator[str]:
    """Yield the folders under `parent` whose paths Cursor would write so, with hyphens for punctuation."""
    with suppress(OSError):
        for name in sorted(os.listdir(parent)):
            path, start = os.path.join(parent, name), _slug(name)
            if start == slug and os.path.isdir(path):
                yield path
            elif slug.startswith(f"{start}-"):
                yield from _folders(slug[len(start) + 1 :], path)


class CursorReader(Reader):
    host = "cursor"
    logs_results = False

    @staticmethod
    def recognises(record: Record) -> bool:
        if "role" not in record:
            return record.get("type") == "turn_ended" and "status" in record
        return record["role"] in ("user", "assistant") and isinstance(record.get("message"), dict)

    @staticmethod
    def context_from(path: Path) -> Record:
        project = next((one.parent.name for one in path.parents if one.name == "agent-transcripts"), "")
        folders = list(_folders(_slug(project), os.sep)) if project else []
        is_subagent = path.parent.name == "subagents"
        return {
            "conversation": path.parent.parent.name if is_subagent else path.stem,
            "cwd": folders[0] if len(folders) == 1 else "",
            "subagent": is_subagent,
        }

    def feed(self, record: Record) -> None:
        if record.get("role") == "user":
            self._user(text_of(record["message"]["content"]))
        elif record.get("role") == "assistant":
            self._assistant(record["message"]["content"])
        elif record.get("type") == "turn_ended" and self.turn:
            self.answered = True
            if record.get("status") == "aborted":
                self.note("interrupt", None)
            elif record.get("status") == "error":
                self.note("model_error", None, text_of(record.get("error")))

    def _user(self, text: str) -> None:
        query, time = _QUERY.match(text), _time(text)
        if query or not text.lstrip().startswith("<"):  # else it is context that Cursor added
            key = (time or self.context["conversation"], self.context.get("count", 0))
            self.begin(key, query[1] if query else text, time)

    def _assistant(self, content: object) -> None:
        self.note("text", None, text_of(content).replace("[REDACTED]", "").strip())  # its hidden reasoning
        self.answered = True
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "tool_use":
                self.settle(self.call(len(self.calls), block["name"], block.get("input"), None), "", None)
