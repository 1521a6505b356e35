"""GitHub Copilot CLI."""

import re

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELL_TRAILER = r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*$"


def shell_result(text: str) -> tuple[str, int | None]:
    """Split a result into the command's output and its exit code, if it has one."""
    trailer = re.search(_SHELL_TRAILER, text[-150:]) if "exit code" in text[-40:] else None
    return (text.removesuffix(trailer[0]), int(trailer[1])) if trailer else (text, None)


class CopilotHooks(Hooks):
    settings = "$COPILOT_HOME/hooks/skillforge.json"
    can_stop = False

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any] | None":
        if parent := fields.get("parent_agent_id"):
            if "tool_name" not in fields:
                return None  # a subagent's prompt is no person's
            fields["session_id"] = parent
        if isinstance(result := fields.get("tool_result"), dict):
            fields["tool_response"], fields["exit_code"] = shell_result(result.get("text_result_for_llm", ""))
        return fields

    def messages(self, answer: "dict[str, Any]") -> "list[dict[str, Any]]":
        """It shows the person only lines of progress."""
        told = answer.pop("systemMessage", "")
        return [{"type": "progress", "message": told}, answer] if told else [answer]

    def context(self, event: str, text: str) -> "dict[str, Any]":
        return {"additionalContext": text} if text else {}


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    variables = {"COPILOT_HOME": "~/.copilot"}
    home = "$COPILOT_HOME"
    skills = ("~/.agents/skills", "$COPILOT_HOME/skills")
    project_skills = (".agents/skills", ".github/skills")
    borrowed_skills = (".claude/skills",)
    rivals = ("$COPILOT_HOME/skills",)
    project_rivals = (".github/skills",)
    instruction_files = ("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md")
    transcripts = ("$COPILOT_HOME/session-state",)
    log_patterns = ("*/events.jsonl",)  # the agent keeps files of its own beside it
    hooks = CopilotHooks()
    reader_at = "transcript.CopilotReader"


HOST = Copilot()
