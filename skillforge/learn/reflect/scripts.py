"""Give a new skill the scripts that worked. A model only names them, and code takes the bytes."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import EXECUTABLE, File
from skillforge.core.secret_files import secret_in
from skillforge.learn.project import find_project
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.plan import Lesson, MalformedError
from skillforge.observe.logs import read_turns
from skillforge.transcripts.calls import files_written, only_looks, steps
from skillforge.transcripts.turn import Call, Turn

_DOUBT = "It carries a script, which only a person may approve."
_MOST_SCRIPTS = 5
_LONGEST = 100_000  # bytes, since a person has to read it
# The words that may stand before the file that a command runs.
_LEADS_TO_A_SCRIPT = re.compile(
    r"-.*|\w+=.*|\d+[smh]?|sudo|env|time|timeout|exec|source|\.|uv|poetry|pipenv|npx|go|run"
    r"|(?:.*/)?(?:(?:ba|da|z|k|fi|pw)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript)"
)


class _Use(NamedTuple):
    """One call's writing or running of a file."""

    path: str
    how: Literal["wrote", "ran"]
    call: Call
    ended: float | None


def with_scripts(candidate: Candidate) -> Lesson:
    """Return the lesson with the scripts that it names, marked for a person's approval if it has any."""
    lesson = candidate.lesson
    if not lesson.script_names:
        return lesson
    if len(lesson.script_names) > _MOST_SCRIPTS:
        raise MalformedError(f"It names over {_MOST_SCRIPTS} scripts.")
    turns, is_whole = _conversation(candidate)
    folder, uses = candidate.evidence.turn.cwd, [use for turn in turns for use in _uses(turn)]
    calls = [call for turn in turns for call in turn.calls]
    scripts, body = dict[str, File](), lesson.text
    for name in lesson.script_names:
        path = _path_named(name, folder, uses)
        file = _take(path, folder, [use for use in uses if use.path == path], calls if is_whole else [])
        place = f"scripts/{os.path.basename(path)}"
        if scripts.setdefault(place, file) != file:
            raise MalformedError(f"Two of its scripts would be {place}.")
        body = _pointing_to(place, body, [path, name, os.path.relpath(path, folder)])
    return replace(lesson, text=body, scripts=scripts).doubted(_DOUBT)


def _conversation(candidate: Candidate) -> tuple[list[Turn], bool]:
    """Return the evidence's conversation as far as it was shown, and whether it is unclipped."""
    source = candidate.evidence.turn
    shown = [turn for turn in candidate.turns if turn.conversation == source.conversation]
    with suppress(SkillforgeError):  # the host may have deleted its log
        logged = read_turns(Path(source.log)) if source.log else []
        whole = [turn for turn in logged if turn.conversation == source.conversation]
        ids = {turn.id for turn in shown}
        if places := [place for place, turn in enumerate(whole) if turn.id in ids]:
            return whole[: places[-1] + 1], True
    return sorted(shown, key=lambda turn: turn.time or 0), False


def _uses(turn: Turn) -> Iterator[_Use]:
    for index, call in enumerate(turn.events):
        if not isinstance(call, Call):
            continue
        later = (event.time for event in turn.events[index + 1 :] if event.time and event.time != call.time)
        ended = next(later, turn.ended)
        for path in files_written(call) if call.ok else ():
            yield _Use(_resolved(turn.cwd, path), "wrote", call, ended)
        if call.outcome not in ("denied", "unfinished"):
            yield from (_Use(path, "ran", call, ended) for path in _files_run(call, turn.cwd))


def _files_run(call: Call, folder: str) -> Iterator[str]:
    folder = _resolved(folder, str(call.arguments.get("workdir") or "."))
    for step in steps(call.command):
        try:
            words = shlex.split(step)
        except ValueError:
            continue  # part of a quotation
        if words[:1] == ["cd"]:
            folder = _resolved(folder, words[-1])
            continue
        program = next((word for word in words if not _LEADS_TO_A_SCRIPT.fullmatch(word)), "")
        if program and (program != words[0] or "/" in program):  # or else it was found on PATH
            yield _resolved(folder, program)


def _resolved(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path.replace("\0", ""))))


def _path_named(name: str, folder: str, uses: Sequence[_Use]) -> str:
    """Find the file that a name means, though the shell may have been in another folder."""
    paths, exact = {use.path for use in uses}, _resolved(folder, name)
    matches = paths & {exact} or {path for path in paths if path.endswith(f"/{os.path.normpath(name)}")}
    if len(matches) > 1:
        raise MalformedError(f"The conversation has several scripts named {name}. Give the whole path.")
    if not matches:
        raise MalformedError(f"The conversation neither wrote nor ran {name}.")
    return matches.pop()


def _take(path: str, folder: str, uses: Sequence[_Use], calls: Sequence[Call]) -> File:
    """Return a file as it was at its last successful run or, if it was never run, as it was last written."""
    runs = [use for use in uses if use.how == "ran"]
    worked = [use for use in runs or uses if use.call.ok]
    if not worked:
        raise MalformedError(f"Every run of {path} failed.")
    if not _may_take(path, folder):
        raise MalformedError(f"{path} is, or leads, outside the project and the temporary folders.")
    text, ended = _replayed(path, uses, calls, worked[-1].call), worked[-1].ended
    # The disk knows better if it can, since a formatter may have changed the file without naming it.
    if text is None or (os.path.isfile(path) and _was_saved_between(path, uses[0].call.time, ended)):
        file = File(_unchanged_since(path, ended))
    else:
        file = File(text.encode(errors="replace"))
    if len(file.data) > _LONGEST:
        raise MalformedError(f"{path} is over {_LONGEST:,} bytes long.")
    if file.is_binary or not file.data.strip():
        raise MalformedError(f"{path} is empty, or is not text.")
    if kind := secret_in(path, file):
        raise MalformedError(f"{path} holds a secret ({kind}).")
    return file._replace(mode=EXECUTABLE)


def _may_take(path: str, folder: str) -> bool:
    if not (os.path.isabs(path) and folder):
        return False
    real, home = Path(os.path.realpath(path)), Path.home().resolve()
    temporary = [Path(one).resolve() for one in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    # A home folder is not temporary for being under /tmp.
    roots = [one for one in temporary if not (real.is_relative_to(home) and home.is_relative_to(one))]
    return any(map(real.is_relative_to, [find_project(folder).root, *roots]))


def _replayed(path: str, uses: Sequence[_Use], calls: Sequence[Call], last: Call) -> str | None:
    """Rebuild a file from the calls up to `last`. None if the transcript does not show all of it."""
    text, how = None, {id(use.call): use.how for use in uses}
    for call in calls:
        if how.get(id(call)) == "wrote":
            text = _after_writing(text, call)
        elif any(_may_change(step, path, call) for step in steps(call.command)):
            text = None
        if call is last:
            break
    return text


def _after_writing(text: str | None, call: Call) -> str | None:
    match call.arguments:
        case {"content": str(content)}:
            return content
        case {"old_string": str(old), "new_string": str(new)} if text and old and old in text:
            return text.replace(old, new)  # a host refuses an edit that is ambiguous
    return None


def _may_change(step: str, path: str, call: Call) -> bool:
    """Whether a step of a command names the file, and does more than run it, look at it or set its mode."""
    name, alone = os.path.basename(path), Call(call.name, {"command": step})
    is_run = any(os.path.basename(one) == name for one in _files_run(alone, ""))
    return name in step and not (is_run or only_looks(alone) or step.startswith("chmod "))


def _was_saved_between(path: str, start: float | None, end: float | None) -> bool:
    return start is not None and end is not None and start <= os.path.getmtime(path) <= end


def _unchanged_since(path: str, moment: float | None) -> bytes:
    if not os.path.isfile(path):
        raise MalformedError(f"{path} is gone, and the transcript does not show all of it.")
    if not _was_saved_between(path, 0, moment):
        raise MalformedError(f"{path} may have changed since it worked, and the transcript does not show it.")
    try:
        with open(path, "rb") as stream:
            return stream.read(_LONGEST + 1)
    except OSError as error:
        raise MalformedError(f"Cannot read {path}: {error.strerror}.") from error


def _pointing_to(place: str, body: str, spellings: Sequence[str]) -> str:
    """Make the steps name the skill's own copy of a script."""
    names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    body = re.sub(rf"(?<![\w/.~-])(?:\./)?(?:{names})(?![\w/-]|\.\w)", lambda _: place, body, flags=re.ASCII)
    return body if place in body else f"{body.rstrip()}\n\nThe script that worked is `{place}`.\n"
