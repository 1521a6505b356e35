"""Whether a host's latest conversations can still be read, for a host may change its format any day."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.hosts import Host
from skillforge.observe.logs import Log, Position, find_logs, last_changed
from skillforge.transcripts.reader import Reader, Session
from skillforge.transcripts.turn import Turn

_EMPTY_IN_A_ROW = 3  # a person may open a host and say nothing, but hardly so often
# The role of a reply, also in JSON that is kept as a string.
_REPLY = re.compile(r':\s*\\*"(?:assistant[\w.]*|agent|agent_?message|model)\\*"', re.IGNORECASE)
_OPENING_LINES = 200


class _Verdict(Enum):
    READ = 1
    EMPTY = 2  # a known format, with no sign that anyone spoke
    UNREAD = 3


class _Probe(Log):
    """Reads each conversation only as far as its first prompt, and a database's latest first."""

    def __init__(self, path: Path, since: float) -> None:
        super().__init__(path, Position(offset=int(since * 1000)))
        self.verdicts: list[_Verdict] = []

    def _in_order(self, sessions: Iterable[Session]) -> Iterator[Session]:
        for session in sorted(sessions, key=lambda one: -one.updated):
            if _settle(self.verdicts) is None:
                yield session

    def _feed(self, reader: Reader, records: Iterable[tuple[int, Any]], over: bool) -> Iterator[Turn]:
        bad_lines, has_reply = self.bad_lines, False

        def until_a_prompt() -> Iterator[tuple[int, Any]]:
            nonlocal has_reply
            for offset, record in records:
                yield offset, record
                if reader.has_prompt:
                    return
                has_reply = has_reply or bool(_REPLY.search(json.dumps(record, default=str)))

        yield from super()._feed(reader, until_a_prompt(), over)
        if reader.context.get("subagent"):
            return
        has_spoken = has_reply or reader.context.get("count") or self.bad_lines > bad_lines
        silent = _Verdict.UNREAD if has_spoken else _Verdict.EMPTY
        self.verdicts.append(_Verdict.READ if reader.has_prompt else silent)


def conversation_logs(host: Host, places: Iterable[Path]) -> dict[Path, float]:
    """Return the host's logs in these files and folders, with when each last changed, the latest first."""
    changed = {}
    for place in filter(Path.exists, places):
        root, is_named = place.resolve(), place.is_file()
        for log in find_logs([place]):
            if is_named or host.holds_conversation(f"/{log.relative_to(root)}"):
                changed[log] = last_changed(log)
    return dict(sorted(changed.items(), key=lambda item: -item[1]))


def check_legible(host: Host, logs: Iterable[Path], since: float) -> None:
    """Refuse these logs, given the latest first, if no turn can be read from the latest conversation."""
    verdicts: list[_Verdict] = []
    for path in logs:
        verdicts += _verdicts(host, path, since)
        if (verdict := _settle(verdicts)) is _Verdict.READ:
            return
        if verdict is _Verdict.UNREAD:
            raise SkillforgeError(
                f"No turn can be read from {path}.",
                f"If {host.title} has changed its format, upgrade skillforge.",
            )


def _settle(verdicts: list[_Verdict]) -> _Verdict | None:
    """Judge by the latest conversation that is not empty. None if it takes more of them to tell."""
    for number, verdict in enumerate(verdicts, 1):
        if verdict is not _Verdict.EMPTY:
            return verdict
        if number == _EMPTY_IN_A_ROW:
            return _Verdict.UNREAD
    return None


def _verdicts(host: Host, path: Path, since: float) -> list[_Verdict]:
    probe = _Probe(path, since)
    for _ in probe.turns():
        pass
    if probe.position.host or probe.blank:
        return probe.verdicts
    if probe.is_database:
        probe.check_recognised()
    with path.open("rb") as stream:
        opening = list(islice(stream, _OPENING_LINES))
    if len(opening) == 1 and opening[0].startswith(b"{") and not opening[0].endswith((b"\n", b"}")):
        return []  # its first line is being written
    reader, kinds = host.reader(), set()
    for line in opening:
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            kinds.add(json.loads(line)["type"])
    is_known = reader and kinds & reader.bookkeeping
    has_reply = _REPLY.search(b"".join(opening).decode(errors="replace"))
    return [_Verdict.EMPTY if is_known and not has_reply else _Verdict.UNREAD]
