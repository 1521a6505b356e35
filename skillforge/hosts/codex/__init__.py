"""Codex."""

import os

from skillforge.hosts import Hooks, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skillforge.hosts.headless import Preset
    from skillforge.hosts.trial import TrialClient
    from skillforge.transcripts.reader import Reader


class CodexHooks(Hooks):
    settings = "$CODEX_HOME/hooks.json"
    trust = (
        "Codex skips a hook until you trust it, and again whenever it changes.",
        "Start codex, type /hooks and trust skillforge's.",
    )
    first_run = "Trust them with /hooks in Codex, then start a new conversation."

    def stop(self, reason: str) -> "dict[str, Any]":
        """Ask for nothing: Codex cannot be stopped, and ignores a refusal that asks for it."""
        return {}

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

    def transcripts_now(self, recorded: list[str]) -> list[str]:
        archives = [os.path.join(os.path.dirname(folder), "archived_sessions") for folder in recorded]
        return list(dict.fromkeys(recorded + archives))

    def reader(self) -> "type[Reader]":
        from skillforge.hosts.codex.transcript import CodexReader

        return CodexReader

    def preset(self) -> "Preset":
        from skillforge.hosts.codex.headless import PRESET

        return PRESET

    def trial_client(self) -> "TrialClient":
        from skillforge.hosts.codex.trial import CodexTrial

        return CodexTrial()


def read_config(folder: str | os.PathLike[str]) -> "dict[str, Any]":
    """Return the settings in a CODEX_HOME, or none if they cannot be read."""
    import tomllib

    try:
        with open(f"{folder}/config.toml", encoding="utf-8-sig") as stream:
            return tomllib.loads(stream.read())
    except (OSError, ValueError):
        return {}


HOST = Codex()
