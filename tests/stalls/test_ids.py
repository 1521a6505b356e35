"""Ids that differ in otherwise equal steps, in stored transcripts and in the live guard alike."""

import json
import random
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillforge import StallDetector
from skillforge.observe.guard import Guard
from skillforge.stalls.detector import LEVELS
from skillforge.stalls.ids import without_ids


def filled(text, number):
    chance = random.Random(number)
    values = {
        "UUID": UUID(int=chance.getrandbits(128)),
        "TIME": 1_800_000_000 + 7 * number,
        "PID": 4821 + 13 * number,
        "NAME": "".join(chance.choices("abcdefghijkXYZ0123456789", k=8)),
        "COUNT": 1000 + 100 * number,
    }
    for name, value in values.items():
        text = text.replace(f"<{name}>", str(value))
    return text


def highest(command, output, code=0, tool="Bash"):
    detector = StallDetector()
    steps = [({"command": filled(command, n)} if command else {}, filled(output, n)) for n in range(15)]
    return max((detector.step(tool, *step, exit_code=code).level for step in steps), key=LEVELS.index)


@pytest.mark.parametrize(
    "name",
    [
        *("<UUID>", "deploy-<UUID>", "<TIME>", "at <TIME>.25", "at <TIME>123", "<PID>", "(pid <PID>)"),
        *("deploy[<PID>]", "/tmp/tmp.<NAME>", "in /tmp/deploy-<NAME>/out", "in /var/folders/x/T/<NAME>"),
    ],
)
def test_one_failure_under_new_names_is_a_stall(name):
    assert highest("./deploy.sh", f"job {name} failed: quota exceeded", 1) == "ask"


@pytest.mark.parametrize("name", ["<UUID>", "msg_1<NAME>", "<COUNT>"])
def test_one_message_sent_again_and_again_is_a_stall(name):
    assert highest("", json.dumps({"ok": True, "messageId": name}), tool="send_message") == "ask"


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("job <UUID> failed after <COUNT> rows", 1),
        ("job <UUID>: could not process <COUNT> rows", 1),
        ("job <COUNT> of 9000 failed", 1),
        ("[<COUNT>] failed, valid: <COUNT>", 1),
        ("stopped at <TIME> bytes", 1),
        ("job <UUID>: <COUNT> done", 0),
        ("next id: <COUNT>", 0),
    ],
)
def test_a_count_that_rises_is_progress(output, code):
    assert highest("./deploy.sh", output, code) == "none"


def test_new_ids_in_the_call_are_progress_only_if_it_succeeds():
    command = "./export.sh --job <UUID>"
    assert highest(command, "job <UUID>: permission denied", 1) == "ask"
    assert [highest(command, output) for output in ("job <UUID>: exported", "Exported.", "")] == ["none"] * 3
    assert highest(f"./export.sh --job {UUID(int=1)} --try <COUNT>", "Exported.") == "ask"


@pytest.mark.parametrize(
    ("tool", "command", "result", "failed"),
    [
        ("Bash", "./deploy.sh", "Exit code 1\njob <UUID> failed: quota exceeded", True),
        ("Bash", "./export.sh --job <UUID>", "Exit code 1\njob <UUID>: permission denied", True),
        ("mcp__chat__send_message", "", '{"ok": true, "message_id": "<UUID>"}', False),
    ],
)
def test_the_live_guard_sees_through_them(home, tool, command, result, failed):
    for number in range(10):
        guard = Guard(str(home.root), "default", "s1")
        reply = guard.after(tool, {"command": filled(command, number)}, filled(result, number), failed)
    assert "stall guard, replan" in reply.message


@given(st.lists(st.sampled_from([*"[ =.é\n", "id", "pid", "job", "tmp", "/tmp/", "1800000000", "12"])))
def test_any_text_only_gets_shorter(pieces):
    data = "".join(pieces).encode()
    assert len(without_ids(data, doubtful=True)) <= len(without_ids(data, doubtful=False)) <= len(data)


def test_a_new_search_that_finds_nothing_after_a_compaction_rereads_nothing():
    detector = StallDetector(notice_steps=1)
    detector.step("Grep", {"pattern": "one"}, "No matches found")
    detector.compact()
    assert detector.step("Grep", {"pattern": "two"}, "No matches found").level == "none"
