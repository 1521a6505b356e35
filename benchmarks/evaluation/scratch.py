"""Where one case runs: a fresh library, a HOME with no skills of the user's, and a recorded model."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from skillforge import Library

from .calls import CallLog
from .recording import Forward, Settings, recorded

_NO_LIMITS = {"budget.daily_tokens": 10**9, "budget.daily_runs": 10**6, "proposals.max_open": 10**6}


@dataclass
class Scratch:
    folder: Path
    library: Library
    log: CallLog
    settings: Settings

    def apply_settings(self) -> None:
        """Give the library its model. Until then it has none, so that stocking it makes no call."""
        for key, value in (_NO_LIMITS | self.settings).items():
            self.library.config_set(key, value)

    def project(self, name: str) -> Path:
        """Make a project with a remote, which names it in prompts in place of a path that changes."""
        folder = self.folder / "projects" / name
        if not folder.exists():
            folder.mkdir(parents=True)
            git(folder, "init", "-q")
            git(folder, "remote", "add", "origin", f"https://git.example/team/{name}")
        return folder

    def unfinished(self) -> str:
        """Say why the case must be run again, if a call has failed or the verifier gave no verdict."""
        if failures := self.log.failures():
            return f"{failures[0].stage}: {failures[0].error}"
        if self.library.proposals() and self.commits_with("^Verified: unanswered"):
            return "verifier: It gave no usable answer."
        return ""

    def commits_with(self, pattern: str) -> list[str]:
        """List the subjects of the commits, live or proposed, whose messages have a line that matches."""
        return git(self.library.path(), "log", "--all", "--format=%s", f"--grep={pattern}").splitlines()

    def calls(self) -> list[dict[str, Any]]:
        return [call.summary() for call in self.log.calls()]


@contextmanager
def scratch(settings: Settings, forward: Forward | None = None) -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="reflection-") as name, scratch_in(Path(name), settings, forward) as place:
        yield place


@contextmanager
def scratch_in(
    folder: Path, settings: Settings, forward: Forward | None, clock: Callable[[], float] = time.time
) -> Iterator[Scratch]:
    """Work in this folder, which may hold an earlier stage's library."""
    folder = folder.resolve()
    log, home = CallLog(folder / "calls"), folder / "user"
    home.mkdir(exist_ok=True)
    codex_login = os.environ.get("CODEX_HOME") or str(Path.home() / ".codex")
    with (
        recorded(settings, log, home, forward) as routed,
        patch.dict(os.environ, HOME=str(home), CODEX_HOME=codex_login),
    ):
        yield Scratch(folder, Library(folder / "library", "default", clock=clock), log, routed)


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
