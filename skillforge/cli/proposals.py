"""`proposals`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import Editor, ListingGroup, branch_option
from skillforge.cli.diffs import print_diffs
from skillforge.cli.output import paragraph, print_json, say, table
from skillforge.cli.session import dry_run_option, json_option, library

if TYPE_CHECKING:
    from skillforge.library.review import Proposal

_id_argument = click.argument("proposal", metavar="ID")


@click.group(cls=ListingGroup)
def proposals() -> None:
    """Review the changes that wait for your approval."""


@proposals.command("list")
@click.option("--all", "closed", is_flag=True, help="Include the approved, rejected and expired ones.")
@json_option
def list_proposals(closed: bool, as_json: bool) -> None:
    """List the proposals that wait, oldest first."""
    found = library().proposals(closed)
    if as_json:
        return print_json(found)
    if not found:
        return say("No proposals wait for review.")
    rows = [
        (one.id, one.standing, one.date[:10], one.verified or "-", one.trial or "-", one.summary)
        for one in found
    ]
    table(("ID", "STATE", "DATE", "VERIFIED", "TRIAL", "SUMMARY"), rows)


@proposals.command()
@_id_argument
@click.option("--words", is_flag=True, help="Mark changed words in the text, for where colour is lost.")
@json_option
def show(proposal: str, words: bool, as_json: bool) -> None:
    """Show a proposal's reason, evidence and diff."""
    found = library().proposal(proposal)
    if as_json:
        return print_json(found)
    paragraph(found.summary, f"{found.id} ", bold=True)
    facts = [
        ("state", f"{found.standing}: {found.problem}" if found.problem else found.standing),
        ("by", " ".join(filter(None, [found.actor, found.model and f"({found.model})", found.date]))),
        *(("why", line) for line in found.why.split("\n")),
        ("evidence", found.quote and f'"{found.quote}"'),
        ("from", found.evidence),
        ("verified", found.verified),
        ("trial", found.trial),
        *(("writes to", file) for file in found.files),
    ]
    table((), [row for row in facts if row[1]], wrap=True)
    if found.diffs:
        say()
    print_diffs(found.diffs, words)


@proposals.command()
@_id_argument
@click.option("--reopen", is_flag=True, help="Apply it although it was rejected or undone, or has expired.")
@click.option("--edit", is_flag=True, help="First reword what it adds, in your editor.")
@branch_option
@dry_run_option
@json_option
def approve(
    proposal: str, reopen: bool, edit: bool, branch: str | None, dry_run: bool, as_json: bool
) -> None:
    """Merge a proposal into the library as it is now.

    One for a project's skill edits the project's files, or with --branch makes a branch there.
    """
    with Editor() as editor:
        done = library().approve(proposal, reopen, dry_run, branch, editor.edit if edit else None)
    if as_json:
        return print_json(done)
    if edit:
        print_diffs(done.diffs)
    if dry_run:
        return say(f"Would approve: {done.summary}")
    _report("Approved", done)
    if done.project:
        say(
            f"It is on the project's new branch {done.branch}."
            if branch
            else "It is in the project's files, for you to commit."
        )


@proposals.command()
@_id_argument
@click.option("--why", default="", help="The reason, for the commit message.")
@json_option
def reject(proposal: str, why: str, as_json: bool) -> None:
    """Close a proposal, so that it is not learned again."""
    done = library().reject(proposal, why)
    return print_json(done) if as_json else _report("Rejected", done)


def _report(verb: str, done: Proposal) -> None:
    say(f"{str(done.closed_by)[:7]} {verb}: {done.summary}")
