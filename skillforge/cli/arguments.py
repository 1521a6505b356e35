"""Arguments that several commands take."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import click

import skillforge
from skillforge.core.errors import SkillforgeError

# For a command with an argument that may begin with "-", as a bullet does.
FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def skill_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        skills = skillforge.Library(agent=context.find_root().params.get("agent")).list(all_projects=True)
    except SkillforgeError:
        return []
    return [skill.name for skill in skills if skill.name.startswith(typed)]


skill_argument = click.argument("name", shell_complete=skill_names)
paths_argument = click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
optional_skill_argument = click.argument("name", required=False, shell_complete=skill_names)
branch_option = click.option(
    "--branch", metavar="NAME", help="Commit the change to the project on this new branch, and touch no file."
)


def project_option(summary: str, default: str | None = None) -> Callable[[Any], Any]:
    folder = click.Path(exists=True, file_okay=False)
    return click.option("--project", type=folder, default=default, metavar="DIR", help=summary)


class ListingGroup(click.Group):
    """A group that runs its `list` when no subcommand is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare and not ctx.resilient_parsing else args)


class Editor:
    """The user's editor. If the change is refused within its `with` block, their text is saved."""

    def __init__(self) -> None:
        self._edited: list[tuple[str, bytes]] = []

    def edit(self, path: str, text: str) -> str:
        if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
            raise SkillforgeError(
                "There is no terminal for an editor.", "Set EDITOR, or edit in `skillforge path`."
            )
        # As bytes, which click leaves alone: it would change the line endings of text.
        data = text.encode("utf-8", "surrogateescape")
        edited = click.edit(data, extension=Path(path).suffix or ".txt", require_save=False) or b""
        self._edited.append((path, edited))
        return edited.decode("utf-8", "surrogateescape")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SkillforgeError) and self._edited:
            from tempfile import mkdtemp

            folder = Path(mkdtemp(prefix="skillforge-edit-"))
            for number, (path, data) in enumerate(self._edited, 1):
                (folder / f"{number}-{Path(path).name}").write_bytes(data)
            raise SkillforgeError(error.message, f"{error.hint} Your text is saved in {folder}.") from None
