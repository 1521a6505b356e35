"""Settings for consolidating a workspace."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting(
        "workspace.files",
        ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md"],
        "The files in a workspace that `consolidate` tidies.",
    ),
    Setting("workspace.days", 14, "How many days of `memory/YYYY-MM-DD.md` notes `consolidate` tidies."),
    Setting(
        "workspace.exclude",
        [],
        "Patterns of workspace files to keep out of commits, such as `USER.md`, or `*` for all. "
        "They are never changed, since that could not be undone.",
    ),
)
