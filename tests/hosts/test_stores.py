"""Where each connected host's conversations are found, and what happens when its database cannot be read."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from skillforge.observe import logs
from tests.support.transcripts import (
    Exchange,
    Shell,
    codex,
    copilot,
    neutral,
    openclaw,
    opencode,
    opencode_2,
    pi,
    write_lines,
)

TWO = [Exchange("Build it", (Shell("make", "main.c:3: missing semicolon", 2),)), Exchange("Publish")]


def observed(forge):
    return [turn["prompt"] for turn in forge("observe", "--json").json]


def findings(forge, level="problem"):
    found = forge("doctor", "--no-model", "--json", status=None).json
    return " ".join(f"{one['text']} {one['fix']}" for one in found if one["level"] == level)


def as_connected_earlier(forge, **fields):
    path = forge.home / "connections.json"
    (connection,) = json.loads(path.read_text())["connections"]
    path.write_text(json.dumps({"connections": [connection | fields]}))


def change(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(statement)


@pytest.fixture
def database(stocked):
    stocked("connect", "opencode", "--past")
    (folder := Path.home() / ".local/share/opencode").mkdir(parents=True)
    return folder / "opencode.db"


def test_opencode_2_is_read_and_copies_by_an_upgrade_or_a_fork_count_once(stocked, database):
    opencode(database, TWO[:1])
    assert observed(stocked) == ["Build it"]
    skill = ("skill", {"status": "completed", "input": {"id": "notes"}, "content": []})
    opencode_2(database, TWO, tools=[skill])
    opencode_2(database, [*TWO, Exchange("Try again", TWO[0].commands)], "fork")
    turns = [(one["prompt"], one["skills"], one["errors"]) for one in stocked("observe", "--json").json]
    assert turns == [("Publish", ["notes"], []), ("Try again", [], ["real"])]
    assert observed(stocked) == [] and not findings(stocked)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("ALTER TABLE session_v2 RENAME TO session_v3", "its tables are of no known host"),
        ("ALTER TABLE session_message RENAME COLUMN data TO body", "no such column"),
    ],
)
def test_a_newer_database_is_named_and_left_alone(stocked, database, statement, cause):
    opencode_2(database, TWO)
    assert len(observed(stocked)) == 2
    change(database, statement)
    before = database.read_bytes()
    assert cause in stocked("observe", status=1).err
    assert cause in (found := findings(stocked)) and "upgrade skillforge" in found
    assert database.read_bytes() == before


def test_a_locked_or_half_written_database_is_reported_and_read_later(
    stocked, database, monkeypatch, tmp_path
):
    monkeypatch.setattr(logs, "_LOCK_SECONDS", 0)
    whole = opencode_2(database, TWO).read_bytes()
    with closing(sqlite3.connect(database)) as writer:
        writer.executescript(
            "PRAGMA cache_size = 1; BEGIN EXCLUSIVE; CREATE TABLE big AS SELECT zeroblob(1e6)"
        )
        assert "Another program is writing" in stocked("observe", status=1).err
        crashed = shutil.copytree(database.parent, tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert "cut short" in stocked("observe", crashed / database.name, status=1).err
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before

    database.write_bytes(whole[: len(whole) // 2])
    assert "malformed" in findings(stocked)
    database.write_bytes(whole)
    with closing(sqlite3.connect(database)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; DELETE FROM session_message")
        assert observed(stocked) == ["Build it", "Publish"]


def test_openclaws_database_is_read_for_every_agent_and_a_migrated_log_counts_once(stocked):
    agents = Path.home() / ".openclaw/agents"
    stocked("connect", "openclaw", "--past")
    as_connected_earlier(stocked, transcripts=[str(agents / "main/sessions")])
    write_lines(agents / "main/sessions/s1.jsonl", pi(TWO[:1]))
    write_lines(agents / "main/agent/codex-home/sessions/own.jsonl", codex([Exchange("A harness's copy")]))
    assert observed(stocked) == ["Build it"]

    path = openclaw(agents / "main/agent/openclaw-agent.sqlite", TWO)
    openclaw(path, [Exchange("From an email")], "mail")
    openclaw(agents / "later/agent/openclaw-agent.sqlite", [Exchange("Hello")], "s2")
    change(
        path,
        "CREATE TABLE session_windows AS SELECT 'mail' session_id, 'gmail' hook_external_content_source;"
        "INSERT INTO transcript_events VALUES ('s1', 99, 0, NULL, x'00ff')",
    )
    result = stocked("observe", "--json")
    assert [turn["prompt"] for turn in result.json] == ["Hello", "Publish"]
    assert "1 bad line" in result.err


def test_a_guest_in_an_openclaw_chat_is_not_the_user(stocked):
    stocked("connect", "openclaw", "--past")
    entries = list(pi(TWO))
    owner, guest = (one["message"] for one in entries if one.get("message", {}).get("role") == "user")
    owner["__openclaw"], guest["__openclaw"] = {"senderIsOwner": True}, {"senderIsOwner": False}
    write_lines(Path.home() / ".openclaw/agents/main/sessions/s1.jsonl", entries)
    assert observed(stocked) == ["Build it"]


def test_openclaws_endless_session_is_read_from_the_connection_on(stocked):
    stocked("connect", "openclaw")
    openclaw(Path.home() / ".openclaw/agents/main/agent/openclaw-agent.sqlite", TWO, start=time.time() - 30)
    assert observed(stocked) == ["Publish"]


def test_an_archived_codex_conversation_counts_once_on_an_earlier_connection(stocked):
    folder = Path.home() / ".codex"
    stocked("connect", "codex", "--past")
    as_connected_earlier(stocked, transcripts=[str(folder / "sessions")])
    read = write_lines(folder / "sessions/2026/01/02/a.jsonl", codex(TWO))
    assert len(observed(stocked)) == 2
    write_lines(folder / "archived_sessions/b.jsonl", codex([Exchange("Archived first")], "s2"))
    read.rename(folder / "archived_sessions/a.jsonl")
    assert observed(stocked) == ["Archived first"]
    assert "already connected" in stocked("connect", "codex").out


def test_only_copilots_own_log_is_read_in_its_moved_home(stocked, monkeypatch, tmp_path):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "moved"))
    stocked("connect", "copilot", "--past")
    monkeypatch.delenv("COPILOT_HOME")
    write_lines(tmp_path / "moved/session-state/s1/events.jsonl", copilot(TWO[:1]))
    write_lines(tmp_path / "moved/session-state/s1/files/made.jsonl", neutral([Exchange("The agent's own")]))
    assert observed(stocked) == ["Build it"]
    assert (tmp_path / "moved/hooks/skillforge.json").exists()


def test_a_connection_made_without_a_plugin_gains_it_and_an_edited_one_is_kept(stocked):
    stocked("connect", "pi")
    (plugin := Path.home() / ".pi/agent/extensions/skillforge.js").unlink()
    as_connected_earlier(stocked, hooks="")
    assert "connected without hooks" in findings(stocked, "advice")
    stocked("connect", "pi")
    plugin.write_text(edited := f"// Mine.\n{plugin.read_text()}")
    for command in ("connect", "disconnect"):
        assert "will not overwrite" in stocked(command, "pi", status=1).err
    assert plugin.read_text() == edited
