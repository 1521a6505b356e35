"""Make a turn safe and small enough to keep: redacted first, so that no cut leaves half a secret."""

import json
import zlib
from itertools import groupby
from typing import Any

from skillforge.core.redact import redact
from skillforge.transcripts.turn import Call, Event, Note, Turn, is_typed

PROMPT, TEXT, COMMAND, ARGUMENT, OUTPUT, ERROR = 4000, 1000, 1000, 300, 300, 800
EVENTS = 200
_ITEMS, _DEPTH = 20, 5  # deep enough for the options of a question
_LONGEST_UNRECOGNISABLE = 600  # the most of a secret's start that the patterns could miss for want of its end
_GAP = " […] "


def _encodable(text: str) -> str:
    """Replace half surrogate pairs, which JSON can hold but SQLite and terminals refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def head(text: str, limit: int) -> str:
    """Return a text's start, redacted. Only that and a margin are searched, as outputs can be megabytes."""
    window = limit + _LONGEST_UNRECOGNISABLE
    safe = redact(text[:window])
    if len(text) > window:
        safe = safe[:-_LONGEST_UNRECOGNISABLE][:limit] + _GAP
    elif len(safe) > limit:
        safe = safe[:limit] + _GAP
    return _encodable(safe)


def ends(text: str, limit: int) -> str:
    safe = redact(text)
    return _encodable(safe if len(safe) <= limit else safe[: limit // 2] + _GAP + safe[-limit // 2 :])


def _argument(key: str, value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        # A password is known by its name, so the two are searched together.
        label = f"{key[-20:]}: "
        limit = COMMAND if key in ("command", "cmd", "question") else ARGUMENT
        return head(label + value, len(label) + limit).removeprefix(label)
    if isinstance(value, dict | list) and depth == _DEPTH:
        return _GAP
    if isinstance(value, dict):
        items = list(value.items())[:_ITEMS]
        return {_encodable(name[:ARGUMENT]): _argument(name, item, depth + 1) for name, item in items}
    if isinstance(value, list):
        return [_argument(key, item, depth + 1) for item in value[:_ITEMS]]
    return value


def shorten(event: Event) -> None:
    if isinstance(event, Note):
        event.text = ends(event.text, PROMPT) if event.kind == "typed" else head(event.text, TEXT)
    else:
        event.arguments = _argument("", event.arguments)
        event.output = ends(event.output, ERROR) if event.error else head(event.output, OUTPUT)


def finish(turn: Turn) -> None:
    """Clip what `shorten` did not meet while the turn was read."""
    turn.prompt = ends(turn.prompt, PROMPT)
    turn.conversation, turn.cwd = _encodable(turn.conversation), _encodable(turn.cwd)
    turn.skills = [_encodable(skill) for skill in turn.skills]
    for call in turn.calls:
        if call.outcome == "unfinished":
            shorten(call)


def clip_whole(turn: Turn) -> None:
    """Clip a turn that was read without `shorten`."""
    for event in turn.events:
        shorten(event)
    finish(turn)


def _abridged(events: list[Event]) -> list[Event]:
    """Keep a long turn's start and end, and between them only what was typed and what that answered."""
    typed = {place - back for place, event in enumerate(events) if is_typed(event) for back in (0, 1)}
    middle = range(EVENTS // 2, len(events) - EVENTS // 2)
    kept: list[Event] = []
    for is_gap, run in groupby(range(len(events)), lambda place: place in middle and place not in typed):
        steps = [events[place] for place in run]
        kept += [Note("text", f"[{len(steps)} steps left out]")] if is_gap else steps
    return kept


def pack(turn: Turn) -> bytes:
    events = _abridged(turn.events) if len(turn.events) > EVENTS else turn.events
    rows = [
        (event.kind, event.text, event.time)
        if isinstance(event, Note)
        else (event.name, event.arguments, event.output, event.outcome, event.exit_code, event.time)
        for event in events
    ]
    kept = ("id", "conversation", "host", "prompt", "time", "cwd", "skills", "previous", "started", "ended")
    fields = {name: getattr(turn, name) for name in kept} | {"events": rows}
    return zlib.compress(json.dumps(fields).encode(), 1)


def unpack(packed: bytes) -> Turn:
    fields = json.loads(zlib.decompress(packed))
    fields["events"] = [Note(*row) if len(row) == 3 else Call(*row) for row in fields["events"]]
    return Turn(**fields)
