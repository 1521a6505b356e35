"""One spoilt value in a transcript or a plan costs only the record or the item that holds it."""

import json
import random

import pytest

from skillforge import Library
from tests.support.damage import damaged, damages
from tests.support.effort import IS_EXHAUSTIVE
from tests.support.reflection import CORRECTION, FACT, FISCAL, RULE, create, note, transcript, update
from tests.support.transcripts import WRITERS, Exchange, Shell

TRIES = 40 if IS_EXHAUSTIVE else 15


@pytest.mark.parametrize("writer", WRITERS)
def test_turns_around_a_misshapen_record_are_read(tmp_path, writer):
    middle = Exchange("Build the site", (Shell("make", "boom", 2), Shell("make")), "notes")
    script = [CORRECTION, middle, FISCAL]
    records = list(writer(script))
    start, end = (len(list(writer(script[:count]))) for count in (1, 2))
    library, log = Library(), tmp_path / "log.jsonl"
    for damage in random.Random(1).sample(damages(records[start:end]), TRIES):
        spoilt = [*records[:start], *damaged(records[start:end], *damage), *records[end:]]
        log.write_text("".join(json.dumps(record) + "\n" for record in spoilt))
        prompts = [turn.prompt for turn in library.observe(log, dry_run=True).turns]
        assert (prompts[0], prompts[-1]) == (CORRECTION.prompt, FISCAL.prompt), damage


def test_the_items_beside_a_misshapen_one_are_learned(stocked, tmp_path):
    log = transcript(tmp_path / "log.jsonl", CORRECTION, FISCAL)
    plan = {
        "skills": [
            *update("Never skip the summary.", replace=[{"old": "notes", "new": "news"}])["skills"],
            *create("budget", "1. Open the ledger.\n2. Sum each column.")["skills"],
        ],
        "instructions": [{"add": [RULE], "evidence": FACT["evidence"]}],
        **note("Sum twice.", kind="strategies", replaces="", scope="global"),
    }
    within_items = [(path, wrong) for path, wrong in damages(plan) if len(path) > 1]
    unwritable = [(("skills", 0, *path), "\ud800") for path in (("skill",), ("replace", 0, "old"))]
    for damage in [*unwritable, *random.Random(1).sample(within_items, TRIES)]:
        report = Library().reflect(log, damaged(plan, *damage) | {"facts": [FACT]}, dry_run=True)
        assert FACT["text"] in [item.summary for item in report.applied], damage


def test_a_folder_that_no_path_can_name_still_scopes_its_fact(tmp_path):
    log = transcript(tmp_path / "log.jsonl", FISCAL, folder="/work/a\0b")
    assert len(Library().reflect(log, {"facts": [FACT]}).applied) == 1
    memory = (Library().path() / "memory/MEMORY.md").read_text("utf-8")
    assert f"{FACT['text']} [project: /work/a\ufffdb]" in memory
