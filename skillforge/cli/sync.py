"""`sync`, `contribute` and `take`."""

from pathlib import Path

import click

from skillforge.cli.arguments import skill_argument
from skillforge.cli.edit import report_done
from skillforge.cli.output import paragraph, print_json, say, working
from skillforge.cli.session import dry_run_option, json_option, library, needs_person
from skillforge.core.files import File, write_atomically

_WHAT_LEAVES = """\
The remote gets the library's whole history: skills, commit messages with their
quoted evidence, memory, workspace files, proposals, and when each skill was
last used. Your settings, transcripts and state.db never leave. To keep things
out of future commits, use `skillforge config set` with:
  reflect.quote_evidence false   quotations from your conversations
  learn.facts false              facts in memory
  workspace.exclude '*'          instruction and workspace files
  learn.exclude FOLDER           all that is said in a project"""


@click.command()
@click.argument("remote", required=False)
@click.option("--allow", metavar="COMMIT", multiple=True, help="Push a commit although it holds a secret.")
@dry_run_option
@json_option
def sync(remote: str | None, allow: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Exchange changes with other machines through a git remote.

    REMOTE is any git URL or repository, empty the first time, and is remembered. On a new machine, this
    restores the whole library. Nothing is ever forced. A first --dry-run says what would leave this machine.
    """
    with working("Syncing"):
        report = library().sync(remote, allow, dry_run)
    needs_person(bool(report.unsettled))
    if as_json:
        return print_json(report)
    if report.is_first:
        say(f"{_WHAT_LEAVES}\n")
    paragraph(f"{'Would have' if dry_run else 'Synced:'} {report}.")
    for note in report.notes:
        paragraph(note, "  note: ")
    for line in report.unsettled:
        paragraph(line, "  ", fg="yellow")


@click.command()
@skill_argument
@click.option("--commit", "commits", metavar="COMMIT", multiple=True, help="Only this lesson. Repeatable.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="Where to write them. Default: here.",
)
@click.option("--evals", is_flag=True, help="Add a patch that puts the skill's tests in evals/evals.json.")
@click.option("--stdout", "to_stdout", is_flag=True, help="Print the patches, and write no file.")
@json_option
def contribute(
    name: str, commits: tuple[str, ...], output: Path, evals: bool, to_stdout: bool, as_json: bool
) -> None:
    """Write a fork's lessons as patches for upstream.

    Apply them in a clone of upstream with `git am`. They carry no evidence, trailers or rewritten paths.
    """
    patches = library().contribute(name, commits, evals)
    if to_stdout:
        return click.echo(File.of("".join(patch.text for patch in patches)).data, nl=False)
    for patch in patches:
        write_atomically(output / patch.file_name, File.of(patch.text).data)
    if as_json:
        return print_json(
            [{"path": (output / patch.file_name).absolute(), **vars(patch)} for patch in patches]
        )
    say("\n".join(str(output / patch.file_name) for patch in patches))


@click.command()
@click.argument("what", metavar="NAME|COMMIT")
@click.option("--from", "agent", metavar="AGENT", required=True, help="The agent that has it.")
@dry_run_option
@json_option
def take(what: str, agent: str, dry_run: bool, as_json: bool) -> None:
    """Take a skill or one lesson from another agent."""
    report_done(library().take(what, agent, dry_run), as_json, dry_run)
