"""A lesson's test: drafted with it, tried before it goes live, and kept in its commit."""

import pytest

from skillforge import Library
from tests.support.model import BAD_ANSWERS, ScriptedModel, parrot, verdict
from tests.support.reflection import CORRECTION, FACT, FISCAL, QUOTE, RULE, transcript, update

TEST = {"prompt": "Write notes for 2.0, which drops Python 3.9.", "expect": ["list them first"]}
BRIEF = "Keep the notes to one line."


@pytest.fixture
def model(home, stocked):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield server


@pytest.fixture
def log(tmp_path):
    return transcript(tmp_path / "day.jsonl", CORRECTION._replace(skill="notes"), FISCAL)


def kept_tests(forge, skill="notes"):
    return sorted(path.read_text() for path in (forge.worktree / "tests" / skill).glob("*.toml"))


def test_a_lesson_and_its_test_are_one_commit_and_one_revert(stocked, model, log):
    library = Library()
    fiscal = FACT | {"test": {"prompt": "When does Q1 end?", "contains": ["April"]}}
    model.queue(update(test=TEST) | {"facts": [fiscal]})

    fact, rule = library.reflect(log).applied

    assert [change.trial for change in library.log() if change.op == "reflect"] == ["helps", "helps"]
    assert "project = " in kept_tests(stocked, "_memory")[0] and RULE in kept_tests(stocked)[0]
    assert library.test().passed == 2
    library.revert(rule.commit)
    assert not kept_tests(stocked) and kept_tests(stocked, "_memory") and fact.commit


@pytest.mark.parametrize(
    ("test", "acts", "why", "kept"),
    [
        (TEST | {"expect": ["step 8"]}, parrot, "passes without it too", 1),
        (TEST, BAD_ANSWERS["500"], "could not be run", 1),
        (TEST, "Here are the notes.", "fails with it too", 1),
        ({"prompt": 7}, parrot, "has no test", 0),
        (TEST | {"prompt": "Use ghp_" + "a1B2" * 9}, parrot, "has no test", 0),
    ],
)
def test_an_unproved_lesson_is_applied_and_marked(stocked, model, log, test, acts, why, kept):
    model.acts = acts
    assert Library().reflect(log, update(test=test)).applied
    (change,) = Library().log(limit=1)
    assert (change.trial, why in change.body, len(kept_tests(stocked))) == ("unproved", True, kept)


def test_a_lesson_that_breaks_an_earlier_test_waits_with_its_own(stocked, model, log):
    library = Library()
    library.reflect(log, update(test=TEST))
    model.acts = lambda request: "One line." if BRIEF in request.system else request.system

    (proposed,) = library.reflect(
        log, update(BRIEF, test={"prompt": "Notes?", "contains": ["One line"]})
    ).proposed

    waiting = library.proposal(proposed.proposal)
    assert waiting.trial == "harms" and "makes the test notes/when-a-release" in waiting.why
    assert len(kept_tests(stocked)) == 1 and library.approve(waiting.id) and len(kept_tests(stocked)) == 2


def test_a_change_of_mind_ends_the_old_test_and_does_no_harm(stocked, model, log):
    library, new = Library(), RULE.replace("first", "last")
    library.reflect(log, update(test=TEST))
    swap = {"add": [], "replace": [{"old": RULE, "new": new}], "test": TEST | {"expect": ["list them last"]}}

    assert library.reflect(log, update(**swap)).applied

    (kept,) = kept_tests(stocked)
    assert "list them last" in kept and library.log(limit=1)[0].trial == "helps"


@pytest.mark.parametrize("judgement", ["follows", "wrong"])
def test_a_lesson_that_fails_its_test_gets_one_verified_rewording(stocked, model, log, judgement):
    model.verifies = lambda request: verdict(judgement if RULE in request.user else "follows")
    model.queue({"text": RULE})

    assert Library().reflect(log, update(f"Mind that {QUOTE}.", test=TEST)).applied

    is_reworded = judgement == "follows"
    assert (RULE in stocked.text("notes"), RULE in kept_tests(stocked)[0]) == (is_reworded, is_reworded)
    assert dict(stocked.trailers())["Trial"] == ("helps" if is_reworded else "unproved")
    assert len(model.requests) == 1


def test_with_no_model_a_plans_test_is_kept_untried_and_teach_says_how_to_set_one(stocked, log):
    assert "model.base_url" in stocked.refuses("teach", "notes", BRIEF, "--test")
    assert Library().reflect(log, update(test=TEST)).plan["skills"][0]["test"] == TEST
    assert kept_tests(stocked) and "Trial" not in dict(stocked.trailers())


def test_teach_drafts_a_test_and_older_lessons_get_one_once(stocked, model, log):
    library = Library()
    model.always = TEST
    stocked("teach", "notes", RULE, "--test")
    assert dict(stocked.trailers())["Trial"] == "helps" and len(kept_tests(stocked)) == 1
    library.teach("review", BRIEF)
    library.revert(library.teach("review", "Sign each review.").commit)
    library.reflect(log, {"facts": [FACT]})

    drafted = stocked("test", "--draft", "--json").json

    assert [(one["skill"], one["lesson"]) for one in drafted] == [
        ("_memory", FACT["text"]),
        ("review", BRIEF),
    ]
    library.revert(drafted[1]["commit"])
    assert library.draft_tests() == [] and kept_tests(stocked, "_memory")


def test_a_cycle_gives_a_test_to_what_the_agent_recorded(stocked, model):
    library = Library()
    recorded = library.record_lesson("notes", RULE, reason="The user said so.")
    library.teach("review", BRIEF)
    model.always = TEST
    assert not model.tried

    library.run()

    assert kept_tests(stocked) and not kept_tests(stocked, "review")
    assert library.test().passed == 1
    library.revert(recorded.commit)
    assert "no test" in stocked("test", status=1).err.lower()
