"""After an update, run the tests of the skills that it changed: in the cycle, or for `update --test`."""

import hashlib
from collections.abc import Iterator, Sized
from dataclasses import dataclass, field, replace
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.learn.curate.outgrown import drop_outgrown
from skillforge.learn.journal import Journal, NothingToDoError
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.defeats import Defeat, Retest, read_retests, save_retest
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.trials import Trials
from skillforge.learn.prove.updates import Update, defeat_by, ran, updates_of
from skillforge.library import layout
from skillforge.library.context import Context, Note
from skillforge.library.proposals import QueueFullError
from skillforge.library.revision import Revision
from skillforge.library.upstream.bundles import UpdateReport, update
from skillforge.model import ModelError, require_model

_MOST_UPDATES = 5  # that are tried for one failing test


@dataclass
class Retested:
    """What one agent's tests showed after an update."""

    agent: str
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)  # but not because of an update
    defeats: list[Defeat] = field(default_factory=list)  # earlier ones that still stand, too
    postponed: dict[str, str] = field(default_factory=dict)  # why, by test
    outgrown: list[str] = field(default_factory=list)  # what became of lessons that upstream now has

    def __str__(self) -> str:
        others: dict[str, Sized] = {
            "passed": self.passed,
            "defeated": self.defeats,
            "failed for another reason": self.failed,
            "postponed": self.postponed,
        }
        parts = [f"{len(tests)} {fate}" for fate, tests in others.items() if tests]
        return ", ".join(parts) or "none was due"


@dataclass(frozen=True)
class TestedUpdate(UpdateReport):
    tests: list[Retested]

    @property
    def needs_person(self) -> bool:
        return super().needs_person or any(one.defeats or one.postponed for one in self.tests)


class _Due(NamedTuple):
    key: str
    case: Case
    last: Retest
    updates: list[Update]  # since it was last run, newest first


def update_and_test(
    context: Context, bundle: str | None, ref: str | None, merge: bool, dry_run: bool, diff: bool
) -> TestedUpdate:
    """Update, and test each agent that has a model."""
    if dry_run or not merge:
        raise SkillforgeError(
            "Only an update that is merged can be tested.", "Leave out --dry-run and --no-merge."
        )
    require_model(context)
    report = update(context, bundle, ref, diff=diff)
    agents = (context.for_agent(merged.agent) for merged in report.agents)
    tests = [retest(agent) for agent in agents if agent.settings.has_model]
    return TestedUpdate(report.bundles, report.agents, tests)


def why_idle(context: Context) -> str:
    return "" if any(_due(context, context.revision())) else "no update waits to be tested"


def updates_pass(context: Context) -> str:
    """Test what was updated, for the cycle."""
    known = {one.test for one in _standing(context, context.revision())}
    report = retest(context)
    for defeat in report.defeats:
        if defeat.test not in known:
            context.notify(f"{defeat} {defeat.advice}")
    if report.postponed:
        why = f"{report}: {next(iter(report.postponed.values()))}"
        Journal(context).skipped("updates", why)
        raise NothingToDoError(why)
    return "; ".join([str(report), *report.outgrown])


def retest(context: Context) -> Retested:
    """Run each test whose skill took an update since it last ran. One that cannot be run now stays due."""
    revision, trials, report = context.revision(), Trials(context), Retested(context.agent)
    for skill, tests in groupby(list(_due(context, revision)), lambda due: due.case.skill):
        for path, fault in read_cases(revision, skill)[1]:
            context.remark(f"Skipped {path}: {fault}.")
        passed = [due for due in tests if _passes(context, revision, trials, due, report)]
        try:
            report.outgrown += drop_outgrown(
                context, trials, skill, [one.case for one in passed if one.updates]
            )
        except (ModelError, BusyError, QueueFullError) as error:
            report.postponed |= {due.case.name: error.message for due in passed}
            continue
        for due in passed:
            save_retest(context, due.key, _as_tested(revision, due.case))
            report.passed.append(due.case.name)
    report.defeats = _standing(context, revision)
    return report


def status_notes(context: Context, revision: Revision) -> list[Note]:
    return [Note("defeated", str(one), one.advice, needs_person=True) for one in _standing(context, revision)]


def _passes(context: Context, revision: Revision, trials: Trials, due: _Due, report: Retested) -> bool:
    """Run a test. If it fails, look for the update that is to blame, and record that."""
    case = due.case
    try:
        if ran(trials.run(case, guidance_for(revision, case))).status == "passed":
            return True
        defeats = filter(None, (defeat_by(trials, case, one) for one in due.updates))
        defeat = next(defeats, due.last.defeat)
    except ModelError as error:
        report.postponed[case.name] = error.message
        return False
    save_retest(context, due.key, _as_tested(revision, case)._replace(defeat=defeat))
    report.failed += [] if defeat else [case.name]
    return False


def _due(context: Context, revision: Revision) -> Iterator[_Due]:
    """History says what was updated, so it does not matter whether `update`, `sync` or plain git did it."""
    retests, histories = read_retests(context), dict[str, list[Update]]()
    for key, case in _tests(revision):
        last, base = retests.get(key, Retest()), revision.base(case.skill)
        updates = list[Update]()
        if base and base.tree != last.base and not revision.is_disabled(case.skill):
            if case.skill not in histories:
                histories[case.skill] = list(islice(updates_of(revision, case.skill), _MOST_UPDATES))
            updates = _since(histories[case.skill], last.base)
        if updates or (last.defeat and last.guidance != guidance_for(revision, case).fingerprint):
            yield _Due(key, case, last, updates)


def _since(updates: list[Update], base: str) -> list[Update]:
    return list(takewhile(lambda one: one.new.tree != base, updates))


def _standing(context: Context, revision: Revision) -> list[Defeat]:
    """List the defeats whose test is still there, and has not been seen to pass, by whatever command."""
    retests, standing = read_retests(context), []
    for key, case in _tests(revision):
        if (defeat := retests.get(key, Retest()).defeat) and not _has_passed(context, revision, case):
            standing.append(replace(defeat, skill=case.skill, test=case.name))
    return standing


def _has_passed(context: Context, revision: Revision, case: Case) -> bool:
    if not context.settings.has_model:
        return False
    trials, guidance = Trials(context), guidance_for(revision, case)
    made = filter(
        None, (trials.cached(case, guidance, attempt) for attempt in range(trials.majority * 2 - 1))
    )
    passes = [not fault for fault, _ in made]
    return passes == [True] or sum(passes) >= trials.majority


def _tests(revision: Revision) -> Iterator[tuple[str, Case]]:
    """Yield the tests of the skills that came from upstream, each with a key that outlives a renaming."""
    for skill in sorted(revision.tree.children(layout.TESTS)):
        if revision.has(skill) and (origin := revision.origin(skill)):
            for case in read_cases(revision, skill)[0]:
                identity = (origin.bundle, origin.about.identity, case.id, case.as_file().data)
                yield hashlib.sha256(ascii(identity).encode()).hexdigest(), case


def _as_tested(revision: Revision, case: Case) -> Retest:
    return Retest(revision.base(case.skill).tree, guidance_for(revision, case).fingerprint)
