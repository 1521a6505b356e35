"""Settings for what is learned, when, and who has the last word."""

from typing import NamedTuple

from skillforge.core.settings.setting import Setting


class Preset(NamedTuple):
    cycle_hours: int
    daily_runs: int


PRESETS = {
    "frugal": Preset(12, 2),
    "relaxed": Preset(4, 6),
    "balanced": Preset(2, 12),
    "aggressive": Preset(1, 24),
}

SETTINGS = (
    Setting("learn.enabled", True, "The master switch. Off, no machine learns or tidies anything."),
    Setting("learn.facts", True, "Distil facts, competence and strategies into memory."),
    Setting("learn.skills", True, "Improve skills and write new ones."),
    Setting("learn.curate", True, "Merge and retire learned skills."),
    Setting("learn.consolidate_workspace", True, "Tidy instruction files."),
    Setting("learn.consolidate_memory", True, "Tidy memory files."),
    Setting("learn.exclude", [], "Project folders, or patterns for them, whose conversations are left out."),
    Setting(
        "autonomy",
        "auto",
        "With `review`, every change by a machine waits as a proposal.",
        ("auto", "review"),
    ),
    # A list of names and not a switch, so that one line cannot lift the hold for every agent.
    Setting(
        "instructions.auto_apply_for",
        [],
        "The agents, each by name, whose changes to instruction files need no approval.",
    ),
    Setting("proposals.max_open", 20, "The most proposals that may wait for one agent.", minimum=1),
    Setting("proposals.expire_days", 30, "How long a proposal waits before it is closed.", minimum=1),
    Setting(
        "schedule.mode",
        "scheduled",
        "With `on-demand`, `run` only observes, and the other passes wait for their own commands.",
        ("scheduled", "on-demand"),
    ),
    Setting("schedule.preset", "balanced", "How often the passes run.", tuple(PRESETS)),
    Setting("schedule.min_turns", 4, "The fewest new turns for which `run` calls the model.", minimum=1),
    Setting(
        "schedule.force_days", 7, "After this many days, `run` reflects even if no turn scored.", minimum=1
    ),
    Setting("schedule.max_agents", 5, "The most agents that one cycle calls the model for.", minimum=1),
    Setting("budget.daily_runs", 0, "The most reflections for one agent in a day. 0 takes the preset's."),
)
