"""`log`, `diff`, `why` and `revert`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING
from unicodedata import normalize

import click

from skillforge.cli.arguments import FREE_TEXT, optional_skill_argument, skill_argument, skill_names
from skillforge.cli.brief import screen_rows
from skillforge.cli.diffs import print_diffs
from skillforge.cli.fates import print_fates
from skillforge.cli.output import paragraph, print_json, say, table, working
from skillforge.cli.session import addressed, dry_run_option, json_option, library
from skillforge.core.errors import SkillforgeError, unknown

if TYPE_CHECKING:
    from skillforge.library.history.commits import Change, LineOrigin


@click.command()
@optional_skill_argument
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Show only the newest N.")
@click.option("-v", "--verbose", is_flag=True, help="Also show each change's reason, evidence and run.")
@click.option("--unkept", is_flag=True, help="List what was heard and not kept, and why, in their place.")
@json_option
def log(name: str | None, limit: int | None, verbose: bool, unkept: bool, as_json: bool) -> None:
    """List the changes to the library, or to one skill.

    A terminal gets one screen of them, and a pipe gets them all.
    """
    if unkept:
        return _log_unkept(name, limit, as_json)
    opened = library()
    if as_json:
        return print_json(opened.log(name, limit))
    room = None if limit or verbose else screen_rows()
    changes = opened.log(name, room + 1 if room else limit)
    if not changes:
        say("Nothing has been committed yet.")
    elif verbose:
        for change in changes:
            _print_change(change)
            say()
    else:
        has_more = bool(room and len(changes) > room)
        table((), map(_row, changes[:room]), wrap=not has_more)
        if has_more:
            paragraph("There are older changes: -n N shows more, and a pipe gets them all.", dim=True)
    with suppress(SkillforgeError):  # history needs neither state.db nor the settings
        if number := len(opened.unkept(name)):
            command = addressed(f"skillforge log {name or ''}".rstrip())
            paragraph(f"Heard and not kept: {number:,}. `{command} --unkept` says why.", dim=True)


def _log_unkept(name: str | None, limit: int | None, as_json: bool) -> None:
    fates = library().unkept(name, limit)
    if as_json:
        return print_json(fates)
    if fates:
        return print_fates(fates)
    say(f"There is no record of anything {f'about {name} ' if name else ''}that was heard and not kept.")
    paragraph(addressed("`skillforge why WORDS` says what became of something that you typed."), dim=True)


def _row(change: Change) -> tuple[str, ...]:
    verdict = f" ({', '.join(verdicts)})" if (verdicts := _verdicts(change)) else ""
    return change.commit[:7], change.date[:10], _by(change), _subject(change) + verdict


def _by(change: Change) -> str:
    return f"{change.actor} ({change.who})" if change.who else change.actor


def _verdicts(change: Change) -> list[str]:
    return [f"{by}: {word}" for by, word in (("verified", change.verified), ("trial", change.trial)) if word]


def _subject(change: Change) -> str:
    return change.subject + " (reverted)" * change.reverted


def _print_change(change: Change) -> None:
    paragraph(_subject(change), f"{change.commit[:7]} ".lstrip(), fg="yellow")
    facts = {"": change.date, "by ": _by(change), "model ": change.model, "run ": change.run}
    paragraph(", ".join(f"{label}{value}" for label, value in facts.items() if value), "  ")
    for line in filter(None, change.body.split("\n")):
        paragraph(line, "  ")
    if change.evidence:
        paragraph(change.evidence, "  evidence: ")
    for verdict in _verdicts(change):
        paragraph(verdict, "  ")


@click.command()
@skill_argument
@click.option("--words", is_flag=True, help="Mark changed words as [-old-]{+new+}.")
@json_option
def diff(name: str, words: bool, as_json: bool) -> None:
    """Show how a fork differs from its upstream base.

    A skill of your own is compared with its first version.
    """
    diffs = library().diff(name)
    if as_json:
        print_json(diffs)
    else:
        print_diffs(diffs, words) if diffs else say(f"{name} has no changes.")


@click.command(context_settings=FREE_TEXT)
@click.argument("words", nargs=-1, required=True, metavar="[NAME] WORDS...", shell_complete=skill_names)
@json_option
def why(words: tuple[str, ...], as_json: bool) -> None:
    """Say why a line is there, or what became of what you said.

    With a skill's NAME and one text, it gives the commit and evidence behind each line that has the text.

    Otherwise WORDS are a few that you remember typing to your agent, in any order. It says whether they were
    learned, and if not, why not and what to do. With --json, put them in quotes.
    """
    opened = library()
    may_name_a_skill = len(words) == 2
    names = [normalize("NFC", one.name) for one in opened.list(all_projects=True)] if may_name_a_skill else []
    # A program that names a skill must never get the other form's JSON, even if the skill has gone.
    if may_name_a_skill and (as_json or normalize("NFC", words[0]) in names):
        return _print_origins(opened.why(*words), as_json)
    with working("Searching"):
        fates = opened.fates(" ".join(words))
    if may_name_a_skill and fates[0].state == "unknown":
        error = unknown("skill", words[0], names, "skillforge list")
        raise SkillforgeError(f"{error.message} {fates[0].reason}", f"{error.hint} {fates[0].hint}")
    return print_json(fates) if as_json else print_fates(fates)


def _print_origins(origins: list[LineOrigin], as_json: bool) -> None:
    if as_json:
        return print_json(origins)
    for number, origin in enumerate(origins):
        say("\n" * bool(number) + f"{origin.path}:{origin.line}: {origin.text}", bold=True)
        _print_change(origin)
        if origin.commit and origin.op not in ("vendor", "merge"):
            say(addressed(f"  undo: skillforge revert {origin.commit[:7]}"), dim=True)


@click.command()
@click.argument("words", nargs=-1, metavar="[COMMIT | WORDS...]")
@click.option("--run", metavar="ID", help="Revert every change that one learning run made.")
@click.option("--why", "reason", default="", help="The reason, for the commit message.")
@dry_run_option
@json_option
def revert(words: tuple[str, ...], run: str | None, reason: str, dry_run: bool, as_json: bool) -> None:
    """Undo a lesson, an update or a run, and keep later changes.

    Give a COMMIT from `log`, or a few WORDS that only one lesson has.
    """
    commit = " ".join(words) if words else None
    if (commit is None) == (run is None):
        raise click.UsageError("Give a COMMIT or a lesson's WORDS, or else --run ID.")
    results = library().revert(commit, run, reason, dry_run)
    if as_json:
        return print_json(results)
    for item in results:
        paragraph(f'"{item.subject}"', "Would revert " if dry_run else f"{item.commit[:7]} Revert ")
        for place in item.review:
            paragraph(place, "  review: ")
