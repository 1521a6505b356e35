"""Run a command every few hours through the system's scheduler: launchd, systemd or cron."""

import hashlib
import os
import plistlib
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import File, write_atomically
from skillforge.core.home import Home


class Timer(NamedTuple):
    scheduler: str
    location: str
    hours: int | None  # None if someone has rewritten the schedule
    active: bool


class _Job(NamedTuple):
    argv: Sequence[str]
    environment: dict[str, str]
    hours: int


def install_timer(
    home: Home, argv: Sequence[str], hours: int, path: str, scheduler: str | None = None
) -> Timer:
    """Set this home's one timer, in the first scheduler that works here unless one is named."""
    if hours < 1 or 24 % hours:
        raise SkillforgeError(f"A timer cannot run every {hours} hours.", "Use 1, 2, 3, 4, 6, 8, 12 or 24.")
    if any(re.search(r"[\x00-\x1f\x7f]", text) for text in (*argv, path, str(home.root))):
        raise SkillforgeError(
            "A timer's command, PATH and home cannot hold a line break or control character."
        )
    schedulers = _schedulers(home)
    if scheduler and scheduler not in schedulers:
        raise unknown("scheduler", scheduler, list(schedulers), "skillforge schedule install --help")
    candidates = [schedulers[scheduler]] if scheduler else list(schedulers.values())
    chosen = next((candidate for candidate in candidates if candidate.available()), None)
    if chosen is None:
        raise SkillforgeError(
            f"Found no working {' or '.join(candidate.name for candidate in candidates)} for this user.",
            f"Have another scheduler run `{shlex.join(argv)}`.",
        )
    timer = chosen.install(_Job(argv, {"SKILLFORGE_HOME": str(home.root), "PATH": path}, hours))
    for other in schedulers.values():
        if other is not chosen and other.find():
            other.remove()
    return timer


def find_timer(home: Home) -> Timer | None:
    return next(filter(None, (scheduler.find() for scheduler in _schedulers(home).values())), None)


def remove_timer(home: Home) -> list[Timer]:
    """The timers that were removed."""
    removed = []
    for scheduler in _schedulers(home).values():
        if timer := scheduler.find():
            scheduler.remove()
            removed.append(timer)
    return removed


class _Launchd:
    name = "launchd"

    def __init__(self, label: str) -> None:
        self._label = label
        self._file = Path.home() / "Library/LaunchAgents" / f"{label}.plist"
        self._domain = f"gui/{os.getuid()}"

    def available(self) -> bool:
        return _succeeds("launchctl", "print", self._domain)

    def install(self, job: _Job) -> Timer:
        definition = {
            "Label": self._label,
            "ProgramArguments": list(job.argv),
            "EnvironmentVariables": job.environment,
            # Unlike StartInterval, this makes up for a run that the machine slept through.
            "StartCalendarInterval": [{"Hour": hour, "Minute": 0} for hour in range(0, 24, job.hours)],
            "ProcessType": "Background",
        }
        self._unload()
        write_atomically(self._file, plistlib.dumps(definition))
        _require("launchctl", "bootstrap", self._domain, str(self._file))
        return Timer(self.name, str(self._file), job.hours, active=True)

    def find(self) -> Timer | None:
        if not self._file.exists():
            return None
        runs = self._file.read_bytes().count(b"<key>Hour</key>")
        return Timer(self.name, str(self._file), 24 // runs if runs else None, self._loaded())

    def remove(self) -> None:
        self._unload()
        self._file.unlink()

    def _loaded(self) -> bool:
        return _succeeds("launchctl", "print", f"{self._domain}/{self._label}")

    def _unload(self) -> None:
        if self._loaded():
            _require("launchctl", "bootout", f"{self._domain}/{self._label}")


class _Systemd:
    name = "systemd"

    def __init__(self, label: str) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
        self._service = folder / f"{label}.service"
        self._timer = folder / f"{label}.timer"

    def available(self) -> bool:
        # Containers and WSL often have the program but no user manager.
        return _succeeds("systemctl", "--user", "show-environment")

    def install(self, job: _Job) -> Timer:
        # Through env, because systemd refuses quotes and backslashes in the program's own path.
        words = " ".join(self._quoted(word) for word in _through_env(job))
        service = f"[Unit]\nDescription=skillforge cycle\n\n[Service]\nType=oneshot\nExecStart={words}\n"
        hours = "00" if job.hours == 24 else f"00/{job.hours}"
        timer = (
            "[Unit]\nDescription=skillforge cycle\n\n"
            f"[Timer]\nOnCalendar=*-*-* {hours}:00:00\nPersistent=true\n\n"
            "[Install]\nWantedBy=timers.target\n"
        )
        write_atomically(self._service, File.of(service).data)
        write_atomically(self._timer, timer.encode())
        _require("systemctl", "--user", "daemon-reload")
        _require("systemctl", "--user", "enable", "--now", self._timer.name)
        return Timer(self.name, str(self._timer), job.hours, active=True)

    def find(self) -> Timer | None:
        if not self._timer.exists():
            return None
        found = re.search(rb"OnCalendar=\*-\*-\* 00(?:/(\d+))?:00:00", self._timer.read_bytes())
        active = _succeeds("systemctl", "--user", "is-active", self._timer.name)
        return Timer(self.name, str(self._timer), int(found[1] or 24) if found else None, active)

    def remove(self) -> None:
        if running := self.available():
            _require("systemctl", "--user", "disable", "--now", self._timer.name)
        for file in (
            self._timer.parent / "timers.target.wants" / self._timer.name,
            self._timer,
            self._service,
        ):
            file.unlink(missing_ok=True)
        if running:
            _require("systemctl", "--user", "daemon-reload")

    @staticmethod
    def _quoted(word: str) -> str:
        escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("$", "$$")
        return f'"{escaped}"'


class _Cron:
    """The line runs a script: crons differ on % and backslashes, and a long PATH overflows their lines."""

    name = "cron"

    def __init__(self, label: str, home: Home) -> None:
        self._tag = f" # {label}"
        self._script = home.root / "timer.sh"
        self._home = home

    def available(self) -> bool:
        return shutil.which("crontab") is not None

    def install(self, job: _Job) -> Timer:
        others = self._others()
        self._home.create()
        script = f"# Written by `skillforge schedule install`.\nexec {shlex.join(_through_env(job))}\n"
        write_atomically(self._script, File.of(script).data)
        # cron makes a bare % a line break; outside quotes, \% is right whether or not it drops the backslash.
        script_word = "\\%".join(shlex.quote(part) for part in str(self._script).split("%"))
        hours = "0" if job.hours == 24 else f"*/{job.hours}"
        self._write([*others, f"0 {hours} * * * /bin/sh {script_word} >/dev/null 2>&1{self._tag}"])
        return Timer(self.name, "crontab", job.hours, active=True)

    def find(self) -> Timer | None:
        # A user who may not use cron has no timer there; that must not stop the other schedulers.
        listing = _run("crontab", "-l").stdout if self.available() else b""
        for line in filter(self._is_ours, File(listing).text.split("\n")):
            found = re.match(r"[# ]*\d+ (?:\*/(\d+)|\d+) \* \* \* ", line)
            hours = int(found[1] or 24) if found else None
            return Timer(self.name, "crontab", hours, active=not line.lstrip().startswith("#"))
        return None

    def remove(self) -> None:
        self._write(self._others())
        self._script.unlink(missing_ok=True)

    def _is_ours(self, line: str) -> bool:
        return line.rstrip().endswith(self._tag)

    def _others(self) -> list[str]:
        listing = _run("crontab", "-l")
        # Taking any other failure for an empty table would wipe the user's lines.
        if listing.returncode and not re.search(rb"no crontab for|can't open .*No such file", listing.stderr):
            raise _failed(listing)
        lines = File(listing.stdout).text.removesuffix("\n").split("\n") if listing.stdout else []
        return [line for line in lines if not self._is_ours(line)]

    def _write(self, lines: list[str]) -> None:
        _require("crontab", "-", stdin=File.of("".join(f"{line}\n" for line in lines)).data)


def _schedulers(home: Home) -> dict[str, _Launchd | _Systemd | _Cron]:
    """Named after the home, so that two libraries keep separate timers."""
    label = f"skillforge-{hashlib.sha256(os.fsencode(home.root.resolve())).hexdigest()[:8]}"
    return {"launchd": _Launchd(label), "systemd": _Systemd(label), "cron": _Cron(label, home)}


def _through_env(job: _Job) -> list[str]:
    return ["/usr/bin/env", *(f"{name}={value}" for name, value in job.environment.items()), *job.argv]


def _run(*argv: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            argv, input=stdin, capture_output=True, timeout=30, env=os.environ | {"LC_ALL": "C"}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 1, b"", str(error).encode())


def _succeeds(*argv: str) -> bool:
    return _run(*argv).returncode == 0


def _require(*argv: str, stdin: bytes = b"") -> None:
    result = _run(*argv, stdin=stdin)
    if result.returncode:
        raise _failed(result)


def _failed(result: "subprocess.CompletedProcess[bytes]") -> SkillforgeError:
    said = " ".join(result.stderr.decode("utf-8", "replace").split()) or f"exit status {result.returncode}"
    return SkillforgeError(f"`{shlex.join(result.args)}` failed: {said}", "Correct that, and try again.")
