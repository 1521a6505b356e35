"""Qwen Code."""

import re

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELL_REPORT = r"(?s)Command: .*?\nDirectory: [^\n]*\nOutput: (.*)\nError: .*?\nExit Code: (-?\d+)\n"
_READ_HEADER = r"^Showing lines \d+-\d+ of [^\n]*\n\n---\n\n"


def unwrapped(tool: object, text: str) -> tuple[str, int | None]:
    """Take a tool's output, and any exit code, out of the report that Qwen Code makes of it."""
    if tool == "run_shell_command" and (report := re.match(_SHELL_REPORT, text)):
        return "" if report[1] == "(empty)" else report[1], int(report[2])
    return re.sub(_READ_HEADER, "", text) if tool == "read_file" else text, None


class QwenHooks(Hooks):
    settings = "$QWEN_HOME/settings.json"
    can_stop = False  # it would only drop a result and go on

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any] | None":
        if fields["hook_event_name"] == "UserPromptSubmit" and not fields.get("prompt"):
            return None  # it fires after each tool call too
        result = fields.get("tool_response", fields.get("error"))
        if isinstance(text := result.get("llmContent") if isinstance(result, dict) else result, str):
            fields["tool_response"], fields["exit_code"] = unwrapped(fields.get("tool_name"), text)
        return fields


class Qwen(Host):
    name = "qwen"
    title = "Qwen Code"
    variables = {"QWEN_HOME": "~/.qwen", "QWEN_RUNTIME_DIR": "$QWEN_HOME"}
    home = "$QWEN_HOME"
    skills = ("~/.agents/skills", "$QWEN_HOME/skills")
    project_skills = (".agents/skills", ".qwen/skills")
    rivals = ("$QWEN_HOME/skills",)
    project_rivals = (".qwen/skills",)
    plugin_skills = ("$QWEN_HOME/extensions/*/skills",)
    instruction_files = ("QWEN.md", "AGENTS.md")
    follows_imports = True
    transcripts = ("$QWEN_RUNTIME_DIR/projects",)
    hooks = QwenHooks()
    reader_at = "transcript.QwenReader"


HOST = Qwen()
