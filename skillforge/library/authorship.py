"""Whose a skill is."""

from skillforge.library.shelf import Shelf
from skillforge.library.timeline import Timeline


def is_learned(shelf: Shelf, name: str) -> bool:
    """Whether machines alone wrote it. Once a person has changed or restored it, it is theirs."""
    if not shelf.has(name) or shelf.state(name) != "own":
        return False
    commits = Timeline(shelf, name).changes(with_upstream=True)
    return all(commit.by_machine or len(commit.parents) > 1 for commit in commits)
