"""`config`."""

import click

from skillforge.cli.arguments import FREE_TEXT, ListingGroup
from skillforge.cli.output import print_json, say, table
from skillforge.cli.session import json_option, library, session


@click.group(cls=ListingGroup)
def config() -> None:
    """Read and change this machine's settings.

    A value is set for every agent. With `skillforge --agent NAME config set`, it is set for that one.
    """


@config.command("get")
@click.argument("key")
@json_option
def config_get(key: str, as_json: bool) -> None:
    """Print the value in force."""
    value = library().config_get(key)
    print_json(value) if as_json else say(_shown(value))


@config.command("set", context_settings=FREE_TEXT)
@click.argument("key")
@click.argument("value")
def config_set(key: str, value: str) -> None:
    """Set a value. Separate a list's items with commas."""
    library().config_set(key, value, this_agent=session().agent is not None)


@config.command("unset")
@click.argument("key")
def config_unset(key: str) -> None:
    """Go back to the shared value, or the default."""
    library().config_set(key, None, this_agent=session().agent is not None)


@config.command("list")
@json_option
def config_list(as_json: bool) -> None:
    """List every setting with the value in force."""
    values = library().config_list()
    rows = [(key, _shown(value)) for key, value in values.items()]
    print_json(values) if as_json else table((), rows, wrap=True)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
