"""The `usage` branch: each skill's last use on any machine, so that none retires what another uses."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from skillforge.core.files import File
from skillforge.store.message import COMMITTER

if TYPE_CHECKING:
    from skillforge.store.objects import Objects

BRANCH = "usage"

Dates = dict[str, int]  # seconds since the epoch, by skill


def read_dates(objects: "Objects", tip: str | None, agent: str, now: float) -> Dates:
    """Dates that cannot be read count as unknown, and a wrong clock cannot put one in the future."""
    try:
        stored = json.loads(objects.tree(tip).text(f"{agent}.json")) if tip else {}
        return {skill: min(int(time), int(now)) for skill, time in stored.items()}
    except (ValueError, TypeError, AttributeError, OverflowError):
        return {}


def with_dates(
    objects: "Objects", tip: str | None, dates: dict[str, Dates], clock: Callable[[], float]
) -> str | None:
    """The remote's tip, or a commit on it that has these agents' dates."""
    before = objects.tree(tip) if tip else objects.empty_tree()
    files = {
        f"{agent}.json": File.of(json.dumps(skills, indent=0, sort_keys=True) + "\n")
        for agent, skills in dates.items()
        if skills
    }
    after = before.with_changes(files)
    if after.id == before.id:
        return tip
    return objects.write_commit(
        after, [tip] if tip else [], "Record when skills were used\n", clock(), COMMITTER
    )
