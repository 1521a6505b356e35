"""Make room in a full memo by having a model join its entries. Code checks each join."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.learn.memory import Entry, entries, split_project, with_changes
from skillforge.learn.prompts import prompt
from skillforge.learn.reflection.words import fold, terms
from skillforge.model import Model

_EXACT = re.compile(r"`[^`]+`|https?://\S*\w|\d+(?:\.\d+)*")
_NEGATION = re.compile(r"\b(?:never|not|no|avoid|without|\w+n't)\b")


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
        """A group that a person has edited since the model saw it stays as they left it."""
        present = {str(entry): entry for entry in entries(text)}
        changes: dict[Entry, Entry | None] = {}
        for (first, *others), joined in self.groups.items():
            if all(line in present for line in (first, *others)):
                changes |= {present[line]: None for line in others} | {present[first]: joined}
        return with_changes(text, changes)


def condense(model: Model, text: str, target: int) -> Condensation:
    numbered = dict(enumerate(entries(text), 1))
    listing = "\n".join(f"{number}.{str(entry)[1:]}" for number, entry in numbered.items())
    question = f"Bring these {len(text):,} characters under {target:,}.\n\n{listing}"
    groups = {}
    for joined in model.ask(prompt("condense"), question, Condensed).entries:
        covers = sorted(set(joined.covers))
        sources = [numbered[number] for number in covers if number in numbered]
        words = split_project(one_line(joined.text).removeprefix("- "))[0]
        if sources and len(sources) == len(covers) and _is_faithful(words, sources):
            groups[tuple(map(str, sources))] = Entry(words, sources[0].project)
            for number in covers:
                del numbered[number]
    return Condensation(groups)


def _is_faithful(text: str, sources: list[Entry]) -> bool:
    whole = " ".join(source.text for source in sources)
    if len({(source.project, source.heading) for source in sources}) > 1 or len(text) >= len(whole):
        return False
    kept = terms(text)
    return (
        set(_EXACT.findall(text)) == set(_EXACT.findall(whole))
        and bool(_NEGATION.search(fold(text))) == bool(_NEGATION.search(fold(whole)))
        and len(kept - terms(whole)) <= len(kept) / 3
        and all(len(kept & (own := terms(source.text))) >= len(own) / 3 for source in sources)
    )
