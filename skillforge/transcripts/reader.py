"""What all readers share: gathering a host's records into turns, and a place to resume from."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from skillforge.core.text import UNREADABLE
from skillforge.transcripts import calls
from skillforge.transcripts.failures import judge
from skillforge.transcripts.turn import MODEL_CALL_MARKER, Call, Event, Note, Outcome, Turn, is_typed

Record = dict[str, Any]
Shorten = Callable[[Event], None]

_SKILL_LISTING = re.compile(r"<available_skills>.*?</available_skills>", re.DOTALL)


def seconds(stamp: object) -> float | None:
    """Return a time in seconds, from ISO 8601, or from seconds or milliseconds since the epoch."""
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp)
        except ValueError:
            return None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(stamp, int | float) and 0 < stamp < 1e14:
        return stamp / 1000 if stamp > 1e11 else float(stamp)
    return None


def text_of(content: object) -> str:
    """The text in a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        texts = [block.get("text") if isinstance(block, dict) else block for block in content]
        return "\n".join([text for text in texts if isinstance(text, str)])
    return "" if content is None else json.dumps(content, ensure_ascii=False)


def arguments_of(given: object) -> Record:
    if isinstance(given, str):
        try:
            parsed = json.loads(given)
        except ValueError:
            parsed = None
        given = parsed if isinstance(parsed, dict) else given
    return given if isinstance(given, dict) else {"input": given} if given else {}


def fingerprint(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


def listed_skills(system_prompt: str) -> list[str]:
    """The names in the listing that the Agent Skills standard recommends."""
    return re.findall(r"<name>\s*([^<]+?)\s*</name>", "".join(_SKILL_LISTING.findall(system_prompt)))


class Reader:
    """Builds turns from one host's records.

    Feed it a log's records in order, and take turns from `closed`. The latest turn stays in `turn`.
    A new reader that is given `checkpoint`'s context, and the records from its offset, rebuilds that latest
    turn. So whatever must outlive a turn belongs in `context`, which holds only JSON values.
    """

    host: ClassVar[str]
    logs_results: ClassVar[bool] = True
    bookkeeping: ClassVar[frozenset[str]] = frozenset()  # types of record in a log where nobody spoke yet
    shares_ids_with: ClassVar[str] = ""  # the host in whose format the same turns may be logged too

    def __init__(self, context: Record, offset: int = 0, shorten: Shorten | None = None) -> None:
        self.context = dict(context)
        self.offset = offset  # of the record being fed
        self.checkpoint = (offset, context)
        self.closed: list[Turn] = []
        self.turn: Turn | None = None
        self.answered = False  # whether the agent seems to have finished `turn`
        self.has_prompt = False  # whether a prompt has begun any turn
        self.calls: dict[str, Call] = {}
        self._shorten = shorten

    @staticmethod
    def recognises(record: Record) -> bool:
        """Whether a JSON record shows that its file is in this reader's format."""
        return False

    @staticmethod
    def context_from(path: Path) -> Record:
        """Return what only a log's place says of its conversation."""
        return {}

    def feed(self, record: Record) -> None:
        raise NotImplementedError

    def begin(
        self, key: object, prompt: str, time: float | None, human: bool = True, own: str | None = None
    ) -> Turn:
        """Start a turn. `key` is whatever a copy of this turn would share with it.

        `own` is the part of the prompt that the person typed, where the host wrote some or all of it.
        """
        self.close()
        context = self.context
        self.checkpoint = (self.offset, dict(context))
        context["count"] = context.get("count", 0) + 1
        if MODEL_CALL_MARKER in prompt:
            context["muted"] = True
        human = human and not context.get("subagent")
        self.turn = Turn(
            fingerprint(self.shares_ids_with or self.host, key, prompt),
            str(context["conversation"]),
            self.host,
            (prompt if own is None else own).strip() if human else "",
            time,
            str(context.get("cwd") or "").replace("\0", UNREADABLE),  # no path can hold a NUL
            human,
            offered=list(context.pop("offered", ())),
            previous=context.get("previous", ""),
            started=context.setdefault("started", time),
            ended=time,
            has_results=self.logs_results,
        )
        if human:
            context["previous"] = self.turn.id
        self.has_prompt = self.has_prompt or bool(human or prompt)
        self.answered = False
        self.calls = {}
        return self.turn

    def close(self) -> None:
        if self.turn and not self.context.get("muted"):
            self.closed.append(self.turn)
        self.turn = None

    def current(self, time: float | None) -> Turn:
        """The turn under way, which for work that no prompt began is one without a human."""
        turn = self.turn or self.begin((self.context["conversation"], self.offset, time), "", time, False)
        turn.ended = time or turn.ended
        return turn

    def note(
        self,
        kind: Literal["text", "compaction", "interrupt", "model_error"],
        time: float | None,
        text: str = "",
    ) -> None:
        if kind == "text" and not text.strip():
            return
        note = Note(kind, text, time)
        if self._shorten:
            self._shorten(note)
        self.current(time).events.append(note)
        if kind in ("interrupt", "model_error"):
            self.answered = True

    def typed(self, messages: Iterable[str], time: float | None, after: Call | None = None) -> None:
        """Note what the person typed during the turn: after the call that it answers, or else at the end."""
        for text in filter(None, map(str.strip, messages)):
            note, events = Note("typed", text, time), self.current(time).events
            if self._shorten:
                self._shorten(note)
            place = next((n + 1 for n, event in enumerate(events) if event is after), len(events))
            while place < len(events) and is_typed(events[place]):
                place += 1
            events.insert(place, note)

    def call(self, key: object, name: object, arguments: object, time: float | None) -> Call:
        call = Call(str(name), arguments_of(arguments), time=time)
        self.current(time).events.append(call)
        self.calls[str(key)] = call
        self.answered = False
        return call

    def settle(
        self,
        call: Call,
        output: str,
        time: float | None,
        *,
        failed: bool = False,
        exit_code: object = None,
        ran: bool = True,
        outcome: Outcome | None = None,
    ) -> None:
        """Give a call its result. `ran` is false where the host shows that the tool never started."""
        turn = self.current(time)
        call.output = output
        call.exit_code = exit_code if isinstance(exit_code, int) else None
        call.outcome = outcome or (judge(call, ran) if failed or call.exit_code else "ok")
        if turn.written and call.command and not calls.only_looks(call):
            turn.written = dict.fromkeys(turn.written, "")  # a formatter or a script may have changed them
        if call.outcome == "ok":
            for skill in calls.skills_loaded(call):
                self.use(skill)
            for path, content in calls.files_written(call).items():
                turn.written[os.path.normpath(os.path.join(turn.cwd, path))] = content
        if self._shorten:
            self._shorten(call)

    def attach(self, call: Call, content: object) -> None:
        """End a settled call's output with a digest of the blocks in `content` that are not text.

        Without it, different images would be equal results. The blocks must hold no id of their own.
        """
        blocks = content if isinstance(content, list) else []
        if others := [block for block in blocks if isinstance(block, dict) and "text" not in block]:
            mark = fingerprint(json.dumps(others, sort_keys=True))[:8]
            call.output = f"{call.output}\n[attachment {mark}]".removeprefix("\n")

    def use(self, skill: str) -> None:
        if self.turn and skill not in self.turn.skills:
            self.turn.skills.append(skill)

    def offer(self, skills: list[str]) -> None:
        names = [skill for skill in skills if isinstance(skill, str)]
        if self.turn and not self.answered:
            self.turn.offered += names
        elif names:
            self.context["offered"] = names


class Session(NamedTuple):
    """One conversation in a database."""

    context: Record  # for its reader
    updated: int  # in milliseconds
    records: Iterable[Record]


class DatabaseReader(Reader):
    """A reader for a host that keeps its conversations in SQLite."""

    schemas: ClassVar[tuple[frozenset[str], ...]]  # the tables by which each version of it is recognised

    @staticmethod
    def sessions(db: sqlite3.Connection, tables: set[str], since: int) -> Iterator[Session]:
        """Yield each session that changed since that time, in milliseconds."""
        raise NotImplementedError
