"""Settings for reflection, and for what it gives back to an agent."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("reflect.conversations", 5, "The most conversations that one reflection reads.", minimum=1),
    Setting(
        "reflect.packet_tokens",
        16_000,
        "The most tokens of turns, memory and skill text that one reflection reads.",
        minimum=500,
    ),
    Setting("reflect.catalogue_tokens", 8000, "The most tokens that the list of skills takes.", minimum=100),
    Setting("reflect.quote_evidence", True, "Whether commits and proposals quote the words behind a lesson."),
    Setting(
        "learn.max_skills",
        200,
        "How many learned skills stay before the least recently used goes.",
        minimum=1,
    ),
    Setting("context.characters", 9000, "The most characters that `context` prints.", minimum=100),
)
