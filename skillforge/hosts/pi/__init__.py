"""pi."""

import os
import re

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def lines_read(output: str) -> str:
    """Drop the footer of a partial read, which the stall guard would take for a new line of the file."""
    return re.sub(r"\n\n\[[^\n]*Use offset=\d+ to continue\.\]$", "", output)


class PiHooks(Hooks):
    settings = "$PI_CODING_AGENT_DIR/extensions/skillforge.js"
    is_plugin = True
    first_run = "Start pi again, or type /reload."

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any]":
        for block in fields.get("tool_response", ()) if fields.get("tool_name") == "read" else ():
            if "text" in block:
                block["text"] = lines_read(block["text"])
        return fields


class Pi(Host):
    name = title = "pi"
    variables = {
        "PI_CODING_AGENT_DIR": "~/.pi/agent",
        "PI_CODING_AGENT_SESSION_DIR": "$PI_CODING_AGENT_DIR/sessions",
    }
    home = "$PI_CODING_AGENT_DIR"
    skills = ("~/.agents/skills", "$PI_CODING_AGENT_DIR/skills")
    project_skills = (".agents/skills", ".pi/skills")
    rivals = ("$PI_CODING_AGENT_DIR/skills",)
    project_rivals = (".pi/skills",)
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    transcripts = ("$PI_CODING_AGENT_SESSION_DIR",)
    hooks = PiHooks()
    reader_at = "transcript.PiReader"

    def place(self, variable: str) -> str:
        """The setting sessionDir also moves the sessions. A relative one is no single folder."""
        if variable == "PI_CODING_AGENT_SESSION_DIR" and not os.environ.get(variable):
            folder = os.path.expanduser(_setting(self.place("PI_CODING_AGENT_DIR"), "sessionDir"))
            if os.path.isabs(folder):
                return folder
        return super().place(variable)


def _setting(folder: str, name: str) -> str:
    from skillforge.text.jsonc import Document

    try:
        with open(os.path.expanduser(f"{folder}/settings.json"), encoding="utf-8") as stream:
            return str(Document(stream.read()).value[name])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


HOST = Pi()
