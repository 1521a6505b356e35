"""pi."""

import re

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skillforge.transcripts.reader import Reader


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
    variables = {"PI_CODING_AGENT_DIR": "~/.pi/agent"}
    skills = ("~/.agents/skills", "$PI_CODING_AGENT_DIR/skills")
    project_skills = (".agents/skills", ".pi/skills")
    rivals = ("$PI_CODING_AGENT_DIR/skills",)
    project_rivals = (".pi/skills",)
    installed_skills = (".agents/skills/*", ".pi/agent/skills/*")
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    transcripts = ("$PI_CODING_AGENT_DIR/sessions",)
    hooks = PiHooks()

    def reader(self) -> "type[Reader]":
        from skillforge.hosts.pi.transcript import PiReader

        return PiReader


HOST = Pi()
