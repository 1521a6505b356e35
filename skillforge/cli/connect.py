"""`connect` and `disconnect`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from skillforge.cli.output import paragraph, print_json, say
from skillforge.cli.session import dry_run_option, json_option, library, needs_person
from skillforge.hosts import NAMES

if TYPE_CHECKING:
    from skillforge.connect.wiring import Wiring

_host_argument = click.argument("host", type=click.Choice(NAMES), metavar="HOST")
_yes_option = click.option(
    "-y", "--yes", is_flag=True, help="Do not ask first. Without a terminal it never does."
)


@click.command()
@_host_argument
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
    host: str,
    project: str | None,
    skills: tuple[str, ...],
    bundles: tuple[str, ...],
    exclusive: bool,
    all_skills: bool,
    adopt: bool,
    copy: bool,
    past: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give an agent these skills, and learn from its conversations.

    HOST is claude, codex, gemini, copilot, qwen, cursor, opencode or pi, which get links, hooks and
    observation; or openclaw, which has no hooks. Your other settings stay as they are, and `disconnect`
    undoes it.
    """
    action = partial(library().connect, host, project, adopt=adopt, copy=copy, past=past)
    action = partial(action, skills=skills, bundles=bundles, exclusive=exclusive, all_skills=all_skills)
    _carry_out(lambda dry: action(dry_run=dry), "connected", yes, dry_run, as_json)


@click.command()
@_host_argument
@click.option("--project", metavar="DIR", type=click.Path(), help="The folder that was connected.")
@click.option("--keep", is_flag=True, help="Leave every skill there as a real folder.")
@_yes_option
@dry_run_option
@json_option
def disconnect(host: str, project: str | None, keep: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Remove what `connect` added.

    Adopted skills stay as real folders, with all that they have learned.
    """
    action = partial(library().disconnect, host, project, keep=keep)
    _carry_out(lambda dry: action(dry_run=dry), "disconnected", yes, dry_run, as_json)


def _carry_out(action: Callable[[bool], Wiring], state: str, yes: bool, dry_run: bool, as_json: bool) -> None:
    """`action` is told whether to make a dry run."""
    shown: list[str] = []
    if not (yes or dry_run or as_json) and sys.stdin.isatty() and (shown := action(True).changes):
        _list("This will:", shown)
        click.confirm("Go on?", default=True, abort=True)
    done = action(dry_run)
    needs_person(any(note.needs_person for note in done.notes))
    if as_json:
        return print_json(done)
    label = f"{done.host} in {done.project}" if done.project else done.host
    if not done.changes:
        say(f"{label} is already {state}.")
    elif done.changes == shown:
        say(f"{label} is {state}.")
    else:
        _list(
            "This would:" if dry_run else f"{state.capitalize()} {label} (agent {done.agent}):", done.changes
        )
    for note in done.notes:
        say()
        paragraph(note.text, fg="yellow" if note.needs_person else None)
        if note.hint:
            say(f"  → {note.hint}")


def _list(title: str, changes: list[str]) -> None:
    say(title)
    for change in changes:
        paragraph(change, "  - ")
