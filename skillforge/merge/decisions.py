"""Settle each conflict of a folder's merge by a choice of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from skillforge.core.files import File, Folder
from skillforge.merge import endings
from skillforge.merge.files import draft_of
from skillforge.merge.rendering import renumbered
from skillforge.merge.results import Conflict, Draft, FolderMerge, Prefer
from skillforge.merge.sequences import edits, split_lines
from skillforge.merge.settling import choose_lines
from skillforge.skill.layout import body_of, is_markdown

Side = Literal["ours", "theirs", "both"]
Choice = Side | Callable[[str], str]  # a function edits the passage
GAP = "…"


@dataclass(frozen=True)
class Decision:
    """One choice to make. `base`, `ours` and `theirs` have only the lines that depend on it."""

    path: str
    reason: str
    options: tuple[str, ...] = ("ours", "theirs")  # and perhaps "both" and "edit"
    base: str = ""
    ours: str = ""
    theirs: str = ""
    passage: str = ""  # the whole of it with ours chosen, which an edit replaces


class Decisions:
    """The conflicts of `merge`, in order. `preferring` gives the folder with one side chosen everywhere."""

    def __init__(self, merge: FolderMerge, preferring: Callable[[str], Folder]) -> None:
        self._merge, self._preferring = merge, preferring
        drafts = {path: draft_of(*sides) for path, sides in merge.sides.items()}
        self._drafts = {path: draft for path, draft in drafts.items() if draft.conflicts}
        self._whole = self._whole_files()
        self.all = [
            *(one for path in self._drafts for one in self._in_text(path)),
            *(Decision(", ".join(named), merge.conflicts[named[0]]) for named, _ in self._whole),
        ]

    def settled(self, choices: Sequence[Choice]) -> Folder:
        """The folder, given one of its options for each decision."""
        if side := _only_side(choices):
            return self._preferring(side)
        folder, remaining = dict(self._merge.files), iter(choices)
        for path, draft in self._drafts.items():
            folder[path] = self._file(path, [next(remaining) for _ in draft.conflicts])
        for (_, paths), choice in zip(self._whole, remaining, strict=True):
            chosen = self._preferring(str(choice))
            folder = {path: file for path, file in folder.items() if path not in paths}
            folder |= {path: chosen[path] for path in paths if path in chosen}
        return folder

    def _whole_files(self) -> list[tuple[list[str], set[str]]]:
        """The conflicts that are not in a text, each with the paths that it settles.

        A rename or a clash of names also moves other paths, and then they are all one decision.
        """
        named = [path for path in self._merge.conflicts if path not in self._drafts]
        if not named:
            return []
        ours, theirs = self._preferring("ours"), self._preferring("theirs")
        moved = {path for path in ours.keys() ^ theirs.keys() if path not in self._merge.conflicts}
        return [(named, {*named, *moved})] if moved else [([path], {path}) for path in named]

    def _in_text(self, path: str) -> Iterator[Decision]:
        ours = endings.plain(self._merge.sides[path][1])
        header, position = ours.removesuffix(body_of(ours)) if is_markdown(path) else "", 0
        for piece in self._drafts[path].pieces:
            if isinstance(piece, Conflict):
                mine, other = _chosen(piece, "ours"), _chosen(piece, "theirs")
                # A key of the frontmatter cannot stand twice.
                can_keep_both = position >= len(header) and _chosen(piece, "both") not in (mine, other)
                options = ("ours", "theirs", *["both"] * can_keep_both, "edit")
                yield Decision(
                    path, self._merge.conflicts[path], options, *_narrowed(piece, mine, other), mine
                )
            position += len(piece if isinstance(piece, str) else piece.ours)

    def _file(self, path: str, choices: list[Choice]) -> File:
        if (side := _only_side(choices)) and (file := self._preferring(side).get(path)):
            return file
        remaining, sides = iter(choices), self._merge.sides[path]
        pieces = self._drafts[path].pieces
        draft = Draft([one if isinstance(one, str) else _chosen(one, next(remaining)) for one in pieces])
        if is_markdown(path):
            draft = renumbered(draft, endings.plain(sides[1]), endings.plain(sides[2]))
        return File.of(endings.save_like(draft.text, *sides[:3]), self._merge.marked[path].mode)


def _only_side(choices: Sequence[Choice]) -> str:
    return next((side for side in ("ours", "theirs") if set(choices) <= {side}), "")


def _chosen(conflict: Conflict, choice: Choice) -> str:
    if isinstance(choice, str):
        return choose_lines(conflict.base, conflict.ours, conflict.theirs, Prefer(choice), conflict.prose)
    # The blank lines around a passage are the document's, and an editor or a form would lose them.
    text = endings.plain(choice(_chosen(conflict, "ours"))).strip("\n")
    around = conflict.ours if conflict.ours.strip() else conflict.theirs
    return around.replace(around.strip("\n"), text, 1) if text.strip() else ""


def _narrowed(conflict: Conflict, ours: str, theirs: str) -> tuple[str, str, str]:
    """Of the base and of the two outcomes, the lines that the choice decides."""
    mine, other = split_lines(ours), split_lines(theirs)
    found = list(edits(mine, other))
    touched = set(split_lines(conflict.ours)) | set(split_lines(conflict.theirs))
    differing = set(mine) ^ set(other)
    base = split_lines(conflict.base)
    return (
        _excerpt(base, [n for n, line in enumerate(base) if line not in touched or line in differing]),
        _excerpt(mine, [n for edit in found for n in range(edit.start, edit.end)]),
        _excerpt(other, [n for edit in found for n in range(edit.new_start, edit.new_end)]),
    )


def _excerpt(lines: list[str], numbers: list[int]) -> str:
    shown = []
    for before, number in zip([None, *numbers], numbers, strict=False):
        if before is not None and (skipped := lines[before + 1 : number]):
            shown += [f"{GAP}\n"] if "".join(skipped).strip() else skipped
        shown.append(lines[number])
    return "".join(shown).strip("\n")
