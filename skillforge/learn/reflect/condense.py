"""Make room in a full memo by having a model join its entries. Code checks each join."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate.statements import read_page
from skillforge.learn.memory import Entry, entries, split_project, with_changes
from skillforge.learn.prompts import prompt
from skillforge.model import Model
from skillforge.text.sameness import is_faithful_join


class Joined(BaseModel):
    covers: list[int]
    text: str


class Condensed(BaseModel):
    entries: list[Joined]


@dataclass(frozen=True)
class Condensation:
    # Each group of entries, as they are written, and the one that takes their place.
    groups: Mapping[tuple[str, ...], Entry]

    def apply(self, text: str) -> str:
        """Join each group, except one that a person has edited since the model saw it."""
        present = {str(entry): entry for entry in _loose_entries(text)}
        changes: dict[Entry, Entry | None] = {}
        for (first, *others), joined in self.groups.items():
            if all(line in present for line in (first, *others)):
                changes |= {present[line]: None for line in others} | {present[first]: joined}
        return with_changes(text, changes)


def condense(model: Model, text: str, target: int) -> Condensation:
    scopes = _loose_entries(text)
    numbered = dict(enumerate(scopes, 1))
    listing = "\n".join(f"{number}.{str(entry)[1:]}" for number, entry in numbered.items())
    question = f"Bring these {len(text):,} characters under {target:,}.\n\n{listing}"
    groups = {}
    for joined in model.ask(prompt("reflect/condense"), question, Condensed).entries:
        covers = sorted(set(joined.covers))
        sources = [numbered[number] for number in covers if number in numbered]
        words = split_project(one_line(joined.text).removeprefix("- "))[0]
        texts = [source.text for source in sources]
        is_one_scope = len(sources) == len(covers) and len({scopes[source] for source in sources}) == 1
        if is_one_scope and len(words) < len(" ".join(texts)) and is_faithful_join(words, texts):
            groups[tuple(map(str, sources))] = Entry(words, sources[0].project)
            for number in covers:
                del numbered[number]
    return Condensation(groups)


def _loose_entries(text: str) -> dict[Entry, object]:
    """Map each entry that may be joined to its scope. One with code, a step or a record's line may not.

    Nor may one that occurs twice, since a group knows its entries by their words.
    """
    parts = {part.line: part for part in read_page("", text, Place()).statements}
    found = entries(text)
    # An exception knows the rule that it departs from by its words, so both stay as they are.
    overruled = {entry.instead_of for entry in found if entry.instead_of}
    found = [entry for entry in found if not (entry.instead_of or entry.text in overruled)]
    copies = Counter(map(str, found))
    loose: dict[Entry, object] = {}
    for entry in found:
        part = parts.get(text.count("\n", 0, entry.span[0]) + 1)
        if part and part.is_loose and not (entry.block or part.record) and copies[str(entry)] == 1:
            loose[entry] = (entry.project, part.headings)
    return loose
