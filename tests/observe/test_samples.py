"""Logs written by the real clients. They are not part of the project, so these tests need ../shared."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared/data/transcripts"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no samples")
RUNS = sorted(str(truth.parent.relative_to(SAMPLES)) for truth in SAMPLES.glob("*/*/truth.json"))


def restore_database(dumps, path):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript((dumps / "schema.sql").read_text())
        for table in ("session", "message", "part"):
            for row in map(json.loads, (dumps / f"table-{table}.jsonl").read_bytes().splitlines()):
                db.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES (:{',:'.join(row)})", row)
    return path


def expected_turns(truth):
    kept = [turn for turn in truth["turns"] if turn.get("note") != "transcript not kept"]
    return [turn for turn in kept if turn["prompt"] != "/compact"]


@pytest.mark.parametrize("run", RUNS)
def test_a_sample_matches_its_truth_file(run, observe, tmp_path):
    folder = SAMPLES / run
    truth = json.loads((folder / "truth.json").read_bytes())
    report = observe(restore_database(folder, tmp_path / "o.db") if "opencode" in run else folder)
    assert [turn.prompt for turn in report.turns] == [turn["prompt"] for turn in expected_turns(truth)]
    assert report.warnings == []
    for turn, expected in zip(report.turns, expected_turns(truth), strict=True):
        facts = " | ".join(expected["contains"])
        real = facts.count("tool error") + facts.count("one failure")
        if "scripted 6 times" in facts:
            real = 4 if "gemini" in run else 6  # Gemini refuses the fifth
        transient = facts.count("transient")
        assert sorted(turn.errors) == ["real"] * real + ["transient"] * transient, facts
        assert turn.correction == ("user correction" in facts), facts
        # OpenCode records a hook's stop just as it records the user's.
        assert turn.interrupted == ("SIGINT" in facts or ("opencode" in run and "hook stops" in facts)), facts
        # Gemini passes "/run-tests" to the model as plain words.
        invoked = ["run-tests"] * ("user invokes skill" in facts and "gemini" not in run)
        assert turn.skills == ["release-notes"] * ("model loads skill" in facts) + invoked, facts
        assert ("error_recovered" in turn.signals) == (
            "recovery" in facts or "old text is absent" in facts
        ), facts


@pytest.mark.parametrize("run", [run for run in RUNS if "opencode" not in run])
def test_each_turn_is_reported_as_soon_as_its_client_has_written_it(run, observe, tmp_path):
    truth = json.loads((SAMPLES / run / "truth.json").read_bytes())
    reported = []
    for turn in truth["turns"]:
        for name, written in turn["files"].items():
            log = tmp_path / name.replace("/", "-")
            log.write_bytes((SAMPLES / run / name).read_bytes()[: written["bytes"][1]])
            reported += [new.prompt for new in observe(log).turns]
        # A turn that was cut short may leave no sign of its end.
        if turn["files"] and turn["prompt"] != "/compact" and turn["script_steps_unused"] == 0:
            assert reported[-1] == turn["prompt"]
    assert reported == [turn["prompt"] for turn in expected_turns(truth)]


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("public/*")))
def test_a_real_log_is_read_without_error(name, observe):
    report = observe(SAMPLES / "public" / name, idle=0)
    assert report.turns
    assert report.warnings == []
