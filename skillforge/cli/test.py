"""`test`."""

from __future__ import annotations

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import skill_names
from skillforge.cli.brief import Brief, verbose_option
from skillforge.cli.output import paragraph, print_json, progress, say, table
from skillforge.cli.session import addressed, json_option, library, needs_person
from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count, one_line

if TYPE_CHECKING:
    from skillforge.learn.prove.bisecting import Bisection
    from skillforge.learn.prove.estimate import Estimate
    from skillforge.learn.prove.suite import SuiteReport
    from skillforge.learn.prove.trials import Result

_MOST_ROWS = 8
_MOST_FAILURES = 3  # explained in full, if the table leaves room
_LOADS = {"passed": "yes", "failed": "no", "not run": "not run"}


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=skill_names)
@click.option("--against", metavar="REV", help="Compare with a commit, or with `upstream`.")
@click.option("--host", metavar="HOST", help="Have the real claude, codex or gemini answer, read-only.")
@click.option("--bisect", is_flag=True, help="Find the commit that broke NAME, and say how to undo it.")
@click.option("--draft", is_flag=True, help="Run nothing, but draft a test for each lesson that has none.")
@click.option("--loading", is_flag=True, help="Also check that each prompt makes the model pick its skill.")
@click.option("--no-cache", "fresh", is_flag=True, help="Ignore the results of earlier runs.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write the results as JUnit XML.",
)
@click.option("--dry-run", is_flag=True, help="Say what it would spend, and stop.")
@verbose_option
@json_option
def test(
    names: tuple[str, ...],
    against: str | None,
    host: str | None,
    bisect: bool,
    draft: bool,
    loading: bool,
    fresh: bool,
    junit: Path | None,
    dry_run: bool,
    verbose: bool,
    as_json: bool,
) -> None:
    """Run skills' tests, with and without their lessons.

    NAME is a skill, `_memory`, or one test as SKILL/ID; with none, every test is run. The exit status is 3
    if a test fails, and otherwise 1 if one could not be run.
    """
    if draft:
        if against or host or bisect or loading or fresh or junit:
            raise click.UsageError("--draft goes only with --dry-run and --json.")
        return _draft(names, dry_run, as_json)
    if bisect and (junit or not names):
        raise click.UsageError("--bisect needs a NAME, and writes no --junit.")
    if bisect and loading:
        raise click.UsageError("--loading does not go with --bisect.")
    opened = library()
    report = (opened.bisect if bisect else partial(opened.test, loading=loading))(
        *names,
        against=against,
        host=host,
        fresh=fresh,
        dry_run=dry_run,
        on_estimate=partial(_print_estimate, err=as_json),
        on_progress=lambda done, total, name: progress(f"Testing {done + 1:,} of {total:,}: {name}"),
    )
    if as_json:
        print_json(report)
    if dry_run:
        return None
    from skillforge.learn.prove.junit import junit_xml
    from skillforge.learn.prove.suite import SuiteReport

    if isinstance(report, SuiteReport):
        if not as_json:
            _print_results(report, Brief(verbose))
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(junit_xml(report))
        results = [result for one in report.tests for result in (one.now, one.loads) if result]
        _finish(
            any(one.status == "failed" for one in results),
            [one for one in results if one.status == "not run"],
        )
    else:
        for one in [] if as_json else report.tests:
            _print_bisection(one)
        has_failed = any(one.outcome in ("found", "never passed") for one in report.tests)
        _finish(has_failed, [one for one in report.tests if one.outcome == "not run"])


def _draft(names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    def announce(lessons: int) -> None:
        click.echo(f"{count(lessons, 'lesson')} with no test; drafting takes one call for each.", err=as_json)

    drafted = library().draft_tests(*names, dry_run=dry_run, on_start=announce)
    if as_json:
        print_json(drafted)
    for one in [] if as_json else drafted:
        signs = {"failed": one.problem, "proposed": one.proposal, "drafted": one.commit}
        label = next(filter(signs.get, signs), "no test")
        paragraph(f"{one.skill}: {one_line(one.lesson, 200)}", label.ljust(10))
        if one.problem or one.path:
            paragraph(one.problem or one.path, " " * 10)
    problems = [one.problem for one in drafted if one.problem]
    if problems and len(problems) == len(drafted):
        raise SkillforgeError(f"No test was drafted: {problems[0]}")
    needs_person(bool(problems))


def _finish(has_failed: bool, not_run: list[Result] | list[Bisection]) -> None:
    """A test that was not run is neither a pass nor a failure, so it gives neither's exit status."""
    needs_person(has_failed)
    if not_run and not has_failed:
        first = not_run[0]
        raise SkillforgeError(f"{count(len(not_run), 'test')} could not be run: {first.reason}", first.hint)


def _print_estimate(estimate: Estimate, err: bool) -> None:
    cached = f", {estimate.cached:,} of them cached" if estimate.cached else ""
    spending = "No call is needed."
    if estimate.most_calls:
        spending = (
            f"About {estimate.calls:,} to {count(estimate.most_calls, 'call')} and {estimate.tokens:,} to "
            f"{estimate.most_tokens:,} tokens, of the {estimate.tokens_left:,} left today."
        )
    if estimate.tokens > estimate.tokens_left:
        spending += " What does not fit will not be run."
    click.echo(one_line(f"{count(estimate.tests, 'test')} on {estimate.runner}{cached}. {spending}"), err=err)


def _print_results(report: SuiteReport, brief: Brief) -> None:
    effects = [one.effect for one in report.tests]
    more = {"not run": report.not_run, "skipped": len(report.malformed)}
    totals = "".join(f", {number:,} {word}" for word, number in more.items() if number)
    changes = f" Better than the baseline on {effects.count('helps'):,}, worse on {effects.count('harms'):,}."
    is_compared = set(effects) != {"unknown"}
    say(f"\n{report.passed:,} passed, {report.failed:,} failed{totals}.{changes * is_compared}\n", bold=True)
    worst_first = sorted(
        report.tests,
        key=lambda one: (
            one.status != "failed",
            one.status != "not run",
            not one.loads or one.loads.status == "passed",
        ),
    )
    shown = brief.first(worst_first, _MOST_ROWS)
    rows = [["TEST", "NOW", "BASELINE", "WHICH IS"]]
    rows += [[one.name, _cell(one.now), _cell(one.baseline), one.against] for one in shown]
    if any(one.loads for one in report.tests):
        loads = [_LOADS[one.loads.status] if one.loads else "-" for one in shown]
        rows = [[name, cell, *rest] for (name, *rest), cell in zip(rows, ["LOADS", *loads], strict=True)]
    table(rows[0], rows[1:], wrap=True, stack=True)
    failures = [one for one in report.tests if one.status == "failed"]
    for one in brief.first(failures, 1 if brief.is_cut else _MOST_FAILURES):
        say(f"\n{one.name} failed ({one.path})", fg="red", bold=True)
        facts = {"lesson": one.lesson, "prompt": one.prompt, "answer": one.now.answer, "why": one.now.reason}
        for label, text in facts.items():
            if text:
                paragraph(brief.text(text, 180), f"  {label}:".ljust(10))
    results = (result for one in report.tests for result in (one.now, one.baseline, one.loads) if result)
    for reason in dict.fromkeys(f"{one.reason} {one.hint}" for one in results if one.status == "not run"):
        say()
        paragraph(reason, "Not run: ")
    brief.finish()
    if failures:
        say(addressed(f"\nFind what broke it: skillforge test --bisect {shlex.quote(failures[0].name)}"))


def _cell(result: Result) -> str:
    return result.status if result.status == "not run" else f"{result.status} {result.passes}/{result.trials}"


def _print_bisection(found: Bisection) -> None:
    tried = f"{found.tried:,} of {count(found.versions, 'version')}"
    headline = {
        "found": f"was broken by {found.commit[:10] or 'an edit'}: {found.subject} (tried {tried})",
        "passes": "passes now, so there is nothing to find.",
        "never passed": f"never passed (tried {tried}).",
        "not run": "was not run.",
    }
    say(f"\n{found.name} {headline[found.outcome]}", bold=True)
    if found.reason:
        paragraph(found.reason, "  why:  ")
    if found.undo:
        say(f"  undo: {addressed(found.undo)}")
    if found.hint:
        paragraph(addressed(found.hint), "  note: ")
