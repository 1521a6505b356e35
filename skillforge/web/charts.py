"""Lay out the plots. Positions are percentages, so a plot stretches and its text does not."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from skillforge.model import Spending
from skillforge.observe.metrics import SkillStats, VersionStats

MEASURES = ("invocation", "edited", "ineffective")
_MOST_VERSIONS = 24
_WEEKS = 8


class Level(NamedTuple):
    measure: str
    y: float
    label: str


class Slot(NamedTuple):
    """Each version is as wide as the next: by time, the commits of one run would hide each other."""

    version: VersionStats
    left: float
    right: float
    levels: list[Level]
    is_blamed: bool


class Bar(NamedTuple):
    day: Spending
    left: float
    width: float
    height: float


class SpendingPlot(NamedTuple):
    bars: list[Bar]
    cap: float  # its height


class Week(NamedTuple):
    monday: date
    learned: int
    came_back: int


def weeks_plot(learned: Iterable[float], came_back: Iterable[float], now: float) -> list[Week]:
    """Count these moments by week, ending with this one."""

    def monday(moment: float) -> date:
        day = date.fromtimestamp(moment)
        return day - timedelta(days=day.weekday())

    lessons, repeats = Counter(map(monday, learned)), Counter(map(monday, came_back))
    mondays = [monday(now) - timedelta(weeks=ago) for ago in reversed(range(_WEEKS))]
    return [Week(one, lessons[one], repeats[one]) for one in mondays]


def metrics_plot(stats: SkillStats) -> list[Slot]:
    versions = stats.versions[-_MOST_VERSIONS:]
    blamed = stats.regression.commit if stats.regression else None
    return [
        Slot(
            version,
            100 * n / len(versions),
            100 * (n + 1) / len(versions),
            _levels(version),
            version.commit == blamed,
        )
        for n, version in enumerate(versions)
    ]


def spending_plot(days: list[Spending]) -> SpendingPlot:
    if not days:
        return SpendingPlot([], 0)
    top, step = max(1, days[-1].token_cap, *(day.tokens for day in days)), 100 / len(days)
    bars = [Bar(day, (n + 0.15) * step, 0.7 * step, 100 * day.tokens / top) for n, day in enumerate(days)]
    return SpendingPlot(bars, 100 * days[-1].token_cap / top)


def when(iso: str) -> str:
    """In this machine's time zone, which is the reader's too."""
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M") if iso else ""


def _levels(version: VersionStats) -> list[Level]:
    rates = {measure: getattr(version, measure) for measure in MEASURES}
    return [
        Level(measure, 100 - 100 * rate.share, f"{measure}: {rate.hits} of {rate.of}")
        for measure, rate in rates.items()
        if rate.of
    ]
