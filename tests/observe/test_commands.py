import json
import subprocess
import time

import pytest

from skillforge import Library
from tests.support.transcripts import Exchange, Shell, claude, write_lines

DAY = 86400
SCRIPT = [
    Exchange("Write the notes", (Shell("curl $URL", "HTTP 503", 22),), "notes"),
    Exchange("金额单位弄错了"),
]


def run(*arguments):
    return subprocess.run(["skillforge", *map(str, arguments)], capture_output=True, text=True)


def test_observe_prints_each_new_turn_once(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", claude(SCRIPT))
    first, second = json.loads(run("observe", log, "--json").stdout)
    assert (
        first.items()
        >= {
            "conversation": "s1",
            "prompt": "Write the notes",
            "tool_calls": 2,
            "errors": ["transient"],
            "correction": False,
            "interrupted": False,
            "skills": ["notes"],
            "signals": [],
            "score": 0,
        }.items()
    )
    assert (second["correction"], second["signals"], second["score"]) == (True, ["user_correction"], 0.9)
    assert json.loads(run("observe", log, "--json").stdout) == []
    assert "2 new turns in 1 transcript; 1 worth" in run("--agent", "other", "observe", log).stdout


def test_a_file_that_is_no_transcript_is_one_line_of_error(tmp_path):
    (tmp_path / "notes.txt").write_text("Hello\n")
    result = run("observe", "notes.txt")
    assert (result.returncode, result.stdout) == (1, "")
    assert "notes.txt is not a transcript" in result.stderr


def test_a_dry_run_keeps_nothing(tmp_path, home):
    assert (
        len(Library().observe(write_lines(tmp_path / "log.jsonl", claude(SCRIPT)), dry_run=True).turns) == 2
    )
    assert not home.root.exists()


def test_settings_and_the_memo_reach_the_scores(tmp_path):
    write_lines(tmp_path / "user/logs/log.jsonl", claude(SCRIPT))
    library = Library()
    assert "No transcripts are watched" in library.observe().warnings[0]
    library.config_set("observe.paths", ["~/logs", "~/gone"])
    library.config_set("signals.user_correction", 0.4)
    (library.path() / "memory").mkdir()
    (library.path() / "memory/COMPETENCE.md").write_text("- Bad at writing notes.\n")
    report = library.observe()
    assert [turn.score for turn in report.turns] == [0.7, 0.4]
    assert "gone does not exist" in report.warnings[0]


def fail_after_the_first_day(folder, start, days):
    for number in range(8 * days):
        script = [Exchange("Notes", (Shell("make", "KeyError: 3", int(number >= 8)),), "notes")]
        write_lines(
            folder / f"logs/{number}.jsonl", claude(script, f"s{number}", start + 99 + number * DAY // 8)
        )
    Library().observe(folder / "logs")


@pytest.fixture
def bad_commit(tmp_path):
    """A skill that worked for a day, was then taught something, and failed from then on."""
    start = int(time.time()) - 5 * DAY
    Library(clock=lambda: start).new("notes", "Write notes. Use when asked for notes.")
    lesson = Library(clock=lambda: start + DAY).teach("notes", "Always pass --fast.").commit
    Library(clock=lambda: start + 2 * DAY).teach("notes", "Sign them.")
    fail_after_the_first_day(tmp_path, start, days=3)
    return lesson[:7]


def test_stats_and_status_name_the_bad_commit_until_it_is_reverted(bad_commit):
    for command in ("stats", "status"):
        assert f"skillforge revert {bad_commit}" in run(command).stdout
    (notes,) = json.loads(run("stats", "notes", "--json").stdout)
    assert (notes["verdict"], notes["ineffective"]) == ("ineffective", {"hits": 16, "of": 24})
    assert [version["uses"] for version in notes["versions"]] == [8, 8, 8]
    Library().revert(bad_commit)
    assert Library().stats()[0].regression is None
    assert [note.topic for note in Library().status().notes] == ["observed"]


def test_an_upstream_change_is_blamed_on_the_update_that_brought_it(tmp_path):
    start = int(time.time()) - 5 * DAY
    (skill := tmp_path / "bundle/skills/notes/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: notes\ndescription: Write notes.\n---\nRun make.\n")
    Library(clock=lambda: start).add(str(tmp_path / "bundle"))
    skill.write_text(skill.read_text().replace("make", "make fast"))
    Library(clock=lambda: start + DAY).update()
    fail_after_the_first_day(tmp_path, start, days=2)
    library = Library()
    library.revert(library.stats("notes")[0].regression.commit)
    assert library.read("notes").endswith("Run make.\n")
