import json
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge.core.errors import SkillforgeError
from skillforge.observe import logs
from skillforge.observe.ledger import scratch_ledger
from skillforge.observe.observer import Observer
from skillforge.observe.signals import Scorer
from tests.support.transcripts import (
    START,
    WRITERS,
    Exchange,
    Shell,
    as_lines,
    claude,
    neutral,
    opencode,
    untimed,
    write_lines,
)

TWO = [Exchange("First đối chiếu", (Shell("make"),)), Exchange("Second", (Shell("make", "boom", 2),))]
shells = st.builds(Shell, st.sampled_from(["make", "pytest"]), st.just("ผล\nout"), st.sampled_from([0, 1]))
exchanges = st.builds(
    Exchange,
    st.sampled_from(["Build the site", "No, that's wrong", "金额单位弄错了"]),
    st.lists(shells, max_size=2).map(tuple),
    st.sampled_from(["", "notes"]),
)


def prompts(report):
    return [turn.prompt for turn in report.turns]


def read_in_pieces(path, data, cuts):
    with scratch_ledger() as ledger:
        reported, warnings = [], []
        for cut in [*sorted(cuts), len(data)]:
            path.write_bytes(data[:cut])
            report = Observer(ledger, Scorer(), time.time()).observe([path.parent])
            reported += report.turns
            warnings += report.warnings
        return reported, ledger.unreflected(), warnings


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=15)
@given(script=st.lists(exchanges, min_size=1, max_size=4), data=st.data())
def test_reading_in_pieces_equals_reading_whole(tmp_path, writer, script, data):
    log = as_lines(writer(script))
    line_ends = [index + extra for index, byte in enumerate(log) if byte == 10 for extra in (0, 1)]
    cuts = data.draw(st.lists(st.integers(0, len(log)) | st.sampled_from(line_ends), min_size=2, max_size=8))
    whole = read_in_pieces(tmp_path / "log.jsonl", log, [])
    assert [turn.prompt for turn in whole[0]] == [exchange.prompt for exchange in script]
    assert read_in_pieces(tmp_path / "log.jsonl", log, cuts) == whole


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("together", [True, False])
def test_a_forks_copied_turns_count_once(tmp_path, observe, writer, together):
    shared = [Exchange(f"Step {number}") for number in range(20)]
    write_lines(tmp_path / "a.jsonl", writer(shared, "parent"))
    first = [] if together else prompts(observe(tmp_path))
    write_lines(tmp_path / "b.jsonl", writer([*shared, Exchange("Another way")], "fork"))
    assert first + prompts(observe(tmp_path)) == [*(exchange.prompt for exchange in shared), "Another way"]


def test_conversations_that_merely_open_alike_each_count(tmp_path, observe):
    for name in "abc":
        write_lines(tmp_path / f"{name}.jsonl", untimed(TWO))
    assert len(observe(tmp_path).turns) == 6


def test_opencode_gives_only_new_turns_and_no_copies(tmp_path, observe):
    path = opencode(tmp_path / "opencode.db", TWO[:1])
    assert prompts(observe(path)) == [TWO[0].prompt]
    opencode(path, TWO)
    opencode(path, [*TWO, Exchange("Another way")], "fork")
    assert sorted(prompts(observe(path))) == ["Another way", "Second"]


def test_an_unfinished_turn_waits_until_its_log_goes_quiet(tmp_path, observe):
    path = write_lines(tmp_path / "log.jsonl", list(claude(TWO))[:-1])
    report = observe(path)
    assert (prompts(report), report.waiting) == ([TWO[0].prompt], 1)
    assert (prompts(observe(path)), observe(path).waiting) == ([], 1)
    report = observe(path, now=time.time() + 3600)
    assert (prompts(report), report.waiting) == (["Second"], 0)


def test_a_turn_that_goes_on_is_brought_up_to_date(tmp_path, observe, ledger):
    lines = list(claude([Exchange("Build", (Shell("make", "boom", 2), Shell("make")))]))
    path = write_lines(tmp_path / "log.jsonl", lines[:4])
    ledger.mark_reflected(turn.id for turn in observe(path, idle=0).turns)
    assert observe(write_lines(path, lines)).turns == []
    assert [turn.signals for turn in ledger.unreflected()] == [["error_recovered"]]


def test_an_unchanged_log_is_not_opened(tmp_path, observe):
    path = write_lines(tmp_path / "log.jsonl", claude(TWO))
    observe(tmp_path)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Second", b"Hidden"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (observe(tmp_path).logs, observe(tmp_path).turns) == (0, [])


@pytest.mark.parametrize("length", [1, 5])
def test_a_truncated_or_replaced_log_is_read_again(tmp_path, observe, length):
    observe(path := write_lines(tmp_path / "log.jsonl", claude(TWO)))
    report = observe(write_lines(path, claude([Exchange("New")] * length, "s2", START + 999)))
    assert prompts(report) == ["New"] * length
    assert "truncated or replaced" in report.warnings[0]


def test_bad_lines_are_counted_once_and_unknown_records_ignored(tmp_path, observe):
    *lines, last = as_lines(claude(TWO)).splitlines(keepends=True)
    junk = b'{"type": "user", "mess\n[1]\n{"type": "user", "message": 3}\n{"type": "novel"}\n\n'
    (path := tmp_path / "log.jsonl").write_bytes(b"".join(lines) + junk)
    assert observe(path).warnings == [f"Skipped 3 bad lines in {path}."]
    path.write_bytes(path.read_bytes() + last)
    report = observe(path)
    assert (prompts(report), report.warnings) == (["Second"], [])


def test_an_overlong_line_is_skipped_with_a_warning(tmp_path, observe):
    huge = Exchange("Dump", (Shell("cat big", "x" * logs.LONGEST_LINE),))
    report = observe(write_lines(tmp_path / "log.jsonl", neutral([huge, Exchange("Next")])))
    assert prompts(report) == ["Dump", "Next"]
    assert len(report.warnings) == 1
    assert "over 32 MB" in report.warnings[0]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_log_as_an_editor_saves_it(tmp_path, observe, writer):
    saved = b"\xef\xbb\xbf\r\n" + as_lines(writer(TWO)).replace(b"\n", b"\r\n").rstrip()
    (path := tmp_path / "my café log.txt").write_bytes(saved)
    report = observe(path)
    assert (prompts(report), report.warnings) == ([TWO[0].prompt, "Second"], [])


def test_half_a_character_loses_no_turn(tmp_path, observe):
    (path := tmp_path / "log.jsonl").write_bytes(b'{"role": "user", "content": "cut \\ud83d and \xe0"}\n')
    assert prompts(observe(path, idle=0)) == ["cut ? and \ufffd"]


def test_other_files_are_passed_over_unless_named(tmp_path, observe):
    write_lines(tmp_path / "logs/deep/log.jsonl", claude(TWO))
    other = write_lines(tmp_path / "logs/payloads.jsonl", [{"session_id": "s1", "prompt": "Hello"}])
    (tmp_path / "logs/settings.json").write_text(json.dumps({"messages": 3}, indent=2))
    report = observe(tmp_path / "logs")
    assert (len(report.turns), report.logs, report.warnings) == (2, 1, [])
    with pytest.raises(SkillforgeError, match="not a transcript"):
        observe(other)
    with pytest.raises(SkillforgeError, match="no file or folder"):
        observe(tmp_path / "missing")


def test_unwanted_conversations_are_not_kept_but_can_be_asked_for(tmp_path, observe, ledger):
    write_lines(tmp_path / "old.jsonl", claude(TWO, "old", START - 90))
    write_lines(tmp_path / "new.jsonl", claude([Exchange("New")], "new", START))
    report = observe(tmp_path, wanted=lambda log, cwd, started: cwd == "/work/app" and started > START - 50)
    assert prompts(report) == [turn.prompt for turn in ledger.unreflected()] == ["New"]
    assert len(observe(tmp_path / "old.jsonl").turns) == 2


def test_progress_reaches_the_total(tmp_path, ledger):
    path, seen = write_lines(tmp_path / "log.jsonl", claude(TWO * 3)), []
    Observer(ledger, Scorer(), time.time()).observe([path], lambda *step: seen.append(step))
    assert seen == sorted(seen)
    assert seen[0][0] < seen[-1][0] == seen[-1][1] == path.stat().st_size


def test_passes_at_the_same_time_report_each_turn_once(tmp_path, ledger):
    write_lines(tmp_path / "log.jsonl", claude(TWO * 200))
    script = (
        "from pathlib import Path; from skillforge.core.home import Home\n"
        "from skillforge.observe.ledger import open_ledger; from skillforge.observe.observer import *\n"
        "with open_ledger(Home(), 'default') as ledger:\n"
        "    print(len(Observer(ledger, Scorer(), 0).observe([Path('log.jsonl')]).turns))"
    )
    passes = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(int(process.communicate()[0]) for process in passes) == len(ledger.unreflected()) == 400
