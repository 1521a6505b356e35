"""The repository as a plugin. `tests/clients/test_as_plugin.py` installs it in the real clients."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import skillforge
from skillforge.hosts import remember_skill

ROOT = Path(__file__).parents[2]
FILES = {
    "claude": (".claude-plugin/plugin.json", ".claude-plugin/hooks.json"),
    "codex": (".codex-plugin/plugin.json", ".codex-plugin/hooks.json"),
    "gemini": ("gemini-extension.json", "hooks/hooks.json"),
}


def read(path):
    return json.loads((ROOT / path).read_text())


def start(host, **variables):
    """Run the plugin's entry for the start of a conversation, and return its message to the person."""
    command = read(FILES[host][1])["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    root = {"extensionPath" if host == "gemini" else "CLAUDE_PLUGIN_ROOT": str(ROOT)}
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1", "cwd": os.getcwd()})
    done = subprocess.run(
        command, shell=True, input=event, env=os.environ | root | variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("systemMessage", "")


@pytest.mark.parametrize("host", FILES)
def test_the_plugin_is_in_step_with_the_program(host):
    manifest, hooks = map(read, FILES[host])
    assert manifest["version"] == skillforge.__version__
    installed = read(f"hooks/hosts/{host}.json")["hooks"]
    assert hooks["hooks"].keys() == installed.keys()
    for event, (group,) in hooks["hooks"].items():
        assert group["hooks"][0]["command"].endswith(f'/hooks/plugin.sh" {host} {event}')
        assert group["hooks"][0]["timeout"] == installed[event][0]["hooks"][0]["timeout"]
    skill = (ROOT / "skills" / remember_skill.NAME / "SKILL.md").read_bytes()
    assert remember_skill.skill_text("skillforge").startswith(skill + b"\n<!--")


@pytest.mark.parametrize(
    ("host", "variable"),
    [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("gemini", "GEMINI_CLI_HOME")],
)
def test_it_says_what_is_missing_and_stands_down_once_connected(stocked, monkeypatch, host, variable):
    fired = stocked.home / f"live/fired/{host}.SessionStart"
    monkeypatch.setenv(variable, str(Path.home() / "moved here"))
    assert "program is not on the PATH" in start(host, PATH=os.defpath)
    assert "no library yet" in start(host, SKILLFORGE_HOME="/nowhere")
    assert f"skillforge connect {host}" in start(host) and fired.exists()
    assert start(host) == ""
    stocked("connect", host)
    fired.unlink()
    assert start(host) == start(host, PATH=os.defpath) == "" and not fired.exists()
    stocked("disconnect", host)
    assert start(host) == "" and fired.exists()
