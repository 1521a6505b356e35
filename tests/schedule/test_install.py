"""PATH holds git and a stand-in for crontab, so the machine's own schedulers are out of reach."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from skillforge.learn.outlook import outlook

CRONTAB = """#!/bin/sh
[ "$1" = - ] && exec /bin/cat > "$HOME/table"
exec /bin/cat "$HOME/table"
"""


@pytest.fixture(autouse=True)
def table(stocked, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    (folder / "crontab").write_text(CRONTAB)
    (folder / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    (Path.home() / "table").write_text("@daily backup\n")
    return Path.home() / "table"


def test_the_timer_runs_a_cycle_and_can_be_removed(stocked, table, home):
    assert "every 2 hours" in stocked("schedule", "install").words
    command = table.read_text().splitlines()[1].split(" ", 5)[5]
    subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(Path.home())}, check=True)
    assert outlook(home, "default").next_run > 0
    assert "Removed the cron timer" in stocked("schedule", "remove").words
    assert table.read_text() == "@daily backup\n"
    assert "no timer" in stocked("schedule", "remove").words


def test_the_most_eager_agent_sets_the_pace(stocked):
    assert stocked("schedule", "install", "--preset", "frugal", "--json").json["hours"] == 12
    assert stocked("config", "get", "schedule.preset").out == "frugal\n"
    stocked("agent", "new", "busy")
    stocked("--agent", "busy", "config", "set", "schedule.preset", "aggressive")
    assert "does not match" in stocked("schedule", "show").words
    assert stocked("schedule", "install", "--preset", "relaxed", "--json").json["hours"] == 1


def test_it_says_how_to_give_the_timer_a_key_and_stores_none(stocked, table, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter2")
    stocked("config", "set", "model.api_key_env", "MY_KEY")
    assert "MY_KEY=... at the top of `crontab -e`" in stocked("schedule", "install").words
    assert "hunter2" not in table.read_text() + (stocked.home / "timer.sh").read_text()


def test_a_missing_scheduler_changes_nothing(stocked):
    assert "no working systemd" in stocked.refuses(
        "schedule", "install", "--scheduler", "systemd", "--preset", "frugal"
    )


def test_the_timer_carries_the_variables_that_move_a_host(stocked, monkeypatch, tmp_path):
    given = {"CLAUDE_CONFIG_DIR": "~/my claude", "CODEX_HOME": "codex", "ANTHROPIC_API_KEY": "hunter2"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    stocked("schedule", "install")
    words = shlex.split((stocked.home / "timer.sh").read_text(), comments=True)
    carried = dict(word.split("=", 1) for word in words if "=" in word)
    assert carried.keys() == {"PATH", "SKILLFORGE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"}
    assert carried["CLAUDE_CONFIG_DIR"] == str(Path.home() / "my claude")
    assert carried["CODEX_HOME"] == str(tmp_path / "codex")
