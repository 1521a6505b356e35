"""Codex."""

import os

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class CodexHooks(Hooks):
    settings = "$CODEX_HOME/hooks.json"
    can_stop = False  # it ignores a refusal that asks for it
    trust = (
        "Codex skips a hook until you trust it, and again whenever it changes.",
        "Start codex, type /hooks and trust skillforge's.",
    )
    first_run = "Trust them with /hooks in Codex, then start a new conversation."

    def advice(self, settings: str) -> list[tuple[str, str]]:
        folder = os.path.dirname(settings)
        features = read_config(folder).get("features")
        if isinstance(features, dict) and features.get("omit_skill_descriptions") is False:
            return []
        reason = "Codex lists skills without their descriptions, so it must guess when to use one."
        return [(reason, f"Put omit_skill_descriptions = false under [features] in {folder}/config.toml.")]


class Codex(Host):
    name = "codex"
    title = "Codex"
    variables = {"CODEX_HOME": "~/.codex"}
    home = "$CODEX_HOME"
    skills = rivals = ("~/.agents/skills", "$CODEX_HOME/skills")
    project_skills = (".agents/skills", ".codex/skills")
    project_rivals = skills + project_skills
    lists_rivals = True
    listing_characters = 20_000
    plugin_skills = ("$CODEX_HOME/plugins/cache/*/*/*/skills",)
    transcripts = ("$CODEX_HOME/sessions", "$CODEX_HOME/archived_sessions")
    hooks = CodexHooks()
    reader_at = "transcript.CodexReader"
    preset_at = "headless.PRESET"
    trial_client_at = "trial.CodexTrial"

    def transcripts_now(self, recorded: list[str]) -> list[str]:
        archives = [os.path.join(os.path.dirname(folder), "archived_sessions") for folder in recorded]
        return list(dict.fromkeys(recorded + archives))


def read_config(folder: str | os.PathLike[str]) -> "dict[str, Any]":
    """Return the settings in a CODEX_HOME, or none if they cannot be read."""
    import tomllib

    try:
        with open(f"{folder}/config.toml", encoding="utf-8-sig") as stream:
            return tomllib.loads(stream.read())
    except (OSError, ValueError):
        return {}


HOST = Codex()
