"""One of the sequences that `make test-sequences` plays by the thousand."""

from functools import partial

from skillforge import Library
from tests.sequences.run import play, shrink, try_seed
from tests.sequences.steps import Step
from tests.sequences.world import World
from tests.support.copies import Copies


def test_every_promise_holds_after_every_step(tmp_path):
    failure = try_seed(Copies(tmp_path, World), 0, 40, shrinks=False)
    assert failure is None, f"`python -m tests.sequences.run 0` shrinks this:\n{failure}"


def test_a_library_that_forgets_a_lesson_is_caught_in_a_short_script(tmp_path, monkeypatch):
    worlds = Copies(tmp_path, World)
    monkeypatch.setattr(Library, "teach", lambda *_: None)
    steps = [
        Step(number, action, 0, number) for number, action in enumerate(["new", "release", "teach", "new"])
    ]
    failure = shrink(steps, play(worlds, steps), partial(play, worlds))
    assert "l2 is lost" in failure.problem
    assert len(failure.script) == 1


def test_a_new_skill_arrives_though_git_merged_it_into_a_renamed_one(tmp_path):
    world = World(tmp_path / "world")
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
