"""Real Claude Code conversations with labelled teaching, read here without the readers under test.

A label has `blob` (a transcript's id in a git repository), `line` (from 1), and the `lesson` taught there.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .results import InputError, Row, read_lines

_REFUSAL, _COMMENT_FOLLOWS = "The user doesn't want to proceed", "the user said:\n"
_ANSWERS = "User has answered your questions:"


@dataclass
class Conversation:
    blob: str
    labels: list[Row]
    records: dict[int, Row]  # by line

    def write(self, file: Path, project: Path) -> None:
        """Write the transcript as if it had been made in this project, since its own folder is not here."""
        moved = (
            record | ({"cwd": str(project)} if "cwd" in record else {}) for record in self.records.values()
        )
        file.write_text("".join(f"{json.dumps(record)}\n" for record in moved), "utf-8")

    def typed(self, line: int) -> str:
        """Return what the person typed on a line: a prompt, a comment on a call, or answers to questions."""
        record = self.records.get(line, {})
        if record.get("type") == "queue-operation" and record.get("operation") == "enqueue":
            return _text(record.get("content"))
        if record.get("type") != "user" or any(
            map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))
        ):
            return ""
        content = record["message"]["content"]
        return "\n".join(filter(None, [*_typed_in_results(content), _text(content)]))

    def exchanges(self) -> Iterator[tuple[int, str, str]]:
        """Give each typed message with its line, and the agent's last words or call before it."""
        before = ""
        for line, record in self.records.items():
            if record.get("type") == "assistant":
                content = record["message"]["content"]
                calls = (
                    f"{block['name']} {json.dumps(block['input'])}" for block in _blocks(content, "tool_use")
                )
                before = _text(content) or " ".join(calls) or before
            elif typed := self.typed(line):
                yield line, before, typed
                before = ""


def read_labels(file: Path) -> dict[str, list[Row]]:
    labels: dict[str, list[Row]] = {}
    for label in read_lines(file, "blob", "line", "lesson"):
        labels.setdefault(label["blob"], []).append(label)
    return labels


def read_conversation(repository: Path, blob: str, labels: list[Row]) -> Conversation:
    shown = subprocess.run(["git", "-C", str(repository), "cat-file", "blob", blob], capture_output=True)
    if shown.returncode:
        raise InputError(f"Cannot read {blob} in {repository}: {shown.stderr.decode().strip()}")
    conversation = Conversation(blob, labels, {})
    for number, line in enumerate(shown.stdout.split(b"\n"), 1):
        with suppress(ValueError):  # a real log may have a torn line
            conversation.records[number] = json.loads(line)
    for label in labels:
        if not conversation.typed(label["line"]):
            raise InputError(f"Line {label['line']} of {blob} holds nothing that a person typed.")
    return conversation


def _typed_in_results(content: object) -> Iterator[str]:
    for block in _blocks(content, "tool_result"):
        text = _text(block.get("content"))
        if block.get("is_error") and text.startswith(_REFUSAL):
            yield text.partition(_COMMENT_FOLLOWS)[2]
        elif text.startswith(_ANSWERS):
            yield text


def _blocks(content: object, kind: str) -> list[Row]:
    return [block for block in content if block.get("type") == kind] if isinstance(content, list) else []


def _text(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(one["text"] for one in _blocks(content, "text"))
