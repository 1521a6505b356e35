"""`demo`: a tour of real commands, on a temporary library."""

import click


@click.command()
def demo() -> None:
    """Take a tour on a temporary library. It needs no key."""
    from skillforge.cli.tour import Tour

    Tour().run()
