"""Show a model numbered statements, and read its answer as operations on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.learn.consolidate.answers import valid_items
from skillforge.learn.consolidate.operations import LONGEST_SHOWN, Contradiction, Merge, Move, Operation
from skillforge.learn.consolidate.statements import Page, Part
from skillforge.learn.prompts import prompt
from skillforge.model import Model


class MergeItem(BaseModel):
    statements: list[int]
    wording: str


class MoveItem(BaseModel):
    statement: int
    file: str
    heading: str


class ContradictionItem(BaseModel):
    keep: int
    drop: int


class Suggestions(BaseModel):
    merges: list[MergeItem]
    contradictions: list[ContradictionItem]
    moves: list[MoveItem]


def listing(statements: Sequence[Part]) -> str:
    lines, place = [], None
    for number, part in enumerate(statements, 1):
        if place != (place := (part.file, part.headings)):
            lines.append(f"\nIn {one_line(part.where, 200)}")
        lines.append(f"[{number}] {one_line(part.text, LONGEST_SHOWN)}")
    return "\n".join(lines).strip()


def readers_of(pages: Sequence[Page]) -> str:
    """Say who loads each file, so that the model need not suggest what would be refused."""
    names: dict[str, list[str]] = defaultdict(list)
    for page in pages:
        names[", ".join(sorted(page.place.readers))].append(page.name)
    lines = [
        f"Loaded by {readers}: {', '.join(files)}" if readers else f"Nothing may leave: {', '.join(files)}"
        for readers, files in names.items()
    ]
    return "\n".join(lines) + "\n\n" if len(pages) > 1 else ""


def batches(model: Model, statements: Sequence[Part], readers: str) -> Iterator[list[Part]]:
    """Split the statements into batches that each fit the model's context."""
    room = model.room(prompt("consolidate/tidy"), Suggestions) - model.count_tokens(readers)
    used, batch = 0, list[Part]()
    for part in statements:
        is_alongside = batch and (batch[-1].file, batch[-1].headings) == (part.file, part.headings)
        whole = model.count_tokens(listing([part])) + 6
        cost = model.count_tokens(one_line(part.text, LONGEST_SHOWN)) + 8 if is_alongside else whole
        if batch and used + cost > room:
            yield batch
            batch, used, cost = [], 0, whole
        batch.append(part)
        used += cost
    if batch:
        yield batch


def suggest(model: Model, statements: Sequence[Part], readers: str) -> list[Operation]:
    answer = model.ask_json(prompt("consolidate/tidy"), readers + listing(statements), Suggestions)
    return read_operations(answer, statements)


def read_operations(answer: dict[str, Any], statements: Sequence[Part]) -> list[Operation]:
    """Read a model's answer, passing over an item that is malformed or names a number not shown."""
    known = {number: part.identity for number, part in enumerate(statements, 1)}
    operations: list[Operation] = []
    for merge in valid_items(answer.get("merges"), MergeItem):
        if known.keys() >= set(merge.statements) and len(set(merge.statements)) > 1:
            operations.append(Merge(tuple(known[number] for number in merge.statements), merge.wording))
    for pair in valid_items(answer.get("contradictions"), ContradictionItem):
        if known.keys() >= {pair.keep, pair.drop}:
            operations.append(Contradiction(known[pair.keep], known[pair.drop]))
    for move in valid_items(answer.get("moves"), MoveItem):
        if move.statement in known:
            operations.append(Move(known[move.statement], move.file, move.heading))
    return operations
