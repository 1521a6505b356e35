"""`reflect` and `context`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import paths_argument, project_option
from skillforge.cli.brief import Brief, verbose_option
from skillforge.cli.output import paragraph, print_json, say, working
from skillforge.cli.session import addressed, dry_run_option, json_option, library

if TYPE_CHECKING:
    from skillforge.learn.reflect.report import Reflection

_MOST_DROPPED = 4


@click.command()
@paths_argument
@click.option(
    "--plan", type=click.Path(), metavar="FILE", help="Take this plan in place of the model's answer."
)
@click.option("--force", is_flag=True, help="Ask the model even if no turn scored.")
@verbose_option
@dry_run_option
@json_option
def reflect(
    paths: tuple[str, ...], plan: str | None, force: bool, verbose: bool, dry_run: bool, as_json: bool
) -> None:
    """Learn from conversations, as one commit for each lesson.

    A PATH is a transcript or a folder of them. With none, the watched folders are read.
    `--dry-run --json` prints a plan that you can edit and pass to --plan.
    """
    with working("Reflecting"):
        report = library().reflect(paths, plan, force, dry_run)
    brief = Brief(verbose or as_json)
    brief.warn(report.warnings)
    if not as_json:
        _summarise(report, dry_run, brief)
    elif dry_run:
        print_json(report.as_saved_plan())
    else:
        print_json(report)


def _summarise(report: Reflection, dry_run: bool, brief: Brief) -> None:
    """What changed the library is never left out."""
    paragraph(str(report), bold=True)
    for done in report.applied:
        label = f"learned   {done.commit[:7]}  " if done.commit else "would learn    "
        paragraph(f"{done.target}: {done.summary}", label, fg="green")
    for filed in report.proposed:
        label = f"proposed  {filed.proposal}  " if filed.proposal else "would propose  "
        paragraph(f"{filed.target}: {filed.summary}", label, fg="cyan")
    for item in brief.first(report.dropped, _MOST_DROPPED):
        paragraph(f"{item.target}: {item.summary}".removesuffix(": "), "dropped   ", fg="yellow")
        paragraph(item.reason, " " * 10)
    brief.finish(
        addressed("--verbose shows the rest." if dry_run else "`skillforge log --unkept` has the rest.")
    )
    if dry_run:
        say("This was a dry run: nothing changed.")
        return
    if report.applied:
        say(addressed(f"Undo it all with `skillforge revert --run {report.run}`."))
    if report.proposed:
        say(addressed("`skillforge proposals` shows what waits for you."))


@click.command()
@project_option("The folder that the agent works in. Default: this one.")
@click.option(
    "--budget",
    type=click.IntRange(0),
    metavar="CHARACTERS",
    help="The most to print. Default: context.characters.",
)
@click.option("--no-index", is_flag=True, help="Leave out the skills, for a host that lists them itself.")
@json_option
def context(project: str | None, budget: int | None, no_index: bool, as_json: bool) -> None:
    """Print memory and the index of skills, for a system prompt."""
    text = library().context(project, budget, not no_index)
    if as_json:
        print_json({"text": text})
    elif text:
        say(text.removesuffix("\n"))
