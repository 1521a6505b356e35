"""Turns written out for a model. Each event has one line, so that no output can pass for the user's words."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from skillforge.core.text import one_line
from skillforge.learn.project import find_project
from skillforge.learn.reflect.evidence import call_text
from skillforge.observe.recovery import workarounds
from skillforge.stalls.standalone import Stall
from skillforge.text.pasted import without_pasted
from skillforge.transcripts.calls import questions
from skillforge.transcripts.turn import Call, Event, Turn, is_typed

GAP = "(turns left out)\n"
_OUTCOMES = {
    "ok": "succeeded",
    "real": "failed",
    "transient": "failed, transient error",
    "setup": "failed, something is not installed or set up",
    "denied": "denied",
    "unfinished": "unfinished",
}
_NOTES = {
    "compaction": "(the conversation was compacted)",
    "interrupt": "(the user interrupted)",
    "model_error": "(the agent's model failed)",
}


class Detail(NamedTuple):
    """How much of a turn is shown."""

    message: int  # characters of each thing that the person typed
    line: int  # characters of a step
    steps: int  # from its two ends
    workarounds: int = 0


def render_turn(
    turn: Turn,
    detail: Detail,
    stalls: Sequence[Stall] = (),
    marked: Collection[int] = (),
    whole: Collection[int] = (),
    focus: Call | None = None,
) -> str:
    """Write out a turn. `marked` and `whole` name messages by place. The call in `focus` is always shown."""
    messages = (
        f"USER{' [may teach]' * (number in marked)}: {clip(text, 0 if number in whole else detail.message)}"
        for number, text in enumerate(turn.said)
    )
    opening = next(messages)
    lines = [opening if turn.prompt else "(a turn with no typed prompt)"]
    if turn.skills:
        lines.append(f"  (skills used: {one_line(', '.join(turn.skills), detail.line)})")
    shown, steps = _worth_showing(turn, detail, focus), 0
    for is_shown, run in groupby(enumerate(turn.events), lambda pair: pair[0] in shown):
        events = [event for _, event in run]
        lines += [] if is_shown else [f"  (steps left out: {len(events)})"]
        for event in events:
            if is_shown:
                lines.append(next(messages) if is_typed(event) else f"  {render_step(event, detail.line)}")
            if isinstance(event, Call) and (event.ok or event.error):
                steps += 1
                reasons = [stall.reason for stall in stalls if stall.last == steps]
                lines += [f"  (stalled: {one_line(reason, detail.line)})" for reason in reasons]
    return "".join(
        f"{line}\n" if (times := len(list(run))) == 1 else f"{line} ({times} times)\n"
        for line, run in groupby(lines)
    )


def _worth_showing(turn: Turn, detail: Detail, focus: Call | None) -> set[int]:
    """Choose events: the person's words with what they answer, the workarounds, and the turn's two ends."""
    events = turn.events
    typed = [place for place, event in enumerate(events) if is_typed(event)]
    found = sorted(workarounds(turn), key=lambda calls: not any(call is focus for call in calls))
    calls = {id(focus), *(id(call) for calls in found[: detail.workarounds] for call in calls)}
    from_ends = sorted(range(len(events)), key=lambda place: min(place + 0.5, len(events) - 1 - place))
    chosen = [place for place, event in enumerate(events) if id(event) in calls]
    return {*typed, *(place - 1 for place in typed), *chosen, *from_ends[: detail.steps]}


def render_step(event: Event, length: int) -> str:
    if not isinstance(event, Call):
        return _NOTES.get(event.kind) or f"AGENT: {ends(event.text, length)}"
    if asked := questions(event):
        return f"AGENT: {ends(' '.join(asked), 2 * length)}"
    output = ends(event.output, length // 2) if event.error else one_line(event.output, length // 4)
    line = f"CALL ({_OUTCOMES[event.outcome]}): {one_line(call_text(event), length)}"
    return f"{line}\n    OUTPUT: {output}" if output and event.outcome != "denied" else line


def exchanges(turn: Turn, before: Turn | None) -> Iterator[tuple[Event | None, str]]:
    """Yield each thing that the person typed in a turn, after the step that it answers."""
    yield next(filter(_can_be_answered, reversed(before.events if before else [])), None), turn.prompt
    answered = None
    for event in turn.events:
        if is_typed(event):
            yield answered, event.text
        answered = event if _can_be_answered(event) else None


def _can_be_answered(event: Event) -> bool:
    return isinstance(event, Call) or event.kind == "text"


def whereabouts(turn: Turn) -> str:
    """Say in which project, and on which day, a turn took place."""
    project = f"project {one_line(find_project(turn.cwd).name, 200)}" if turn.cwd else "no known project"
    return ", ".join(filter(None, (project, day_of(turn))))


def day_of(turn: Turn) -> str:
    return datetime.fromtimestamp(turn.time).date().isoformat() if turn.time else ""


def clip(message: str, length: int) -> str:
    """Put a person's message on one line, with what they pasted cut short. A `length` of 0 sets no limit."""
    words = without_pasted(message)
    return ends(words, length) if length else one_line(words)


def ends(text: str, length: int) -> str:
    line = one_line(text)
    return line if len(line) <= length else f"{line[: length // 2]} … {line[-length // 2 :]}"
