"""Claude Code."""

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ClaudeHooks(Hooks):
    settings = "$CLAUDE_CONFIG_DIR/settings.json"

    def reloading_skills(self, event: str, answer: "dict[str, Any]") -> "dict[str, Any]":
        output = answer.get("hookSpecificOutput", {"hookEventName": event})
        return answer | {"hookSpecificOutput": output | {"reloadSkills": True}}


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    variables = {"CLAUDE_CONFIG_DIR": "~/.claude"}
    home = "$CLAUDE_CONFIG_DIR"
    skills = project_rivals = ("$CLAUDE_CONFIG_DIR/skills",)
    project_skills = (".claude/skills",)
    listing_characters = 20_000
    plugin_skills = ("$CLAUDE_CONFIG_DIR/plugins/cache/*/*/*/skills",)
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    follows_imports = True
    memory_bytes = 25_000
    transcripts = ("$CLAUDE_CONFIG_DIR/projects",)
    hooks = ClaudeHooks()
    reader_at = "transcript.ClaudeReader"
    preset_at = "headless.PRESET"
    trial_client_at = "trial.ClaudeTrial"

    def holds_conversation(self, path: str) -> bool:
        is_aside = "/subagents/" in path or "/tool-results/" in path
        return not is_aside and super().holds_conversation(path)

    def part_folders(self, settings: str, project: str) -> dict[str, str]:
        folder = f"{project}/.claude" if project else settings.rpartition("/")[0]
        return {"subagents": f"{folder}/agents", "commands": f"{folder}/commands"}


HOST = Claude()
