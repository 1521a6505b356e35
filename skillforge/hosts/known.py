"""Where each host keeps its skills, hooks and transcripts."""

import os
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError


class Host(NamedTuple):
    name: str
    title: str
    folder: Path  # its own, in the user's home
    skills: tuple[Path, ...]  # where links may go, by preference
    project_skills: tuple[str, ...]  # the same, inside a project
    transcripts: tuple[Path, ...]
    hooks: Path | None = None
    # The folders whose skill is loaded in place of a link of the same name, or as well as it.
    rivals: tuple[Path, ...] = ()
    project_rivals: tuple[str | Path, ...] = ()
    listing: int = 0  # the characters of names and descriptions that it shows the model whole; 0 is all

    def places(self, project: Path | None) -> list[Path]:
        return [project / folder for folder in self.project_skills] if project else list(self.skills)

    def rival_places(self, project: Path | None) -> list[Path]:
        return [project / folder for folder in self.project_rivals] if project else list(self.rivals)


def hosts() -> dict[str, Host]:
    """As this process's environment places them."""
    user = Path.home()
    shared, in_project = user / ".agents/skills", ".agents/skills"
    claude = _moved("CLAUDE_CONFIG_DIR", user / ".claude")
    codex = _moved("CODEX_HOME", user / ".codex")
    gemini_user = _moved("GEMINI_CLI_HOME", user)
    gemini = gemini_user / ".gemini"
    opencode = _moved("XDG_CONFIG_HOME", user / ".config") / "opencode"
    pi, openclaw = user / ".pi/agent", user / ".openclaw"
    known = (
        Host(
            "claude",
            "Claude Code",
            claude,
            (claude / "skills",),
            (".claude/skills",),
            (claude / "projects",),
            claude / "settings.json",
            project_rivals=(claude / "skills",),
            listing=20_000,
        ),
        Host(
            "codex",
            "Codex",
            codex,
            (shared, codex / "skills"),
            (in_project, ".codex/skills"),
            (codex / "sessions",),
            codex / "hooks.json",
            rivals=(shared, codex / "skills"),
            project_rivals=(shared, codex / "skills", in_project, ".codex/skills"),
            listing=20_000,
        ),
        Host(
            "gemini",
            "Gemini CLI",
            gemini,
            (gemini_user / in_project, gemini / "skills"),
            (in_project, ".gemini/skills"),
            (gemini / "tmp",),
            gemini / "settings.json",
            rivals=(gemini_user / in_project,),
            project_rivals=(in_project,),
        ),
        Host(
            "opencode",
            "OpenCode",
            opencode,
            (shared, opencode / "skills"),
            (in_project, ".opencode/skills"),
            (_moved("XDG_DATA_HOME", user / ".local/share") / "opencode/opencode.db",),
            rivals=(opencode / "skills",),
            project_rivals=(".opencode/skills",),
        ),
        Host(
            "pi",
            "pi",
            pi,
            (shared, pi / "skills"),
            (in_project, ".pi/skills"),
            (pi / "sessions",),
            rivals=(pi / "skills",),
            project_rivals=(".pi/skills",),
        ),
        Host(
            "openclaw",
            "OpenClaw",
            openclaw,
            (shared, openclaw / "skills"),
            (in_project,),
            tuple(sorted(openclaw.glob("agents/*/sessions"))),  # only its older JSONL logs have a reader
            rivals=(openclaw / "workspace/skills", shared),
            project_rivals=("skills",),
        ),
    )
    return {host.name: host for host in known}


def host_named(name: str) -> Host:
    known = hosts()
    if name not in known:
        raise SkillforgeError(f"There is no host named '{name}'.", f"The hosts are {', '.join(known)}.")
    return known[name]


def codex_shows_descriptions(hooks: str) -> bool:
    import tomllib

    try:
        features = tomllib.loads(Path(hooks).with_name("config.toml").read_text("utf-8-sig")).get("features")
    except (OSError, ValueError):
        return False
    return isinstance(features, dict) and features.get("omit_skill_descriptions") is False


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
