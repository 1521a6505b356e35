"""`connect` and `disconnect`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skillforge.cli.output import paragraph, print_json, say
from skillforge.cli.session import dry_run_option, json_option, library, needs_person
from skillforge.core.errors import SkillforgeError
from skillforge.hosts import NAMES
from skillforge.hosts.skills_only import SKILLS_ONLY

if TYPE_CHECKING:
    from skillforge.connect.wiring import Wiring

_SKILLS_ONLY = [host.name for host in SKILLS_ONLY]
_HOSTS = f"HOST is one of {', '.join(NAMES)}; or, for skills only, {', '.join(_SKILLS_ONLY)}."
_host_argument = click.argument(
    "host", type=click.Choice([*NAMES, *_SKILLS_ONLY]), metavar="[HOST]", required=False
)
_dir_option = click.option(
    "--dir",
    "folder",
    metavar="PATH",
    type=click.Path(file_okay=False),
    help="In place of HOST, the folder from which any other host loads skills.",
)
_yes_option = click.option(
    "-y", "--yes", is_flag=True, help="Do not ask first. Without a terminal it never does."
)


@click.command(epilog=_HOSTS)
@_host_argument
@_dir_option
@click.option("--project", metavar="DIR", type=click.Path(), help="Serve and observe only this folder.")
@click.option("--skill", "skills", metavar="NAME", multiple=True, help="Serve only this skill. Repeatable.")
@click.option("--bundle", "bundles", metavar="NAME", multiple=True, help="Or this bundle's. Repeatable.")
@click.option("--exclusive", is_flag=True, help="Keep the chosen skills out of other projects.")
@click.option("--all", "all_skills", is_flag=True, help="Drop an earlier choice, and serve every skill.")
@click.option("--adopt", is_flag=True, help="Import the skills already there, and replace them with links.")
@click.option("--copy", is_flag=True, help="Make copies in place of links; edits to them are brought back.")
@click.option("--past", is_flag=True, help="Also learn from conversations begun before now.")
@_yes_option
@dry_run_option
@json_option
def connect(
    host: str | None, folder: str | None, yes: bool, dry_run: bool, as_json: bool, **options: Any
) -> None:
    """Give a host these skills, and learn from its conversations.

    A host is the program in which you work with an agent. With no HOST, it connects each one that is
    installed. Your other settings stay as they are, and `disconnect` undoes it.
    """
    opened, named = library(), _named(host, folder)
    if not (hosts := [named] if named else [*opened.installed_hosts()]):
        raise SkillforgeError(
            "Found no host that is installed.", "Name one, or its skills folder with --dir."
        )
    action: Callable[..., Wiring] = partial(opened.connect, **options)
    for one in hosts if len(hosts) > 1 else ():
        action(one, dry_run=True)  # so that a refusal comes before any change
    done = _carry_out(
        lambda dry: [action(one, dry_run=dry) for one in hosts], "connected", not yes, dry_run, as_json
    )
    if as_json:
        print_json(done[0] if named else done)


@click.command()
@_host_argument
@_dir_option
@click.option("--project", metavar="DIR", type=click.Path(), help="The folder that was connected.")
@click.option("--keep", is_flag=True, help="Leave every skill there as a real folder.")
@_yes_option
@dry_run_option
@json_option
def disconnect(
    host: str | None, folder: str | None, yes: bool, dry_run: bool, as_json: bool, **options: Any
) -> None:
    """Remove what `connect` added.

    Adopted skills stay as real folders, with all that they have learned.
    """
    if not (named := _named(host, folder)):
        raise click.UsageError("Give HOST or --dir.")
    action = partial(library().disconnect, named, **options)
    (done,) = _carry_out(lambda dry: [action(dry_run=dry)], "disconnected", not yes, dry_run, as_json)
    if as_json:
        print_json(done)


def _named(host: str | None, folder: str | None) -> str | Path | None:
    if host and folder:
        raise click.UsageError("Give HOST or --dir, not both.")
    if folder == "":
        raise click.UsageError("--dir needs a path.")
    return Path(folder) if folder else host


def _carry_out(
    action: Callable[[bool], list[Wiring]], state: str, asks: bool, dry_run: bool, as_json: bool
) -> list[Wiring]:
    """`action` is told whether to make a dry run."""
    is_asked = asks and not (dry_run or as_json) and sys.stdin.isatty()
    shown = [one for one in action(True) if one.changes] if is_asked else []
    for one in shown:
        list_changes(f"For {one.host}, this will:", one.changes)
    if shown:
        click.confirm("Go on?", default=True, abort=True)
    results = action(dry_run)
    needs_person(any(note.needs_person for done in results for note in done.notes))
    if not as_json:
        print_wirings(results, state, shown, dry_run)
    return results


def print_wirings(results: list[Wiring], state: str, shown: list[Wiring], dry_run: bool) -> None:
    """Say what was done, without listing again the changes that were `shown` beforehand."""
    seen = {(one.host, change) for one in shown for change in one.changes}
    for number, done in enumerate(results):
        if number:
            say()
        _report(done, state, [change for change in done.changes if (done.host, change) not in seen], dry_run)


def _report(done: Wiring, state: str, unseen: list[str], dry_run: bool) -> None:
    label = f"{done.host} in {done.project}" if done.project else done.host
    if not done.changes:
        say(f"{label} is already {state}.")
    elif not unseen:
        say(f"{label} is {state}.")
    elif dry_run:
        list_changes(f"For {label}, this would:", done.changes)
    else:
        list_changes(f"{state.capitalize()} {label} (agent {done.agent}):", unseen)
    for note in done.notes:
        say()
        paragraph(note.text, fg="yellow" if note.needs_person else None)
        if note.hint:
            say(f"  → {note.hint}")


def list_changes(title: str, changes: list[str]) -> None:
    say(title)
    for change in changes:
        paragraph(change, "  - ")
