"""`resolve`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from skillforge.cli.arguments import Editor, branch_option, project_option, skill_argument
from skillforge.cli.diffs import print_diffs
from skillforge.cli.output import NOTHING_CHANGED, paragraph, print_json, say
from skillforge.cli.session import addressed, dry_run_option, json_option, library, needs_person

if TYPE_CHECKING:
    from skillforge.library.upstream.holds import Hold


@click.command()
@skill_argument
@click.option("--ours", is_flag=True, help="Where they conflict, keep ours.")
@click.option("--theirs", is_flag=True, help="Where they conflict, take upstream's, or the other machine's.")
@click.option("--both", is_flag=True, help="Of two skills that want one name, keep one under a free name.")
@click.option("--edit", is_flag=True, help="Settle the conflicts in your editor.")
@click.option("--model", is_flag=True, help="Ask the model to combine conflicting prose.")
@project_option("The skill is this project's. Default: the library's, unless only the project holds it.")
@branch_option
@dry_run_option
@json_option
def resolve(
    name: str, project: str | None, branch: str | None, dry_run: bool, as_json: bool, **choices: bool
) -> None:
    """Show why a skill is held, or settle it.

    Whichever you choose, both sides' other changes are merged. --dry-run shows the result as a diff.
    """
    if (parent := click.get_current_context().parent) and parent.command.name == "project":
        project = project or "."
    chosen = [choice for choice, is_given in choices.items() if is_given]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --ours, --theirs, --both, --edit and --model.")
    if not chosen:
        hold = library().held(name, project)
        needs_person()
        return print_json(hold) if as_json else _print_hold(hold)
    with Editor() as editor:
        how: Any = editor.edit if choices["edit"] else chosen[0]
        result = library().resolve(name, how, dry_run, project, branch)
    if as_json:
        return print_json(result)
    if dry_run or choices["model"]:
        print_diffs(result.diff)
    if choices["both"]:
        say(f"Note: {result.review[-1]}.")
    if result.commit:
        say(f"{result.commit[:7]} Resolved {result.name}{f' on the new branch {branch}' * bool(branch)}.")
    else:
        say(
            NOTHING_CHANGED
            if dry_run
            else f"Resolved {result.name} in the project's files, for you to commit."
        )


def _print_hold(hold: Hold) -> None:
    paragraph(f"{hold.name} is held: {hold.because}.", bold=True)
    for conflict in hold.conflicts:
        say(f"\n{conflict.path}: {conflict.reason}", bold=True)
        for number, place in enumerate(conflict.places):
            if number:
                say()
            for label, text in (("base", place.base), ("ours", place.ours), (hold.other_side, place.theirs)):
                say(f"  {label}:", fg="cyan")
                say("\n".join(f"    {line}" for line in text.splitlines()) or "    (nothing)")
    if not hold.conflicts:
        say("\nNothing conflicts. Their change is:")
        print_diffs(hold.upstream)
    options = "--ours|--theirs|--edit|--model" if hold.conflicts else "--theirs"
    if hold.two_skills:
        options = "--both|--ours|--theirs" if hold.conflicts else "--both"
    say(addressed(f"\nSettle it: skillforge resolve {hold.name} {options}"))
