"""Who answers a test's prompt. By default the model does, with the skill in its prompt and no tools."""

from typing import Protocol

from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance
from skillforge.model import Model, ModelError
from skillforge.skill.layout import main_text


class UnfitError(ModelError):
    """The runner cannot take this test, though it may take others."""


class Runner(Protocol):
    name: str  # results are cached by it

    def answer(self, guidance: Guidance, case: Case) -> str:
        """Raises `ModelError` if there is no answer."""

    def tokens(self, guidance: Guidance, case: Case) -> int:
        """Estimate what the prompt of one trial takes."""


class ModelRunner:
    def __init__(self, model: Model) -> None:
        self._model, self.name = model, model.name

    def answer(self, guidance: Guidance, case: Case) -> str:
        if binary := [path for path, file in case.files.items() if file.is_binary]:
            raise UnfitError(f"{binary[0]} is not text, and the model has no tools to open it.")
        if (needed := self.tokens(guidance, case)) > self._model.prompt_tokens:
            raise UnfitError(
                f"A prompt of about {needed:,} tokens leaves no room for an answer in {self.name}'s context.",
                "Set model.context_tokens if the model holds more.",
            )
        return self._model.say(*_prompts(guidance, case))

    def tokens(self, guidance: Guidance, case: Case) -> int:
        return sum(map(self._model.count_tokens, _prompts(guidance, case)))


def _prompts(guidance: Guidance, case: Case) -> tuple[str, str]:
    skill = f"Follow this skill:\n\n{main_text(guidance.folder).strip()}" if guidance.folder else ""
    files = [f"The file {path}:\n{file.text}" for path, file in case.files.items() if not file.is_binary]
    system = "\n\n".join(filter(None, (prompt("prove/answer"), skill, guidance.notes.strip())))
    return system, "\n\n".join([*files, case.prompt])
