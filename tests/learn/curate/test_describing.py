"""Whether a skill loads, and the sharper description that is proposed if it does not."""

import pytest

from skillforge.features import open_context
from skillforge.learn.curate.describing import propose_description
from skillforge.learn.prove.loading import Request
from tests.support.library import write_files
from tests.support.model import ScriptedModel, listed_skills

ASKED = Request("Write the changelog")
SHARPER = "Use when asked for notes. Use when asked for a changelog."


def by_last_word(request):
    """It picks the skills whose description has the last word of the request."""
    word = request.user.split()[-1].strip('"')
    return {"skills": [name for name, description in listed_skills(request).items() if word in description]}


@pytest.fixture
def model(home, stocked):
    with ScriptedModel(always={"description": SHARPER, "rewrites": []}) as server:
        server.configure(home)
        server.picks = by_last_word
        yield server


def propose(*requests):
    return propose_description(open_context(), "notes", requests)


def test_a_sharper_description_is_proposed_once_and_never_after_a_rejection(stocked, model):
    done = propose(ASKED, Request("Write the notes"))
    assert done.missed == [ASKED] and "changelog" not in stocked.text("notes")

    other = Request("Update our changelog")
    assert f"waits as proposal {done.proposal}" in propose(other).reason
    stocked("proposals", "reject", done.proposal)
    asked = len(model.picked)
    assert "was rejected" in propose(other).reason
    assert (len(model.requests), len(model.picked)) == (1, asked)

    stocked("proposals", "approve", "--reopen", done.proposal)
    assert stocked.skills()["notes"]["description"] == SHARPER and propose(ASKED, other).missed == []


def test_one_unlucky_pick_is_no_miss_and_a_pinned_skill_is_left_alone(stocked, model):
    picks = iter([[], ["notes"], ["notes"], [], []])
    model.picks = lambda _: {"skills": next(picks)}
    assert propose(ASKED).missed == []
    stocked("pin", "notes")
    assert "pinned" in propose(Request("Sum up")).reason and model.requests == []


def test_a_description_that_gains_nothing_or_takes_a_neighbours_prompt_is_refused(stocked, model):
    assert "not picked either" in propose(Request("Sum up the week")).reason
    test = 'prompt = "Check this changelog"\ncontains = ["x"]'
    write_files(stocked.worktree, {"tests/review/check.toml": test})
    stocked.automatic_commit()
    assert "takes the prompt of review/check" in propose(ASKED).reason
    assert stocked("proposals", "list", "--json").json == []


def test_one_projects_words_and_skills_stay_out_of_what_is_shared(stocked, model, tmp_path):
    stocked("new", "deploy", "--description", "Use when shipping.", "--project", tmp_path)
    assert propose(Request("Write zorblax its changelog", "github.com/acme/shop")).proposal
    assert "zorblax" not in model.requests[0].prompt
    assert list(listed_skills(model.picked[0])) == ["notes", "review"]


def test_the_cycle_checks_a_test_when_it_is_new_and_when_the_catalogue_changes(stocked, model):
    write_files(stocked.worktree, {"tests/notes/log.toml": f'prompt = "{ASKED.prompt}"\ncontains = ["name"]'})
    stocked.automatic_commit()
    assert (
        "TEST LOADS NOW BASELINE WHICH IS notes/log no passed" in stocked("test", "--loading", status=3).words
    )
    assert "notes is not loaded for 1 (proposal" in stocked("run").words
    assert "no test is new" in stocked("run").words
    stocked("disable", "review")
    assert "waits as proposal" in stocked("run").words and len(model.requests) == 1
