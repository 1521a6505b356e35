"""`project`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from skillforge.cli import resolve, upstream
from skillforge.cli.arguments import branch_option, project_option
from skillforge.cli.output import NOTHING_CHANGED, paragraph, print_json, say, table, working
from skillforge.cli.reports import print_report
from skillforge.cli.session import dry_run_option, json_option, library, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from collections.abc import Callable

    from skillforge.library.project.change import ProjectChange

_project_option = project_option("A folder of the project. Default: the current one.", ".")


def _changing(command: Callable[..., None]) -> Callable[..., None]:
    for option in (json_option, dry_run_option, branch_option, _project_option):
        command = option(command)
    return command


@click.group(commands=[resolve.resolve])
def project() -> None:
    """Keep skills in a project's repository, for its whole team.

    The skills are real files in .agents/skills, and skillforge.lock records where each came from.
    These commands change files and commit nothing, unless --branch is given.
    """


def _options_of(command: click.Command, *names: str) -> list[click.Parameter]:
    return [option for option in command.params if option.name in names]


@project.command(params=_options_of(upstream.add, "name", "ref", "skills", "aliases", "only_list"))
@click.argument("source", required=False)
@project_option("The project's top folder. Default: the nearest with a lock, else the repository's.")
@branch_option
@dry_run_option
@json_option
def add(source: str | None, aliases: tuple[str, ...], only_list: bool, as_json: bool, **options: Any) -> None:
    """Add skills to the project.

    SOURCE is as for `add`, or the name of a skill in your library, which comes with its lessons.
    A copy that the project has already is taken over, and keeps its edits. With no SOURCE, so is every skill
    there, and each in the skills-lock.json of `npx skills`.
    """
    offer = options["name"], options["ref"]
    if only_list:
        if source is None:
            raise click.UsageError("--list needs a SOURCE.")
        return upstream.list_offers(source, *offer, as_json, options["project"] or ".")
    if source and "/" in source and not (options["skills"] or aliases or options["dry_run"] or as_json):
        options["skills"] = upstream.ask_which(source, *offer, options["project"] or ".")
    with working("Adding"):
        done = library().project_add(source, aliases=upstream.read_aliases(aliases), **options)
    _report(done, as_json, options["dry_run"])


@project.command(params=_options_of(upstream.update, "ref", "diff", "verbose"))
@click.argument("name", required=False)
@_changing
def update(as_json: bool, verbose: bool, **options: Any) -> None:
    """Take upstream's changes, and keep the team's edits.

    NAME is a bundle or one skill. A skill that cannot be merged is held until `project resolve`.
    """
    with working("Updating"):
        done = library().project_update(**options)
    _report(done, as_json, options["dry_run"], verbose)


@project.command()
@_changing
def install(as_json: bool, **options: Any) -> None:
    """Restore missing skills at the locked versions, and verify their hashes."""
    with working("Installing"):
        done = library().project_install(**options)
    _report(done, as_json, options["dry_run"])


@project.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@_changing
def remove(names: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Remove skills, or all of a bundle's, with their tests."""
    _report(library().project_remove(*names, **options), as_json, options["dry_run"])


@project.command()
@click.option("--check", is_flag=True, help="Exit with 3 if it shows anything but committed edits.")
@_project_option
@json_option
def status(check: bool, project: str, as_json: bool) -> None:
    """Show which skills are edited, behind, held or missing."""
    with working("Asking the sources"):
        found = library().project_status(project)
    needs_person(check and not found.is_in_order)
    if as_json:
        return print_json(found)
    shown = [skill for skill in found.skills if skill.states]
    say(
        f"{count(len(found.skills), 'skill')}, {len(found.skills) - len(shown):,} with nothing to report.",
        bold=True,
    )
    if shown:
        table((), [(one.name, ", ".join(one.states), one.detail) for one in shown], wrap=True)
    for note in found.notes:
        paragraph(f"{note.text} {note.hint}", "note: ")
    commands = {"missing": "install", "unlinked": "install", "behind": "update"}
    advice = [commands.get(state) for one in shown for state in one.states]
    advice += [f"resolve {one.name}" for one in shown if "held" in one.states]
    for command in dict.fromkeys(filter(None, advice)):
        say(f"→ skillforge project {command}")


def _report(done: ProjectChange, as_json: bool, dry_run: bool, verbose: bool = True) -> None:
    needs_person(done.needs_person)
    if as_json:
        return print_json(done)
    if done.bundles:
        print_report(done, False, False, verbose)
    else:
        table(
            (),
            [(one.result, one.name, one.detail) for merged in done.agents for one in merged.skills],
            wrap=True,
        )
    for note in done.notes:
        paragraph(note, "note: ")
    if dry_run:
        say(NOTHING_CHANGED)
    elif done.commit:
        say(f"{done.commit[:7]} is on the new branch {done.branch}. Your files are as they were.")
    else:
        where = "" if os.path.samefile(done.root, ".") else f" in {done.root}"
        changed = f"Changed {count(len(done.files), 'file')}{where}, for you to commit."
        say(changed if done.files else "No file changed.")
