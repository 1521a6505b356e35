"""`status` and `doctor` when a connected host's conversations can no longer be read."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from skillforge.connect.live import Live
from skillforge.connect.silence import status_notes
from skillforge.features import open_context
from tests.support import transcripts
from tests.support.transcripts import START, Exchange, as_lines

HELLO = [Exchange("Total the invoices.")]
FOLDERS = {
    "claude": ".claude/projects/app",
    "codex": ".codex/sessions/2027/01/15",
    "gemini": ".gemini/tmp/app/chats",
    "pi": ".pi/agent/sessions/app",
    "copilot": ".copilot/session-state/one",
    "qwen": ".qwen/projects/app/chats",
    "cursor": ".cursor/projects/app/agent-transcripts/one",
    "openclaw": ".openclaw/agents/main/sessions",
}
NEW_FORMAT = b'{"v": 9, "who": "person", "says": "Total the invoices."}\n'


def write(host, name, data):
    """Write a log that is newer than all those before it."""
    path = Path.home() / FOLDERS[host] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    moment = time.time() + len(list(path.parent.iterdir()))
    os.utime(path, (moment, moment))
    return path


def named():
    return [note.topic for note in status_notes(open_context())]


def test_an_unknown_format_is_named_for_every_host(stocked):
    for host in FOLDERS:
        stocked("connect", host)
        write(host, "events.jsonl", NEW_FORMAT)
    assert sorted(named()) == sorted(FOLDERS)
    assert "Nothing is learned from Claude Code's new conversations" in stocked("status", status=3).words
    findings = stocked("doctor", "--no-model", "--json", status=3).json
    assert sorted(one["topic"] for one in findings if one["level"] == "problem") == sorted(FOLDERS)


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "pi"])
def test_renamed_records_are_named_until_a_conversation_is_read_again(stocked, host):
    good = as_lines(getattr(transcripts, host)(HELLO))
    os.utime(write(host, "old.jsonl", NEW_FORMAT), (1, 1))
    stocked("connect", host)
    assert named() == []
    write(host, "a.jsonl", good)
    assert named() == []
    write(host, "b.jsonl", good.replace(b'"user', b'"human').replace(b'"User', b'"Human'))
    assert named() == [host]
    write(host, "c.jsonl", good)
    assert named() == []


def test_what_is_no_conversation_raises_no_alarm_but_three_empty_ones_do(stocked):
    stocked("connect", "claude")
    stocked("connect", "codex")
    write("claude", "sessions-index.json", b'{"version": 1}')
    write("claude", "one/subagents/journal.jsonl", NEW_FORMAT)
    write("claude", "blank.jsonl", b"")
    write("claude", "begun.jsonl", b'{"type": "user", "mess')
    write("claude", "closed.jsonl", b'{"type": "file-history-snapshot"}\n')
    header = as_lines([next(transcripts.codex(HELLO))])
    write("codex", "a.jsonl", header)
    write("codex", "b.jsonl", header)
    assert named() == []
    write("codex", "c.jsonl", header)
    write("claude", "packed.jsonl.br", bytes(range(256)))
    assert sorted(named()) == ["claude", "codex"]


def test_a_databases_latest_conversation_decides(stocked):
    stocked("connect", "opencode")
    path = Path.home() / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    transcripts.opencode(path, HELLO, "s1")
    transcripts.opencode(path, HELLO, "s2", START + 100)
    assert named() == []
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE message SET data = replace(data, 'role', 'speaker') WHERE session_id = 's2'")
    assert named() == ["opencode"]
    transcripts.opencode(path, HELLO, "s3", START + 200)
    assert named() == []


def test_doctor_notices_a_turn_that_left_no_transcript(stocked):
    stocked("connect", "claude")
    Live(stocked.home).mark_fired("claude", "Stop")
    assert "left no transcript" in stocked("doctor", "--no-model").words
    write("claude", "a.jsonl", as_lines(transcripts.claude(HELLO)))
    assert "left no transcript" not in stocked("doctor", "--no-model").words
