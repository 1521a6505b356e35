"""`agent`."""

import click

from skillforge.cli.arguments import ListingGroup
from skillforge.cli.output import paragraph, print_json, say, table
from skillforge.cli.session import json_option, library
from skillforge.core.text import count


@click.group(cls=ListingGroup)
def agent() -> None:
    """List, make or remove agents.

    An agent is the AI that you work with, kept here as one branch of skills and memory.
    """


@agent.command("list")
@json_option
def agent_list(as_json: bool) -> None:
    """List the agents."""
    agents = library().agents()
    if as_json:
        print_json(agents)
    elif agents:
        rows = [(one.name, one.skills, one.path) for one in agents]
        table(("AGENT", "SKILLS", "WORKTREE"), rows, wrap=True)
    else:
        say("There are no agents yet. The first change creates one.")


@agent.command("new")
@click.argument("name")
@click.option("--from", "copy_of", metavar="OTHER", help="Start with all that another agent has learned.")
@json_option
def agent_new(name: str, copy_of: str | None, as_json: bool) -> None:
    """Make an agent that starts with the vendored skills."""
    made = library().new_agent(name, copy_of)
    text = f"Made {made.name}, with {count(made.skills, 'skill')}, in {made.path}."
    print_json(made) if as_json else say(text)


@agent.command("remove")
@click.argument("name")
@json_option
def agent_remove(name: str, as_json: bool) -> None:
    """Remove an agent. A branch keeps its history."""
    kept = library().remove_agent(name)
    if as_json:
        print_json({"name": name, "kept_as": kept})
    else:
        paragraph(f"Removed {name}. To bring it back, run `git branch agent/{name} {kept}` in library.git.")
