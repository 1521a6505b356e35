"""Gemini CLI."""

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class GeminiHooks(Hooks):
    settings = "$GEMINI_CLI_HOME/.gemini/settings.json"
    moments = {
        **Hooks.moments,
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "AfterAgent": "end",
    }
    # It drops a prompt from a resumed conversation if start context was put before it.
    takes_context_at_start = False

    def refusal(self, event: str, reason: str) -> "dict[str, Any]":
        return {"decision": "deny", "reason": reason}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    variables = {"GEMINI_CLI_HOME": "~"}
    home = "$GEMINI_CLI_HOME/.gemini"
    skills = ("$GEMINI_CLI_HOME/.agents/skills", "$GEMINI_CLI_HOME/.gemini/skills")
    project_skills = (".agents/skills", ".gemini/skills")
    rivals = ("$GEMINI_CLI_HOME/.agents/skills",)
    project_rivals = (".agents/skills",)
    plugin_skills = ("$GEMINI_CLI_HOME/.gemini/extensions/*/skills",)
    instruction_files = ("GEMINI.md",)
    follows_imports = True
    transcripts = ("$GEMINI_CLI_HOME/.gemini/tmp",)
    hooks = GeminiHooks()
    reader_at = "transcript.GeminiReader"
    trial_client_at = "trial.GeminiTrial"

    def holds_conversation(self, path: str) -> bool:
        return "/chats/" in path


HOST = Gemini()
