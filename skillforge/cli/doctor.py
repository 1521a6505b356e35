"""`doctor` and `completion`."""

from collections import Counter

import click

from skillforge.cli.brief import Brief, verbose_option
from skillforge.cli.output import paragraph, print_json, say, working
from skillforge.cli.session import addressed, json_option, library, needs_person
from skillforge.core.text import count

_COLOURS = {"problem": "red", "fixed": "green", "advice": "yellow"}  # in the order shown
_MOST_FLAWS = 4


@click.command()
@click.option("--fix", is_flag=True, help="Mend the worktree, the links and the hooks.")
@click.option("--no-model", is_flag=True, help="Do not send the model its one small test question.")
@verbose_option
@json_option
def doctor(fix: bool, no_model: bool, verbose: bool, as_json: bool) -> None:
    """Check git, the library, the model, the hosts and the skills.

    Each finding comes with its fix. The exit status is 3 if there is a problem.
    """
    from skillforge.library.doctor import Flaw

    with working("Checking"):
        findings = library().doctor(fix, call_model=not no_model)
    needs_person(any(finding.level == "problem" for finding in findings))
    if as_json:
        return print_json(findings)
    brief, levels = Brief(verbose), Counter(finding.level for finding in findings)
    advice = f"; {count(levels['advice'], 'piece')} of advice" * bool(levels["advice"])
    fixed = f"; {levels['fixed']:,} fixed" * bool(levels["fixed"])
    say(
        f"{count(levels['problem'], 'problem') if levels['problem'] else 'No problems'}{fixed}{advice}.",
        bold=True,
    )
    findings.sort(key=lambda finding: [*_COLOURS, "ok"].index(finding.level))
    flaws = [finding for finding in findings if isinstance(finding, Flaw)]
    left_out = flaws[len(brief.first(flaws, _MOST_FLAWS)) :]
    for finding in (finding for finding in findings if finding not in left_out):
        label = f"{finding.level:8}{finding.topic:8} "
        paragraph(
            brief.text(finding.text) if finding in flaws else finding.text,
            label,
            fg=_COLOURS.get(finding.level),
        )
        if finding.fix:
            paragraph(addressed(finding.fix), "→ ".rjust(len(label) + 2), dim=True)
    brief.finish()


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
def completion(shell: str) -> None:
    """Print the script that completes commands and skill names.

    For bash or zsh, put `eval "$(skillforge completion bash)"` in its start-up file. For fish, use
    `skillforge completion fish | source`.
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    root = click.get_current_context().find_root().command
    say(kind(root, {}, "skillforge", "_SKILLFORGE_COMPLETE").source())
