"""Run a program that answers a prompt, until a deadline, and leave none of its children behind."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillforge.core.platform import kill_session, start_in_new_session
from skillforge.hosts.headless import UnusableError
from skillforge.model.backend import ModelError, NotServedError, excerpt, timed_out

_MOST_OUTPUT = 10_000_000  # bytes


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Program:
    name: str
    scratch: Path
    folder: Path  # where it starts, inside `scratch`
    variables: Mapping[str, str]
    deadline: float  # by `time.monotonic`, for all its runs together

    def run(self, arguments: list[str], prompt: str = "") -> str:
        """Return what it prints, unless it fails."""
        output = self.attempt(arguments, prompt)
        if output.status:
            raise self.failure(output)
        return output.stdout

    def attempt(self, arguments: list[str], prompt: str = "") -> Output:
        # Files and not pipes: a child that the command leaves behind would hold a pipe open.
        (self.scratch / "in").write_bytes(prompt.encode())
        outputs = (self.scratch / "out", self.scratch / "err")
        process = self._start(arguments)
        try:
            self._wait(process, outputs)
        finally:
            kill_session(process)
        return Output(process.returncode, *(path.read_text("utf-8-sig", "replace") for path in outputs))

    def failure(self, output: Output, cause: str = "") -> NotServedError:
        cause = cause or (output.stderr.strip() or output.stdout.strip() or "no message").splitlines()[-1]
        return NotServedError(
            f"{self.name} failed with exit status {output.status}: {excerpt(cause)}",
            "Run it by hand, to see that it is logged in, up to date and within its quota.",
        )

    def _start(self, arguments: list[str]) -> "subprocess.Popen[bytes]":
        hint = "Install it, and see that its folder is on PATH."
        found = shutil.which(self.name)
        if not found:
            raise NotServedError(f"The command '{self.name}' was not found or is not executable.", hint)
        self.folder.mkdir(exist_ok=True)
        # Codex reports the remotes of a repository that the temporary folder lies in.
        place = {"PWD": str(self.folder), "GIT_CEILING_DIRECTORIES": str(self.scratch)}
        with (
            (self.scratch / "in").open("rb") as stdin,
            (self.scratch / "out").open("wb") as stdout,
            (self.scratch / "err").open("wb") as stderr,
        ):
            try:
                return start_in_new_session(
                    [os.path.abspath(found), *arguments],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self.folder,
                    env={**os.environ, "SKILLFORGE_MODEL_CALL": "1", **self.variables, **place},
                )
            except OSError as error:
                raise NotServedError(f"Cannot run {found}: {error.strerror}.", hint) from error

    def _wait(self, process: "subprocess.Popen[bytes]", outputs: tuple[Path, ...]) -> None:
        while process.returncode is None:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            if sum(path.stat().st_size for path in outputs) > _MOST_OUTPUT:
                hint = "It must print only its answer."
                raise ModelError(f"{self.name} printed more than {_MOST_OUTPUT:,} bytes.", hint)


@contextmanager
def in_scratch(
    program: str,
    variables: Callable[[Path], AbstractContextManager[dict[str, str]]],
    seconds: float,
    model: str,
) -> Iterator[Program]:
    """Give a program a scratch folder and a deadline, for one call to the `model` that it stands for."""
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory(prefix="skillforge-model-", ignore_cleanup_errors=True) as made:
        scratch = Path(made).resolve()
        try:
            with variables(scratch) as values:
                yield Program(program, scratch, scratch / "work", values, deadline)
        except TimeoutError as error:
            raise timed_out(model, seconds) from error
        except UnusableError as error:
            raise NotServedError(error.message, error.hint) from error
