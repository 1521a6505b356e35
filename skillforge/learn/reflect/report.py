"""What a reflection did, and why it did not do the rest."""

from dataclasses import dataclass, field
from typing import Any

from skillforge.core.text import count

# A saved plan has the report of the dry run that made it under this key.
REPORT = "report"


@dataclass(frozen=True)
class Applied:
    target: str  # a skill's name, or facts, competence, strategies or instructions
    summary: str
    commit: str | None  # None in a dry run


@dataclass(frozen=True)
class Proposed:
    target: str
    summary: str
    proposal: str | None  # its id; None in a dry run


@dataclass(frozen=True)
class Dropped:
    target: str
    summary: str
    reason: str


@dataclass
class Reflection:
    run: str
    applied: list[Applied] = field(default_factory=list)
    proposed: list[Proposed] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    reviewed: list[str] = field(default_factory=list)  # the turns' ids
    left: int = 0  # turns that wait for a later run
    skipped: str = ""  # why no turn was reviewed
    model: str | None = None  # None if none was asked
    warnings: list[str] = field(default_factory=list)
    plan: dict[str, Any] = field(default_factory=dict)  # the items that passed

    def __str__(self) -> str:
        outcomes = {
            "learned": len(self.applied),
            "proposed": len(self.proposed),
            "dropped": len(self.dropped),
        }
        done = ", ".join(f"{number} {verb}" for verb, number in outcomes.items() if number)
        source = f" with {self.model}" if self.model else ""
        waiting = f" {count(self.left, 'turn')} left unread." if self.left else ""
        reviewed = f"Reviewed {count(len(self.reviewed), 'turn')}{source}"
        return self.skipped or f"{reviewed}: {done or 'nothing to save'}.{waiting}"

    def extend(self, later: "Reflection") -> None:
        """Add what a later reflection did."""
        self.applied += later.applied
        self.proposed += later.proposed
        self.dropped += later.dropped
        self.reviewed += later.reviewed
        self.warnings += later.warnings
        self.left = later.left

    def as_saved_plan(self) -> dict[str, Any]:
        return self.plan | {REPORT: {key: value for key, value in vars(self).items() if key != "plan"}}

    def add(self, target: str, summary: str, commit: str | None, proposal: str | None, dry_run: bool) -> None:
        if proposal:
            self.proposed.append(Proposed(target, summary, None if dry_run else proposal))
        else:
            self.applied.append(Applied(target, summary, None if dry_run else commit))
