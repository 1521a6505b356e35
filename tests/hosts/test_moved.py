"""Hosts whose folders a variable has moved."""

import json
from pathlib import Path

import pytest

from skillforge.hosts.registry import HOSTS
from skillforge.learn.reflect.catalogue import host_skills
from skillforge.transcripts.turn import Turn
from tests.support.library import skill_text, write_files
from tests.support.model import ScriptedModel
from tests.support.reflection import CORRECTION
from tests.support.transcripts import Exchange, claude, opencode, pi, write_lines

HELLO = [Exchange("Total the invoices.")]


@pytest.mark.parametrize(
    ("host", "variable", "log", "links"),
    [
        ("openclaw", "OPENCLAW_STATE_DIR", "agents/main/sessions/a.jsonl", "skills"),
        ("openclaw", "OPENCLAW_HOME", ".openclaw/agents/main/sessions/a.jsonl", ".openclaw/skills"),
        ("pi", "PI_CODING_AGENT_DIR", "sessions/--work--/a.jsonl", "~/.agents/skills"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", "a.jsonl", "~/.agents/skills"),
    ],
)
def test_logs_and_links_follow_the_variable(stocked, monkeypatch, tmp_path, host, variable, log, links):
    moved = tmp_path / "moved [1]"
    monkeypatch.setenv(variable, str(moved))
    stocked("connect", host)
    stocked("status")
    monkeypatch.delenv(variable)
    write_lines(moved / log, pi(HELLO))
    assert len(stocked("observe", "--json").json) == 1
    assert (moved / Path(links).expanduser() / "notes").is_symlink()
    assert (Path.home() / ".agents").exists() == (host == "pi")


def test_a_setting_and_a_relative_database_move_the_logs(stocked, monkeypatch, tmp_path):
    write_files(Path.home(), {".pi/agent/settings.json": "\ufeff" + json.dumps({"sessionDir": "~/chats"})})
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_DB", "work.db")
    stocked("connect", "pi")
    stocked("connect", "opencode")
    write_lines(Path.home() / "chats/a.jsonl", pi(HELLO))
    (tmp_path / "opencode").mkdir()
    opencode(tmp_path / "opencode/work.db", HELLO)
    assert sorted(turn["host"] for turn in stocked("observe", "--json").json) == ["opencode", "pi"]


def test_a_move_after_connecting_is_named(stocked, monkeypatch, tmp_path):
    stocked("connect", "claude")
    stocked("connect", "pi")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(tmp_path / "chats"))
    assert f"pi uses {tmp_path}/chats" in stocked("status", status=3).words
    assert f"conversations in {tmp_path}/chats" in stocked("connect", "pi").words
    stocked("status")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    for command in (["connect", "claude"], ["doctor", "--no-model"]):
        assert (
            "skillforge disconnect claude && skillforge connect claude" in stocked(*command, status=3).words
        )
    stocked("disconnect", "claude")
    stocked("connect", "claude")
    stocked("status")


def test_the_model_is_told_of_a_skill_in_a_moved_folder(stocked, home, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    write_files(tmp_path, {"work/skills/ledger-audit/SKILL.md": skill_text("ledger-audit")})
    stocked("connect", "claude")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    with ScriptedModel(always={}) as model:
        model.configure(home)
        stocked("reflect", write_lines(tmp_path / "a.jsonl", claude([*HELLO, CORRECTION])))
    assert any("- ledger-audit (read-only)" in request.user for request in model.requests)


@pytest.mark.parametrize(
    ("host", "variable", "folder"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "plugins/cache/market/tools/1.0/skills"),
        ("codex", "CODEX_HOME", "skills"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/extensions/tools/skills"),
        ("copilot", "COPILOT_HOME", "skills"),
        ("qwen", "QWEN_HOME", "skills"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/skills"),
        ("pi", "PI_CODING_AGENT_DIR", "skills"),
        ("openclaw", "OPENCLAW_STATE_DIR", "workspace/skills"),
    ],
)
def test_every_hosts_own_skills_are_found_where_they_moved(
    home, monkeypatch, tmp_path, host, variable, folder
):
    write_files(tmp_path, {f"moved/{folder}/audit/SKILL.md": skill_text("audit")})
    turns = [Turn("t", "c", HOSTS[host].reader().host, "Hello.", None, "", True)]
    assert host_skills(turns, home.root) == {}
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert list(host_skills(turns, home.root)) == ["audit"]
