"""`new`, `import`, `fork`, `teach`, `edit`, `remove`, `restore`, and the commands that set a flag."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

import click

from skillforge.cli.arguments import FREE_TEXT, Editor, project_option, skill_argument, skill_names
from skillforge.cli.output import NOTHING_CHANGED, print_json, say, table, warn, working
from skillforge.cli.session import addressed, dry_run_option, json_option, library, needs_person, notice
from skillforge.core.text import one_line

if TYPE_CHECKING:
    from skillforge.library.editing import Done


def report_done(done: Done, as_json: bool, dry_run: bool = False) -> None:
    if as_json:
        print_json(done)
    elif dry_run:
        say(f"Would commit: {done.subject}")
    else:
        say(f"{done.commit[:7]} {done.subject}" if done.commit else f"{done.subject}.")


def _several_skills(command: Callable[..., None]) -> Callable[..., None]:
    summary = "Every skill of this bundle. Its name alone will do, unless a skill has it too."
    command = click.option("--bundle", "bundles", metavar="BUNDLE", multiple=True, help=summary)(command)
    return click.argument("names", nargs=-1, metavar="NAME...", shell_complete=skill_names)(command)


def _check_named(names: tuple[str, ...], bundles: tuple[str, ...]) -> None:
    if not (names or bundles):
        raise click.UsageError("Name a skill or a bundle.")


@click.command()
@click.argument("name")
@click.option("--description", required=True, help="What it does, and when to use it.")
@click.option("--body", default="", help="Its instructions, in Markdown.")
@project_option("Keep it to this folder's project.")
@json_option
def new(name: str, description: str, body: str, project: str | None, as_json: bool) -> None:
    """Create a skill of your own."""
    report_done(library().new(name, description, body, project), as_json)


@click.command("import")
@click.argument("directory", metavar="DIR")
@click.option("--from", "source", metavar="SOURCE", help="The bundle that these skills were installed from.")
@dry_run_option
@json_option
def import_skills(directory: str, source: str | None, dry_run: bool, as_json: bool) -> None:
    """Take in skills that you already have, with your edits.

    DIR is one skill or a folder of them, such as ~/.claude/skills; it is left as it is. A skill that
    `npx skills` installed, that is a git clone, or that came --from a source, is vendored at the version
    that you installed. Your differences become a fork, and so survive the next update.
    """
    with working("Importing"):
        results = library().import_skills(directory, source, dry_run)
    needs_person(any(item.result == "skipped" for item in results))
    if as_json:
        return print_json(results)
    rows = [(one.name, one.result, "; ".join(filter(None, [one.detail, *one.notes]))) for one in results]
    table((), rows, wrap=True)
    if dry_run:
        say(NOTHING_CHANGED)


@click.command()
@skill_argument
@json_option
def fork(name: str, as_json: bool) -> None:
    """Fork a vendored skill. Any change to one does this too."""
    report_done(library().fork(name), as_json)


@click.command(context_settings=FREE_TEXT)
@skill_argument
@click.argument("rule")
@click.option("--section", metavar="HEADING", help="Where it goes; made if missing. Default: Lessons.")
@click.option("--replace", metavar="WORDS", help="It takes the place of the rule that has these words.")
@click.option("--drop", is_flag=True, help="Take away the rule that has the words RULE.")
@click.option("--why", default="", help="The reason, for the commit message.")
@project_option("The rule holds only in this folder's project.")
@click.option("--test", is_flag=True, help="Have the model draft a test of it, and run that.")
@json_option
def teach(
    name: str,
    rule: str,
    section: str | None,
    replace: str | None,
    drop: bool,
    why: str,
    project: str | None,
    test: bool,
    as_json: bool,
) -> None:
    """Add, replace or drop one rule of a skill, as one commit.

    A rule is an item of a list, or a sentence of a paragraph. One that is replaced or dropped takes its tests
    with it. If HEADING is nearly one that the skill has, a terminal is asked which was meant, and a script is
    warned.
    """
    if rule.startswith("-") and not any(map(str.isspace, rule)):
        raise click.NoSuchOption(rule)
    opened = library()
    near = opened.near_section(name, section, project) if section and not (drop or replace) else None
    if near and sys.stdin.isatty() and not as_json:
        question = f"{name} has no section '{section}'. Did you mean '{near}'?"
        section, near = near if click.confirm(one_line(question), default=True) else section, None
    done = opened.teach(name, rule, section, why, project, test, replace=replace, drop=drop)
    report_done(done, as_json)
    if near:
        undo = f" If so, `skillforge revert {done.commit[:7]}` and teach it there." if done.commit else ""
        warn(addressed(f"{name} had no section '{section}'. Did you mean '{near}'?{undo}"))


@click.command()
@skill_argument
@click.argument("file", required=False)
@click.option("--replace", nargs=2, metavar="OLD NEW", help="Replace text that occurs once, with no editor.")
@click.option(
    "--content", type=click.File("rb"), metavar="FILE", help="Take the new text from FILE, or - for input."
)
@click.option("-m", "--message", default="", help="The commit's subject.")
@project_option("Only keep the skill to this folder's project.")
@click.option("--global", "is_global", is_flag=True, help="Only share a project's skill with every project.")
@json_option
def edit(
    name: str,
    file: str | None,
    replace: tuple[str, str] | None,
    content: BinaryIO | None,
    message: str,
    project: str | None,
    is_global: bool,
    as_json: bool,
) -> None:
    """Edit a skill in your editor, and commit the result.

    It edits SKILL.md, or another FILE of the skill.
    """
    if replace and content:
        raise click.UsageError("Give --replace or --content, not both.")
    if project is not None or is_global:
        if (project is not None and is_global) or file or replace or content or message:
            raise click.UsageError("Give --project or --global alone.")
        return report_done(library().set_project(name, project), as_json)
    editor = Editor()

    def change(text: str) -> str:
        from skillforge.skill.edit import replace_once

        if content:
            return content.read().decode("utf-8", "surrogateescape")
        return replace_once(text, *replace) if replace else editor.edit(file or "SKILL.md", text)

    with editor:
        report_done(library().edit(name, change, file, message), as_json)


@click.command()
@_several_skills
@click.option("--quarantined", is_flag=True, help="Discard only its quarantined copy.")
@json_option
def remove(names: tuple[str, ...], bundles: tuple[str, ...], quarantined: bool, as_json: bool) -> None:
    """Remove skills; `restore` brings one back."""
    _check_named(names, bundles)
    report_done(library().remove(names, quarantined, bundles), as_json)


@click.command()
@click.argument("name")
@dry_run_option
@json_option
def restore(name: str, dry_run: bool, as_json: bool) -> None:
    """Bring back a removed skill or a quarantined copy."""
    skills = library()
    report_done(skills.restore(name, dry_run), as_json, dry_run)
    if not dry_run and any(skill.name == name and skill.held for skill in skills.list(all_projects=True)):
        notice(f"It conflicts with upstream's later changes: see `skillforge resolve {name}`.")


def _flag_command(verb: str, summary: str) -> click.Command:
    @click.command(verb, help=summary)
    @_several_skills
    @json_option
    def command(names: tuple[str, ...], bundles: tuple[str, ...], as_json: bool) -> None:
        _check_named(names, bundles)
        report_done(getattr(library(), verb)(names, bundles), as_json)

    return command


enable = _flag_command("enable", "Show disabled skills to hosts again.")
disable = _flag_command("disable", "Hide skills from hosts.")
pin = _flag_command("pin", "Keep skills from being changed automatically.")
unpin = _flag_command("unpin", "Let pinned skills be improved automatically again.")
