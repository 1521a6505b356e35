"""Run a test on one version of a skill, or on two. A model's answers vary, so a failure is repeated."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skillforge.core.redact import redact
from skillforge.core.state import open_state, read_state
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance
from skillforge.learn.prove.judging import fault_in
from skillforge.learn.prove.runner import ModelRunner, Runner, UnfitError
from skillforge.learn.verifier import require_verifier
from skillforge.library.context import Context
from skillforge.model import Budget, BudgetError, ModelError, require_model
from skillforge.model.client import NO_MODEL_HINT

Status = Literal["passed", "failed", "not run"]

_SCHEMA = "CREATE TABLE IF NOT EXISTS trials (key TEXT PRIMARY KEY, time REAL, fault TEXT, answer TEXT);"
_KEPT_SECONDS = 90 * 86400
_KEPT_CHARACTERS = 4000


@dataclass(frozen=True)
class Result:
    """How one version did on one test, by the majority of its trials."""

    status: Status
    passes: int = 0
    trials: int = 0
    reason: str = ""  # why it failed, or was not run
    answer: str = ""  # of a trial that went the majority's way
    hint: str = ""  # what to do if it was not run


class Comparison(NamedTuple):
    before: Result
    after: Result

    @property
    def is_gain(self) -> bool:
        return (self.before.status, self.after.status) == ("failed", "passed")

    @property
    def is_loss(self) -> bool:
        return (self.before.status, self.after.status) == ("passed", "failed")


class Trials:
    """Results are cached by what the agent is given, the test and the models. A failed call is never one.

    `fresh` ignores earlier runs' results. The runner or the judge is given up after `most_failures` calls
    in a row have failed, since each may have waited for the whole timeout.
    """

    def __init__(
        self, context: Context, runner: Runner | None = None, fresh: bool = False, most_failures: int = 2
    ) -> None:
        self._context = context
        self.runner = runner or ModelRunner(require_model(context, "testing"))
        self.judge = require_verifier(context, "testing").model if context.settings.has_model else None
        self.budget = Budget.of(context)
        self.majority: int = context.settings.test.repeats // 2 + 1
        self._is_fresh, self._most_failures = fresh, most_failures
        self._made: set[str] = set()  # the keys of this run's trials
        self._failures: dict[str, list[ModelError]] = {"runner": [], "judge": []}

    def run(self, case: Case, guidance: Guidance) -> Result:
        """Take a pass at once, but repeat a failure."""
        first = self.repeat(case, guidance, 1)
        return self.repeat(case, guidance, self.majority) if first.status == "failed" else first

    def compare(self, case: Case, before: Guidance, after: Guidance) -> Comparison:
        """Try both versions, and repeat both if they seem to differ."""
        new = self.run(case, after)
        if before == after or new.status == "not run":
            return Comparison(new, new)
        once = Comparison(self.repeat(case, before, 1), new)
        if not (once.is_gain or once.is_loss):
            return once
        return Comparison(*(self.repeat(case, guidance, self.majority) for guidance in (before, after)))

    def repeat(self, case: Case, guidance: Guidance, enough: int) -> Result:
        """Make trials until so many have passed, or so many have failed."""
        passed, failed = list[str](), list[tuple[str, str]]()
        while max(len(passed), len(failed)) < enough:
            try:
                fault, answer = self._trial(case, guidance, len(passed) + len(failed))
            except ModelError as error:
                return Result(
                    "not run", len(passed), len(passed) + len(failed), error.message, hint=error.hint
                )
            if fault:
                failed.append((fault, answer))
            else:
                passed.append(answer)
        if len(passed) == enough:
            return Result("passed", len(passed), len(passed) + len(failed), "", passed[-1])
        return Result("failed", len(passed), len(passed) + len(failed), *failed[-1])

    def is_settled(self, case: Case, before: Guidance, after: Guidance) -> bool:
        """Whether the cache holds all that `compare` would ask."""
        offline = copy(self)
        offline._most_failures, offline._failures = (
            1,
            {"runner": [ModelError("It is not cached.")], "judge": []},
        )
        return all(result.status != "not run" for result in offline.compare(case, before, after))

    def cached(self, case: Case, guidance: Guidance, attempt: int = 0) -> tuple[str, str] | None:
        """Return an earlier trial's fault and answer."""
        key = self._key(case, guidance, attempt)
        if self._is_fresh and key not in self._made:
            return None
        rows = read_state(self._context.home, _SCHEMA, "SELECT fault, answer FROM trials WHERE key = ?", key)
        return (rows[0]["fault"], rows[0]["answer"]) if rows else None

    def _trial(self, case: Case, guidance: Guidance, attempt: int) -> tuple[str, str]:
        if known := self.cached(case, guidance, attempt):
            return known
        if case.expect and not self.judge:
            raise UnfitError("No model is set to judge its expectations.", NO_MODEL_HINT)
        for role in ("runner", "judge") if case.expect else ("runner",):
            if len(self._failures[role]) >= self._most_failures:
                raise self._failures[role][-1]
        with self._counting_failures("runner"):
            answer = self.runner.answer(guidance, case)
        with self._counting_failures("judge"):
            fault = fault_in(answer, case, self.judge)
        now = self._context.clock()
        fault, answer = (
            redact(text).encode(errors="replace").decode()[:_KEPT_CHARACTERS] for text in (fault, answer)
        )
        with open_state(self._context.home, _SCHEMA) as state:
            state.execute("DELETE FROM trials WHERE time < ?", (now - _KEPT_SECONDS,))
            row = (self._key(case, guidance, attempt), now, fault, answer)
            state.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?)", row)
        self._made.add(row[0])
        return fault, answer

    @contextmanager
    def _counting_failures(self, role: str) -> Iterator[None]:
        try:
            yield
        except BudgetError as error:
            self._failures["runner"] = [error] * self._most_failures
            raise
        except ModelError as error:
            if not isinstance(error, UnfitError):
                self._failures[role].append(error)
            raise
        self._failures[role].clear()

    def _key(self, case: Case, guidance: Guidance, attempt: int) -> str:
        model = self._context.settings.model
        models = (model.command, model.base_url, self.runner.name, self.judge and self.judge.name)
        test = (case.prompt, case.expect, case.contains, case.lacks, sorted(case.files.items()))
        return hashlib.sha256(repr((models, test, guidance.fingerprint, attempt)).encode()).hexdigest()
