"""`remember`."""

import sys
from typing import Literal

import click

from skillforge.cli.arguments import FREE_TEXT
from skillforge.cli.output import print_json, say
from skillforge.cli.session import json_option, library, session


@click.command(context_settings=FREE_TEXT)
@click.argument("text", required=False, default="")
@click.option("--said", default="", metavar="WORDS", help="The user's own words, exactly. Default: TEXT.")
@click.option(
    "--scope",
    type=click.Choice(["project", "global"]),
    help="Where it holds. Default: project for a fact, global for a skill.",
)
@click.option("--skill", default="", metavar="NAME", help="The skill that it is a rule for. Default: memory.")
@click.option("--section", default="", metavar="HEADING", help="Where in the skill it goes.")
@click.option("--replaces", default="", metavar="OLD", help="The text that it takes the place of.")
@click.option("--description", default="", help="Make NAME a new skill, whose steps are TEXT.")
@click.option(
    "--script", "scripts", multiple=True, metavar="PATH", help="A script for the new skill to carry."
)
@click.option("--forget", is_flag=True, help="Undo the lesson with the words TEXT, or else the latest.")
@json_option
def remember(
    text: str,
    said: str,
    scope: Literal["project", "global"] | None,
    scripts: tuple[str, ...],
    forget: bool,
    as_json: bool,
    **placing: str,
) -> None:
    """Keep what the user just told the agent, at once.

    An agent runs this, as the skill that `connect` installs tells it to. The lesson is checked like any
    automatic change, and against the conversation's transcript. A TEXT of - is read from standard input.
    Without --agent, it acts for the agent that is connected to the conversation or the folder.
    """
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    elif text.startswith("-") and not any(map(str.isspace, text)):
        raise click.NoSuchOption(text)
    any_agent = session().agent is None
    if forget and (scope or scripts or any(placing.values())):
        raise click.UsageError("--forget takes only TEXT and --said.")
    if forget:
        done = library().forget(text, said, any_agent=any_agent)
    elif text:
        done = library().remember(text, said, scripts=scripts, scope=scope, any_agent=any_agent, **placing)
    else:
        raise click.UsageError("Give the lesson as TEXT.")
    if as_json:
        print_json(done)
    else:
        say(str(done))
