"""OpenCode."""

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge.transcripts.reader import Reader


class OpenCodeHooks(Hooks):
    settings = "$XDG_CONFIG_HOME/opencode/plugins/skillforge.js"
    is_plugin = True
    first_run = "Start OpenCode again."


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    variables = {"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share"}
    skills = ("~/.agents/skills", "$XDG_CONFIG_HOME/opencode/skills")
    project_skills = (".agents/skills", ".opencode/skills")
    borrowed_skills = ("~/.claude/skills", ".claude/skills")
    rivals = ("$XDG_CONFIG_HOME/opencode/skills",)
    project_rivals = (".opencode/skills",)
    installed_skills = (".agents/skills/*", ".claude/skills/*", ".config/opencode/skills/*")
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    transcripts = ("$XDG_DATA_HOME/opencode/opencode.db",)
    hooks = OpenCodeHooks()

    def reader(self) -> "type[Reader]":
        from skillforge.hosts.opencode.transcript import OpenCodeReader

        return OpenCodeReader


HOST = OpenCode()
