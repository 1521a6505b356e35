"""`add`, `update` and `bundle`."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import click

from skillforge.cli.diffs import print_diffs
from skillforge.cli.output import NOTHING_CHANGED, paragraph, print_json, say, table, working
from skillforge.cli.session import addressed, dry_run_option, json_option, library, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.learn.prove.retesting import Retested, TestedUpdate
    from skillforge.library.upstream.bundles import Merged, UpdateReport
    from skillforge.library.upstream.vendoring import Vendoring

_MOST_WARNINGS = 5
_MOST_SCRIPTS = 3
_NO_BUNDLES = "There are no bundles. Install one with `skillforge add SOURCE`."


@click.command()
@click.argument("source")
@click.option("--name", metavar="BUNDLE", help="The bundle's name. Default: the source's.")
@click.option("--ref", metavar="REF", help="The branch, tag or commit to follow.")
@click.option(
    "--skill",
    "skills",
    metavar="NAME",
    multiple=True,
    help="Take only this skill, given by name or folder. Repeatable.",
)
@click.option(
    "--as", "aliases", metavar="OLD=NEW", multiple=True, help="Install under another name. Repeatable."
)
@dry_run_option
@json_option
def add(
    source: str,
    name: str | None,
    ref: str | None,
    skills: tuple[str, ...],
    aliases: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Install a bundle of skills.

    SOURCE is owner/repo on GitHub, any git URL, a browser's address of a folder or file in a repository, a
    local repository or folder, or a zip, .skill or tar archive. owner/repo/PATH and owner/repo@SKILL choose
    skills, and SOURCE#REF a version.
    """
    renames = read_aliases(aliases)
    with working("Adding"):
        report = library().add(source, name, ref, skills, renames, dry_run)
    _report(report, as_json, dry_run)


@click.command()
@click.argument("bundle", required=False)
@click.option("--ref", metavar="REF", help="Move the bundle to this branch, tag or commit, and follow it.")
@click.option("--no-merge", is_flag=True, help="Only update the vendor branch, to merge it later.")
@click.option("--diff", is_flag=True, help="Show the changes.")
@click.option(
    "--test", is_flag=True, help="Run the tests of the changed skills now, and not in the next cycle."
)
@dry_run_option
@json_option
def update(
    bundle: str | None, ref: str | None, no_merge: bool, diff: bool, test: bool, dry_run: bool, as_json: bool
) -> None:
    """Take upstream's changes, and keep every lesson.

    A skill that cannot be merged is held: it keeps your version until `resolve`. With --test, the exit
    status is also 3 if an update makes a passing test fail, or a test could not be run.
    """
    if diff and no_merge:
        raise click.UsageError("--diff shows what the merge changes, so it does not go with --no-merge.")
    with working("Updating"):
        report = library().update(bundle, ref, not no_merge, dry_run, diff, test)
    _report(report, as_json, dry_run)
    if test and not as_json:
        for retested in cast("TestedUpdate", report).tests:
            _print_tests(retested, f"Tests of {retested.agent}" if len(report.agents) > 1 else "Tests")


def read_aliases(aliases: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in alias for alias in aliases):
        raise click.UsageError("--as takes OLD=NEW.")
    return dict(alias.split("=", 1) for alias in aliases)


def _print_tests(retested: Retested, title: str) -> None:
    paragraph(f"{title}: {retested}.", bold=True)
    for defeat in retested.defeats:
        paragraph(str(defeat), "  defeated: ", fg="yellow")
        paragraph(defeat.reason, "    why:   ")
        say(addressed(f"    undo:  {defeat.undo}", retested.agent))
        say(
            addressed(f"    teach: {defeat.teach}", retested.agent)
            + f"  # in {defeat.project}" * bool(defeat.project)
        )
    for name in retested.failed:
        paragraph(f"{name}; `skillforge test --bisect {name}` looks for the cause.", "  failed: ")
    for name, reason in retested.postponed.items():
        paragraph(f"{name}: {reason}", "  postponed: ", fg="yellow")
    for line in retested.outgrown:
        paragraph(line, "  note: ")


def _report(report: UpdateReport, as_json: bool, dry_run: bool) -> None:
    needs_person(report.needs_person)
    if as_json:
        return print_json(report)
    for vendored in report.bundles:
        _print_bundle(vendored)
    if not report.bundles:
        say(_NO_BUNDLES)
    for merged in report.agents:
        if len(report.agents) > 1 and (merged.skills or merged.error):
            say(f"agent {merged.agent}:", bold=True)
        _print_merge(merged, dry_run)
    if not report.agents and any(vendored.changed for vendored in report.bundles) and not dry_run:
        say("Not merged yet: run `skillforge update`, or `git merge vendor` in the worktree.")
    if dry_run:
        say(NOTHING_CHANGED)


def _print_bundle(vendored: Vendoring) -> None:
    old, new = vendored.old_commit[:7], vendored.commit[:7]
    version = f" {old} → {new}" if old and new and old != new else f" at {new}" if new else ""
    changed = count(len(vendored.changed), "skill") if vendored.changed else "up to date"
    paragraph(f"{vendored.bundle}{version}: {vendored.error or changed}", bold=True)
    for note in vendored.notes:
        paragraph(note, "  note: ")
    for collision in vendored.collisions:
        paragraph(collision, "  name taken: ", fg="yellow")


def _print_merge(merged: Merged, dry_run: bool) -> None:
    if merged.error:
        paragraph(f"{merged.error} It catches up at the next update.", "  not merged: ", fg="yellow")
    width = max((len(skill.result) for skill in merged.skills), default=0)
    for skill in merged.skills:
        text = f"{skill.name}: {skill.detail}" if skill.detail else skill.name
        paragraph(text, f"  {skill.result:{width}}  ", fg="yellow" if skill.result == "held" else None)
        for label, lines in (("review", skill.review), ("warning", _condensed(skill.warnings))):
            for line in lines:
                paragraph(line, f"  {'':{width}}    {label}: ", dim=label == "review")
        if skill.result == "held" and not dry_run:
            say(addressed(f"  {'':{width}}    → skillforge resolve {skill.name}", merged.agent))
    print_diffs(merged.diff)


def _condensed(warnings: list[str]) -> list[str]:
    """Scripts share a line, so that dozens do not bury the rest. What a host runs is never left out."""
    from skillforge.library.upstream.cautions import Power

    powers = [warning for warning in warnings if isinstance(warning, Power)]
    lines: list[str] = [power for power in powers if not power.is_script]
    for verb in ("adds", "changes"):
        scripts = [power for power in powers if power.is_script and power.verb == verb]
        named = ", ".join(one.path for one in scripts[:_MOST_SCRIPTS]) + ", …" * (
            len(scripts) > _MOST_SCRIPTS
        )
        lines += [f"{verb} {len(scripts)} scripts: {named}"] if len(scripts) > 1 else scripts
    others = [warning for warning in warnings if not isinstance(warning, Power)]
    if len(others) > _MOST_WARNINGS:
        others[_MOST_WARNINGS:] = [
            f"{len(others) - _MOST_WARNINGS} more, listed by --json and the merge commit"
        ]
    return lines + others


@click.group()
def bundle() -> None:
    """List or remove bundles."""


@bundle.command("list")
@json_option
def bundle_list(as_json: bool) -> None:
    """List the bundles, with their versions and sources."""
    bundles = library().bundles()
    if as_json:
        print_json(bundles)
    elif bundles:
        rows = [
            (one.name, len(one.skills), one.ref or "-", one.commit[:7] or "-", one.source) for one in bundles
        ]
        table(("BUNDLE", "SKILLS", "REF", "COMMIT", "SOURCE"), rows, wrap=True)
    else:
        say(_NO_BUNDLES)


@bundle.command("remove")
@click.argument("name")
@dry_run_option
@json_option
def bundle_remove(name: str, dry_run: bool, as_json: bool) -> None:
    """Remove a bundle. Its forks stay, as your own skills."""
    _report(library().remove_bundle(name, dry_run), as_json, dry_run)
