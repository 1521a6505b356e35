"""Two machines that did different things to one skill, or to one name."""

from types import SimpleNamespace

import pytest

from tests.support.library import Forge, write_files
from tests.support.scenes import bundle, change, says, second_machine, states, sync


@pytest.fixture(scope="module")
def scenes(copies_of):
    def build(place):
        forge, up = Forge(place / "home"), bundle(place / "up", "a", "b")
        forge("add", up)
        return SimpleNamespace(up=up, pair=(forge, second_machine(forge, place)))

    return copies_of(build)


@pytest.fixture
def scene(scenes):
    return scenes.fresh()


@pytest.fixture
def up(scene):
    return scene.up


@pytest.fixture
def pair(scene):
    return scene.pair


def test_a_lesson_reverted_before_a_removal_stays_undone(pair):
    one, other = pair
    lesson = one.teach("a", "Use ink.")
    sync(one, other)
    one("revert", lesson)
    one("remove", "a")
    other.teach("a", "Keep a copy.")
    sync(one, other)
    assert says(one, "a").endswith("Sign it. Keep a copy.")


@pytest.mark.parametrize("both_remove", [False, True])
def test_a_removed_skill_that_stays_or_returns_has_both_machines_lessons(pair, both_remove):
    one, other = pair
    one.teach("a", "Use ink.")
    one("remove", "a")
    other.teach("a", "Keep a copy.")
    if both_remove:
        other("remove", "a")
    sync(one, other)
    if both_remove:
        one("restore", "a")
    assert "Use ink." in one.text("a")
    assert "Keep a copy." in one.text("a")


def test_a_dispute_survives_removal_and_takes_in_what_came_later(pair):
    one, other = pair
    lesson = one.teach("a", "Use ink.")
    change(one, "a", "30", "60")
    change(other, "a", "30", "90")
    sync(one, other)
    other("remove", "a")
    other("restore", "a", status=None)
    assert states(other)["a"] == "fork held"
    other("revert", lesson)
    other.teach("a", "Keep a copy.")
    other("resolve", "a", "--theirs")
    assert says(other, "a") == "Wait 60 seconds. Use the blue form. Sign it. Keep a copy."


def test_two_different_resolves_of_one_hold_wait_for_a_person(pair, up):
    one, other = pair
    change(one, "a", "30", "60")
    up.edit("a", "30", "35")
    one("update", status=3)
    sync(one, other)
    one("resolve", "a", "--ours")
    other("resolve", "a", "--theirs")
    sync(one, other)
    assert (states(other)["a"], "35" in other.text("a")) == ("fork held", True)
    other("resolve", "a", "--theirs")
    assert "60" in other.text("a")


def test_a_merge_of_two_machines_is_refused_and_names_its_commits(pair):
    one, other = pair
    lessons = one.teach("a", "Use ink."), other.teach("a", "Keep a copy.")
    sync(one, other)
    refusal = one.refuses("revert", "HEAD")
    assert all(lesson[:10] in refusal for lesson in lessons)


def test_an_undone_add_stays_undone_though_the_other_machine_updated(pair, up):
    one, other = pair
    one("revert", "HEAD")
    up.edit("a", "blue", "red")
    other("add", up)
    other.teach("b", "Use ink.")
    sync(one, other)
    assert (states(one), one("bundle", "list", "--json").json) == ({"b": "own"}, [])


@pytest.mark.parametrize(
    "paths", [("notes/x.md", "notes"), ("notes", "notes/x.md"), ("Notes.md", "notes.md")]
)
def test_paths_that_cannot_both_exist_hold_the_skill(pair, paths):
    one, other = pair
    for machine, path in zip(pair, paths, strict=True):
        write_files(machine.worktree / "skills/a", {path: f"From {machine.home.name}.\n"})
    sync(one, other)
    assert other.file("a", paths[1]).is_file()
    other("resolve", "a", "--theirs")
    assert other.git("ls-files", "skills/a").split() == sorted(["skills/a/SKILL.md", f"skills/a/{paths[0]}"])


@pytest.mark.parametrize(
    "paths", [("notes/x.md", "notes"), ("notes", "notes/x.md"), ("Notes.md", "notes.md")]
)
def test_such_paths_outside_a_skill_are_kept_side_by_side(pair, paths):
    for machine, path in zip(pair, paths, strict=True):
        write_files(machine.worktree / "memory", {path: f"From {machine.home.name}.\n"})
    assert "is kept as memory/" in sync(*pair)
    kept = sorted(path.read_text() for path in (pair[0].worktree / "memory").rglob("*") if path.is_file())
    assert kept == sorted(f"From {machine.home.name}.\n" for machine in pair)


def test_markers_that_a_skill_shows_survive_a_dispute(pair):
    one, other = pair
    shown = "```\n<<<<<<< ours\nleft\n=======\nright\n>>>>>>> theirs\n```\n"
    change(one, "a", "Sign it.\n", f"Sign it.\n\n{shown}")
    sync(one, other)
    change(one, "a", "30", "60")
    change(other, "a", "30", "35")
    sync(one, other)
    assert other.text("a").endswith(shown)
    other("resolve", "a", "--theirs")
    assert other.text("a").endswith(f"Wait 60 seconds.\n\nUse the blue form.\n\nSign it.\n\n{shown}")


def test_lessons_stay_with_their_skills_when_two_are_given_one_name(pair, up):
    for machine, name, rule in zip(pair, "ab", ("Use ink.", "Keep a copy."), strict=True):
        machine.teach(name, rule)
        machine("add", up, "--as", f"{name}=z")
    assert "two skills were named z" in sync(*pair)
    assert states(pair[0]) == {"a": "fork", "z": "fork"}
    assert says(pair[0], "a").endswith("Sign it. Use ink.")
    assert says(pair[0], "z").endswith("Sign it. Keep a copy.")


def test_own_skills_moved_to_one_name_are_both_kept(pair):
    one, other = pair
    for name in "xy":
        one("new", name, "--description", f"Use for {name}.")
        write_files(one.worktree / "skills" / name, {f"{name}.txt": name})
    sync(one, other)
    for machine, name in zip(pair, "xy", strict=True):
        machine.git("mv", f"skills/{name}", "skills/z")
        machine.git("commit", "-qm", "Rename it")
    assert "kept as x" in sync(one, other)
    assert one.git("ls-files", "*.txt").split() == ["skills/x/x.txt", "skills/z/y.txt"]


def test_two_new_skills_of_one_name_are_never_blended(pair):
    for machine, word in zip(pair, "xy", strict=True):
        machine("new", "z", "--description", f"Use for {word}.")
        write_files(machine.worktree / "skills/z", {f"{word}.txt": word})
    sync(*pair)
    assert pair[0].git("ls-files", "skills/*.txt").split() == ["skills/z/y.txt"]
    pair[0]("resolve", "z", "--both")
    assert pair[0].git("ls-files", "*.txt").split() == ["skills/z-2/x.txt", "skills/z/y.txt"]


def test_a_new_skill_that_took_a_removed_ones_name_gets_none_of_its_lessons(pair):
    one, other = pair
    one("new", "x", "--description", "Use for letters.")
    sync(one, other)
    one("remove", "x")
    one("new", "x", "--description", "Use for parcels.")
    other.teach("x", "Use ink.")
    sync(one, other)
    assert {("letters" in one.text(name), "ink" in one.text(name)) for name in ("x", "x-2")} == {
        (True, True),
        (False, False),
    }


def test_names_that_differ_only_in_case_never_share_a_commit(pair):
    for machine, name in zip(pair, ("Tax", "tax"), strict=True):
        machine("new", name, "--description", f"Use for {name}.")
    assert "kept as Tax-2" in sync(*pair)
    assert sorted(pair[0].skills()) == ["Tax-2", "a", "b", "tax"]
