"""Run a command every few hours through the system's scheduler: launchd, systemd or cron."""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping, Sequence

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.home import Home
from skillforge.schedule.timer.cron import Cron
from skillforge.schedule.timer.job import Job, Timer
from skillforge.schedule.timer.launchd import Launchd
from skillforge.schedule.timer.systemd import Systemd


def install_timer(
    home: Home, argv: Sequence[str], hours: int, variables: Mapping[str, str], scheduler: str | None = None
) -> Timer:
    """Set this home's one timer, in the first scheduler that works here unless one is named."""
    if hours < 1 or 24 % hours:
        raise SkillforgeError(f"A timer cannot run every {hours} hours.", "Use 1, 2, 3, 4, 6, 8, 12 or 24.")
    if any(re.search(r"[\x00-\x1f\x7f]", text) for text in (*argv, *variables.values(), str(home.root))):
        raise SkillforgeError(
            "A timer's command, variables and home cannot hold a line break or control character."
        )
    schedulers = _schedulers(home)
    if scheduler and scheduler not in schedulers:
        raise unknown("scheduler", scheduler, list(schedulers), "skillforge schedule install --help")
    candidates = [schedulers[scheduler]] if scheduler else list(schedulers.values())
    chosen = next((candidate for candidate in candidates if candidate.available()), None)
    if chosen is None:
        raise SkillforgeError(
            f"Found no working {' or '.join(candidate.name for candidate in candidates)} for this user.",
            f"Have another scheduler run `{shlex.join(argv)}`.",
        )
    timer = chosen.install(Job(argv, {"SKILLFORGE_HOME": str(home.root), **variables}, hours))
    for other in schedulers.values():
        if other is not chosen and other.find():
            other.remove()
    return timer


def find_timer(home: Home) -> Timer | None:
    return next(filter(None, (scheduler.find() for scheduler in _schedulers(home).values())), None)


def remove_timer(home: Home) -> list[Timer]:
    """Remove this home's timer from every scheduler, and return those removed."""
    removed = []
    for scheduler in _schedulers(home).values():
        if timer := scheduler.find():
            scheduler.remove()
            removed.append(timer)
    return removed


def _schedulers(home: Home) -> dict[str, Launchd | Systemd | Cron]:
    """Make each scheduler, labelled after the home so that two libraries keep separate timers."""
    label = f"skillforge-{hashlib.sha256(os.fsencode(home.root.resolve())).hexdigest()[:8]}"
    return {"launchd": Launchd(label), "systemd": Systemd(label), "cron": Cron(label, home)}
