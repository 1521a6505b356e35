"""Ask the model to settle conflicting prose. The merge decides whether to accept its answer."""

import json
from collections.abc import Callable

from skillforge.core.config import Config
from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.learn.prompts import prompt
from skillforge.merge import Conflict


class ProseResolver:
    def __init__(self, home: Home, agent: str, clock: Callable[[], float]) -> None:
        self._home, self._agent, self._clock = home, agent, clock
        self._answers: dict[Conflict, str | None] = {}
        self._model_name = ""
        self.failure: SkillforgeError | None = None

    def ask(self, conflict: Conflict) -> str | None:
        """After one failed call it makes no more, and the conflicts stay."""
        if conflict not in self._answers and not self.failure:
            try:
                self._answers[conflict] = self._call(conflict)
            except SkillforgeError as error:
                self.failure = error
        return self.recall(conflict)

    def recall(self, conflict: Conflict) -> str | None:
        """An earlier answer, for use under the library lock."""
        return self._answers.get(conflict)

    def trailers(self) -> dict[str, str]:
        return {"Model": self._model_name} if any(self._answers.values()) else {}

    def _call(self, conflict: Conflict) -> str | None:
        from pydantic import BaseModel

        from skillforge.model import Budget, require_model

        class Passage(BaseModel):
            text: str | None

        model = require_model(Config(self._home, self._agent), Budget(self._home, self._agent, self._clock))
        self._model_name = model.name
        sides = {"base": conflict.base, "ours": conflict.ours, "theirs": conflict.theirs}
        return model.ask(prompt("resolve"), json.dumps(sides, ensure_ascii=False, indent=1), Passage).text
