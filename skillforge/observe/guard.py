"""The live stall guard: the detector, kept on disk between one hook process and the next.

This runs around every tool call, so it imports next to nothing, and saves with `marshal`.
"""

import marshal
import os
import time
from zlib import crc32

from skillforge.core.platform import lock_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from skillforge.stalls.detector import Detector
    from skillforge.stalls.step import Step

_ASKING_TOOLS = (
    "AskUserQuestion",
    "AskQuestion",
    "ask_user",
    "ask_user_question",
    "request_user_input",
    "question",
)
_IMAGES, _IMAGE_BYTES = (".png", ".jpg", ".jpeg", ".gif", ".webp"), 1 << 22
_FORMAT = 1  # raise it when what is saved changes shape
_KEPT_SECONDS = 14 * 86400
_SEGMENTS_KEPT = 200
_CALLS_KEPT = 40


class Reply:
    """What the hook should do. With `deny` or `stop`, `message` is the reason."""

    def __init__(self, message: str = "", deny: bool = False, stop: bool = False) -> None:
        self.message, self.deny, self.stop = message, deny, stop


class Guard:
    """One agent's guard, for one session or one subagent in it. `home` is `$SKILLFORGE_HOME`, expanded."""

    def __init__(
        self, home: str, agent: str, session: str = "", subagent: str = "", cwd: str = "", log: str = ""
    ) -> None:
        self._home, self._agent = home, agent
        self._origin = {"session": session, "subagent": subagent, "cwd": cwd, "log": log}
        self._folder = f"{home}/guard/{_name(agent)}"
        self._session, self._key = _name(session), f"{_name(session)}.{_name(subagent)}"
        self._block = f"{self._folder}/blocks/{self._key}"
        self._note = f"{self._folder}/notes/{_name(cwd)}"

    def before(self, tool: str) -> Reply:
        """A call is about to run. After `ask`, the agent gets one refusal in which to put its question."""
        block = _load(self._block)
        if not block or tool in _ASKING_TOOLS or self._settings()["mode"] != "enforce":
            return Reply()
        self._save(self._block, block | {"stop": True})
        if block["stop"]:
            self._save(self._note, block["note"])
        return Reply(block["message"], deny=True, stop=block["stop"])

    def after(
        self,
        tool: str,
        arguments: "Mapping[str, object]",
        result: object,
        failed: bool = False,
        exit_code: int | None = None,
        now: float | None = None,
    ) -> Reply:
        """A call has finished. `result` is its text, or the host's `tool_response` or `error` as it came."""
        from skillforge.stalls.step import Step

        if tool in _ASKING_TOOLS and not failed:
            self.prompt()
            return Reply()
        step = Step(tool, arguments, _text(result), failed, exit_code)
        if not step.failed and step.action == "read" and step.path.lower().endswith(_IMAGES):
            # Some hosts tell their hooks only that an image was read.
            shown = _checksum(os.path.join(self._origin["cwd"], step.path))
            step = Step(tool, arguments, f"[image {shown}]", failed, exit_code) if shown else step
        now = time.time() if now is None else now
        return self._update(
            lambda detector, mode: self._answer(detector, detector.take(step, now), mode, now, step)
        )

    def prompt(self) -> None:
        """A person spoke: the ladder resets, and the session and its subagents may call tools again."""
        blocked = {os.path.basename(path) for path in self._files("blocks")}
        for key in {self._key} | {key for key in blocked if key.startswith(f"{self._session}.")}:
            self._update(self._close_turn, key)
            _remove(f"{self._folder}/blocks/{key}")

    def compact(self) -> None:
        self._update(lambda detector, mode: detector.compact())

    def start(self) -> str:
        """A session starts. Returns the hand-over note for this folder, once, and clears out old files."""
        for path in [path for kind in ("runs", "blocks", "notes", "stalls") for path in self._files(kind)]:
            _remove(path, older_than=time.time() - _KEPT_SECONDS)
        note = _load(self._note)
        return str(note) if note and _remove(self._note) else ""

    def recorded(self) -> "list[dict[str, Any]]":
        """This agent's stalls in every session, as the detector described them."""
        return [record for path in self._files("stalls") if (record := _load(path))]

    def usual(self) -> int | None:
        from skillforge.stalls.milestones import usual_length

        return usual_length(_load(f"{self._folder}/segments") or [])

    def _answer(self, detector: "Detector", level: str, mode: str, now: float, step: "Step") -> Reply:
        if detector.milestone:
            self._count_segment(detector.segment)
        if level == "none":
            return Reply()
        usual, stall = self.usual(), detector.stall
        path = f"{self._folder}/stalls/{self._key}.{stall['number']}"
        calls = _with_call((_load(path) or {}).get("calls", {}), detector.steps, step)
        self._save(path, stall | self._origin | {"time": now, "mode": mode, "calls": calls})
        if mode == "observe":
            return Reply()
        message, stop = detector.message(usual), mode == "enforce" and level == "abort"
        if level == "abort":
            self._save(self._note, detector.handover())
        if mode == "enforce" and level in ("ask", "abort"):
            self._save(self._block, {"message": message, "stop": stop, "note": detector.handover()})
        return Reply(message, stop=stop)

    def _close_turn(self, detector: "Detector", mode: str) -> None:
        if detector.segment and not detector.milestone:
            self._count_segment(detector.segment)
        detector.prompt()

    def _count_segment(self, length: int) -> None:
        path = f"{self._folder}/segments"
        self._save(path, [*(_load(path) or ()), length][-_SEGMENTS_KEPT:])

    def _update(self, change: "Callable[[Detector, str], Reply | None]", key: str = "") -> Reply:
        """Load the detector, change it and save it, under a lock, since tool calls run in parallel."""
        from skillforge.stalls.detector import Detector

        settings = self._settings()
        with open(self._open(f"{self._folder}/runs/{key or self._key}"), "r+b") as stream:
            lock_file(stream)
            detector = Detector(settings["limits"], _unpack(stream.read()))
            reply = change(detector, settings["mode"])
            stream.seek(0)
            stream.write(_pack(detector.save()))
            stream.truncate()
        return reply or Reply()

    def _settings(self) -> "dict[str, Any]":
        """Return the mode and limits from a cache, since reading TOML takes longer than all the rest."""
        try:
            status = os.stat(f"{self._home}/config.toml")
            stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        except FileNotFoundError:
            stamp = []
        stamp.append(os.stat(__file__).st_mtime_ns)  # an upgrade may change the defaults
        path = f"{self._folder}/settings"
        settings: dict[str, Any] | None = _load(path)
        if not settings or settings["stamp"] != stamp:
            settings = _configured(self._home, self._agent) | {"stamp": stamp}
            self._save(path, settings)
        return settings

    def _files(self, kind: str) -> list[str]:
        folder = f"{self._folder}/{kind}"
        return [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []

    def _open(self, path: str) -> int:
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(self._home, 0o700, exist_ok=True)
            os.makedirs(folder, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def _save(self, path: str, value: object) -> None:
        with open(self._open(path), "r+b") as stream:
            lock_file(stream)
            stream.write(_pack(value))
            stream.truncate()


def _configured(home: str, agent: str) -> "dict[str, Any]":
    from skillforge.core.config import Config
    from skillforge.core.errors import SkillforgeError
    from skillforge.core.home import Home
    from skillforge.core.settings import Settings

    try:
        config = Config(Home(home), agent)
        return {"mode": config.stalls.mode, "limits": config.stalls.limits()}
    except SkillforgeError:  # every command reports the mistake; until it is mended, do not act on a guess
        return {"mode": "observe", "limits": Settings().stalls.limits()}


def _with_call(calls: "dict[Any, Any]", number: int, step: "Step") -> "dict[Any, Any]":
    """Count a step among a stall's calls. Its command and output are left to the host's transcript."""
    key = (step.near_call, step.result)
    if key in calls or len(calls) < _CALLS_KEPT:
        new = {"tool": step.name, "path": step.path, "failed": step.failed, "times": 0, "first": number}
        call = calls.setdefault(key, new)
        call |= {"times": call["times"] + 1, "last": number}
    return calls


def _text(result: object) -> str:
    """What the model was shown, from the shapes in which Claude Code and Gemini CLI give a result."""
    if isinstance(result, list):
        return "\n".join(map(_text, result))
    if not isinstance(result, dict):
        return "" if result is None else str(result)
    if result.get("type") == "create":
        return "File created"
    if "stdout" in result:
        return _text([result["stdout"], result.get("stderr"), result.get("backgroundTaskId")])
    inner = next((key for key in ("llmContent", "file", "content", "text") if result.get(key)), None)
    return _text(result[inner]) if inner else str(result)


def _checksum(path: str) -> int:
    """Return a checksum of a file's start, or 0 if it cannot be read."""
    try:
        if os.path.isfile(path):  # and no pipe, which would block
            with open(path, "rb") as stream:
                return crc32(stream.read(_IMAGE_BYTES))
    except OSError:
        pass
    return 0


def _name(text: str) -> str:
    """A file name for any text."""
    plain = "".join(char for char in text[-40:] if char.isascii() and char.isalnum())
    return f"{plain}-{crc32(text.encode(errors='replace')):x}"


def _seal(data: bytes) -> bytes:
    """Return a checksum, by which a torn file or one of another format counts as missing."""
    return crc32(data, _FORMAT).to_bytes(4)


def _pack(value: "Any") -> bytes:
    data = marshal.dumps(value, 2)  # later formats spend time looking for shared objects
    return _seal(data) + data


def _unpack(packed: bytes) -> "Any":
    return marshal.loads(packed[4:]) if packed[4:] and packed[:4] == _seal(packed[4:]) else None


def _load(path: str) -> "Any":
    try:
        with open(path, "rb") as stream:
            lock_file(stream, shared=True)
            return _unpack(stream.read())
    except FileNotFoundError:
        return None


def _remove(path: str, older_than: float = float("inf")) -> bool:
    """Delete a file, and say whether this process was the one to do it."""
    try:
        if old := os.stat(path).st_mtime < older_than:
            os.unlink(path)
    except FileNotFoundError:
        return False
    return old
