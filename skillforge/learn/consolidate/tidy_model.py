"""The model as a tidying run uses it: never asked the same thing twice, and not again once it fails."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from skillforge.core.errors import SkillforgeError
from skillforge.core.state import read_state, write_state
from skillforge.learn.consolidate.asking import batches, readers_of, suggest
from skillforge.learn.consolidate.operations import Editor, Operation
from skillforge.learn.consolidate.statements import Identity, Page
from skillforge.learn.consolidate.verifying import Rewrite, Verdict, verify_rewrites
from skillforge.learn.verifier import find_verifier
from skillforge.library.context import Context
from skillforge.model import Model, find_model

T = TypeVar("T")

_SCHEMA = "CREATE TABLE IF NOT EXISTS tidied (agent TEXT, digest BLOB, PRIMARY KEY (agent, digest));"


class TidyModel:
    def __init__(self, context: Context) -> None:
        self._home, self._agent, self._model = context.home, context.agent, find_model(context, "tidying")
        self._verifier = find_verifier(context)
        self.is_trusted = bool(self._verifier and self._verifier.is_trusted)
        self.is_set = self._model is not None
        self.name = self._model.name if self._model else ""
        self.failure: SkillforgeError | None = None
        self.calls = 0
        self._progress = context.progress

    def ask(self, question: Callable[[Model], T]) -> T | None:
        """Return the answer, or None if no model is set or it has failed."""
        if self._model is None or self.failure:
            return None
        self._progress(f"Asking {self.name}: question {self.calls + 1:,}")
        try:
            answer = question(self._model)
        except SkillforgeError as error:
            self.failure = error
            return None
        self.calls += 1
        return answer

    def verify(self, rewrites: Sequence[Rewrite]) -> dict[Rewrite, Verdict]:
        """Return a verdict for each rewrite, which is "unanswered" if the verifier fails."""
        done = verify_rewrites(self._verifier, rewrites)
        self.calls += done.calls
        self.failure = self.failure or done.failure
        return done.verdicts

    def operations(
        self, topic: str, pages: Sequence[Page], held: frozenset[Identity] = frozenset()
    ) -> tuple[list[Operation], set[Identity]]:
        """Return what the model suggests for these files, and the statements that it has yet to see."""
        editor = Editor(pages, held)
        editor.remove_repeats()
        statements = editor.loose()
        unseen = {identity for _, identity in self.unseen((topic, part.identity) for part in statements)}
        operations: list[Operation] = []
        if self._model and unseen and len(statements) > 1:
            readers = readers_of(pages)
            for batch in batches(self._model, statements, readers):
                shown = {part.identity for part in batch}
                question = partial(suggest, statements=batch, readers=readers)
                if shown & unseen and (found := self.ask(question)) is not None:
                    operations += found
                    unseen -= shown
        return operations, unseen

    def unseen(self, questions: Iterable[T]) -> list[T]:
        """Return the questions that this model has not considered. Each is known by its `repr`."""
        rows = read_state(self._home, _SCHEMA, "SELECT digest FROM tidied WHERE agent = ?", self._agent)
        seen = {digest for (digest,) in rows}
        return [question for question in questions if self._digest(question) not in seen]

    def remember(self, questions: Iterable[object]) -> None:
        if self.is_set:
            rows = [(self._agent, self._digest(question)) for question in questions]
            write_state(self._home, _SCHEMA, "INSERT OR IGNORE INTO tidied VALUES (?, ?)", *rows)

    def _digest(self, question: object) -> bytes:
        return hashlib.sha256(ascii((self.name, question)).encode()).digest()[:12]
