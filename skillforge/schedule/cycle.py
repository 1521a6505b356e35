"""One cycle for every agent: observe, then whichever passes are due."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.lazy import LazyModule
from skillforge.core.locks import alone
from skillforge.core.redact import redact
from skillforge.core.settings import PRESETS, Learn, Setting, Test
from skillforge.core.text import count
from skillforge.learn.journal import REFLECT, Journal, NothingToDoError
from skillforge.learn.memory import memory_lock
from skillforge.learn.runs import draft_revision, ledger_for, observe_into
from skillforge.learn.verifier import has_passed
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.proposals import Queue, expire
from skillforge.model import BudgetError, ModelError
from skillforge.observe.watch import observe
from skillforge.schedule.due import HOUR, Decision, cycle_hours, decide_reflection, why_not_due
from skillforge.store.remote import Seen

# Most cycles find nothing due, and these are slow to import.
if TYPE_CHECKING:
    from skillforge.learn.consolidate import run as consolidation
    from skillforge.learn.curate import load_checks
    from skillforge.learn.curate import run as curation
    from skillforge.learn.prove import later_tests, retesting
    from skillforge.learn.reflect import run as reflection
    from skillforge.learn.reflect import verifier_cases
    from skillforge.library.sync import exchange
else:
    consolidation = LazyModule("skillforge.learn.consolidate.run")
    curation = LazyModule("skillforge.learn.curate.run")
    load_checks = LazyModule("skillforge.learn.curate.load_checks")
    retesting = LazyModule("skillforge.learn.prove.retesting")
    reflection = LazyModule("skillforge.learn.reflect.run")
    verifier_cases = LazyModule("skillforge.learn.reflect.verifier_cases")
    later_tests = LazyModule("skillforge.learn.prove.later_tests")
    exchange = LazyModule("skillforge.library.sync.exchange")

_CROWDED = "other agents have waited longer"


class Outcome(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    DUE = "due"  # in a dry run, where it would have worked


@dataclass(frozen=True)
class Step:
    """One line of a cycle's report."""

    agent: str  # empty for what concerns the whole library
    name: str
    outcome: Outcome
    detail: str
    hint: str = ""


@dataclass(frozen=True)
class Pass:
    """Work that a cycle does now and then. The cycle checks its switch, and backs off when it fails."""

    name: str
    switch: Setting[bool]
    hours: Mapping[str, float]  # its period, for each preset
    work: Callable[[Context], str]  # returns one line on what it did; raises SkillforgeError if it failed
    why_idle: Callable[[Context], str] = lambda _: ""  # says so if it has no work; calls no model


def _why_no_tests(context: Context) -> str:
    if not (context.home.worktree(context.agent) / layout.TESTS).is_dir():
        return "there are no tests"
    return "" if context.settings.has_model else "no model is set"


_CONSOLIDATION_HOURS = {"frugal": 168, "relaxed": 48, "balanced": 24, "aggressive": 12}
_CURATION_HOURS = {"frugal": 720, "relaxed": 336, "balanced": 168, "aggressive": 72}
_EVERY_CYCLE = dict.fromkeys(PRESETS, 0)
# They run after reflection, in this order.
PASSES = [
    Pass(
        "tests",
        Test.gate,
        _EVERY_CYCLE,
        lambda context: later_tests.draft_pass(context),
        lambda context: later_tests.why_idle(context),
    ),
    Pass(
        "updates",
        Test.gate,
        _EVERY_CYCLE,
        lambda context: retesting.updates_pass(context),
        lambda context: _why_no_tests(context) or retesting.why_idle(context),
    ),
    Pass(
        "memory",
        Learn.consolidate_memory,
        _CONSOLIDATION_HOURS,
        lambda context: consolidation.memory_pass(context),
    ),
    Pass(
        "workspace",
        Learn.consolidate_workspace,
        _CONSOLIDATION_HOURS,
        lambda context: consolidation.workspace_pass(context),
    ),
    Pass("curate", Learn.curate, _CURATION_HOURS, lambda context: curation.curate_pass(context)),
    Pass(
        "loading",
        Test.gate,
        _EVERY_CYCLE,
        lambda context: load_checks.loading_pass(context),
        lambda context: _why_no_tests(context) or load_checks.why_idle(context),
    ),
]


def run(context: Context, this_agent: bool, dry_run: bool, on_step: Callable[[Step], None]) -> list[Step]:
    """Make one cycle. One agent's or one pass's failure is a step like any other, and stops nothing else."""
    if not (dry_run or context.store.exists()):
        context.store.ready(context.agent)
    if this_agent and context.store.exists():
        context.store.draft(context.agent)  # refuses a misspelt name
    steps = []
    for step in _each_agent(context, this_agent, dry_run) if dry_run else _cycle(context, this_agent):
        steps.append(step)
        on_step(step)
    return steps


def _cycle(context: Context, this_agent: bool) -> Iterator[Step]:
    with ExitStack() as held:
        try:
            held.enter_context(alone(context.home, "run", "another cycle is running"))
        except BusyError as error:
            yield Step("", "cycle", Outcome.SKIPPED, error.message)
            return
        yield from _sync(context, "before")
        yield from _each_agent(context, this_agent, dry_run=False)
        yield from _sync(context, "after")


def _sync(context: Context, name: str) -> list[Step]:
    """Sync the whole library, if `sync.auto` is set."""
    try:
        if not context.settings.sync.auto:
            return []
        if not Seen.load(context.home, context.settings.sync.remote).has_pushed:
            raise SkillforgeError("sync.auto waits for a first `skillforge sync`, which says what leaves.")
        with Journal(context).recording("sync"):
            report = exchange.sync(context)
    except (SkillforgeError, OSError) as error:
        return [_failure("", name, error)]
    return [Step("", name, Outcome.DONE, line) for line in (str(report), *report.notes, *report.unsettled)]


def _each_agent(context: Context, this_agent: bool, dry_run: bool) -> Iterator[Step]:
    """Serve the agents that have waited longest first, since only so many may call the model."""
    names = [context.agent] if this_agent else context.store.agents() or [context.agent]
    places = context.settings.schedule.max_agents
    for agent in sorted(map(context.for_agent, names), key=lambda one: Journal(one).record(REFLECT).tried):
        has_worked = False
        try:
            for step in _AgentCycle(agent, places > 0, dry_run).steps():
                has_worked |= step.name not in ("observe", "proposals") and step.outcome != Outcome.SKIPPED
                yield step
        except (SkillforgeError, OSError) as error:
            yield _failure(agent.agent, "cycle", error)
        places -= has_worked


class _AgentCycle:
    """One agent's part of a cycle. Without a place, it observes but makes no pass."""

    def __init__(self, context: Context, has_place: bool, dry_run: bool) -> None:
        self._context, self._has_place, self._dry_run = context, has_place, dry_run
        self._journal = Journal(context)
        self._step = partial(Step, context.agent)

    def steps(self) -> Iterator[Step]:
        settings = self._context.settings
        if not self._dry_run:
            self._journal.leave_outlook(self._context.clock() + cycle_hours(settings) * HOUR)
        if not settings.learn.enabled:
            yield self._skip(REFLECT, "learning is switched off")
            return
        if not self._dry_run:
            yield self._attempt("observe", _observe)
            if expired := expire(self._context):
                yield self._step("proposals", Outcome.DONE, f"{count(len(expired), 'proposal')} expired")
        if settings.schedule.mode == "on-demand":
            yield self._skip(REFLECT, "schedule.mode is on-demand")
            return
        yield self._reflect_if_due()
        yield from map(self._pass_if_due, PASSES)

    def _reflect_if_due(self) -> Step:
        with ExitStack() as held:
            try:
                held.enter_context(memory_lock(self._context.home, self._context.agent))
            except BusyError as error:
                return self._skip(REFLECT, error.message)
            decision = self._decide()
            if reason := decision.reason or ("" if self._has_place else _CROWDED):
                return self._skip(REFLECT, reason)
            if self._dry_run:
                return self._step(REFLECT, Outcome.DUE, "would call the model")
            return self._attempt(REFLECT, partial(_reflect, force=decision.force))

    def _decide(self) -> Decision:
        context, settings = self._context, self._context.settings
        if not (settings.learn.facts or settings.learn.skills):
            return Decision("learn.facts and learn.skills are both off")
        if not settings.has_model:
            return Decision("no model is set; `skillforge init` finds one")
        if settings.autonomy == "review" and Queue(context, draft_revision(context)).is_full():
            return Decision("the queue of proposals is full")
        record = self._journal.record(REFLECT)
        with ledger_for(context, self._dry_run) as ledger:
            if self._dry_run:  # which has not observed yet
                observe_into(context, ledger)
            decision = decide_reflection(settings, record, ledger, context.clock())
            ledger.mark_reflected(decision.quiet)
        try:
            if not decision.reason:
                self._journal.check_daily_runs()
        except BudgetError as error:
            return Decision(error.message)
        return decision

    def _pass_if_due(self, one: Pass) -> Step:
        settings, record = self._context.settings, self._journal.record(one.name)
        if not settings.value(one.switch):
            return self._step(one.name, Outcome.SKIPPED, f"{one.switch.key} is off")
        if reason := why_not_due(
            settings, record, one.hours[settings.schedule.preset], self._context.clock()
        ):
            if not (record.first_seen or self._dry_run):
                self._journal.first_seen(one.name)
            return self._step(one.name, Outcome.SKIPPED, reason)
        if reason := one.why_idle(self._context):
            return self._step(one.name, Outcome.SKIPPED, reason)
        if not self._has_place:
            return self._skip(one.name, _CROWDED)
        if self._dry_run:
            return self._step(one.name, Outcome.DUE, "would run")
        return self._attempt(one.name, one.work)

    def _attempt(self, name: str, work: Callable[[Context], str]) -> Step:
        try:
            with self._journal.recording(name):
                return self._step(name, Outcome.DONE, work(self._context))
        except (BudgetError, BusyError, NothingToDoError) as error:
            return self._step(name, Outcome.SKIPPED, error.message, error.hint)
        except (SkillforgeError, OSError) as error:
            return _failure(self._context.agent, name, error)

    def _skip(self, name: str, reason: str) -> Step:
        if not self._dry_run:
            self._journal.skipped(name, reason)
        return self._step(name, Outcome.SKIPPED, reason)


def _observe(context: Context) -> str:
    report = observe(context)
    warnings = (warning.rstrip(".") for warning in report.warnings[:3])
    return "; ".join([count(len(report.turns), "new turn"), *warnings])


def _reflect(context: Context, force: bool) -> str:
    if has_passed(context) is None and not context.settings.model.trust_verifier:
        # The model was set by hand, or by a release that had no verifier, and nobody watches this run.
        with suppress(ModelError):
            verifier_cases.try_verifier(context)
    report = reflection.reflect(context, force=force, scheduled=True)
    if report.skipped:
        raise NothingToDoError(report.skipped)
    return str(report)


def _failure(agent: str, name: str, error: SkillforgeError | OSError) -> Step:
    return Step(agent, name, Outcome.FAILED, redact(str(error)), redact(getattr(error, "hint", "")))
