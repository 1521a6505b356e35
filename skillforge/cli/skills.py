"""`list`, `show`, `read`, `path` and `check`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import optional_skill_argument, project_option, skill_argument
from skillforge.cli.output import paragraph, print_json, say, table
from skillforge.cli.session import json_option, library
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.library.catalogue import Skill

_MOST_FILES = 20
_seen_from = project_option("As seen in this folder's project. Default: the current folder.")


@click.command("list")
@_seen_from
@click.option("--all", "all_projects", is_flag=True, help="Also the skills of other projects.")
@json_option
def list_skills(project: str | None, all_projects: bool, as_json: bool) -> None:
    """List the agent's skills."""
    skills = every = library().list(all_projects=True)
    if not all_projects and any(skill.project for skill in every):
        skills = library().list(project)
    if as_json:
        return print_json(skills)
    if skills:
        rows = [(skill.name, _state(skill), skill.bundle or "-", skill.description) for skill in skills]
        table(("NAME", "STATE", "BUNDLE", "DESCRIPTION"), rows)
    if others := len(every) - len(skills):
        say(f"Other projects have {count(others, 'skill')}, which `skillforge list --all` shows.")
    elif not skills:
        say("No skills yet. Get some with `skillforge add`, `import` or `new`.")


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
    more = len(skill.files) - _MOST_FILES
    facts = [
        ("name", skill.name),
        ("state", _state(skill)),
        ("bundle", skill.bundle and f"{skill.bundle} ({skill.source})"),
        ("held", skill.held_because),
        ("folder", skill.path),
        ("files", ", ".join(skill.files[:_MOST_FILES]) + f" and {more} more" * (more > 0)),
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
@json_option
def check(as_json: bool) -> None:
    """Commit hand edits, and validate each skill and test."""
    problems = library().check()
    if as_json:
        return print_json(problems)
    for item in problems:
        paragraph(f"{item.skill}: {item.problem.rstrip('.')}.", "warning: ")
    if not problems:
        say("Every skill is well formed.")
