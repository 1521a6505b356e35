"""Faults that the sequences found, each as the few steps that show it."""

import pytest

from tests.sequences.steps import teach_with_test
from tests.sequences.world import World, body
from tests.support.library import replace_in


@pytest.fixture(scope="module")
def worlds(copies_of):
    return copies_of(World)


@pytest.fixture
def world(worlds):
    return worlds.fresh()


def sync(*machines):
    for machine in machines:
        machine.library.sync()


def test_a_new_skill_arrives_though_git_merged_it_into_a_renamed_one(world):
    machine, source = world.machines[0], world.sources[0]

    def merge_with_git():
        source.release()
        machine.library.update(merge=False)
        assert machine.git("merge", "--no-edit", "vendor").returncode == 0

    source.skills[1].name = "z"
    merge_with_git()
    machine.library.revert("HEAD")
    source.skills[1] = source.new_skill("newcomer", "z", "other")
    merge_with_git()
    assert machine.view().skills["newcomer"].name == "z"


def test_a_lesson_follows_its_skill_into_a_dispute_over_the_name(world):
    one, other, third = world.machines
    third.library.remove_bundle("one")
    third.library.new("b", "Use for first.", body("first", {"f0": "v1"}))
    sync(third, other)
    other.library.teach("b", "Always check ledger l1.")
    world.sources[0].skills[1].name = "z"
    world.sources[0].release()
    one.library.update()
    one.library.new("b", "Use for second.", body("second", {"f0": "v2"}))
    sync(one, other)
    taught = [path.read_text() for path in other.worktree.rglob("SKILL.md") if "l1." in path.read_text()]
    assert taught and all("Subject first" in text for text in taught)


def test_a_renamed_skill_that_was_removed_returns_with_its_lesson(world):
    one, other, _ = world.machines
    source = world.sources[0]
    one.library.teach("a", "Always check ledger l1.")
    source.skills[0].name = "z"
    source.release()
    one.library.update()
    one.library.remove("z")
    other.library.teach("a", "Always check ledger l2.")
    other.library.remove_bundle("one")
    sync(one, other)
    assert other.view().skills["sa"].lessons == {"l1", "l2"}


def test_a_reverted_update_stays_undone_where_an_earlier_one_was_reverted(world):
    one, other, _ = world.machines
    source = world.sources[0]

    def update(machine):
        machine.library.update()
        return str(machine.head.id)

    source.skills[0].fields["f0"] = "u1"
    source.release()
    earlier, _ = update(one), update(other)
    source.skills[0].fields["f2"] = "u2"
    source.release()
    update(one)
    other.library.revert(update(other))
    other.library.teach("a", "Always check ledger l1.")
    one.library.revert(earlier)
    replace_in(one.worktree / "skills/a/SKILL.md", "reads usa1.", "reads h1.")
    sync(one, other)
    assert other.view().skills["sa"].fields == {"f0": "usa0", "f1": "h1", "f2": "usa2"}


def test_a_skill_that_takes_over_a_name_does_not_inherit_the_tests(world):
    machine, source = world.machines[0], world.sources[0]
    machine.library._context.write(lambda tx: teach_with_test(tx, "a", "Always check ledger l1.", None, "l1"))
    source.skills[0] = source.new_skill("newcomer", "a", "other")
    source.release()
    machine.library.update()
    machine.library.resolve("a", "theirs")
    assert machine.view().subject_of("a") == "newcomer" and machine.tests() == {}
    machine.library.revert("HEAD")
    assert machine.view().subject_of("a") == "sa" and machine.tests() == {"l1": "a"}


def test_an_add_that_git_reverted_stays_undone_when_upstream_changes_the_skill(world):
    machine, source = world.machines[0], world.sources[1]
    for name in "de":
        machine.library.add(str(source), skills=[name])
    assert machine.git("revert", "--no-edit", "-m", "1", "HEAD").returncode == 0
    source.skills[1].fields["f0"] = "u1"
    source.release()
    machine.library.update()
    assert "se" not in machine.view().skills and not machine.view().held
    machine.library.restore("e")
    assert machine.view().skills["se"].fields["f0"] == "u1"


def test_a_skill_survives_a_git_revert_of_upstreams_rename_to_its_name(world):
    machine, source = world.machines[0], world.sources[0]
    machine.library.new("y", "Use for mine.", body("mine", {"f0": "v1"}))
    source.skills[0].name = "y"
    source.release()
    machine.library.update()
    before = machine.view().skills
    if machine.git("revert", "--no-edit", "vendor").returncode:  # a git that sees the clash
        machine.git("revert", "--abort")
    assert machine.view().skills == before


@pytest.mark.parametrize("fate", ["deleted", "renamed"])
def test_add_takes_a_skill_that_upstream_gave_an_installed_ones_name(world, fate):
    one, other, third = world.machines
    source = world.sources[0]
    source.skills[0].name, source.skills[0].is_deleted = "z", fate == "deleted"
    source.skills.append(source.new_skill("newcomer", "a", "other"))
    source.release()
    one.library.add(str(source), skills=["a"])
    assert "sa" in one.view().skills
    assert one.view().held == {"a"} if fate == "deleted" else one.view().subject_of("a") == "newcomer"
    other.library.add(str(source), aliases={"a": "x"})
    assert [other.view().subject_of(name) for name in "ax"] == ["sa", "newcomer"]
    third.library.remove("a")
    third.library.add(str(source), aliases={"a": "x"})
    assert [third.view().subject_of(name) for name in "ax"] == [None, "newcomer"]
    other.library.update()
    assert other.view().subject_of("x") == "newcomer"
    assert other.view().subject_of("z") == ("sa" if fate == "renamed" else None)


def test_a_lesson_follows_a_rename_that_git_took_for_an_edit(world):
    machine, source = world.machines[0], world.sources[0]
    machine.library.teach("a", "Always check ledger l1.")
    source.skills[0].name = "y"
    source.skills.append(source.new_skill("newcomer", "a", "other"))
    source.release()
    machine.library.update(merge=False)
    assert machine.git("merge", "--no-edit", "vendor").returncode == 0
    skills = machine.view().skills
    assert [(skills[one].name, skills[one].lessons) for one in ("sa", "newcomer")] == [
        ("y", {"l1"}),
        ("a", set()),
    ]


@pytest.mark.parametrize("steps", [["revert"], ["revert", "l3"], ["l3", "revert"]])
def test_a_lesson_is_no_rewording_of_one_that_both_machines_reverted(world, steps):
    one, other, _ = world.machines
    wrong = one.library.teach("a", "Always check ledger l1.").commit
    sync(one, other)
    other.library.teach("a", "Always check ledger l2.")
    other.library.revert(wrong)
    for step in steps:
        one.library.revert(wrong) if step == "revert" else one.library.teach("a", "Always check ledger l3.")
    sync(other, one)
    assert one.view().skills["sa"].lessons == {"l2", *steps} - {"revert"} and not one.view().held


def test_a_rewording_of_a_lesson_that_another_machine_reverted_is_held(world):
    one, other, _ = world.machines
    wrong = one.library.teach("a", "Always check ledger l1.").commit
    sync(one, other)
    replace_in(other.worktree / "skills/a/SKILL.md", "Always check ledger l1.", "Always read ledger l1.")
    one.library.revert(wrong)
    sync(other, one)
    assert one.view().held == {"a"} and not one.view().skills["sa"].lessons


def test_restoring_an_own_skill_leaves_a_deleted_one_removed(world):
    machine, source = world.machines[0], world.sources[0]
    machine.library.teach("a", "Always check ledger l1.")
    source.skills[0].is_deleted = True
    source.release()
    machine.library.update()
    machine.library.new("x", "Use for mine.", body("mine", {"f0": "v1"}))
    for name in "xa":
        machine.library.remove(name)
    machine.library.restore("x")
    source.skills[0].is_deleted = False
    source.release()
    machine.library.update()
    assert "sa" not in machine.view().skills


def test_a_skill_that_was_held_over_a_rename_is_known_when_its_bundle_is_added_again(world):
    machine, source = world.machines[0], world.sources[0]
    replace_in(machine.worktree / "skills/a/SKILL.md", "reads usa0.", "reads h1.")
    source.skills[0].name, source.skills[0].fields = "y", {"f0": "u1", "f1": "u2"}
    source.release()
    machine.library.update()
    machine.library.remove_bundle("one")
    machine.library.add(str(source))
    machine.library.resolve("a", "ours")
    assert machine.view().skills["sa"].fields == {"f0": "h1", "f1": "u2"}


def test_an_own_skill_is_not_taken_for_another_machines_former_upstream_one(world):
    one, other, third = world.machines
    world.sources[0].skills.append(world.sources[0].new_skill("newcomer", "x"))
    world.sources[0].release()
    for machine, word in ((one, "l1"), (third, "l2")):
        machine.library.update()
        machine.library.teach("x", f"Always check ledger {word}.")
    other.library.remove_bundle("one")
    other.library.new("x", "Use for mine.", body("mine", {"f0": "v1"}))
    sync(one, other, third)
    assert {subject: text.lessons for subject, text in third.view().skills.items()} == {
        "mine": set(),
        "newcomer": {"l1", "l2"},
    }


def test_a_skill_that_must_move_does_not_take_the_name_of_one_just_removed(world):
    one, other, third = world.machines
    source = world.sources[0]
    third.library.remove("a")
    third.library.remove_bundle("one")
    third.library.new("a", "Use for mine.", body("mine", {"f0": "v1"}))
    third.library.revert("HEAD~")
    source.skills[0] = source.new_skill("newcomer", "a", "other")
    source.release()
    other.library.update()
    other.library.resolve("a", "both")
    replace_in(one.worktree / "skills/a/SKILL.md", "reads usa0.", "reads h1.")
    sync(third, other, one)
    skills = one.view().skills
    assert (skills["mine"].fields, skills["sa"].fields["f0"]) == ({"f0": "v1"}, "h1")


def test_a_skill_that_a_sync_replaced_is_not_taken_for_its_replacement(world):
    one, other, third = world.machines
    one.library.new("x", "Use for first.", body("first", {"f0": "v1"}))
    sync(one, other, third)
    third.library.remove("x")
    third.library.new("x", "Use for second.", body("second", {"f0": "v2"}))
    other.library.teach("b", "Always check ledger l1.")
    sync(other, one, third)
    one.library.teach("x", "Always check ledger l2.")
    sync(one)
    skills = one.view().skills
    assert (skills["first"].lessons, skills["second"].lessons) == ({"l2"}, set())


def test_a_reverted_arrival_stays_away_once_its_name_is_free(world):
    machine, source = world.machines[0], world.sources[0]
    source.skills[0] = source.new_skill("newcomer", "a", "other")
    source.release()
    machine.library.update()
    machine.library.revert("vendor")
    machine.library.remove("a")
    machine.library.update()
    assert "newcomer" not in machine.view().skills
    machine.library.resolve("a", "theirs")
    assert machine.view().subject_of("a") == "newcomer"


def test_a_removal_outweighs_another_machines_dispute_between_it_and_upstream(world):
    one, other, _ = world.machines
    source = world.sources[0]
    replace_in(one.worktree / "skills/a/SKILL.md", "reads usa0.", "reads h1.")
    source.skills[1].fields["f0"] = "u2"
    source.release()
    one.library.update()
    sync(one)
    one.library.remove("a")
    source.skills[0].fields["f0"] = "u1"
    source.release()
    other.library.update()
    other.library.new("y", "Use for mine.", body("mine", {"f0": "v1"}))
    source.skills[0].name = "y"
    source.release()
    other.library.update()
    sync(other)
    assert (other.worktree / "conflicts/a").exists()
    sync(one)
    assert "sa" not in one.view().skills


def test_a_removal_outweighs_another_machines_keeping_a_replaced_skill(world):
    one, other, _ = world.machines
    source = world.sources[0]
    other.library.add(str(source), aliases={"a": "y"})
    one.library.teach("a", "Always check ledger l1.")
    source.skills[0] = source.new_skill("newcomer", "a", "other")
    source.release()
    one.library.update("a")
    one.library.remove("a")
    one.library.add(str(source))
    sync(other, one)
    assert "sa" not in one.view().skills


def test_a_skills_marks_follow_a_git_revert_of_its_rename(world):
    machine, source = world.machines[0], world.sources[0]
    machine.library.pin("a")
    machine.library.disable("a")
    source.skills[0].name = "z"
    source.release()
    machine.library.update()
    assert machine.git("revert", "--no-edit", "vendor").returncode == 0
    machine.library.check()
    assert sorted(machine.git("ls-files", "pinned", "disabled").stdout.split()) == ["disabled/a", "pinned/a"]
