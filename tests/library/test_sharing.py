import pytest

from tests.support.library import Forge, git

RULES = ["Always date the notes.", "Never name a customer.", "When unsure, ask the chair."]


@pytest.fixture
def taught(forge, upstream):
    upstream.edit("notes", "Do step 8 of notes.", "Run `skills/notes/a.sh` last.")
    forge("add", upstream)
    forge.lessons = [
        forge.teach("notes", rule, "--section", section, "--why", "A private reason.")
        for rule, section in zip(RULES, ("Lessons", "Steps", "Lessons"), strict=True)
    ]
    upstream.edit("notes", "step 2", "stage two")
    forge("update")
    return forge


def apply(forge, upstream, *options):
    paths = [patch["path"] for patch in forge("contribute", "notes", "-o", "out", *options, "--json").json]
    git(upstream.path, "am", *paths)
    return paths


def test_contributed_lessons_apply_upstream_and_come_back_once(taught, upstream):
    taught("edit", "notes", "--replace", "a.sh` last", "a.sh` at the end")
    assert len(apply(taught, upstream)) == 4
    assert upstream.text("notes") == taught.text("notes").replace("`a.sh`", "`skills/notes/a.sh`")
    history = git(upstream.path, "log", "--format=%B")
    assert "notes: always date the notes" in history
    assert not any(part in history for part in ("Op:", "Actor:", "private"))

    ours = taught.text("notes")
    taught("update")
    assert taught.text("notes") == ours
    assert "no lesson that upstream lacks" in taught.refuses("contribute", "notes")


def test_only_the_chosen_lessons_are_contributed(taught, upstream):
    apply(taught, upstream, "--commit", taught.lessons[2][:8])
    assert [rule in upstream.text("notes") for rule in RULES] == [False, False, True]
    taught("update")
    assert [taught.text("notes").count(part) for part in (*RULES, "## Lessons")] == [1] * 4


def test_a_reverted_lesson_is_not_contributed(taught):
    taught("revert", taught.lessons[1])
    assert RULES[1] not in taught("contribute", "notes", "--stdout").out
    assert "not a lesson" in taught.refuses("contribute", "notes", "--commit", taught.lessons[1])
    taught("new", "mine", "--description", "Mine.")
    assert "no upstream" in taught.refuses("contribute", "mine")


def test_one_lesson_then_the_rest_is_taken_from_another_agent(taught):
    taught("agent", "new", "work")
    work = Forge(taught.home, "work")
    work.teach("notes", "Keep it short.")
    work("take", taught.lessons[1][:8], "--from", "default")
    assert [rule in work.text("notes") for rule in RULES] == [False, True, False]
    work("take", "notes", "--from", "default")
    assert [work.text("notes").count(rule) for rule in (*RULES, "Keep it short.")] == [1] * 4
    assert "lacks" in work.refuses("take", "notes", "--from", "default")
    assert "Did you mean 'notes'" in work.refuses("take", "note", "--from", "default")


def test_an_own_skill_is_taken_again_after_both_agents_improve_it(stocked):
    stocked("agent", "new", "work")
    work = Forge(stocked.home, "work")
    stocked("new", "mine", "--description", "Mine.")
    work("take", "mine", "--from", "default")
    stocked.teach("mine", RULES[0])
    work.teach("mine", RULES[1])
    work("take", "mine", "--from", "default")
    assert all(rule in work.text("mine") for rule in RULES[:2])
