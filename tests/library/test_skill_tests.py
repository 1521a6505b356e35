"""A skill's tests are files beside it on the branch, and go wherever it does."""

import json

import pytest

from skillforge import Library
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.library.proposals import submit
from tests.support.library import Forge, git, skill_text, write_files
from tests.support.proposals import learned, lesson, propose

RULE = "Name the owner first."
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def case(prompt="Who owns it?"):
    return f'prompt = "{prompt}"\ncontains = ["owner"]\n'


def with_test(name, rule=RULE, file="owner", prompt="Who owns it?"):
    def build(transaction):
        lesson(name, rule)(transaction)
        transaction.amend({f"tests/{name}/{file}.toml": File.of(case(prompt))}, {"Trial": "helps"})

    return build


def only_test(name):
    return lambda tx: tx.commit({f"tests/{name}/alone.toml": File.of(case())}, learned("Add a test"))


def library_of(forge):
    return Library(forge.home, forge.agent)


def learn(forge, *arguments, **options):
    return submit(library_of(forge)._context, with_test(*arguments, **options)).commit


def stored(forge):
    return forge.git("ls-tree", "-r", "--name-only", "HEAD", "tests").split()


def test_a_proposal_carries_its_test_to_the_skills_present_name(forge, upstream):
    forge("add", upstream)
    library = library_of(forge)
    proposal = propose(library, with_test("notes"))
    with pytest.raises(SkillforgeError, match="already waits"):
        propose(library, with_test("notes", file="other", prompt="Whose is it?"))
    with pytest.raises(SkillforgeError, match="secret"):
        propose(library, with_test("review", prompt=f"Use {KEY}"))
    shown = forge("proposals", "show", proposal, "--json").json
    assert [diff["path"] for diff in shown["diffs"]] == ["skills/notes/SKILL.md", "tests/notes/owner.toml"]

    upstream.rename("notes", "minutes")
    forge("update")
    forge("proposals", "approve", proposal)
    changed = forge.git("show", "--name-only", "--format=").split()
    assert changed == ["skills/minutes/SKILL.md", "tests/minutes/owner.toml"]
    assert {("Trial", "helps"), ("Run", "r1"), ("Actor", "reflection")} <= set(forge.trailers())


def test_a_proposal_of_tests_alone_makes_no_fork_and_needs_its_skill(forge, upstream):
    forge("add", upstream)
    kept, late = (propose(library_of(forge), only_test(name)) for name in ("notes", "review"))
    forge("remove", "review")
    assert "review has been removed since" in forge.refuses("proposals", "approve", late)
    assert forge("proposals", "approve", kept, "--json").json["skills"] == ["notes"]
    assert stored(forge) == ["tests/notes/alone.toml"]
    assert forge.skills()["notes"]["state"] == "vendored"


def test_tests_follow_renames_reverts_and_removal(stocked, upstream):
    first = learn(stocked, "notes")
    assert stocked("log", "notes", "--json").json[0]["trial"] == "helps"
    assert "trial: helps" in stocked("why", "notes", "owner").words
    upstream.rename("notes", "minutes")
    stocked("update")
    update = stocked.head()
    learn(stocked, "minutes", "Date it.", "date")
    stocked("revert", first)
    undo = stocked.head()
    assert stored(stocked) == ["tests/minutes/date.toml"] and RULE not in stocked.text("minutes")
    stocked("revert", update, status=None)
    assert stored(stocked) == ["tests/notes/date.toml"]
    stocked("revert", undo, status=None)
    both = ["tests/notes/date.toml", "tests/notes/owner.toml"]
    assert stored(stocked) == both and RULE in stocked.text("notes")
    stocked("remove", "notes")
    assert stored(stocked) == []
    stocked("restore", "notes", status=None)
    assert stored(stocked) == both


def test_plain_git_takes_a_lesson_and_its_test_away_and_back(stocked, upstream):
    first = learn(stocked, "notes")
    stocked.git("revert", "--no-edit", first)
    undo = stocked.head()
    assert stored(stocked) == []
    upstream.rename("notes", "minutes")
    stocked("update")
    stocked.git("revert", "--no-edit", undo)
    redo = stocked.head()
    stocked("check")
    assert stored(stocked) == ["tests/minutes/owner.toml"] and RULE in stocked.text("minutes")

    stocked("revert", redo)
    assert stored(stocked) == []
    second = learn(stocked, "minutes", "Date it.", "date")
    upstream.rename("minutes", "records")
    stocked("update")
    assert "rename/delete" in stocked.git("revert", "--no-edit", second, check=False).stdout
    stocked.git("commit", "-a")
    stocked("check")
    assert stored(stocked) == [] and "Date it." not in stocked.text("records")


def test_tests_written_by_hand_are_saved_checked_and_follow_a_move(stocked):
    stocked("new", "mine", "--description", "Use for mine.")
    files = {"mine/good": case(), "notes/bad": "prompt = ", "nots/lost": case(), "_memory/key": case(KEY)}
    write_files(stocked.worktree, {f"tests/{name}.toml": text for name, text in files.items()})
    said = stocked("check").words
    assert "tests/notes/bad.toml is malformed" in said and "tests/nots/lost.toml is never run" in said
    assert "key.toml stays uncommitted (holds a secret" in said and "good.toml" not in said
    assert stocked("log", "notes", "--json").json[0]["commit"] == stocked.head()
    assert stocked.skills()["notes"]["state"] == "vendored"
    stocked.file("mine").parent.rename(stocked.file("ours").parent)
    stocked("remove", "notes")
    assert stored(stocked) == ["tests/nots/lost.toml", "tests/ours/good.toml"]


def test_a_lesson_is_not_reverted_from_under_its_edited_test(stocked):
    first = learn(stocked, "notes")
    write_files(stocked.worktree, {"tests/notes/owner.toml": case("Whose?")})
    stocked("check")
    assert "owner.toml has been edited" in stocked.refuses("revert", first)


def test_another_agent_takes_tests_with_a_lesson_or_a_skill(stocked):
    stocked("agent", "new", "work")
    work = Forge(stocked.home, "work")
    first = learn(stocked, "notes")
    work("take", first, "--from", "default")
    assert stored(work) == ["tests/notes/owner.toml"]
    stocked("new", "mine", "--description", "Use for mine.")
    learn(stocked, "mine")
    write_files(stocked.worktree, {"tests/notes/owner.toml": case("Whose?"), "tests/review/a.toml": case()})
    stocked("check")
    for name in ("notes", "review", "mine"):
        work("take", name, "--from", "default")
    assert work.git("rev-parse", "HEAD:tests") == stocked.git("rev-parse", "HEAD:tests")
    assert work.skills()["review"]["state"] == "vendored"
    assert "no change" in work.refuses("take", "mine", "--from", "default")


def test_a_merge_of_two_skills_keeps_every_test_and_is_undone_whole(forge):
    forge("path")
    for name in ("digest", "summary"):
        text = skill_text(name, "# Digest\n\n1. Collect the changes.\n2. Post them.\n", "Use for a digest.")
        write_files(forge.worktree, {f"skills/{name}/SKILL.md": text, f"tests/{name}/same.toml": case(name)})
    forge.automatic_commit("reflection")
    forge("config", "set", "autonomy", "review")
    (change,) = forge("curate", "--json").json["changes"]
    for name in ("digest", "summary"):
        write_files(forge.worktree, {f"tests/{name}/late-{name}.toml": case(f"Late {name}")})
    forge("check")
    before = stored(forge)
    forge("proposals", "approve", change["proposal"])
    (keeper,) = forge.skills()
    assert [path.split("/")[1] for path in stored(forge)] == [keeper] * 4
    forge("revert", "HEAD")
    assert stored(forge) == before


def test_two_machines_lose_no_test(stocked, upstream, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Forge(tmp_path / "other")
    for machine in (stocked, other):
        machine("sync", tmp_path / "remote.git")
    for machine, word in ((stocked, "one"), (other, "two")):
        learn(machine, "notes", f"Count to {word}.", "same", word)
        write_files(machine.worktree, {"tests/_memory/same.toml": case(word)})
    write_files(other.worktree, {"tests/review/late.toml": case()})
    upstream.rename("notes", "minutes")
    stocked("update")
    stocked("remove", "review")
    stocked("sync")
    assert "`skillforge restore review`" in other("sync").words
    stocked("sync")
    for folder in ("minutes", "_memory"):
        texts = {path.read_text() for path in (stocked.worktree / "tests" / folder).iterdir()}
        assert texts == {case("one"), case("two")}
    assert len(stored(stocked)) == 4
    stocked("restore", "review")
    assert "tests/review/late.toml" in stored(stocked)


def test_contribute_adds_tests_to_upstreams_evals_only_when_asked(stocked, upstream, tmp_path):
    theirs = {"id": "7", "prompt": "Theirs", "expectations": ["It is short."]}
    path = "skills/notes/evals/evals.json"
    upstream.commit({path: json.dumps({"skill_name": "notes", "evals": [theirs]}, indent=4) + "\n"})
    stocked("update")
    first = learn(stocked, "notes")
    learn(stocked, "notes", "Date it.", "date", "When?")
    write_files(stocked.worktree, {"tests/notes/own.toml": case("Private") + 'project = "shop"\n'})
    assert "Who owns it?" not in stocked("contribute", "notes", "--stdout").out
    one = stocked("contribute", "notes", "--stdout", "--evals", "--commit", first).out
    assert "Who owns it?" in one and "When?" not in one

    git(upstream.path, "am", *stocked("contribute", "notes", "--evals", "-o", tmp_path / "out").out.split())
    evals = json.loads((upstream.path / path).read_text())["evals"]
    assert [(one["id"], one["prompt"]) for one in evals] == [
        ("7", "Theirs"),
        (8, "When?"),
        (9, "Who owns it?"),
    ]
    assert evals[0] == theirs and evals[1]["expectations"] == ['The answer contains "owner".']
    stocked("update")
    assert "no lesson or test" in stocked.refuses("contribute", "notes", "--evals")
