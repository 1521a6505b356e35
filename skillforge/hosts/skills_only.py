"""The hosts that get only skills, and any other that `connect --dir` serves.

They stand apart from `NAMES`, so that a project gets no links for a host that nobody there uses.
"""

from skillforge.hosts import Host

_SHARED = ".agents/skills"


class SkillsOnly(Host):
    """`skills` is inside `home` unless it is given. `variable` is one that moves `home`."""

    variables = {"XDG_CONFIG_HOME": "~/.config"}

    def __init__(
        self,
        name: str,
        title: str,
        home: str,
        project: str,
        skills: str = "",
        *,
        variable: str = "",
        follows_links: bool = True,
    ) -> None:
        self.name, self.title, self.home = name, title, f"${variable}" if variable else home
        self.skills, self.project_skills = (skills or f"{self.home}/skills",), (project,)
        self.follows_links = follows_links
        if variable:
            self.variables = {variable: home}


class Folder(Host):
    """A host that is known only by its folder of skills. A connection has that path for the host's name."""

    name, title = "dir", "The host of that folder"

    def __init__(self, path: str) -> None:
        self.skills = self.project_skills = (path,)


SKILLS_ONLY = (
    SkillsOnly("aider-desk", "AiderDesk", "~/.aider-desk", ".aider-desk/skills"),
    SkillsOnly("amp", "Amp", "$XDG_CONFIG_HOME/amp", _SHARED, "$XDG_CONFIG_HOME/agents/skills"),
    SkillsOnly(
        "antigravity",
        "Antigravity",
        "~/.gemini/antigravity*",
        _SHARED,
        "~/.gemini/config/skills",
        follows_links=False,
    ),
    SkillsOnly("augment", "Augment", "~/.augment", ".augment/skills"),
    SkillsOnly("bob", "IBM Bob", "~/.bob", ".bob/skills"),
    SkillsOnly("cline", "Cline", "~/.cline", ".cline/skills"),
    SkillsOnly("codebuddy", "CodeBuddy", "~/.codebuddy", ".codebuddy/skills"),
    SkillsOnly("continue", "Continue", "~/.continue", ".continue/skills"),
    SkillsOnly("cortex", "Cortex Code", "~/.snowflake/cortex", ".cortex/skills"),
    SkillsOnly("crush", "Crush", "~/.config/crush", ".crush/skills"),
    SkillsOnly("devin", "Devin for Terminal", "$XDG_CONFIG_HOME/devin", ".devin/skills"),
    SkillsOnly("droid", "Droid", "~/.factory", _SHARED),
    SkillsOnly("forgecode", "ForgeCode", "~/.forge", ".forge/skills"),
    SkillsOnly("goose", "Goose", "$XDG_CONFIG_HOME/goose", _SHARED, f"~/{_SHARED}"),
    SkillsOnly("grok", "Grok Build", "~/.grok", ".grok/skills", variable="GROK_HOME"),
    SkillsOnly("hermes", "Hermes Agent", "~/.hermes", ".hermes/skills", variable="HERMES_HOME"),
    SkillsOnly("junie", "Junie", "~/.junie", ".junie/skills"),
    SkillsOnly("kilo", "Kilo Code", "~/.kilo", _SHARED),
    SkillsOnly("kimi", "Kimi Code CLI", "~/.kimi*", _SHARED, f"~/{_SHARED}"),
    SkillsOnly("kiro", "Kiro", "~/.kiro", ".kiro/skills", follows_links=False),
    SkillsOnly("openhands", "OpenHands", "~/.openhands", ".openhands/skills"),
    SkillsOnly("qoder", "Qoder", "~/.qoder", ".qoder/skills"),
    SkillsOnly("roo", "Roo Code", "~/.roo", ".roo/skills"),
    SkillsOnly("rovodev", "Rovo Dev", "~/.rovodev", ".rovodev/skills"),
    SkillsOnly("tabnine", "Tabnine CLI", "~/.tabnine", ".tabnine/agent/skills", "~/.tabnine/agent/skills"),
    SkillsOnly("trae", "Trae", "~/.trae", ".trae/skills"),
    SkillsOnly("vibe", "Mistral Vibe", "~/.vibe", ".vibe/skills", variable="VIBE_HOME"),
    SkillsOnly("warp", "Warp", "~/.warp", _SHARED, f"~/{_SHARED}"),
    SkillsOnly("windsurf", "Windsurf", "~/.codeium/windsurf", ".windsurf/skills"),
    SkillsOnly("zed", "Zed", "$XDG_CONFIG_HOME/zed", _SHARED, f"~/{_SHARED}"),
    SkillsOnly("zencoder", "Zencoder", "~/.zencoder", ".zencoder/skills"),
)
