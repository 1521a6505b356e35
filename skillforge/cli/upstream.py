"""`add`, `search`, `outdated`, `update`, `attach` and `bundle`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, cast

import click

from skillforge.cli.arguments import ListingGroup, skill_argument
from skillforge.cli.brief import verbose_option
from skillforge.cli.output import paragraph, print_json, say, table, working
from skillforge.cli.reports import NO_BUNDLES, print_report
from skillforge.cli.session import addressed, dry_run_option, json_option, library, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.learn.prove.retesting import Retested, TestedUpdate
    from skillforge.library.upstream.browsing import Offered

_LARGE_BUNDLE = 20  # skills
_MOST_LISTED = 10  # skills that `add` gives a line each
_MOST_SUBJECTS = 3
_MOST_MATCHES = 20


@click.command()
@click.argument("source")
@click.option("--name", metavar="BUNDLE", help="The bundle's name. Default: the source's.")
@click.option(
    "--ref",
    metavar="REF",
    help="The branch, tag or commit to follow, or `latest` for the newest release tag.",
)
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
@click.option(
    "--list", "only_list", is_flag=True, help="Only show its skills, with what each costs in context."
)
@verbose_option
@dry_run_option
@json_option
def add(
    source: str,
    name: str | None,
    ref: str | None,
    skills: tuple[str, ...],
    aliases: tuple[str, ...],
    only_list: bool,
    verbose: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Install a bundle of skills.

    SOURCE is owner/repo on GitHub, any git URL, a browser's address of a folder or file in a repository, a
    local repository or folder, or a zip, .skill or tar archive. owner/repo/PATH and owner/repo@SKILL choose
    skills, and SOURCE#REF a version. On a terminal, it asks which skills to take from a large bundle.
    """
    renames = read_aliases(aliases)
    if only_list:
        return list_offers(source, name, ref, as_json)
    if not (skills or aliases or dry_run or as_json):
        skills = ask_which(source, name, ref)
    with working("Adding"):
        report = library().add(source, name, ref, skills, renames, dry_run)
    is_small = sum(len(one.changed) for one in report.bundles) <= _MOST_LISTED
    print_report(report, as_json, dry_run, verbose or is_small)


def list_offers(
    source: str, name: str | None, ref: str | None, as_json: bool, project: str | None = None
) -> None:
    with working("Reading"):
        offers = library().offered(source, name, ref, project=project)
    return print_json(offers) if as_json else _print_offers(offers)


def _print_offers(offers: list[Offered]) -> None:
    usual = [one for one in offers if not one.aside]
    always = sum(one.listing_tokens for one in usual)
    say(f"{count(len(usual), 'skill')}, costing about {always:,} tokens in every conversation.", bold=True)
    rows = [
        (
            number,
            one.name,
            f"{one.listing_tokens:,}",
            f"{one.tokens:,}",
            "(installed) " * one.installed + f"({one.aside}) " * bool(one.aside) + one.description,
        )
        for number, one in enumerate(offers, 1)
    ]
    table(("#", "NAME", "ALWAYS", "IN USE", "DESCRIPTION"), rows, wrap=not sys.stdout.isatty())


def ask_which(source: str, name: str | None, ref: str | None, project: str | None = None) -> tuple[str, ...]:
    """Empty for the whole bundle. A bundle that is already in use was chosen from before."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return ()
    with working("Reading"):
        offers = library().offered(source, name, ref, project=project)
    if sum(not one.aside for one in offers) <= _LARGE_BUNDLE or any(one.installed for one in offers):
        return ()
    _print_offers(offers)
    names = {str(number): one.name for number, one in enumerate(offers, 1)} | {
        one.name: one.name for one in offers
    }

    def chosen(answer: str) -> tuple[str, ...]:
        words = answer.replace(",", " ").split()
        if words == ["all"]:
            return ()
        if unknown := [word for word in words or [answer] if word not in names]:
            raise click.UsageError(f"'{unknown[0]}' is not in the list.")
        return tuple(names[word] for word in words)

    return click.prompt("Take which? Give numbers or names", "all", value_proc=chosen)


@click.command()
@click.argument("words", nargs=-1, required=True)
@json_option
def search(words: tuple[str, ...], as_json: bool) -> None:
    """Find skills here, and those not taken from your bundles."""
    with working("Searching"):
        matches = library().find(" ".join(words))
    if as_json:
        return print_json(matches)
    if not matches:
        return say("No skill has those words.")
    shown = matches[:_MOST_MATCHES]
    states = ["disabled" if one.disabled else "installed" if one.installed else "not taken" for one in shown]
    rows = [
        (one.name, state, one.bundle or "-", one.description)
        for one, state in zip(shown, states, strict=True)
    ]
    table(("NAME", "STATE", "BUNDLE", "DESCRIPTION"), rows)
    if len(matches) > len(shown):
        say(f"{len(matches) - len(shown):,} more match less well, and --json has them.")
    if command := next((one.add for one in shown if one.add), ""):
        say(f"To take one: {command}")


@click.command()
@click.argument("name", required=False)
@click.option("-v", "--verbose", is_flag=True, help="Show every commit.")
@json_option
def outdated(name: str | None, verbose: bool, as_json: bool) -> None:
    """Show what `update` would bring, with upstream's commits.

    NAME is a bundle or one skill. Nothing is changed.
    """
    with working("Looking"):
        bundles = library().outdated(name)
    needs_person(any(one.error for one in bundles))
    if as_json:
        return print_json(bundles)
    if not bundles:
        say(NO_BUNDLES)
    for one in bundles:
        version = f" {one.commit[:7]} → {one.latest[:7]}" * bool(one.skills and one.commit != one.latest)
        waiting = f"{count(len(one.skills), 'skill')} waiting" if one.skills or one.notes else "up to date"
        paragraph(f"{one.bundle}{version}: {one.error or waiting}", bold=True)
        alike: dict[tuple[str, ...], list[str]] = {}  # one release often changes many skills in the same way
        for skill in one.skills:
            fate = skill.result + f" ({skill.detail})" * bool(skill.detail)
            alike.setdefault((fate, *skill.commits), []).append(skill.name)
        for (fate, *commits), names in alike.items():
            paragraph(f"{', '.join(names)}: would be {fate}", "  ")
            shown = commits if verbose else commits[:_MOST_SUBJECTS]
            for subject in shown:
                paragraph(subject, "    - ", dim=True)
            if len(shown) < len(commits):
                say(f"    and {len(commits) - len(shown):,} more", dim=True)
        for note in one.notes:
            paragraph(note, "  note: ")


@click.command()
@skill_argument
@click.argument("source")
@click.option("--skill", metavar="NAME", help="What the source calls it, if that is another name.")
@dry_run_option
@json_option
def attach(name: str, source: str, skill: str | None, dry_run: bool, as_json: bool) -> None:
    """Say which upstream skill one of yours is.

    SOURCE is a bundle's name, or anything that `add` takes. A fork's lessons move to the skill that succeeded
    it. A skill of your own becomes a fork, based on the nearest version in upstream's history.
    """
    with working("Attaching"):
        report = library().attach(name, source, skill, dry_run)
    print_report(report, as_json, dry_run)


@click.command()
@click.argument("bundle", metavar="[NAME]", required=False)
@click.option(
    "--ref", metavar="REF", help="Move the bundle to this branch, tag, commit or `latest`, and follow it."
)
@click.option("--no-merge", is_flag=True, help="Only update the vendor branch, to merge it later.")
@click.option("--diff", is_flag=True, help="Show the changes.")
@click.option(
    "--test", is_flag=True, help="Run the tests of the changed skills now, and not in the next cycle."
)
@click.option("-v", "--verbose", is_flag=True, help="Give each skill a line, with the places to review.")
@dry_run_option
@json_option
def update(
    bundle: str | None,
    ref: str | None,
    no_merge: bool,
    diff: bool,
    test: bool,
    verbose: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Take upstream's changes, and keep every lesson.

    NAME is a bundle or one skill. A skill that cannot be merged is held: it keeps your version until
    `resolve`. With --test, the exit status is also 3 if an update makes a passing test fail, or a test
    could not be run.
    """
    if diff and no_merge:
        raise click.UsageError("--diff shows what the merge changes, so it does not go with --no-merge.")
    with working("Updating"):
        report = library().update(bundle, ref, not no_merge, dry_run, diff, test)
    print_report(report, as_json, dry_run, verbose)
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
        command = addressed(f"skillforge test --bisect {name}", retested.agent)
        paragraph(f"{name}; `{command}` looks for the cause.", "  failed: ")
    for name, reason in retested.postponed.items():
        paragraph(f"{name}: {reason}", "  postponed: ", fg="yellow")
    for line in retested.outgrown:
        paragraph(line, "  note: ")


@click.group(cls=ListingGroup)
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
        say(NO_BUNDLES)


@bundle.command("remove")
@click.argument("name")
@dry_run_option
@json_option
def bundle_remove(name: str, dry_run: bool, as_json: bool) -> None:
    """Remove a bundle. Its forks stay, as your own skills."""
    print_report(library().remove_bundle(name, dry_run), as_json, dry_run)
