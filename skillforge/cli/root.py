"""The `skillforge` command: its subcommands as `--help` groups them, and the one error boundary."""

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

import click

from skillforge import __version__
from skillforge.cli.output import complain, progress, warn
from skillforge.cli.session import Session, addressed, session
from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.lazy import LazyModule
from skillforge.store.errors import GitError

if TYPE_CHECKING:
    from skillforge.store import damage
else:
    damage = LazyModule("skillforge.store.damage")

# Each group's commands, each with the module in `cli/` that has it.
GROUPS = {
    "Start": {
        "demo": "demo",
        "init": "init",
        "connect": "connect",
        "disconnect": "connect",
        "status": "status",
        "config": "config",
        "agent": "agents",
        "doctor": "doctor",
        "completion": "doctor",
    },
    "Upstream": {
        **dict.fromkeys(("add", "search", "outdated", "update", "attach", "bundle"), "upstream"),
        "resolve": "resolve",
        "sync": "sync",
        "contribute": "sync",
        "take": "sync",
        "project": "project",
    },
    "Skills": {
        **dict.fromkeys(("list", "show", "read", "path", "check"), "skills"),
        **dict.fromkeys(("new", "import", "fork", "teach", "edit", "remove", "restore"), "edit"),
        **dict.fromkeys(("enable", "disable", "pin", "unpin"), "edit"),
    },
    "History": {
        **dict.fromkeys(("log", "diff", "why", "revert"), "history"),
        **dict.fromkeys(("merge-file", "git-hook"), "merge_file"),
    },
    "Learning": {
        "observe": "observe",
        "stats": "observe",
        "reflect": "reflect",
        "remember": "remember",
        "context": "reflect",
        "stalls": "stalls",
        "test": "test",
        "curate": "consolidate",
        "consolidate": "consolidate",
        "proposals": "proposals",
        "run": "schedule",
        "schedule": "schedule",
    },
    "Serving": {"mcp": "serve", "web": "serve"},
}
_MODULES = {name: module for group in GROUPS.values() for name, module in group.items()}

# What `--help` shows, so that it fits one screen.
EVERYDAY = [
    *("init", "status", "add", "update", "list", "teach"),
    *("proposals", "test", "log", "why", "revert", "web"),
]
_EXIT_STATUS = (
    "Exit status: 0 done; 1 refused, with nothing changed; 2 wrong usage; 3 done, but it needs you."
)


class _Commands(Mapping[str, click.Command]):
    """The commands by name. A module is imported only when one of its commands is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        found = vars(import_module(f"skillforge.cli.{_MODULES[name]}")).values()
        return next(one for one in found if isinstance(one, click.Command) and one.name == name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


COMMANDS = _Commands()


class _Root(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shows_all = ctx.meta.get("help_all")
        for title, names in (GROUPS if shows_all else {"Everyday commands": EVERYDAY}).items():
            commands = [COMMANDS[name] for name in names]
            rows = [(str(one.name), one.get_short_help_str(62)) for one in commands if not one.hidden]
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), summary) for name, summary in rows])
        if shows_all:
            formatter.write_paragraph()
            formatter.write_text(_EXIT_STATUS)


def _show_all_help(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    cls=_Root,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
    invoke_without_command=True,
)
@click.option("--agent", metavar="NAME", help="The agent to act for, in place of $SKILLFORGE_AGENT.")
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all_help,
    help="Show every command and exit.",
)
@click.pass_context
def root(context: click.Context, agent: str | None) -> None:
    """Keep an AI agent's skills in git: learn, take updates, undo anything."""
    session().agent = agent
    if context.invoked_subcommand is None:
        context.invoke(COMMANDS["status"])


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    state = Session()
    progress.start()
    try:
        code = root.main(list(arguments), "skillforge", standalone_mode=False, obj=state)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        complain(
            error.format_message(), f"See `{error.ctx.command_path if error.ctx else 'skillforge'} --help`."
        )
        return 2
    except click.ClickException as error:
        complain(error.format_message())
    except click.Abort:
        complain("Interrupted.")
    except GitError as error:
        complain(*_damage() or (error.message, error.hint))
    except SkillforgeError as error:
        complain(error.message, addressed(error.hint, state.agent) if state.agent else error.hint)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except Exception as error:
        if os.environ.get("SKILLFORGE_DEBUG"):
            raise
        hint = "This is unexpected. SKILLFORGE_DEBUG=1 shows where it arose."
        complain(*_damage() or (f"{type(error).__name__}: {error}", hint))
    else:
        return code if isinstance(code, int) else 3 * state.needs_person
    finally:
        progress.clear()
    # Status 1 says that nothing changed.
    for change in state.changes.values():
        warn(f"Before that, {change}, and that stands.")
    return 3 if state.changes else 1


def _damage() -> tuple[str, str] | None:
    """Look for a torn object before a bug is blamed, since one can make any read fail in any way."""
    try:
        if Home().repository.is_dir():
            damage.check(Home())
    except SkillforgeError as error:
        return error.message, error.hint
    return None
