"""OpenCode."""

import os
import re

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PARTIAL_READ = r"(?s)<path>[^\n]*\n<type>file</type>\n<content>\n(.*)\n\n\([^\n]*\)\n</content>"


def lines_read(output: str) -> str:
    """Drop what version 1 puts around a file's lines, which the stall guard would take for new ones."""
    return found[1] if (found := re.match(_PARTIAL_READ, output)) else output


class OpenCodeHooks(Hooks):
    settings = "$XDG_CONFIG_HOME/opencode/plugins/skillforge.js"
    is_plugin = True
    first_run = "Start OpenCode again."

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any]":
        if fields.get("tool_name") == "read" and isinstance(output := fields.get("tool_response"), str):
            fields["tool_response"] = lines_read(output)
        return fields


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    variables = {
        "XDG_CONFIG_HOME": "~/.config",
        "XDG_DATA_HOME": "~/.local/share",
        "OPENCODE_DB": "$XDG_DATA_HOME/opencode/opencode.db",
    }
    home = "$XDG_CONFIG_HOME/opencode"
    skills = ("~/.agents/skills", "$XDG_CONFIG_HOME/opencode/skills")
    project_skills = (".agents/skills", ".opencode/skills")
    borrowed_skills = ("~/.claude/skills", ".claude/skills")
    rivals = ("$XDG_CONFIG_HOME/opencode/skills",)
    project_rivals = (".opencode/skills",)
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    transcripts = ("$OPENCODE_DB",)
    hooks = OpenCodeHooks()
    reader_at = "transcript.OpenCodeReader"

    def place(self, variable: str) -> str:
        """A relative OPENCODE_DB starts from the data folder."""
        if variable == "OPENCODE_DB" and (name := os.environ.get(variable)):
            return os.path.join("$XDG_DATA_HOME/opencode", name)
        return super().place(variable)


HOST = OpenCode()
