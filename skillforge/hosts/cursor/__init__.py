"""Cursor, the editor and its command line. Both need an account, so all this is from documents."""

import json

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class CursorHooks(Hooks):
    settings = "~/.cursor/hooks.json"
    can_stop = False
    # It may run Claude Code's hooks too. It gives them these names, at which they do nothing.
    moments = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "stop": "end",
    }

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any] | None":
        if fields.get("failure_type") == "permission_denied":
            return None
        result = fields.get("tool_output", fields.get("error_message"))
        if "tool_output" in fields and isinstance(result, str) and result.startswith("{"):
            try:  # noqa: SIM105, as contextlib is slow to import
                result = json.loads(result)
            except ValueError:
                pass
        return fields | {
            "session_id": fields.get("conversation_id") or fields.get("session_id"),
            "cwd": fields.get("cwd") or next(iter(fields.get("workspace_roots") or ()), ""),
            "tool_response": result.get("output", result) if isinstance(result, dict) else result,
            "exit_code": result.get("exitCode") if isinstance(result, dict) else None,
            "is_unseen": True,
        }

    def context(self, event: str, text: str) -> "dict[str, Any]":
        return {"additional_context": text} if text else {}

    def refusal(self, event: str, reason: str) -> "dict[str, Any]":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    home = "~/.cursor"
    skills = ("~/.agents/skills", "~/.cursor/skills")
    project_skills = (".agents/skills", ".cursor/skills")
    borrowed_skills = ("~/.claude/skills", ".claude/skills", "~/.codex/skills", ".codex/skills")
    transcripts = ("~/.cursor/projects",)
    log_patterns = ("*/agent-transcripts",)
    hooks = CursorHooks()
    reader_at = "transcript.CursorReader"


HOST = Cursor()
