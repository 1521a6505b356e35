"""OpenClaw, which is built on pi."""

import os
from dataclasses import replace

from skillforge.hosts import Host
from skillforge.hosts.workspace import DAILY_NOTES, Place

# It keeps memory out of group conversations, so it counts as two readers.
_IN_PRIVATE = frozenset({"openclaw in private"})
_EVERYWHERE = Place(_IN_PRIVATE | {"openclaw"}, most_characters=20_000)


class OpenClaw(Host):
    name = "openclaw"
    title = "OpenClaw"
    variables = {"OPENCLAW_HOME": "~", "OPENCLAW_STATE_DIR": "$OPENCLAW_HOME/.openclaw"}
    home = "$OPENCLAW_STATE_DIR"
    skills = ("~/.agents/skills", "$OPENCLAW_STATE_DIR/skills")
    project_skills = (".agents/skills",)
    follows_project_links = False  # it refuses a link that leads out of the project
    rivals = ("$OPENCLAW_STATE_DIR/workspace/skills", "~/.agents/skills")
    project_rivals = ("skills",)
    workspace_files = {
        "AGENTS.md": _EVERYWHERE,
        "SOUL.md": _EVERYWHERE,
        "IDENTITY.md": replace(_EVERYWHERE, subject="agent"),
        "USER.md": replace(_EVERYWHERE, subject="user", is_private=True),
        "MEMORY.md": Place(_IN_PRIVATE, is_private=True, most_lines=200, most_characters=20_000),
        DAILY_NOTES: Place(_IN_PRIVATE, is_private=True, is_daily=True, is_log=True),
    }
    transcripts = ("$OPENCLAW_STATE_DIR/agents",)
    log_patterns = ("*/sessions", "*/agent/openclaw-agent.sqlite")
    reader_at = "transcript.OpenClawReader"

    def transcripts_now(self, recorded: list[str]) -> list[str]:
        """An earlier version recorded each agent's `sessions`, or nothing if there was none yet."""
        roots = [path.rsplit(os.sep, 2)[0] if path.endswith("sessions") else path for path in recorded]
        return list(dict.fromkeys(roots)) or [os.path.expanduser("~/.openclaw/agents")]

    def holds_conversation(self, path: str) -> bool:
        return ".trajectory" not in os.path.basename(path) and super().holds_conversation(path)

    def skips(self, path: str) -> bool:
        """Once its state has moved, it loads nothing from the shared folder."""
        if path != "~/.agents/skills":
            return False
        state = self.place("OPENCLAW_STATE_DIR").replace("$OPENCLAW_HOME", self.place("OPENCLAW_HOME"))
        return os.path.expanduser(state) != os.path.expanduser("~/.openclaw")


HOST = OpenClaw()
