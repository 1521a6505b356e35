"""Write the command and configuration references from the code: `python docs/generate.py`."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

from skillforge.cli.root import COMMANDS, GROUPS, root
from skillforge.core.settings import SETTINGS, Setting

_NOTICE = "<!-- Written by `python docs/generate.py`. Change the code or that script, not this page. -->"

_COMMANDS = """\
# Commands

```text
skillforge [--agent NAME] COMMAND
```

The agent is `--agent`, else `$SKILLFORGE_AGENT`, else `default`. \
With no command it shows the status and the next step, and \
`agent`, `bundle`, `config` and `proposals` alone list. \
`--help` shows the everyday commands, and `--help-all` every one. \
The first change creates the library. \
Nothing prompts without a terminal. An error is one line that names the cause, often with a hint.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Refused or failed, with nothing changed |
| 2 | Wrong usage |
| 3 | Done, but something needs you, such as a held fork, or a step that failed after the change |

Where a command lists them, `--json` prints its [result](../python.md#results) as JSON, and `--dry-run` says \
what would happen and changes nothing.
"""

_CONFIGURATION = """\
# Configuration

Settings belong to one machine. They are kept in `$SKILLFORGE_HOME/config.toml`, which is never committed \
and never holds a key. `skillforge config set` checks each value and keeps the file's comments.

```sh
skillforge config set learn.skills false                # for every agent
skillforge --agent coder config set learn.skills true   # except this one
skillforge config set learn.exclude '~/clients,~/hr'    # a list
```

```toml
[learn]
skills = false
exclude = ["~/clients", "~/hr"]

[agents.coder.learn]
skills = true
```

## Environment

| Variable | Meaning |
|---|---|
| `SKILLFORGE_HOME` | The [home folder](format.md#the-home-folder). Default: `~/.skillforge`. |
| `SKILLFORGE_AGENT` | The agent to act for. Default: `default`. |
| `SKILLFORGE_OLLAMA_URL`, `SKILLFORGE_LLAMA_CPP_URL` | Where `init` looks for those servers. |
| `OPENAI_API_KEY`, `OPENAI_BASE_URL` | A key whose models `init` offers, and its endpoint if not OpenAI's. |
| `SKILLFORGE_DEBUG` | If set, an unexpected error shows its traceback. |
| `VISUAL`, `EDITOR` | The editor for `edit` and `resolve --edit`. |
| `COLUMNS` | The width to wrap to. Without it, output to a pipe is not wrapped. |
"""


def commands() -> str:
    top = click.Context(root, info_name="skillforge", terminal_width=80, max_content_width=80)
    index, sections = ["| Group | Commands |", "|---|---|"], []
    for title, group in GROUPS.items():
        shown = [COMMANDS[name] for name in group if not COMMANDS[name].hidden]
        index.append(f"| {title} | {', '.join(f'[{one.name}](#{one.name})' for one in shown)} |")
        sections += [f"## {title}\n", *(entry for command in shown for entry in _entries(command, top))]
    return "\n".join([_NOTICE, _COMMANDS, *index, "", *sections])


def _entries(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name, help_option_names=[])
    yield f"### {context.command_path.removeprefix('skillforge ')}\n"
    if isinstance(command, click.Group):
        yield "\n\n".join(" ".join(part.split()) for part in (command.help or "").split("\n\n")) + "\n"
        for child in command.commands.values():
            yield from _entries(child, context)
    else:
        yield f"```text\n{command.get_help(context)}\n```\n"


def configuration() -> str:
    def area(setting: Setting) -> str:
        return setting.key.rpartition(".")[0]

    lines = [_NOTICE, _CONFIGURATION]
    for name, settings in groupby(sorted(SETTINGS.values(), key=area), area):
        lines += [f"## {name or 'Top level'}\n", "| Key | Default | Meaning |", "|---|---|---|"]
        lines += [*map(_row, settings), ""]
    return "\n".join(lines)


def _row(setting: Setting) -> str:
    choices = f" One of {', '.join(f'`{one}`' for one in setting.choices if one)}." if setting.choices else ""
    least = f" At least {setting.minimum:g}." if setting.minimum else ""
    return f"| `{setting.key}` | `{json.dumps(setting.default)}` | {setting.meaning}{choices}{least} |"


PAGES = {"commands.md": commands, "configuration.md": configuration}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (Path(__file__).parent / "reference" / page).write_text(write(), "utf-8")
