"""Ask the model to settle conflicting prose. The merge decides whether to accept its answer."""

import json

from skillforge.core.errors import SkillforgeError
from skillforge.learn.prompts import prompt
from skillforge.library.context import Context
from skillforge.merge import Conflict


class ProseResolver:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._answers: dict[Conflict, str | None] = {}
        self._model_name = ""
        self.failure: SkillforgeError | None = None

    def ask(self, conflict: Conflict) -> str | None:
        """Ask for a conflict's merged text. After one failed call no more are made, and conflicts stay."""
        if conflict not in self._answers and not self.failure:
            try:
                self._answers[conflict] = self._call(conflict)
            except SkillforgeError as error:
                self.failure = error
        return self.recall(conflict)

    def recall(self, conflict: Conflict) -> str | None:
        """Return an earlier answer. It makes no call, so it may be used under the library's lock."""
        return self._answers.get(conflict)

    def trailers(self) -> dict[str, str]:
        return {"Model": self._model_name} if any(self._answers.values()) else {}

    def _call(self, conflict: Conflict) -> str | None:
        # These are slow to import, and most updates meet no conflict.
        from pydantic import BaseModel

        from skillforge.model import require_model

        class Passage(BaseModel):
            text: str | None

        model = require_model(self._context, "merging")
        self._model_name = model.name
        sides = {"base": conflict.base, "ours": conflict.ours, "theirs": conflict.theirs}
        return model.ask(prompt("resolve"), json.dumps(sides, ensure_ascii=False, indent=1), Passage).text
