"""A model behind a command: the prompt on standard input, the answer on standard output."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.platform import kill_session, start_in_new_session
from skillforge.hosts.headless import UnusableError
from skillforge.hosts.presets import PRECAUTIONS, PRESETS
from skillforge.model.backend import (
    DEFAULT_CONTEXT,
    Completion,
    ModelError,
    NotServedError,
    Question,
    excerpt,
    timed_out,
)
from skillforge.model.tokens import estimate_tokens

_MOST_OUTPUT = 10_000_000  # bytes
_VARIABLES = {"SKILLFORGE_MODEL_CALL": "1", **PRECAUTIONS}


class Command:
    default_context = DEFAULT_CONTEXT

    def __init__(self, command: str, model: str) -> None:
        try:
            program, *self._arguments = shlex.split(command)
        except ValueError as error:
            raise SkillforgeError(
                f"model.command cannot be split into words: {error}.", "Quote it as you would in a shell."
            ) from error
        self._program = os.path.expanduser(program)
        self.name = model or Path(program).name
        self._model = model
        self._preset = PRESETS.get(Path(program).name)
        self.takes_a_name = bool(self._preset and not self._arguments)
        self.added_tokens = self._preset.added_tokens if self._preset else 0

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def complete(self, question: Question, seconds: float) -> Completion:
        deadline = time.monotonic() + seconds
        with (
            tempfile.TemporaryDirectory(prefix="skillforge-model-", ignore_cleanup_errors=True) as scratch,
            self._preset.variables(Path(scratch)) if self._preset else nullcontext({}) as variables,
        ):
            run = partial(self._run, Path(scratch), variables, deadline)
            try:
                arguments = self._arguments
                if self._preset and not arguments:
                    arguments = self._preset.arguments(run, Path(scratch))
                    arguments += [f"--model={self._model}"] if self._model else []
                return Completion(run(arguments, f"{question.system}\n\n{question.user}\n"))
            except TimeoutError as error:
                raise timed_out(self.name, seconds) from error
            except UnusableError as error:
                raise NotServedError(error.message, error.hint) from error

    def _run(
        self,
        scratch: Path,
        variables: dict[str, str],
        deadline: float,
        arguments: list[str],
        prompt: str = "",
    ) -> str:
        # Files and not pipes: a child that the command leaves behind would hold a pipe open.
        (scratch / "in").write_bytes(prompt.encode())
        outputs = (scratch / "out", scratch / "err")
        process = self._start(arguments, scratch, variables)
        try:
            self._wait(process, deadline, outputs)
        finally:
            kill_session(process)
        answer, complaint = (path.read_text("utf-8-sig", "replace") for path in outputs)
        if process.returncode:
            last_line = (complaint.strip() or answer.strip() or "no message").splitlines()[-1]
            raise NotServedError(
                f"{self._program} failed with exit status {process.returncode}: {excerpt(last_line)}",
                "Run it by hand, to see that it is logged in, up to date and within its quota.",
            )
        return answer

    def _start(
        self, arguments: list[str], scratch: Path, variables: dict[str, str]
    ) -> "subprocess.Popen[bytes]":
        hint = "Install it, or give its full path in model.command."
        found = shutil.which(self._program)
        if not found:
            raise NotServedError(
                f"The model command '{self._program}' was not found or is not executable.", hint
            )
        folder = tempfile.mkdtemp(dir=scratch)
        # Codex reports the remotes of a repository that the temporary folder lies in.
        place = {"PWD": folder, "GIT_CEILING_DIRECTORIES": str(scratch)}
        with (
            (scratch / "in").open("rb") as stdin,
            (scratch / "out").open("wb") as stdout,
            (scratch / "err").open("wb") as stderr,
        ):
            try:
                return start_in_new_session(
                    [os.path.abspath(found), *arguments],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=folder,
                    env={**os.environ, **_VARIABLES, **variables, **place},
                )
            except OSError as error:
                raise NotServedError(f"Cannot run {found}: {error.strerror}.", hint) from error

    def _wait(self, process: "subprocess.Popen[bytes]", deadline: float, outputs: tuple[Path, ...]) -> None:
        while process.returncode is None:
            if time.monotonic() > deadline:
                raise TimeoutError
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            if sum(path.stat().st_size for path in outputs) > _MOST_OUTPUT:
                raise ModelError(
                    f"{self._program} printed more than {_MOST_OUTPUT:,} bytes.",
                    "model.command must print only the answer.",
                )
