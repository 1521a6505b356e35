"""When a pass is due, and if it is not, why."""

import time
from typing import NamedTuple

from skillforge.core.config import Config
from skillforge.core.settings import PRESETS
from skillforge.core.text import count
from skillforge.learn.journal import Record
from skillforge.observe.ledger import Ledger

HOUR = 3600
DAY = 24 * HOUR
_LONGEST_COOLDOWN = 4 * HOUR
# A timer fires on the hour and the last pass began a little after it. That must not cost a whole cycle.
_SLACK = 300


class Decision(NamedTuple):
    reason: str = ""  # why there is no call; empty if there is one
    force: bool = False
    quiet: tuple[str, ...] = ()  # turns to mark as read


def cycle_hours(config: Config) -> int:
    return PRESETS[config.schedule.preset].cycle_hours


def cooldown(config: Config) -> float:
    return min(cycle_hours(config) * HOUR, _LONGEST_COOLDOWN)


def decide_reflection(config: Config, record: Record, ledger: Ledger, now: float) -> Decision:
    new = ledger.count_unreflected(0)
    if not new:
        return Decision("nothing is new")
    if reason := _backing_off(config, record, now) or _until(
        record.tried, cooldown(config), now, "cooling down"
    ):
        return Decision(reason)
    if config.reflect.listen == "scored":
        return _decide_by_scores(config, record, ledger, now, new)
    if new >= config.schedule.min_turns:
        return Decision()
    oldest = min(row["read_at"] for turn in ledger.unreflected() if (row := ledger.find(turn)))
    # A turn may be a cycle old when it is read, and the next chance is a cycle away.
    wait = DAY - 2 * cycle_hours(config) * HOUR
    return Decision(_until(oldest, wait, now, f"only {count(new, 'new turn')}, so the model waits"))


def _decide_by_scores(config: Config, record: Record, ledger: Ledger, now: float, new: int) -> Decision:
    threshold, days = config.signals.threshold, config.schedule.force_days
    if new < config.schedule.min_turns:
        turns = ledger.unreflected()
        read_at = [row["read_at"] for turn in turns if turn.score >= threshold and (row := ledger.find(turn))]
        # Quiet turns never add up, so without this a light user's one correction would wait for ever.
        if read_at and now - min(read_at) >= days * DAY:
            return Decision()
        waiting = f", and {count(len(read_at), 'scoring turn')} will wait" if read_at else ""
        quiet = tuple(turn.id for turn in turns if turn.score < threshold)
        return Decision(f"only {count(new, 'new turn')}{waiting}", quiet=quiet)
    if ledger.count_unreflected(threshold):
        return Decision()
    reason = f"none of {new:,} new turns scored, so they wait"
    return Decision(_until(record.succeeded or record.first_seen or now, days * DAY, now, reason), force=True)


def why_not_due(config: Config, record: Record, hours: float, now: float) -> str:
    """Say why a pass must wait, if it must. Its first period starts with the first cycle."""
    if record.failures:
        return _backing_off(config, record, now)
    return _until(record.succeeded or record.first_seen or now, hours * HOUR, now, "not due")


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _backing_off(config: Config, record: Record, now: float) -> str:
    if not record.failures:
        return ""
    wait = min(cooldown(config) * 2 ** min(record.failures - 1, 10), DAY)
    return _until(record.tried, wait, now, f"backing off after {count(record.failures, 'failure')}")


def _until(start: float, wait: float, now: float, reason: str) -> str:
    """Say until when to wait, if at all. A start in the future means that the clock was set back."""
    return f"{reason} until {local_time(start + wait)}" if -_SLACK <= now - start < wait - _SLACK else ""
