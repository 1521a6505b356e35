"""How a group of operations takes part in `run`: it subclasses `Passes`, overrides, and calls `super()`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from skillforge.api.core import Core
from skillforge.core.errors import BusyError, SkillforgeError

REFLECT = "reflect"


@dataclass(frozen=True)
class Pass:
    """Work that `run` does now and then. `run` checks the switches, and records and backs off failures."""

    name: str
    switch: str  # the setting that turns it off
    hours: Mapping[str, float]  # its period, for each preset
    work: Callable[[], str]  # returns one line on what it did; raises SkillforgeError if it failed


class Passes(Core):
    def _passes(self) -> list[Pass]:
        """This agent's passes. They run after reflection, in this order."""
        return []

    def _before_cycle(self) -> list[str]:
        """Runs once a cycle, not once an agent. Returns lines to report; an error is reported too."""
        return []

    def _after_cycle(self) -> list[str]:
        return []

    def _check_learning_is_on(self) -> None:
        if not self._config()["learn.enabled"]:
            raise SkillforgeError(
                f"Learning is switched off for the agent {self.agent}.",
                "`skillforge config set learn.enabled true` switches it on.",
            )

    @contextmanager
    def _alone(self, work: str) -> Iterator[None]:
        """Keep other processes from the same work for this agent. A process that dies lets go."""
        from filelock import FileLock

        self._home.create()
        lock = FileLock(self._home.root / "locks" / f"{self.agent}.{work}", is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            raise BusyError(
                f"Another process is running `{work}` for the agent {self.agent}.", "Try again when it ends."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _deep_run(self) -> Iterator[None]:
        """Wraps one reflection's model calls, by hand or not: counts it against the day, and records it."""
        from skillforge.learn.journal import Journal
        from skillforge.learn.schedule import check_daily_runs, recorded

        journal = Journal(self._home, self.agent)
        check_daily_runs(self._config(), journal.record(REFLECT), self._clock())
        with recorded(journal, REFLECT, self._clock):
            yield
