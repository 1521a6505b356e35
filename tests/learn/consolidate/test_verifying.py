import pytest

from benchmarks import tidying
from skillforge import Library
from skillforge.learn.verifier import record_result
from tests.support.library import write_files
from tests.support.model import BAD_ANSWERS, ScriptedModel
from tests.support.tidying import judging

MERGED = "## Git\n\n- Run `make test` before you commit.\n"
UNTIDY = f"{MERGED}\n## Reminders from May\n\n- Each commit needs `make test` first.\n"
MERGE = {
    "merges": [{"statements": [1, 2], "wording": "Run `make test` before you commit."}],
    "why": "Trust me",
}


@pytest.fixture
def file(tmp_path):
    return write_files(tmp_path / "project", {"AGENTS.md": UNTIDY}) / "AGENTS.md"


@pytest.fixture
def model(home):
    with ScriptedModel(MERGE, always={}) as server:
        server.configure(home)
        yield server


def test_a_verified_merge_across_headings_is_applied_and_can_be_undone(forge, file, model):
    forge("config", "set", "model.verifier", "second")
    model.queue(judging("follows"))
    report = Library().consolidate(file.parent)
    assert (file.read_text(), dict(forge.trailers())["Verified"]) == (MERGED, "follows")
    asked = model.requests[1]
    assert asked.body["model"] == "second" and report.model_calls == 2
    assert "Reminders from May" in asked.user and "Trust me" not in asked.prompt
    forge("revert", "--run", report.run)
    assert file.read_text() == UNTIDY


@pytest.mark.parametrize(
    ("reply", "is_trusted", "verified", "why"),
    [
        (judging("doubtful", "May could limit it."), True, "doubtful", "May could limit it"),
        (judging("follows"), False, "doubtful", "built-in cases"),
        (judging("fine"), True, "unanswered", "no answer"),
        (BAD_ANSWERS["500"], True, "unanswered", "no answer"),
    ],
)
def test_doubt_failure_or_distrust_makes_a_proposal(forge, file, model, reply, is_trusted, verified, why):
    library = Library()
    record_result(library._context, is_trusted)
    model.queue(reply)
    (change,) = library.consolidate(file.parent).changes
    assert file.read_text() == UNTIDY and why in library.proposal(change.proposal).why
    assert dict(forge.trailers(f"proposal/default/{change.proposal}"))["Verified"] == verified
    library.approve(change.proposal)
    assert file.read_text() == MERGED


def test_a_wrong_merge_is_refused_with_the_verifiers_reason(file, model):
    model.queue(judging("wrong", "It narrows a rule."))
    report = Library().consolidate(file.parent)
    assert (file.read_text(), report.changes) == (UNTIDY, []) and "It narrows a rule" in report.refused[0]


def test_a_verdict_does_not_outlive_an_edit_to_what_was_judged(file, model):
    edited = f"# Frontend\n\n{UNTIDY}"
    model.queue(lambda request: file.write_text(edited) and judging("follows")(request))
    assert Library().consolidate(file.parent).changes[0].waits and file.read_text() == edited


def test_a_rejected_merge_is_not_applied_when_a_later_verifier_agrees(file, model):
    library = Library()
    model.queue(judging("doubtful"), MERGE, judging("follows"))
    library.reject(library.consolidate(file.parent).changes[0].proposal)
    file.write_text(f"{UNTIDY}- Be kind.\n")
    library.consolidate(file.parent)
    assert file.read_text() == f"{UNTIDY}- Be kind.\n" and "Each commit" not in model.requests[2].user


def test_an_exception_and_the_entry_that_it_quotes_are_not_offered_for_merging(forge, file, model):
    forge("path")
    exception = "- Deploy on any day you like. [instead of: Deploy on Tuesdays.] [project: example.com/a]\n"
    memory = f"- Tuesday is for deploys.\n- Be kind.\n- Deploy on Tuesdays.\n{exception}"
    write_files(forge.worktree, {"memory/MEMORY.md": memory})
    Library().consolidate(file.parent)
    assert "Be kind" in model.requests[-1].user and "Deploy on" not in model.requests[-1].user


def test_the_benchmark_tells_a_merge_from_a_loss():
    case = tidying.DATA["workspaces"][0]
    text = tidying.LABEL.sub("", case["files"]["CLAUDE.md"])

    def judged(line):
        return tidying.judge_workspace(case, {"CLAUDE.md": text.replace(f"- {line}\n", "")}, [], [])

    assert judged("All images need alt text.")["same"]["alt"] == "applied"
    assert judged("All images need alt text.")["lost"] == []
    for line in ("Give every image alt text.", "Paginate lists at 24 items.", "Prefer named exports."):
        assert judged(line)["lost"] == [line]
