"""Settings for the stall guard."""

from collections.abc import Callable
from typing import Any

from skillforge.core.settings.setting import Setting

# Each threshold's name, default, least value and meaning.
_LIMITS = (
    ("repeat_warn", 3, 2, "Identical calls in a row, with one result, that earn a notice."),
    ("repeat_stop", 5, 2, "Identical calls in a row, with one result, that abort."),
    ("near_warn", 6, 2, "As repeat_warn, for calls that differ only in request ids and timestamps."),
    ("near_stop", 12, 2, "As repeat_stop, for calls that differ only in request ids and timestamps."),
    ("notice_steps", 4, 1, "Steps in a row with nothing new that earn a notice."),
    ("replan_steps", 8, 1, "Steps with nothing new, among the last replan_window, that call for a new plan."),
    ("replan_window", 10, 1, "How many of the latest steps replan_steps looks at."),
    ("ask_steps", 12, 1, "Steps in a row with nothing new after which the agent must ask the user."),
    ("abort_steps", 8, 1, "Steps in a row, each with a call and result seen before, that abort."),
    ("milestone_steps", 120, 1, "Steps without a verified milestone that earn a notice."),
    ("step_budget", 100, 1, "The steps that one request is expected to take at most."),
    ("spin_percent", 75, 1, "The part of step_budget from which an agent may be spinning."),
    ("spin_compactions", 2, 1, "The compactions from which an agent may be spinning."),
    ("poll_seconds", 30, 1, "The pause before a repeated call that makes it polling."),
    ("poll_minutes", 60, 0, "How long polling may go on with no change."),
    ("poll_count", 40, 0, "How many polls may show no change."),
)
LIMITS = {
    name: Setting(f"stalls.{name}", usual, meaning, (), least) for name, usual, least, meaning in _LIMITS
}
MODE = Setting(
    "stalls.mode", "advise", "What the guard does about a stall.", ("observe", "advise", "enforce")
)
SETTINGS = (MODE, *LIMITS.values())


def limits(lookup: Callable[[str], Any] | None = None) -> dict[str, Any]:
    """Every threshold by its short name: what `lookup` gives for its key, or else its default."""
    return {name: lookup(one.key) if lookup else one.default for name, one in LIMITS.items()}
