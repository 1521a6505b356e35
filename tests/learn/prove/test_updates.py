"""Tests after an update: the change that defeats a lesson, and the lesson that upstream has come to have."""

import shlex

import pytest

from skillforge.core.files import File
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.passages import Difference
from tests.support.library import Forge, git, replace_in, skill_text, write_files
from tests.support.model import ScriptedModel
from tests.support.tidying import judging

LESSON, AGAINST, ALIKE = "Thank the authors.", "Name nobody.", "Credit whoever wrote it."


def agent(request):
    """It thanks if it is told to, unless the skill says otherwise and nothing overrules that."""
    told = request.system
    is_told = LESSON in told or ALIKE in told
    return "Thanks!" if is_told and (AGAINST not in told or "Whatever else" in told) else "Done."


@pytest.fixture
def model(home):
    with ScriptedModel(always=judging("follows")) as server:
        server.configure(home)
        server.acts = agent
        yield server


def teach(forge, project=""):
    forge.teach("notes", LESSON, *(["--project", project] if project else []))
    case = Case(
        "notes", "thanks", "Write the notes.", contains=("thanks",), lesson=LESSON, project=str(project)
    )
    write_files(forge.worktree, {case.path: case.as_file().data})
    forge.git("add", "-A")
    forge.git("commit", "-q", "--no-verify", "-m", "Test it")


def release(upstream, words):
    text = upstream.path / "skills/notes/SKILL.md"
    replace_in(text, "step 1 of", "the first step of")
    replace_in(text, "step 8 of", "the last step of")
    return upstream.edit("notes", "Do step 4 of notes.", words)


def defeated(forge):
    return [
        note for note in forge("status", "--json", status=None).json["notes"] if note["topic"] == "defeated"
    ]


def test_the_passage_that_defeats_a_lesson_is_named_until_the_lesson_is_taught_again(
    stocked, upstream, model
):
    teach(stocked)
    version = release(upstream, AGAINST)
    said = stocked("update", "--test", status=3)
    assert f'→ {version[:7]}, which changed "Do step 4 of notes." to "{AGAINST}".' in said.words

    trials = len(model.tried)
    upstream.rename("notes", "minutes")
    stocked("update")
    assert len(model.tried) == trials and "/thanks" in defeated(stocked)[0]["text"]

    stocked(*shlex.split(defeated(stocked)[0]["hint"].split("`")[3])[1:])
    assert stocked("update", "--test", "--json").json["tests"][0]["passed"] == ["minutes/thanks"]
    assert defeated(stocked) == []


def test_the_cycle_tests_an_update_that_came_by_sync_once_the_budget_allows(
    stocked, upstream, model, tmp_path
):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Forge(tmp_path / "other")
    for forge in (stocked, other):
        forge("sync", tmp_path / "remote.git")
    teach(stocked)
    release(upstream, AGAINST)
    other("add", upstream)
    for forge in (other, stocked):
        forge("sync")

    stocked("config", "set", "budget.daily_tokens", "50")
    assert "1 postponed" in stocked("run").words and model.tried == []
    stocked("config", "set", "budget.daily_tokens", "200000")
    assert AGAINST in stocked("run", status=3).words
    calls = len(model.tried), len(model.picked)
    assert "no update waits" in stocked("run").words and (len(model.tried), len(model.picked)) == calls

    stocked(*defeated(stocked)[0]["hint"].split("`")[1].split()[1:])
    assert AGAINST not in stocked.text("notes") and LESSON in stocked.text("notes")
    assert defeated(stocked) == []


@pytest.mark.parametrize("is_for_one_project", [False, True])
def test_a_lesson_that_upstream_now_has_is_dropped_on_approval_and_its_test_stays(
    stocked, upstream, model, tmp_path, is_for_one_project
):
    teach(stocked, tmp_path if is_for_one_project else "")
    release(upstream, ALIKE)
    stocked("update", "--test")
    (proposal,) = stocked("proposals", "list", "--json").json
    assert LESSON in stocked("read", "notes").out

    commit = stocked("proposals", "approve", proposal["id"], "--json").json["closed_by"]
    assert stocked("read", "notes").out.strip() == upstream.text("notes").strip()
    assert stocked.skills()["notes"]["state"] == "vendored"
    assert (stocked.worktree / "tests/notes/thanks.toml").exists()

    stocked("revert", commit)
    upstream.edit("notes", "30 seconds", "a minute")
    stocked("update", "--test")
    assert LESSON in stocked("read", "notes").out and stocked("proposals", "list", "--json").json == []


def test_a_lesson_stays_if_upstream_passes_but_does_not_say_it(stocked, upstream, model):
    teach(stocked)
    release(upstream, ALIKE)
    model.always = judging("wrong")
    assert "1 passed" in stocked("update", "--test").words
    assert len(model.requests) == 1 and stocked("proposals", "list", "--json").json == []


def test_with_no_model_nothing_is_updated(stocked, upstream):
    release(upstream, AGAINST)
    assert "No model is set" in stocked.refuses("update", "--test")


def test_a_fork_whose_words_upstream_took_is_vendored_again_with_nothing_to_approve(stocked, upstream, model):
    teach(stocked)
    upstream.commit({"skills/notes/SKILL.md": stocked.text("notes")})
    assert "Make notes vendored again" in stocked("update", "--test").words
    assert stocked.skills()["notes"]["state"] == "vendored" and model.requests == []


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_passage_is_taken_out_alone_and_an_emptied_heading_goes_with_it(saved):
    def folder(text):
        return {"SKILL.md": File.of(saved(skill_text("notes", text)))}

    ours = "1. Read.\n2. Think.\n3. Write.\n\n## Lessons\n\n- Be kind.\n- Be brief.\n"
    difference = Difference(folder("1. Read.\n2. Write.\n"), folder(ours))
    _, _, kind, brief = difference.edits
    assert difference.without([kind]) == folder(ours.replace("- Be kind.\n", ""))
    assert difference.without([kind, brief]) == folder(ours.partition("\n## ")[0])
