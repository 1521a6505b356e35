"""How to use a coding agent's login as a plain model. Prompts quote untrusted text, so tools are off."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skillforge.model.backend import NotServedError

Run = Callable[[list[str]], str]  # runs the client with these arguments and gives its output
_INSTRUCTIONS = "Follow the instructions in the message."
_CODEX_TOOL_FEATURES = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
)
_CODEX_PLAIN_MODEL: dict[str, object] = {
    "apply_patch_tool_type": None,
    "base_instructions": _INSTRUCTIONS,
    "experimental_supported_tools": [],
    "model_messages": None,
    "multi_agent_version": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "tool_mode": None,
}


class Preset(NamedTuple):
    product: str
    provider: str
    arguments: Callable[[Run, Path], list[str]]  # also given a scratch folder
    added_tokens: int  # the client's own prompt, rounded up


def _claude(run: Run, scratch: Path) -> list[str]:
    return [
        "--print",
        "--tools=",
        "--strict-mcp-config",
        "--safe-mode",  # no hooks, skills, plugins or CLAUDE.md; `--bare` would ignore the login too
        "--no-session-persistence",
        f"--system-prompt={_INSTRUCTIONS}",
    ]


def _codex(run: Run, scratch: Path) -> list[str]:
    """Some of Codex's tools have no switch and come from its catalogue of models, so it gets a bare copy."""
    try:
        bundled = json.loads(run(["debug", "models", "--bundled"]))["models"]
        models = [model | _CODEX_PLAIN_MODEL for model in bundled]
    except (ValueError, LookupError, TypeError) as error:
        raise NotServedError(
            "Codex did not list its models, so its tools cannot be switched off.",
            "Upgrade Codex and skillforge, or choose another model.",
        ) from error
    catalogue = scratch / "models.json"
    catalogue.write_text(json.dumps({"models": models}), "utf-8")
    return [
        "exec",
        "--skip-git-repo-check",
        "--ephemeral",
        "--sandbox=read-only",
        "--ignore-user-config",  # and so the MCP servers in it; the login is still read
        *(f"--disable={feature}" for feature in _CODEX_TOOL_FEATURES),
        f"--config=model_catalog_json={json.dumps(str(catalogue), ensure_ascii=False)}",
        "--config=web_search=disabled",
        "--config=tools.experimental_request_user_input.enabled=false",
        "--config=skills.include_instructions=false",
    ]


PRESETS = {
    "claude": Preset("Claude Code", "Anthropic", _claude, 500),
    "codex": Preset("Codex", "OpenAI", _codex, 1000),
}
