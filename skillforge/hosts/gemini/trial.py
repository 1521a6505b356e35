"""How Gemini CLI answers a test. It always saves the conversation, so its home is the scratch folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from skillforge.hosts.gemini import HOST, GeminiHooks
from skillforge.hosts.headless import Run
from skillforge.hosts.registry import locate
from skillforge.hosts.trial import Event, Reply, TrialClient, read_settings

_LOGIN = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_SETTINGS = {
    "context": {"memoryBoundaryMarkers": []},  # no GEMINI.md from the folders above
    "experimental": {"enableAgents": False},
    "general": {"enableAutoUpdate": False},
    "hooksConfig": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
}
# Headless, it has no `activate_skill` unless a rule allows that.
_TOOLS = ["activate_skill", "glob", "grep_search", "list_directory", "read_file"]
_RULES = [
    {"toolName": _TOOLS, "decision": "allow", "priority": 900},
    {"toolName": "*", "decision": "deny", "priority": 800},
]


class GeminiTrial(TrialClient):
    added_tokens = 8000
    escapes = {"@": "\\@"}
    own_names = (".agents", ".env", ".gemini", "GEMINI.md")

    def model(self) -> str:
        return os.environ.get("GEMINI_MODEL") or str(_kept_settings().get("model", {}).get("name", ""))

    @contextmanager
    def variables(self, scratch: Path) -> Iterator[dict[str, str]]:
        theirs, ours = _settings_path().parent, scratch / ".gemini"
        ours.mkdir()
        (ours / "settings.json").write_text(json.dumps(_SETTINGS | _kept_settings()), "utf-8")
        for name in _LOGIN:
            if (theirs / name).exists():
                (ours / name).symlink_to(theirs / name)
        # It takes its key from the first `.env` on the way up, so there must be one here.
        keys = (path for path in (theirs / ".env", theirs.parent / ".env") if path.is_file())
        (ours / ".env").symlink_to(next(keys, os.devnull))
        # Skills load only in a trusted folder. This one has no settings, hooks or servers to trust.
        yield {"GEMINI_CLI_HOME": str(scratch), "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": "0"}

    def arguments(self, run: Run, scratch: Path) -> list[str]:
        policy = scratch / "policy.toml"
        policy.write_text(tomli_w.dumps({"rule": _RULES}), "utf-8")
        return ["--extensions=none", f"--policy={policy}", "--output-format=stream-json"]

    def reply(self, events: list[Event]) -> Reply:
        text = ""
        for event in events:
            match event:
                case {"type": "message", "role": "assistant", "content": piece}:
                    text += piece
                case {"type": "tool_use"}:
                    text = ""
                case {"type": "result", "status": "success", "stats": stats}:
                    return Reply(text, stats["input_tokens"], stats["total_tokens"] - stats["input_tokens"])
                case {"type": "result", "error": {"message": error}}:
                    return Reply(error=error)
        return Reply()


def _settings_path() -> Path:
    return locate(HOST, [GeminiHooks.settings])[0]


def _kept_settings() -> dict[str, Any]:
    """Return the user's way of logging in, and their model."""
    settings, kept = read_settings(_settings_path()), dict[str, Any]()
    match settings:
        case {"security": {"auth": auth}}:
            kept["security"] = {"auth": auth}
    match settings:
        case {"model": {"name": name}}:
            kept["model"] = {"name": name}
    return kept
