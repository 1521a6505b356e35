import json
import os
import subprocess
from pathlib import Path

import pytest

from skillforge import Library
from tests.support.library import write_files
from tests.support.reflection import create, reflect, refusal, transcript
from tests.support.transcripts import START, Exchange, Shell, write_lines

SCRIPT = "#!/bin/sh\n" + "# Totals the invoices.\n" * 40 + "echo total 7\n"  # longer than a stored turn keeps
ASKED = Exchange("Good. Remember how we did this.")
BODY = "## Steps\n\n1. Run `sh ./tools/total.sh` on the month's invoices.\n2. Report the total."


def plan(*scripts):
    saved = create("invoice-totals", BODY, "Remember how we did this")
    saved["skills"][0]["scripts"] = list(scripts)
    return saved


def conversation(tmp_path, *steps):
    """A step is a `Shell`, or a file tool's name and arguments."""
    shells = tuple(step if isinstance(step, Shell) else Shell(json.dumps(step)) for step in steps)
    log = transcript(tmp_path / "s1.jsonl", Exchange("Total the invoices.", shells), ASKED)
    records = [json.loads(line) for line in log.read_text().splitlines()]
    for record in (one for one in records if one["type"] == "assistant"):
        block = record["message"]["content"][0]
        if block["type"] == "tool_use" and block["input"]["command"].startswith("["):
            block["name"], block["input"] = json.loads(block["input"]["command"])
    return write_lines(log, records)


def on_disk(folder, name, content, time=START - 1):
    os.utime(write_files(folder, {name: content}) / name, (time, time))
    return folder / name


def test_a_skill_carries_its_script_as_it_was_when_it_worked(stocked, tmp_path):
    target = {"file_path": str(on_disk(tmp_path / "project", "tools/total.sh", "echo changed since\n"))}
    log = conversation(
        tmp_path,
        ("Write", target | {"content": SCRIPT.replace("echo", "ehco")}),
        Shell("sh tools/total.sh", "syntax error", 2),
        ("Edit", target | {"old_string": "ehco", "new_string": "echo"}),
        Shell("cd tools && chmod +x total.sh && ./total.sh", "total 7"),
        ("Edit", target | {"old_string": "total 7", "new_string": "untried"}),
    )
    saved = Library().reflect(log, plan("tools/total.sh"), dry_run=True).as_saved_plan()
    report = reflect(log, saved)
    assert not report.applied and not stocked.file("invoice-totals").exists()
    (filed,) = report.proposed
    assert "+echo total 7" in stocked("proposals", "show", filed.proposal).out

    stocked("proposals", "approve", filed.proposal)
    script = stocked.file("invoice-totals").parent / "scripts/total.sh"
    assert script.read_text() == SCRIPT
    assert subprocess.check_output([script], text=True) == "total 7\n"
    assert "`sh scripts/total.sh`" in stocked.text("invoice-totals")


def test_a_script_that_only_the_shell_made_is_read_from_the_disk(stocked, tmp_path):
    script = on_disk(tmp_path / "scratch", "total.sh", SCRIPT)
    log = conversation(
        tmp_path,
        ("Write", {"file_path": str(script), "content": "echo draft\n"}),
        Shell(f"sed -i s/draft/total/ {script} && bash -e {script}"),
    )
    Library().approve(reflect(log, plan(str(script))).proposed[0].proposal)
    assert stocked.text("invoice-totals", "scripts/total.sh") == SCRIPT


@pytest.mark.parametrize(
    ("run", "content", "time", "reason"),
    [
        (Shell("cat total.sh && git add total.sh"), SCRIPT, START, "neither wrote nor ran"),
        (Shell("python check.py total.sh"), SCRIPT, START, "neither wrote nor ran"),
        (Shell("bash total.sh", "syntax error", 2), SCRIPT, START, "failed"),
        (Shell("sh total.sh"), SCRIPT, START + 3600, "changed since it worked"),
        (Shell("sh total.sh"), f"TOKEN=ghp_{'a1B2' * 9}\n", START, "secret"),
        (Shell("sh total.sh"), "true\n" * 30_000, START, "bytes long"),
        (Shell("sh total.sh"), None, START, "outside the project"),
    ],
    ids=["only read", "an argument", "failed", "changed", "secret", "huge", "a link out"],
)
def test_no_other_file_is_taken(forge, tmp_path, run, content, time, reason):
    script = on_disk(tmp_path / "project", "total.sh", content or "", time)
    if content is None:
        script.unlink()
        script.symlink_to(on_disk(Path.home(), "private.sh", SCRIPT))
    assert reason in refusal(reflect(conversation(tmp_path, run), plan("total.sh")))
