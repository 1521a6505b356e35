"""A model behind a command: the prompt on standard input, the answer on standard output."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.presets import PRECAUTIONS, PRESETS
from skillforge.model.backend import DEFAULT_CONTEXT, Completion, Question
from skillforge.model.process import in_scratch
from skillforge.model.tokens import estimate_tokens


class Command:
    default_context = DEFAULT_CONTEXT
    may_hold_more = True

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
        with in_scratch(self._program, self._variables, seconds, self.name) as program:
            arguments = self._arguments
            if self._preset and not arguments:
                arguments = self._preset.arguments(program.run, program.scratch)
                arguments += [f"--model={self._model}"] if self._model else []
            return Completion(program.run(arguments, f"{question.system}\n\n{question.user}\n"))

    @contextmanager
    def _variables(self, scratch: Path) -> Iterator[dict[str, str]]:
        with self._preset.variables(scratch) if self._preset else nullcontext({}) as variables:
            yield PRECAUTIONS | variables
