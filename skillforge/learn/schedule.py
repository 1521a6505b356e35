"""When a pass is due, and if it is not, why."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skillforge.core.config import Config
from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.settings.schedule import PRESETS
from skillforge.core.text import count
from skillforge.learn.journal import Journal, Record
from skillforge.model import BudgetError


def daily_runs(config: Config) -> int:
    return config["budget.daily_runs"] or PRESETS[config["schedule.preset"]].daily_runs


def check_daily_runs(config: Config, record: Record, now: float) -> None:
    if (runs := record.runs_on_day_of(now)) >= daily_runs(config):
        raise BudgetError(
            f"Today's budget of {count(runs, 'reflection')} is spent.",
            "The turns wait for tomorrow, or for a higher budget.daily_runs.",
        )


@contextmanager
def recorded(journal: Journal, name: str, clock: Callable[[], float]) -> Iterator[None]:
    """A spent budget or a busy library is nobody's fault, so it is a skip and not a failure."""
    journal.started(name, clock())
    try:
        yield
    except (BudgetError, BusyError) as error:
        journal.skipped(name, clock(), error.message)
        raise
    except SkillforgeError as error:
        journal.failed(name, clock(), error.message, error.hint)
        raise
    journal.succeeded(name, clock())
