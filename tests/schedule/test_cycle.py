import subprocess
import threading
from pathlib import Path

import pytest

from skillforge.core.errors import SkillforgeError
from skillforge.core.settings import Learn
from skillforge.learn.memory import memory_lock
from skillforge.learn.outlook import claim_run, outlook
from skillforge.schedule import cycle
from tests.support.cycles import DAY, HOUR, QUIET, World
from tests.support.model import BAD_ANSWERS, ScriptedModel
from tests.support.proposals import lesson, propose


@pytest.fixture
def world(stocked, home, tmp_path):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield World(tmp_path / "logs", server, "default")


def test_a_cycle_observes_and_learns(stocked, world):
    rule = world.busy("default")
    world.server.queue({"facts": [{"text": rule, "evidence": rule}]})
    before = stocked.everything()
    assert "reflect due" in stocked("run", "--dry-run").words
    assert (stocked.everything(), world.server.requests) == (before, [])

    said = stocked("run").words
    assert "observe done 4 new turns" in said and "1 learned" in said
    assert rule in (stocked.worktree / "memory/MEMORY.md").read_text()
    assert "nothing is new" in stocked("run").words
    status = stocked("status").words
    assert "of 200,000 tokens in 9 calls; 1 of 12 reflections" in status
    assert "reflect last succeeded" in status and "nothing is new" in status


def test_the_first_cycle_makes_the_library_and_a_dry_run_does_not(forge):
    forge("config", "set", "model.command", "cat")
    forge("config", "set", "autonomy", "review")
    assert "nothing is new" in forge("--agent", "default", "run", "--dry-run").words
    assert not forge.worktree.exists()
    assert "No transcripts are watched" in forge("run").words
    assert forge.worktree.exists()


def test_a_few_quiet_turns_wait_less_than_a_day_and_are_then_heard(world):
    world.talk("default", *QUIET[:2])
    assert "only 2 new turns, so the model waits until" in world.reflection("default").detail
    assert world.reflection("default", after=18 * HOUR).outcome == "skipped"
    assert world.unread("default") == [*QUIET[:2]] and not world.server.heard
    assert world.reflection("default", after=2 * HOUR).outcome == "done"
    assert QUIET[1] in world.server.heard[0].user and not world.unread("default")


def test_with_listening_off_the_quiet_are_read_and_one_that_scored_waits_a_week(world):
    world.library.config_set("reflect.listen", "scored")
    rule = world.rule()
    world.talk("default", *QUIET[:2], rule)
    assert world.reflection("default").detail == "only 3 new turns, and 1 scoring turn will wait"
    assert world.unread("default") == [rule]
    assert world.reflection("default", after=7 * DAY - HOUR).outcome == "skipped"
    assert world.reflection("default", after=HOUR).outcome == "done"
    assert rule in world.server.requests[0].user


def test_a_timer_that_fires_just_inside_the_cooldown_does_not_lose_a_cycle(world):
    world.busy("default")
    world.cycle()
    world.busy("default")
    assert "cooling down" in world.reflection("default", after=HOUR).detail
    assert world.reflection("default", after=HOUR - 40).outcome == "done"


def test_a_clock_set_back_does_not_stop_learning(world):
    world.busy("default")
    world.cycle(after=400 * DAY)
    world.clock.now -= 399 * DAY
    world.busy("default")
    assert world.reflection("default").outcome == "done"


def test_reflecting_by_hand_ignores_the_cooldown_but_not_the_days_budget(world):
    world.library.config_set("schedule.preset", "frugal")
    for _ in range(2):
        world.talk("default", world.rule())
        assert world.library.reflect().reviewed
    rule = world.rule()
    world.talk("default", rule)
    with pytest.raises(SkillforgeError, match="budget of 2 reflections"):
        world.library.reflect()
    assert world.unread("default") == [rule]
    world.clock.now += DAY
    assert world.library.reflect().reviewed


def test_a_model_that_keeps_failing_reaches_status_and_the_hook(stocked, world, home):
    world.server.always = BAD_ANSWERS["429"]
    world.busy("default")
    assert "429" in stocked("run", status=3).words
    stocked("status")
    for _ in range(2):
        stocked("reflect", status=1)
    assert "3 failures in a row" in stocked("status", status=3).words
    assert outlook(home, "default").failures == 3 and "429" in outlook(home, "default").error
    world.server.always = {}
    stocked("reflect")
    stocked("status")
    assert outlook(home, "default")[1:] == (0, "")


def test_the_hook_finds_a_run_due_once_a_cycle(world, home):
    world.cycle()
    assert not claim_run(home, "default", world.clock.now + 2 * HOUR - 1)
    assert claim_run(home, "default", world.clock.now + 2 * HOUR)


def test_two_runs_at_once_do_the_work_once(stocked, world):
    asked, answer = threading.Event(), threading.Event()
    world.server.always = lambda _: (asked.set(), answer.wait(60), {})[-1]
    world.busy("default")
    with subprocess.Popen(["skillforge", "run"], stdout=subprocess.DEVNULL) as first:
        assert asked.wait(60)
        assert "another cycle is running" in stocked("run").words
        answer.set()
    assert (first.returncode, len(world.server.requests), world.unread("default")) == (0, 1, [])


def test_an_agent_whose_memory_is_being_consolidated_is_skipped(world, home):
    world.busy("default")
    steps = []
    with memory_lock(home, "default"):
        other = threading.Thread(target=lambda: steps.append(world.reflection("default")))
        other.start()
        other.join()
    assert "being consolidated" in steps[0].detail
    assert world.reflection("default").outcome == "done"


@pytest.mark.parametrize(
    ("settings", "reason", "unread"),
    [
        ({"learn.enabled": False}, "switched off", 0),
        ({"schedule.mode": "on-demand"}, "on-demand", 4),
        ({"learn.facts": False, "learn.skills": False}, "both off", 4),
        ({"model.name": "", "model.base_url": ""}, "no model", 4),
    ],
)
def test_a_switch_for_all_can_be_overridden_for_one(world, settings, reason, unread):
    exception = world.add("exception")
    for key, value in settings.items():
        exception.config_set(key, exception.config_get(key), this_agent=True)
        exception.config_set(key, value)
    world.busy("default")
    world.busy("exception")
    steps = world.cycle()
    assert reason in steps["default", "reflect"].detail
    assert len(world.unread("default")) == unread
    assert (steps["exception", "reflect"].outcome, len(world.server.requests)) == ("done", 1)


def test_a_full_queue_holds_the_turns_until_proposals_expire(world):
    world.library.config_set("autonomy", "review")
    world.library.config_set("proposals.max_open", 1)
    propose(world.library, lesson("notes", "Be brief."))
    world.busy("default")
    assert "queue of proposals is full" in world.reflection("default").detail
    steps = world.cycle(after=31 * DAY)
    assert steps["default", "proposals"].detail == "1 proposal expired"
    assert steps["default", "reflect"].outcome == "done"


def test_one_broken_agent_stops_no_other(stocked, world, home):
    world.add("broken")
    world.busy("default")
    with home.config.open("a") as config:
        config.write('\n[agents.broken.schedule]\npreset = "hourly"\n')
    steps = {(step["agent"], step["name"]): step for step in stocked("run", "--json", status=3).json}
    assert "schedule.preset must be one of" in steps["broken", "cycle"]["detail"]
    assert steps["default", "reflect"]["outcome"] == "done"
    assert {step["agent"] for step in stocked("--agent", "default", "run", "--json").json} == {"default"}
    assert "no agent named 'defualt'" in stocked.refuses("--agent", "defualt", "run")


def test_a_listed_pass_keeps_its_period_even_when_syncing_fails(world, monkeypatch):
    days, failures, start = [], [SkillforgeError("It broke.")], world.clock.now

    def sweep(context):
        days.append((context.clock() - start) / DAY)
        if failures:
            raise failures.pop()
        return "swept"

    monkeypatch.setattr(cycle, "PASSES", [cycle.Pass("sweep", Learn.curate, {"balanced": 48}, sweep)])
    world.library.config_set("sync.auto", True)
    first, *_, last = world.cycle().values()
    assert [(step.name, step.outcome) for step in (first, last)] == [
        ("before", "failed"),
        ("after", "failed"),
    ]
    for _ in range(6):
        world.cycle(after=DAY)
    assert days == [2, 3, 5]
    world.library.config_set("learn.curate", False)
    assert world.cycle(after=9 * DAY)["default", "sweep"].detail == "learn.curate is off"


@pytest.mark.parametrize("pattern", ["~/Clients/", "~/link", "[[]acmé]", "[acme\u0301]", "client*", "~/c*/*"])
def test_an_excluded_folder_is_never_read_or_sent(world, pattern):
    project = Path.home() / "clients/[acmé]/src"
    project.mkdir(parents=True)
    (Path.home() / "link").symlink_to(Path.home() / "clients")
    early, late = world.rule(), world.rule()
    world.talk("default", early, folder=project)
    world.library.observe()
    world.library.config_set("learn.exclude", [pattern])
    named = world.talk("default", late, folder=project)
    assert world.library.observe(named).turns == []

    allowed = world.busy("default", folder=Path.home() / "work/acmé")
    assert world.reflection("default").outcome == "done"
    prompt = world.server.requests[0].prompt
    assert [rule in prompt for rule in (early, late, allowed)] == [False, False, True]
    assert world.unread("default") == []
