"""Make room in a full memo by having a model join its entries. Code and the verifier check each join."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate.exceptions import tied_by_exceptions
from skillforge.learn.consolidate.operations import RefusedError, checked_rewrite
from skillforge.learn.consolidate.statements import Part, read_page
from skillforge.learn.consolidate.verifying import NOT_NEEDED, Rewrite, Verdict, verify_rewrites, worst
from skillforge.learn.memory import Entry, entries, split_project, with_changes
from skillforge.learn.prompts import prompt
from skillforge.learn.verifier import find_verifier
from skillforge.library.context import Context
from skillforge.library.memos import Memo
from skillforge.model import Model, find_model

_SHARE = 0.7  # of a memo's limit to aim for, so that the next entry does not need another call
_TAG = 60  # characters allowed for a new entry's bullet and project

Group = tuple[str, ...]  # some entries, as they are written


class Joined(BaseModel):
    covers: list[int]
    text: str


class Condensed(BaseModel):
    entries: list[Joined]


@dataclass(frozen=True)
class Condensation:
    groups: Mapping[Group, Entry]  # with the entry that takes each one's place
    verdict: Verdict = NOT_NEEDED

    def apply(self, text: str) -> str:
        """Join each group, except one that a person has edited since the model saw it."""
        present = {str(entry): entry for entry in _loose_entries(text, "")}
        changes: dict[Entry, Entry | None] = {}
        for (first, *others), joined in self.groups.items():
            if all(line in present for line in (first, *others)):
                changes |= {present[line]: None for line in others} | {present[first]: joined}
        return with_changes(text, changes)


def condense(context: Context, memo: Memo, text: str, arriving: Sequence[str]) -> Condensation:
    """Find joins that make room for the `arriving` entries. Doubtful ones are a last resort."""
    model = find_model(context, "tidying")
    if model is None or memo.limit is None:
        return Condensation({})
    loose = _loose_entries(text, memo.path)
    tied = tied_by_exceptions(context.revision().tree, loose.values())
    order = f"Bring these {len(text):,} characters under {int(memo.limit * _SHARE):,}."
    joins = _suggest(
        model, order, {entry: part for entry, part in loose.items() if part.identity not in tied}
    )
    verdicts = verify_rewrites(find_verifier(context), joins).verdicts

    def of(*words: str) -> Condensation:
        chosen = [rewrite for rewrite in joins if verdicts[rewrite].word in words]
        return Condensation(dict(joins[one] for one in chosen), worst(verdicts[one] for one in chosen))

    needed = sum(len(entry) + _TAG for entry in arriving)
    if len(of("follows").apply(text)) + needed <= memo.limit:
        return of("follows")
    return of("follows", "doubtful", "unanswered")


def _suggest(model: Model, order: str, parts: Mapping[Entry, Part]) -> dict[Rewrite, tuple[Group, Entry]]:
    """Return the model's joins in which code finds no loss."""
    numbered = dict(enumerate(parts, 1))
    listing = "\n".join(f"{number}.{str(entry)[1:]}" for number, entry in numbered.items())
    joins = {}
    for joined in model.ask(prompt("reflect/condense"), f"{order}\n\n{listing}", Condensed).entries:
        covers = sorted(set(joined.covers))
        sources = [numbered[number] for number in covers if number in numbered]
        words = split_project(one_line(joined.text).removeprefix("- "))[0]
        if len(sources) < len(covers) or not 0 < len(words) < len(" ".join(one.text for one in sources)):
            continue
        entry = Entry(words, sources[0].project)
        with suppress(RefusedError):
            result = replace(parts[sources[0]], body=str(entry).removeprefix("- "))
            joins[checked_rewrite([parts[one] for one in sources], result)] = tuple(map(str, sources)), entry
            for number in covers:
                del numbered[number]
    return joins


def _loose_entries(text: str, path: str) -> dict[Entry, Part]:
    """Map each entry that may be joined to its statement. One with code, a step or a record's line may not.

    Nor may one that occurs twice, since a group knows its entries by their words.
    """
    parts = {part.line: part for part in read_page(path, text, Place()).statements}
    found = entries(text)
    # An exception knows the rule that it departs from by its words, so both stay as they are.
    overruled = {entry.instead_of for entry in found if entry.instead_of}
    found = [entry for entry in found if not (entry.instead_of or entry.text in overruled)]
    copies = Counter(map(str, found))
    loose: dict[Entry, Part] = {}
    for entry in found:
        part = parts.get(text.count("\n", 0, entry.span[0]) + 1)
        if part and part.is_loose and not (entry.block or part.record) and copies[str(entry)] == 1:
            loose[entry] = part
    return loose
