"""From a transcript file to its turns: whole, or only what was added since the last read."""

import codecs
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.registry import HOSTS
from skillforge.transcripts.neutral import NeutralReader
from skillforge.transcripts.reader import DatabaseReader, Reader, Record, Session, Shorten, fingerprint
from skillforge.transcripts.turn import Turn

LONGEST_LINE = 32 << 20
_OF_HOSTS = {host.title: reader for host in HOSTS.values() if (reader := host.reader())}
READERS: dict[str, type[Reader]] = {reader.host: reader for reader in _OF_HOSTS.values()}
READERS[NeutralReader.host] = NeutralReader
*_TITLES, _LAST_TITLE = sorted(_OF_HOSTS, key=lambda title: issubclass(_OF_HOSTS[title], DatabaseReader))
FORMATS = f"It reads {', '.join(_TITLES)} and {_LAST_TITLE} logs, and OpenAI chat messages."
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".db", ".sqlite")
_RECOGNISED_WITHIN = 200  # records
_SEAL_BYTES = 1024
_LOCK_SECONDS = 2
_NEWER = "If its host is newer than skillforge, upgrade skillforge. Otherwise the file is damaged."
_HINTS = {
    "SQLITE_BUSY": "Another program is writing to it. Try again soon.",
    "SQLITE_READONLY_ROLLBACK": "A write to it was cut short. Start its host, which mends that.",
}
# What valid JSON of the wrong shape raises in a reader.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


@dataclass
class Position:
    """Where to go on reading: at the start of the latest turn, which may yet grow."""

    host: str = ""  # empty until the format is recognised
    offset: int = 0  # in bytes; for a database, a time
    context: Record = field(default_factory=dict)
    end: int = 0  # of the last whole line read
    seal: str = ""  # of the bytes at both ends of what was read, to notice a replaced log


class Log:
    """One pass over one transcript. Its attributes tell how that went, once `turns` is exhausted."""

    def __init__(self, path: Path, position: Position | None = None, shorten: Shorten | None = None) -> None:
        self.path = path
        self.position = position or Position()
        self.waiting: Turn | None = None  # an unfinished last turn, left for the next read
        self.bad_lines = 0
        self.warnings: list[str] = []
        self.blank = False
        self.is_database = False
        self.bytes_read = 0
        self._shorten = shorten
        self._context = {"conversation": f"{path.stem}-{fingerprint(path)[:8]}"}

    def turns(self, is_over: Callable[[float], bool] = lambda modified: True) -> Iterator[Turn]:
        """Yield the new turns. `is_over` says whether a conversation last written at a time has ended."""
        try:
            with self.path.open("rb") as stream:
                over = is_over(os.fstat(stream.fileno()).st_mtime)
                if stream.read(16) == b"SQLite format 3\0":
                    yield from self._database(is_over)
                elif self._resumes(stream):
                    yield from self._lines(stream, over)
                elif (records := self._document(stream)) is not None:
                    yield from self._records(records, over)
                elif host := _host(record for _, record in self._parsed(stream, 0, quiet=True)):
                    self.position = Position(host, 0, self._context | READERS[host].context_from(self.path))
                    yield from self._lines(stream, over)
        except OSError as error:
            raise SkillforgeError(f"Cannot read {self.path}: {error.strerror or error}.") from error
        except sqlite3.Error as error:
            hint = _HINTS.get(getattr(error, "sqlite_errorname", ""), _NEWER)
            raise SkillforgeError(f"Cannot read {self.path}: {error}.", hint) from error

    def check_recognised(self) -> None:
        """Refuse a file that was read and held no transcript. A blank one may yet become one."""
        if not (self.position.host or self.blank or self.warnings):
            if self.is_database:
                raise SkillforgeError(f"Cannot read {self.path}: its tables are of no known host.", _NEWER)
            fault = "it is not valid UTF-8 JSON, or not in a known format"
            raise SkillforgeError(f"{self.path} is not a transcript: {fault}.", FORMATS)

    def _resumes(self, stream: BinaryIO) -> bool:
        if self.position.seal and self.position.seal == _seal(stream, self.position.end):
            return True
        if self.position.seal:
            self.warnings.append(f"{self.path} was truncated or replaced, so it was read from the start.")
        self.position = Position()
        return False

    def _document(self, stream: BinaryIO) -> list[Any] | None:
        """The records of a file that is one JSON document, or None if it should be read by line."""
        stream.seek(0)
        opening = stream.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
        self.blank = not opening
        first = opening.partition(b"\n")[0].rstrip()
        is_array = first == b"[" or first.replace(b" ", b"").startswith((b"[{", b"[]"))
        if not (is_array or first == b"{" or (first.startswith(b"{") and b'"messages"' in first)):
            return None
        if stream.seek(0, os.SEEK_END) > LONGEST_LINE:
            if is_array or first == b"{":
                self.warnings.append(f"Skipped {self.path}: it is one JSON document of over 32 MB.")
                return []
            return None
        stream.seek(0)
        if (document := _loosely(stream.read())) is None:
            return [] if is_array else None
        if isinstance(document, list):
            return document
        messages = document.pop("messages", None)
        return [document, *messages] if isinstance(messages, list) else [document]

    def _records(self, records: list[Any], over: bool) -> Iterator[Turn]:
        if host := _host(record for record in records if isinstance(record, dict)):
            self.position = Position(host)
            yield from self._feed(READERS[host](self._context, 0, self._shorten), enumerate(records), over)

    def _lines(self, stream: BinaryIO, over: bool) -> Iterator[Turn]:
        host, offset = self.position.host, self.position.offset
        reader = READERS[host](self.position.context, offset, self._shorten)
        yield from self._feed(reader, self._parsed(stream, offset), over)
        end = offset + self.bytes_read
        self.position = Position(host, *reader.checkpoint, end, _seal(stream, end))

    def _database(self, is_over: Callable[[float], bool]) -> Iterator[Turn]:
        address = f"{self.path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, _LOCK_SECONDS, uri=True)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            kinds = (kind for kind in READERS.values() if issubclass(kind, DatabaseReader))
            if not (
                kind := next((kind for kind in kinds if any(map(tables.issuperset, kind.schemas))), None)
            ):
                self.position, self.blank, self.is_database = Position(), not tables, True
                return
            latest, unfinished = self.position.offset, []
            for context, updated, records in self._in_order(kind.sessions(db, tables, latest)):
                reader = kind(context, 0, self._shorten)
                yield from self._feed(reader, enumerate(records), is_over(updated / 1000))
                latest = max(latest, updated)
                if reader.turn:
                    unfinished.append(updated)
            self.position = Position(kind.host, min(unfinished, default=latest))

    def _in_order(self, sessions: Iterable[Session]) -> Iterable[Session]:
        return sessions

    def _feed(self, reader: Reader, records: Iterable[tuple[int, Any]], over: bool) -> Iterator[Turn]:
        closed = reader.closed
        for reader.offset, record in records:
            try:
                reader.feed(record)
            except _MISSHAPEN:
                self.bad_lines += reader.offset >= self.position.end
            if closed:
                yield from closed
                closed.clear()
        if over or reader.answered or reader.context.get("muted"):
            reader.close()
            yield from closed
        self.waiting = reader.turn or self.waiting

    def _parsed(self, stream: BinaryIO, start: int, quiet: bool = False) -> Iterator[tuple[int, Record]]:
        """Each line's offset and record. A half-written last line is not an error: it waits."""
        from pydantic_core import from_json  # twice as fast as json.loads

        following = stream.seek(start)
        while line := stream.readline(LONGEST_LINE + 1):
            offset = following
            report = not quiet and offset >= self.position.end  # else an earlier read reported it
            if len(line) > LONGEST_LINE:
                while line and not line.endswith(b"\n"):
                    line = stream.readline(1 << 20)
                following, line = stream.tell(), b""
                if report:
                    self.warnings.append(f"Skipped a line of over 32 MB in {self.path}.")
            elif line[-1] == 10:  # a newline
                following += len(line)
            self.bytes_read = following - start
            try:
                record = from_json(line)
            except ValueError:
                record = _loosely(line)
            if type(record) is dict:
                yield offset, record
            elif report and line.endswith(b"\n") and line.removeprefix(codecs.BOM_UTF8).strip():
                self.bad_lines += 1
            if following == offset:
                return  # whatever is appended now belongs to this line


def _loosely(data: bytes) -> Any:
    """JSON despite a byte-order mark, or a character that a host cut in two. None if it is not JSON."""
    try:
        return json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def _host(records: Iterable[Record]) -> str:
    for record in islice(records, _RECOGNISED_WITHIN):
        for host, reader in READERS.items():
            if reader.recognises(record):
                return host
    return ""


def _seal(stream: BinaryIO, end: int) -> str:
    size = min(end, _SEAL_BYTES)
    stream.seek(0)
    head = stream.read(size)
    stream.seek(end - size)
    return fingerprint(head, stream.read(size))


def find_logs(paths: Iterable[Path], since: float = 0) -> list[Path]:
    """The files named, and those under the folders named that could be transcripts, if changed `since`."""
    found: list[Path] = []
    for given in paths:
        path = given.expanduser().resolve()
        if path.is_dir():
            found += sorted(
                Path(folder, name)
                for folder, _, names in os.walk(path)
                for name in names
                if (name.endswith(_SUFFIXES) or ".jsonl." in name) and os.path.isfile(f"{folder}/{name}")
            )
        elif path.is_file():
            found.append(path)
        elif given.exists():
            raise SkillforgeError(f"{given} is not a regular file.", "Save the transcript to a file first.")
        else:
            raise SkillforgeError(
                f"There is no file or folder at {given}.", "Name a transcript, or its folder."
            )
    return [path for path in dict.fromkeys(found) if not since or last_changed(path) >= since]


def last_changed(log: Path) -> float:
    times = [0.0]
    for path in (log, f"{log}-wal"):  # SQLite writes to the second
        with suppress(OSError):
            times.append(os.path.getmtime(path))
    return max(times)


def read_turns(path: Path) -> list[Turn]:
    """Every turn in a transcript, unclipped and unredacted, with the unfinished and those of no human.

    A file that is not a transcript has none.
    """
    return list(Log(path.resolve()).turns())


def turns_from_messages(messages: Iterable[Record], conversation: str = "messages") -> list[Turn]:
    """The turns in a list of OpenAI chat messages."""
    reader = NeutralReader({"conversation": conversation})
    for reader.offset, message in enumerate(messages):
        try:
            reader.feed(message)
        except _MISSHAPEN as error:
            raise SkillforgeError(f"Message {reader.offset + 1} is not an OpenAI chat message.") from error
    reader.close()
    return reader.closed
