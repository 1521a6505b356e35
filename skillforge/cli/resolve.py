"""`resolve`."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING, Any

import click

from skillforge.cli.arguments import Editor, branch_option, project_option, skill_argument
from skillforge.cli.diffs import print_diffs
from skillforge.cli.output import NOTHING_CHANGED, columns, paragraph, print_json, say, table
from skillforge.cli.session import addressed, dry_run_option, json_option, library, needs_person
from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.library.upstream.holds import Hold, Resolved
    from skillforge.merge.decisions import Decision

_FRAME_LINES = 5  # above and below the conflicts
_LEAST_LINES = 4  # for one conflict: its title and three sides
_LEAD = 25  # characters before the first that differs


@click.command()
@skill_argument
@click.option("--ours", is_flag=True, help="Where they conflict, keep ours.")
@click.option("--theirs", is_flag=True, help="Where they conflict, take upstream's, or the other machine's.")
@click.option("--both", is_flag=True, help="Keep both wordings. Of two skills with one name, rename one.")
@click.option("--edit", is_flag=True, help="Settle the conflicts in your editor.")
@click.option("--model", is_flag=True, help="Ask the model to combine conflicting prose.")
@click.option(
    "--choose", metavar="LIST", help="For each conflict ours, theirs, both or edit, as in ours,edit."
)
@click.option("-i", "--interactive", is_flag=True, help="Ask about each conflict, and show the result first.")
@click.option("-v", "--verbose", is_flag=True, help="Show every conflict, and the result, in full.")
@project_option("The skill is this project's. Default: the library's, unless only the project holds it.")
@branch_option
@dry_run_option
@json_option
def resolve(
    name: str,
    project: str | None,
    branch: str | None,
    verbose: bool,
    dry_run: bool,
    as_json: bool,
    **ways: Any,
) -> None:
    """Show why a skill is held, or settle it.

    Whichever you choose, both sides' other changes are merged. --dry-run shows the result as a diff.
    """
    if (parent := click.get_current_context().parent) and parent.command.name == "project":
        project = project or "."
    chosen = [way for way, value in ways.items() if value not in (None, False)]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --ours, --theirs, --both, --edit, --model, --choose and -i.")
    if ways["interactive"] and as_json:
        raise click.UsageError("-i asks questions, so it cannot go with --json. Use --choose.")
    if not chosen:
        hold = library().held(name, project)
        needs_person()
        return print_json(hold) if as_json else _print_hold(hold, verbose)
    with Editor() as editor:
        how: Any = editor.edit if ways["edit"] else chosen[0]
        if how in ("choose", "interactive"):
            hold = library().held(name, project)
            how = _asked(hold, editor) if ways["interactive"] else _listed(hold, ways["choose"], editor)
            if ways["interactive"] and not dry_run:
                say()
                _print_result(library().resolve(name, how, True, project, branch), verbose)
                if not click.confirm("Apply it?", default=True):
                    raise SkillforgeError(f"Nothing was changed, and {name} is still held.")
            if library().held(name, project) != hold:
                raise SkillforgeError(f"{name} changed while you were choosing.", "Resolve it again.")
        result = library().resolve(name, how, dry_run, project, branch)
    if as_json:
        return print_json(result)
    if dry_run or ways["model"] or ways["choose"]:
        _print_result(result, dry_run or ways["model"] or verbose)
    if ways["both"] and result.review:
        say(f"Note: {result.review[-1]}.")
    say(NOTHING_CHANGED if dry_run else _summary(result, branch))


def _summary(result: Resolved, branch: str | None) -> str:
    if not result.commit:
        return f"Resolved {result.name} in the project's files, for you to commit."
    return f"{result.commit[:7]} Resolved {result.name}{f' on the new branch {branch}' * bool(branch)}."


def _listed(hold: Hold, typed: str, editor: Editor) -> list[Any]:
    from skillforge.library.upstream.holds import check_choices

    options = typed.replace("upstream", "theirs").replace(",", " ").split()
    check_choices(hold.name, hold.decisions, options)
    return [_choice(one, option, editor) for one, option in zip(hold.decisions, options, strict=True)]


def _asked(hold: Hold, editor: Editor) -> Any:
    paragraph(f"{hold.name} is held: {hold.because}.", bold=True)
    if not hold.decisions:
        _print_change(hold, None)
        return click.prompt("Keep", type=click.Choice(_whole_options(hold)))
    choices = []
    for number, decision in enumerate(hold.decisions, 1):
        say()
        _print_decision(hold, number, None)
        choices.append(_choice(decision, click.prompt("Keep", type=click.Choice(decision.options)), editor))
    return choices


def _choice(decision: Decision, option: str, editor: Editor) -> Any:
    """An edit is made once, though the result is first shown and then applied."""
    if option != "edit":
        return option
    text = editor.edit(decision.path, f"{decision.ours or decision.theirs}\n")
    return lambda _: text


def _print_result(result: Resolved, whole: bool) -> None:
    """A release's other changes would bury the choices, so their diff is shown only if `whole`."""
    for number, passage in enumerate(result.passages, 1):
        say(f"Conflict {number} becomes:", bold=True)
        say("\n".join(f"   {line}" for line in passage.splitlines() or ["(nothing)"]))
    if whole:
        print_diffs(result.diff)
    elif result.diff:
        say(f"In all it changes {count(len(result.diff), 'file')}; --verbose shows the diff.")


def _whole_options(hold: Hold) -> list[str]:
    return ["both"] * hold.two_skills + ["ours"] * bool(hold.conflicts) + ["theirs"]


def _print_hold(hold: Hold, verbose: bool) -> None:
    paragraph(f"{hold.name} is held: {hold.because}.", bold=True)
    room = max(shutil.get_terminal_size().lines - _FRAME_LINES - 2, _LEAST_LINES)
    shown = hold.decisions if verbose else hold.decisions[: room // _LEAST_LINES]
    say()
    for number in range(1, len(shown) + 1):
        _print_decision(hold, number, None if verbose else (room // len(shown) - 1) // 3)
    if rest := len(hold.decisions) - len(shown):
        say(f"And {count(rest, 'more conflict')}; --verbose shows all.")
    if not hold.decisions:
        _print_change(hold, None if verbose else room)
    ways = [*_whole_options(hold), *["edit", "model"] * bool(hold.decisions)]
    say(addressed(f"\nSettle it: skillforge resolve {hold.name} {'|'.join(f'--{way}' for way in ways)}"))
    if hold.decisions:
        say(addressed(f"Or choose for each, and see the result first: skillforge resolve {hold.name} -i"))


def _print_change(hold: Hold, room: int | None) -> None:
    """What the other side has, when there is no single conflict to show."""
    say("Theirs is a different skill:" if hold.conflicts and hold.two_skills else "Their change is:")
    if room is None or sum(diff.patch.count("\n") + 3 for diff in hold.upstream) <= room:
        return print_diffs(hold.upstream)
    table((), [(f"  {diff.change}", diff.path) for diff in hold.upstream[: room - 2]])
    say(f"--verbose shows the diff of {count(len(hold.upstream), 'file')}.")


def _print_decision(hold: Hold, number: int, most: int | None) -> None:
    """`most` is the lines that each side may take."""
    decision = hold.decisions[number - 1]
    say(f"{number}. {decision.path}: {decision.reason}", bold=True)
    if "edit" not in decision.options:
        return
    sides = {"base": decision.base, "ours": decision.ours, hold.other_side: decision.theirs}
    indent = max(map(len, sides)) + 5
    pairs = zip(decision.ours, decision.theirs.partition("\n")[0], strict=False)
    shared = next((place for place, (one, other) in enumerate(pairs) if one != other), 0)
    for label, text in sides.items():
        lines = text.splitlines() or ["(nothing)"]
        if most is not None:
            lines = _fitted(lines, most, columns() - indent, shared)
        say(f"   {label}:".ljust(indent) + f"\n{' ' * indent}".join(lines))


def _fitted(lines: list[str], most: int, width: int, shared: int) -> list[str]:
    """Cut a side to its room. A long first line starts shortly before the sides part, at `shared`."""
    if len(lines[0]) > width and shared > max(width - _LEAD, _LEAD):
        lines = [f"…{lines[0][shared - _LEAD :]}", *lines[1:]]
    ends = [""] * (most - 1) + [f" (+{count(len(lines) - most, 'line')})" * (len(lines) > most)]
    return [
        (line if len(line + end) <= width else f"{line[: width - len(end) - 1]}…") + end
        for line, end in zip(lines, ends, strict=False)
    ]
