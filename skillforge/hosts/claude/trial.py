"""How Claude Code answers a test."""

import glob
import json
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from skillforge.hosts.claude import HOST, ClaudeHooks
from skillforge.hosts.headless import Run
from skillforge.hosts.registry import locate
from skillforge.hosts.trial import WORD_JOINER, Event, Reply, TrialClient, read_settings

_SWITCHES = {
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "0",  # the list of skills is one
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
}
# Of the user's settings, only these are passed on: the login, the gateway and the model.
_KEPT = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "env", "model")
_INSTRUCTIONS = (*HOST.instruction_files, "CLAUDE.local.md", ".claude/rules/**")
_READ = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeTrial(TrialClient):
    added_tokens = 6000
    escapes = {"@": f"{WORD_JOINER}@"}  # a mention starts a word
    own_names = (".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")

    def model(self) -> str:
        return os.environ.get("ANTHROPIC_MODEL") or str(_kept_settings().get("model", ""))

    def variables(self, scratch: Path) -> AbstractContextManager[dict[str, str]]:
        return nullcontext(_SWITCHES)

    def arguments(self, run: Run, scratch: Path) -> list[str]:
        kept = _kept_settings()
        above = [glob.escape(str(folder).rstrip("/")) for folder in scratch.parents]
        settings = kept | {
            "env": {**(kept.get("env") or {}), **_SWITCHES},
            "claudeMdExcludes": [f"{folder}/{name}" for folder in above for name in _INSTRUCTIONS],
            "disableAllHooks": True,
            "disableSkillShellExecution": True,
            # Else `@path` in a skill, or in the arguments that the model gives one, attaches any file.
            "permissions": {"blockReadsOutsideWorkingDirectories": True},
        }
        path = scratch / "settings.json"  # a file, since other users can see arguments
        path.write_text(json.dumps(settings), "utf-8")
        (scratch / ".git").mkdir()  # it looks for skills in each folder up to a repository's root
        return [
            "--print",
            "--output-format=json",
            "--setting-sources=project",
            f"--settings={path}",
            "--strict-mcp-config",
            "--no-session-persistence",
            "--permission-mode=dontAsk",  # refuses what it would ask about, such as reading elsewhere
            "--tools=Skill,Read,Glob,Grep",
        ]

    def reply(self, events: list[Event]) -> Reply:
        for event in events:
            if event.get("type") == "result":
                text, usage = event.get("result") or "", event.get("usage") or {}
                error = (text or event["subtype"]) if event.get("is_error") else ""
                read = sum(usage.get(key) or 0 for key in _READ)
                return Reply(text, read, usage.get("output_tokens", 0), error)
        return Reply()


def _kept_settings() -> dict[str, Any]:
    settings = read_settings(locate(HOST, [ClaudeHooks.settings])[0])
    return {key: settings[key] for key in _KEPT if key in settings}
