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
