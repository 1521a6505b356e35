"""`web`."""

import click

from skillforge.cli.output import say
from skillforge.cli.session import json_option, library
from skillforge.core.errors import SkillforgeError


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
    import json
    from importlib.util import find_spec

    if not find_spec("flask"):
        raise SkillforgeError("The web page needs Flask.", "Install it with `pip install flask`.")
    from skillforge.web.server import Server

    opened = library()
    opened.list()  # a misspelt agent or an unreadable library is better refused here
    server = Server(opened.agent, port)
    say(json.dumps({"url": server.url}) if as_json else f"{server.url}\nCtrl-C stops it.")
    if open_browser:
        click.launch(server.url)
    server.serve()


COMMANDS: list[click.Command] = [web]
