"""`list`, `show`, `read`, `path` and `check`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import optional_skill_argument, project_option, skill_argument
from skillforge.cli.brief import Brief, screen_rows, verbose_option
from skillforge.cli.output import columns, paragraph, print_json, say, table, working
from skillforge.cli.session import addressed, json_option, library
from skillforge.core.text import count, one_line

if TYPE_CHECKING:
    from skillforge.library.catalogue import Skill

_MOST_FILES = 20
_MOST_PROBLEMS = 10
_BESIDE_NAMES = 30  # columns
_seen_from = project_option("As seen in this folder's project. Default: the current folder.")


@click.command("list")
@_seen_from
@click.option("--all", "all_projects", is_flag=True, help="Also the skills of other projects.")
@verbose_option
@json_option
def list_skills(project: str | None, all_projects: bool, verbose: bool, as_json: bool) -> None:
    """List the agent's skills.

    If they do not fit the terminal, it leads with those that you changed, and sums up the bundles.
    """
    skills = every = library().list(all_projects=True)
    if not all_projects and any(skill.project for skill in every):
        skills = library().list(project)
    if as_json:
        return print_json(skills)
    if not verbose and (room := screen_rows()) and len(skills) > room:
        _sum_up(skills, room)
    elif skills:
        _print_skills(skills)
    if others := len(every) - len(skills):
        say(addressed(f"Other projects have {count(others, 'skill')}, which `skillforge list --all` shows."))
    elif not skills:
        say("No skills yet. Get some with `skillforge add`, `import` or `new`.")


def _print_skills(skills: Sequence[Skill]) -> None:
    rows = [(skill.name, _state(skill), skill.bundle or "-", skill.description) for skill in skills]
    table(("NAME", "STATE", "BUNDLE", "DESCRIPTION"), rows)


def _sum_up(skills: list[Skill], room: int) -> None:
    brief, bundles = Brief(False), Counter(skill.bundle or "(own)" for skill in skills)
    states = ", ".join(
        f"{number:,} {state}" for state, number in Counter(one.state for one in skills).items()
    )
    say(f"{count(len(skills), 'skill')}: {states}.", bold=True)
    largest = brief.first(bundles.most_common(), room // 2)
    if notable := [one for one in skills if _state(one) != "vendored"]:
        notable.sort(key=lambda one: (not (one.held or one.quarantined), one.disabled))
        _print_skills(shown := brief.first(notable, room - len(largest) - 3))
        say()
        room -= len(shown) + 2
    rows = [
        (bundle, f"{number:,}", ", ".join(one.name for one in skills if (one.bundle or "(own)") == bundle))
        for bundle, number in largest
    ]
    # Each bundle's names get an equal share of the rows that are left, less what wrapping wastes.
    width = columns() - max(len(bundle) for bundle, _ in largest) - _BESIDE_NAMES
    most = max(width * ((room - 1) // len(largest)), width, 20)
    table(("BUNDLE", "SKILLS", "NAMES"), [(*row, one_line(names, most)) for *row, names in rows], wrap=True)
    paragraph(addressed("--verbose lists them all, and `skillforge search WORDS` finds one."), dim=True)


def _state(skill: Skill) -> str:
    flags = [flag for flag in ("held", "quarantined", "pinned", "disabled") if getattr(skill, flag)]
    return ", ".join([skill.state, *flags, *[f"only in {skill.project}"] * bool(skill.project)])


@click.command()
@skill_argument
@_seen_from
@json_option
def show(name: str, project: str | None, as_json: bool) -> None:
    """Show a skill's origin, dates, files and text."""
    skill = library().show(name, project)
    if as_json:
        return print_json(skill)
    facts = [
        ("name", skill.name),
        ("state", _state(skill)),
        ("bundle", skill.bundle and f"{skill.bundle} ({skill.source})"),
        ("held", skill.held_because),
        ("folder", skill.path),
        ("files", Brief(False).names(skill.files, _MOST_FILES)),
        ("created", skill.createdAt),
        ("updated", skill.updatedAt),
        ("patches", str(skill.patchCount)),
        ("last used", skill.lastUsedAt or "not known"),
        *(("rule here", rule) for rule in skill.rules),
        *(("problem", problem) for problem in skill.problems),
    ]
    table((), [fact for fact in facts if fact[1]], wrap=True)
    say(f"\n{skill.text.rstrip()}")


@click.command()
@skill_argument
@click.argument("file", required=False)
@_seen_from
@json_option
def read(name: str, file: str | None, project: str | None, as_json: bool) -> None:
    """Print a skill for an agent to follow; counts as a use.

    It prints SKILL.md and the project's rules for it, or another FILE of the skill.
    """
    text = library().read(name, file, project)
    if as_json:
        print_json({"name": name, "text": text})
    elif sys.stdout.isatty():
        say(text.rstrip())
    else:
        click.echo(text.encode("utf-8", "surrogateescape"), nl=False)


@click.command()
@optional_skill_argument
@json_option
def path(name: str | None, as_json: bool) -> None:
    """Print the agent's worktree, or one skill's folder."""
    folder = library().path(name)
    print_json({"path": folder}) if as_json else say(str(folder))


@click.command()
@verbose_option
@json_option
def check(verbose: bool, as_json: bool) -> None:
    """Commit hand edits, and validate each skill and test."""
    with working("Checking"):
        problems = library().check()
    if as_json:
        return print_json(problems)
    brief = Brief(verbose)
    if problems:
        skills = {one.skill for one in problems}
        say(f"{count(len(problems), 'warning')} about {count(len(skills), 'skill')}.", bold=True)
    for item in brief.first(problems, _MOST_PROBLEMS):
        paragraph(f"{item.skill}: {item.problem.rstrip('.')}.", "warning: ")
    brief.finish()
    if not problems:
        say("Every skill is well formed.")
