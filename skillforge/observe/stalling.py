"""`stalls`: run the detector over stored transcripts, and list what the live guard met."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import count
from skillforge.library.context import Context, Note
from skillforge.observe.guard import Guard
from skillforge.observe.logs import FORMATS, Log, find_logs
from skillforge.stalls.detector import LEVELS
from skillforge.stalls.milestones import usual_length
from skillforge.stalls.standalone import Stall, StallDetector
from skillforge.transcripts.turn import Call, Turn

_TURNS_SHOWN, _STEPS_SHOWN, _CHARACTERS_SHOWN = 3, 80, 1500


@dataclass(frozen=True)
class RecordedStall(Stall):
    """A stall that the live guard met."""

    session: str
    subagent: str
    cwd: str
    mode: str
    time: str  # of its last step, in ISO 8601

    @classmethod
    def of(cls, record: dict[str, Any]) -> "RecordedStall":
        origin = {name: record[name] for name in ("session", "subagent", "cwd", "mode")}
        time = datetime.fromtimestamp(record["time"], UTC).isoformat(timespec="seconds")
        return cls(**Stall.fields_of(record), **origin, time=time)


class Said(NamedTuple):
    """One thing in a conversation, without its secrets."""

    kind: str  # person, agent or step
    text: str
    result: str = ""
    failed: bool = False


class StallStory(NamedTuple):
    stall: RecordedStall
    calls: list[dict[str, Any]]  # each different one, from the guard's first notice on
    log: str
    conversation: list[Said]  # its last turns, up to the stall's; empty if the log cannot be read


@dataclass(frozen=True)
class Segment:
    """The steps from one milestone or prompt to the next."""

    first: int
    steps: int
    milestone: str  # empty if a prompt or the transcript's end closed it


@dataclass
class Diagnosis:
    """One conversation, or one subagent's part in it."""

    path: str
    conversation: str
    steps: int = 0
    level: str = "none"  # the highest reached
    stalls: list[Stall] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    usual: int | None = None  # the length of this agent's usual segment

    def close_segment(self, milestone: str = "") -> None:
        first = self.segments[-1].first + self.segments[-1].steps if self.segments else 1
        if first <= self.steps:
            self.segments.append(Segment(first, self.steps - first + 1, milestone))


def stalls(
    context: Context, paths: Sequence[str | os.PathLike[str]], on_warning: Callable[[str], None]
) -> list[Diagnosis]:
    """Diagnose each conversation in these transcripts and folders. Nothing is kept."""
    limits, found = context.settings.stalls.limits(), []
    named = {Path(path).expanduser().resolve() for path in paths}
    for path in find_logs(map(Path, paths)):
        log = Log(path)
        diagnoses = diagnose(log.turns(), limits, str(path))
        if path in named:
            log.check_recognised()
        found += diagnoses or ([Diagnosis(str(path), path.stem)] if path in named else [])
        for warning in log.warnings:
            on_warning(warning)
        if log.bad_lines:
            on_warning(f"Skipped {count(log.bad_lines, 'unreadable line')} in {path}.")
    if not found:
        raise SkillforgeError("No transcript was found there.", FORMATS)
    usual = _guard(context).usual() or usual_length([part.steps for one in found for part in one.segments])
    for diagnosis in found:
        diagnosis.usual = usual
    return found


def recorded_stalls(context: Context) -> list[RecordedStall]:
    """Return what the live guard noticed in the last two weeks, newest first."""
    records = sorted(_guard(context).recorded(), key=lambda record: -record["time"])
    return [RecordedStall.of(record) for record in records]


def story(context: Context, session: str, subagent: str, first: int) -> StallStory:
    """Return a recorded stall with its steps, and with its conversation if the host named its log."""
    for record in _guard(context).recorded():
        if (record["session"], record["subagent"], record["first"]) == (session, subagent, first):
            log = record.get("log", "")
            said = [
                one for turn in _turns_until(log, record["time"]) for one in _said_in(turn, record["time"])
            ]
            return StallStory(RecordedStall.of(record), [*record.get("calls", {}).values()], log, said)
    raise SkillforgeError("That stall is no longer recorded.", "A stall is kept for two weeks.")


def _turns_until(log: str, moment: float) -> Iterable[Turn]:
    try:
        turns = Log(Path(log)).turns() if os.path.isfile(log) else ()
        return deque((turn for turn in turns if (turn.time or 0) <= moment), _TURNS_SHOWN)
    except SkillforgeError:
        return ()


def _said_in(turn: Turn, until: float) -> Iterator[Said]:
    def safe(text: str) -> str:
        return redact(text.strip()[: 10 * _CHARACTERS_SHOWN])[:_CHARACTERS_SHOWN]

    if turn.prompt:
        yield Said("person", safe(turn.prompt))
    for event in [one for one in turn.events if (one.time or 0) <= until][-_STEPS_SHOWN:]:
        if isinstance(event, Call):
            asked = f"{event.name}: {event.command or event.arguments}"
            yield Said("step", safe(asked), safe(event.output), not event.ok)
        elif event.kind in ("text", "typed"):
            yield Said("person" if event.kind == "typed" else "agent", safe(event.text))


def status_notes(context: Context) -> list[Note]:
    if not (met := recorded_stalls(context)):
        return []
    text = f"{count(len(met), 'stall')} lately; the latest ({met[0].kind}) reached {met[0].level}"
    return [Note("stalls", text, "skillforge stalls --recorded")]


def _guard(context: Context) -> Guard:
    return Guard(str(context.home.root), context.agent)


def diagnose(turns: Iterable[Turn], limits: dict[str, int], path: str = "") -> list[Diagnosis]:
    """Run the detector over each conversation's steps, which are the calls that ran and gave a result.

    The turns must be unclipped, as `read_turns` gives them: clipping makes different outputs equal.
    """
    found: dict[str, tuple[Diagnosis, StallDetector]] = {}
    for turn in turns:
        if turn.conversation not in found:
            found[turn.conversation] = Diagnosis(path, turn.conversation), StallDetector(**limits)
        _follow(turn, *found[turn.conversation])
    for diagnosis, detector in found.values():
        diagnosis.close_segment()
        diagnosis.stalls = detector.stalls
        diagnosis.level = max((one.level for one in diagnosis.stalls), key=LEVELS.index, default="none")
    return [diagnosis for diagnosis, _ in found.values()]


def _follow(turn: Turn, diagnosis: Diagnosis, detector: StallDetector) -> None:
    if turn.human:
        detector.prompt()
        diagnosis.close_segment()
    for event in turn.events:
        if not isinstance(event, Call):
            if event.kind == "compaction":
                detector.compact()
        elif event.outcome not in ("unfinished", "denied"):
            diagnosis.steps += 1
            verdict = detector.step(
                event.name,
                event.arguments,
                event.output if turn.has_results else f"unknown result {diagnosis.steps}",
                failed=not event.ok,
                exit_code=event.exit_code,
                time=event.time,
            )
            if verdict.milestone:
                diagnosis.close_segment(verdict.milestone)
