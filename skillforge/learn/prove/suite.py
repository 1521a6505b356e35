"""`skillforge test`: run the tests that were named, each on today's guidance and on one to compare with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.text import count
from skillforge.learn.prove import baselines
from skillforge.learn.prove.baselines import Baseline
from skillforge.learn.prove.cases import Case, Malformed
from skillforge.learn.prove.estimate import Estimate
from skillforge.learn.prove.evals import all_cases
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.host_runner import HostRunner
from skillforge.learn.prove.loading import LoadChecks
from skillforge.learn.prove.project_tests import ProjectTests, project_tests
from skillforge.learn.prove.trials import Comparison, Result, Status, Trials
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.project.checkout import TESTS
from skillforge.library.revision import Revision

_MOST_FAILURES = 4  # more than the gate allows, since a person is watching and can stop it


class Options(NamedTuple):
    against: str | None = None
    fresh: bool = False
    dry_run: bool = False
    on_estimate: Callable[[Estimate], None] = lambda _: None
    on_progress: Callable[[int, int, str], None] = lambda done, total, name: None
    host: str | None = None  # that answers, in place of the model
    loading: bool = False


@dataclass(frozen=True)
class CaseResult:
    name: str
    skill: str
    path: str
    prompt: str
    lesson: str
    status: Status
    now: Result
    against: str  # what `baseline` was run on
    baseline: Result
    effect: Literal["helps", "harms", "none", "unknown"]
    loads: Result | None = None  # whether its prompt makes the model pick its skill, if that was checked


@dataclass(frozen=True)
class SuiteReport:
    estimate: Estimate
    passed: int = 0
    failed: int = 0
    not_run: int = 0
    tests: list[CaseResult] = field(default_factory=list)
    malformed: dict[str, str] = field(default_factory=dict)  # each skipped file's fault


class Suite(NamedTuple):
    revision: Revision
    cases: list[Case]
    malformed: dict[str, str]
    trials: Trials


def run_tests(context: Context, names: Sequence[str], options: Options) -> SuiteReport:
    project = project_tests(context)
    revision, cases, malformed, trials = open_suite(context, names, options, project)
    baseline_of = partial(_baseline, context, revision, options.against, project)
    planned = [(case, baseline_of(case), guidance_for(revision, case)) for case in cases]
    estimate = Estimate.of(trials)
    for case, baseline, now in planned:
        estimate.add_comparison(trials, case, baseline.guidance, now)
    checks = LoadChecks(context, revision, cases, options.fresh) if options.loading else None
    for tokens, calls in checks.costs() if checks else ():
        estimate.add_load_check(tokens, calls)
    options.on_estimate(estimate)
    if options.dry_run:
        return SuiteReport(estimate, malformed=malformed)
    results = []
    for done, (case, baseline, now) in enumerate(planned):
        options.on_progress(done, len(planned), case.name)
        result = _result(case, baseline, trials.compare(case, baseline.guidance, now))
        result = replace(result, path=project.path(case.path)) if project else result
        results.append(replace(result, loads=checks.run(case)) if checks else result)
    tally = [result.status for result in results].count
    return SuiteReport(estimate, tally("passed"), tally("failed"), tally("not run"), results, malformed)


def open_suite(
    context: Context, names: Sequence[str], options: Options, project: ProjectTests | None = None
) -> Suite:
    """Find the tests and who runs them, or refuse if there is nothing to run."""
    revision = project.revision if project else context.revision()
    cases, malformed = select(revision, names)
    malformed = [one._replace(path=project.path(one.path)) if project else one for one in malformed]
    runner = None if options.host is None else HostRunner(context, options.host)
    trials = Trials(context, runner, options.fresh, _MOST_FAILURES)
    for path, fault in malformed:
        context.remark(f"Skipped {path}: {fault}.")
    if not cases:
        why = f"{count(len(malformed), 'test')} had to be skipped" if malformed else "none was found"
        place = (
            f"{TESTS}/SKILL/NAME.toml in the project"
            if project
            else f"{layout.tests_path('SKILL')}/NAME.toml in `skillforge path`"
        )
        raise SkillforgeError(
            f"There is no test to run: {why}.",
            f"A test is a file {place}, with a prompt and any of expect, contains and lacks.",
        )
    return Suite(revision, cases, dict(malformed), trials)


def select(revision: Revision, names: Sequence[str]) -> tuple[list[Case], list[Malformed]]:
    """Read the tests that names stand for: a skill's, memory's, or one as `skill/id`. None means all."""
    cases, malformed = list[Case](), list[Malformed]()
    skills = [*revision.names(), layout.MEMORY_TESTS]
    for name in names or skills:
        typed, _, wanted = name.removeprefix(f"{layout.TESTS}/" * (name.count("/") > 1)).partition("/")
        skill = _skill(revision, typed) if names else name
        found, faulty = all_cases(revision, skill)
        if wanted := wanted.removesuffix(".toml"):
            known = [case.name for case in found]
            found = [case for case in found if case.id == wanted]
            faulty = [one for one in faulty if one.path == Case(skill, wanted, "").path]
            if not (found or faulty):
                raise unknown("test", f"{skill}/{wanted}", known, f"skillforge test {skill}")
        cases += found
        malformed += faulty
    for name, entry in {} if names else revision.tree.children(layout.TESTS).items():
        if name not in skills and (entry.is_folder or name.endswith(".toml")):
            malformed.append(Malformed(layout.tests_path(name), "it is not a folder named after a skill"))
    return list(dict.fromkeys(cases)), list(dict.fromkeys(malformed))


def _skill(revision: Revision, typed: str) -> str:
    is_memory = typed == layout.MEMORY_TESTS or (typed == layout.MEMORY and not revision.has(typed))
    return layout.MEMORY_TESTS if is_memory else revision.existing(typed)


def _baseline(
    context: Context, revision: Revision, against: str | None, project: ProjectTests | None, case: Case
) -> Baseline:
    if against is None:
        return baselines.without_lesson(revision, case)
    if project and case.skill in project.skills:
        return project.baseline(case, against)
    if against == baselines.UPSTREAM:
        return baselines.upstream_alone(revision, case)
    return baselines.at_commit(revision, case, baselines.resolve_commit(context, revision, against))


def _result(case: Case, baseline: Baseline, both: Comparison) -> CaseResult:
    is_known = "not run" not in (both.before.status, both.after.status)
    return CaseResult(
        *(case.name, case.skill, case.path, case.prompt, case.lesson),
        status=both.after.status,
        now=both.after,
        against=baseline.label,
        baseline=both.before,
        effect="helps" if both.is_gain else "harms" if both.is_loss else "none" if is_known else "unknown",
    )
