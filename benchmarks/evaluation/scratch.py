"""Where one case runs: a fresh library, a HOME with no skills of the user's, and a recorded model."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from skillforge import Library

from .calls import CallLog
from .recording import Settings, recorded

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
        folder.mkdir(parents=True)
        _git(folder, "init", "-q")
        _git(folder, "remote", "add", "origin", f"https://git.example/team/{name}")
        return folder

    def unfinished(self) -> str:
        """Say why the case must be run again, if a call has failed or the verifier gave no verdict."""
        if failures := self.log.failures():
            return f"{failures[0].stage}: {failures[0].error}"
        if self.library.proposals() and _git(
            self.library.path(), "log", "--all", "--format=%h", "--grep=^Verified: unanswered"
        ):
            return "verifier: It gave no usable answer."
        return ""

    def calls(self) -> list[dict[str, Any]]:
        return [call.summary() for call in self.log.calls()]


@contextmanager
def scratch(settings: Settings) -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="reflection-") as name:
        folder = Path(name).resolve()
        log, home = CallLog(folder / "calls"), folder / "user"
        home.mkdir()
        codex_login = os.environ.get("CODEX_HOME") or str(Path.home() / ".codex")
        with (
            recorded(settings, log, home) as routed,
            patch.dict(os.environ, HOME=str(home), CODEX_HOME=codex_login),
        ):
            yield Scratch(folder, Library(folder / "library", "default"), log, routed)


def _git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", str(folder), *arguments], check=True, capture_output=True).stdout
