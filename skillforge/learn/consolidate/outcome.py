"""Tidy some files by a list of operations, and account for the result. No model or disk is involved."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skillforge.core.files import File
from skillforge.core.text import one_line
from skillforge.learn.consolidate.operations import (
    Contradiction,
    DoubtfulError,
    Editor,
    Merge,
    Move,
    Operation,
    RefusedError,
)
from skillforge.learn.consolidate.statements import Identity, Page
from skillforge.learn.consolidate.verifying import NOT_NEEDED, Rewrite, Verdict, worst
from skillforge.library.diffs import FileDiff, diff_folders


@dataclass(frozen=True)
class Whereabouts:
    """A statement that was taken from its place, and where it now lives."""

    text: str
    file: str
    now_file: str
    now_line: int
    now_text: str

    def __str__(self) -> str:
        wording = "" if self.text == self.now_text else f' as "{one_line(self.now_text, 200)}"'
        return (
            f'"{one_line(self.text, 200)}" in {self.file} lives at {self.now_file}:{self.now_line}{wording}'
        )


@dataclass(frozen=True)
class Doubt:
    """Operations that a person must approve together."""

    subject: str
    why: str
    operations: list[Operation]
    verdict: Verdict


@dataclass
class Outcome:
    pages: dict[str, Page]
    removed: list[Whereabouts] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    verdict: Verdict = NOT_NEEDED  # that the changes made rest on
    in_question: list[Rewrite] = field(default_factory=list)  # what the doubts ask of the verifier


def tidy(
    pages: Sequence[Page],
    operations: Sequence[Operation] = (),
    held: frozenset[Identity] = frozenset(),
    verdicts: Mapping[Rewrite, Verdict] = {},
) -> Outcome:
    editor, outcome, moves = Editor(pages, held, verdicts), Outcome({}), []
    editor.remove_repeats()
    for operation in dict.fromkeys(operations):
        try:
            outcome.verdict = worst([outcome.verdict, editor.apply(operation)])
        except DoubtfulError as doubt:
            why = f"{describe(operation)}: {doubt}."
            outcome.in_question += [doubt.rewrite] if doubt.rewrite else []
            if isinstance(operation, Move):
                moves.append(Doubt("", why, [operation], doubt.verdict))
            else:
                outcome.doubts.append(Doubt(_subject(operation), why, [operation], doubt.verdict))
        except RefusedError as refusal:
            outcome.refused.append(f"{describe(operation)}: {refusal}.")
    editor.remove_repeats()
    if moves:
        why = "\n".join(move.why for move in moves)
        verdict = worst(move.verdict for move in moves)
        outcome.doubts.append(Doubt("Regroup rules", why, [move.operations[0] for move in moves], verdict))
    outcome.pages, outcome.removed = editor.pages, _traced(editor)
    return outcome


def as_approved(pages: Mapping[str, Page], doubt: Doubt) -> dict[str, Page]:
    editor = Editor(pages.values())
    for operation in doubt.operations:
        with suppress(RefusedError):
            editor.apply(operation, approved=True)
    return editor.pages


def changed_texts(before: Mapping[str, Page], after: Mapping[str, Page]) -> dict[str, str]:
    return {name: page.text for name, page in after.items() if page.text != before[name].text}


def diff_pages(before: Mapping[str, Page], after: Mapping[str, Page]) -> list[FileDiff]:
    old, new = ({name: File.of(page.text) for name, page in pages.items()} for pages in (before, after))
    return diff_folders(old, new)


def _traced(editor: Editor) -> list[Whereabouts]:
    """Follow each departed statement through later operations to a line of the final text."""
    final = {part.identity: part for page in editor.pages.values() for part in reversed(page.statements)}
    traced = []
    for part, home in reversed(editor.departed):
        assert home is not None, "only an approved contradiction drops a statement"
        now = final[home]
        final.setdefault(part.identity, now)
        traced.append(Whereabouts(part.text, part.file, now.file, now.line, now.text))
    return traced[::-1]


def describe(operation: Operation) -> str:
    if isinstance(operation, Merge):
        return f"Merge {' and '.join(map(_quoted, operation.sources))}"
    if isinstance(operation, Move):
        where = one_line(f"{operation.file}, {operation.heading}", 80)
        return f"Move {_quoted(operation.source)} to {where}"
    return f"Drop {_quoted(operation.drop)} in favour of {_quoted(operation.keep)}"


def _subject(operation: Merge | Contradiction) -> str:
    if isinstance(operation, Merge):
        return f'Merge into "{one_line(operation.wording, 70)}"'
    return f"Settle a contradiction: drop {_quoted(operation.drop)}"


def _quoted(statement: Identity) -> str:
    return f'"{one_line(statement.key, 60)}"'
