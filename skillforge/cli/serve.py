"""`mcp` and `web`. Each needs a package that is an optional extra."""

from importlib.util import find_spec
from pathlib import Path

import click

from skillforge.cli.output import say
from skillforge.cli.session import json_option, library
from skillforge.core.errors import SkillforgeError
from skillforge.hosts import NAMES


@click.command()
@click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project that lessons and instructions are for. Default: the current folder.",
)
@click.option(
    "--host", type=click.Choice(NAMES), metavar="HOST", help="Whose instruction file. Default: AGENTS.md."
)
def mcp(project: Path, host: str | None) -> None:
    """Serve the skills to an MCP client, over stdio.

    It can list, search and read skills, remember or forget a lesson, and propose an instruction. Its writes
    pass the same checks as any automatic change.
    """
    if not find_spec("mcp"):
        raise SkillforgeError(
            "The MCP server needs the mcp package.", "Install it with `pip install 'mcp>=2,<3'`."
        )
    agent = _checked_agent()
    from skillforge.mcp.server import Tools, serve

    serve(Tools(agent, project, host or ""))


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Default: any free one."
)
@click.option("--open", "open_browser", is_flag=True, help="Open the page in your browser.")
@json_option
def web(port: int, open_browser: bool, as_json: bool) -> None:
    """Review changes and proposals in a browser.

    The page is served on this machine only, until Ctrl-C. Its address holds a token: whoever has that can
    read and change the library.
    """
    if not find_spec("flask"):
        raise SkillforgeError("The web page needs Flask.", "Install it with `pip install flask`.")
    import json

    from skillforge.web.server import Server

    server = Server(_checked_agent(), port)
    say(json.dumps({"url": server.url}) if as_json else f"{server.url}\nCtrl-C stops it.")
    if open_browser:
        click.launch(server.url)
    server.serve()


def _checked_agent() -> str:
    """The agent's name. A misspelt one, or an unreadable library, is refused now and not at each request."""
    opened = library()
    opened.list()
    return opened.agent
