"""`stalls`: run the detector over stored transcripts, and list what the live guard met."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count
from skillforge.library.context import Context, Note
from skillforge.observe.guard import Guard
from skillforge.observe.logs import FORMATS, Log, find_logs
from skillforge.stalls.detector import LEVELS
from skillforge.stalls.milestones import usual_length
from skillforge.stalls.standalone import Stall, StallDetector
from skillforge.transcripts.turn import Call, Turn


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
