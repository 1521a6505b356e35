"""Settings for reading transcripts and scoring turns."""

from skillforge.core.settings.setting import Setting

_SIGNALS = (
    ("user_correction", 0.9, "the user says that earlier work was wrong"),
    ("explicit_instruction", 0.9, "the user gives a standing instruction"),
    ("skill_ineffective", 0.85, "a skill was loaded and the turn still ended in a real error"),
    ("error_recovered", 0.8, "an error was followed by the same aim achieved"),
    ("known_weakness", 0.7, "the turn touches a weakness in the competence memo"),
    ("repeated_task", 0.7, "a similar request has succeeded in three conversations with no skill"),
    ("complex_task", 0.5, "the turn has more than 8 tool calls"),
)
WEIGHTS = {name: weight for name, weight, _ in _SIGNALS}

SETTINGS = (
    Setting("observe.paths", [], "Transcript files and folders that `observe` reads when it is given none."),
    Setting(
        "observe.idle_minutes", 30.0, "How long a log must lie still before its unfinished turn is read."
    ),
    Setting("signals.threshold", 0.7, "The score from which a turn is worth reflecting on."),
    *(Setting(f"signals.{name}", weight, f"The score when {when}.") for name, weight, when in _SIGNALS),
)
