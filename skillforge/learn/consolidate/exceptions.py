"""A project's exception quotes the general entry that it stands in for, so neither may be reworded."""

from collections.abc import Iterable

from skillforge.learn.consolidate.statements import Identity, Part
from skillforge.learn.memory import all_entries, split_project, without_tags
from skillforge.library.memos import Files
from skillforge.text.sameness import is_same


def tied_by_exceptions(files: Files, statements: Iterable[Part]) -> frozenset[Identity]:
    """Find the statements of memory that have a tag besides their project's, or that such a tag quotes."""
    quoted = [entry.instead_of for entry in all_entries(files) if entry.instead_of]
    return frozenset(
        part.identity
        for part in statements
        if without_tags(part.text) != split_project(part.text)[0]
        or any(is_same(without_tags(part.text), text) for text in quoted)
    )
