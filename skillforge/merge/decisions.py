"""Settle each conflict of a folder's merge by a choice of its own.

The choices are the places where the merge that prefers ours differs from the one that prefers theirs. So
each is as small as it can be, and the same choice everywhere gives exactly that merge.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from skillforge.core.files import File, Folder
from skillforge.merge import endings
from skillforge.merge.lines import DISTINCTIVE
from skillforge.merge.rendering import renumbered
from skillforge.merge.results import Draft, FolderMerge
from skillforge.merge.sequences import Edit, common, edits, split_lines
from skillforge.merge.settling import unnumbered
from skillforge.skill.layout import body_of, is_markdown
from skillforge.text.markdown import LIST_MARKER

Side = Literal["ours", "theirs", "both"]
Choice = Side | Callable[[str], str]  # a function edits the passage


@dataclass(frozen=True)
class Decision:
    """One choice to make. An edit replaces the text of `ours`."""

    path: str
    reason: str
    options: tuple[str, ...] = ("ours", "theirs")  # and perhaps "both" and "edit"
    base: str = ""
    ours: str = ""
    theirs: str = ""


class Decisions:
    """The conflicts of `merge`, in order. `preferring` gives the folder with one side chosen everywhere."""

    def __init__(self, merge: FolderMerge, preferring: Callable[[str], Folder]) -> None:
        self._merge, self._preferring = merge, preferring
        ours, theirs = preferring("ours"), preferring("theirs")
        self._texts = {
            path: _Text(path, base, ours[path], theirs[path])
            for path, base in merge.bases.items()
            if path in ours and path in theirs
        }
        self._whole = self._whole_files(ours, theirs)
        self.all = [
            *(one for path, text in self._texts.items() for one in text.decisions(merge.conflicts[path])),
            *(Decision(", ".join(named), merge.conflicts[named[0]]) for named, _ in self._whole),
        ]

    def settled(self, choices: Sequence[Choice]) -> Folder:
        """The folder, given one of its options for each decision."""
        if side := _only_side(choices):
            return self._preferring(side)
        folder, remaining = dict(self._preferring("ours")), iter(choices)
        for path, text in self._texts.items():
            mine = [next(remaining) for _ in text.places]
            folder[path] = self._preferring(side)[path] if (side := _only_side(mine)) else text.settled(mine)
        for (_, paths), choice in zip(self._whole, remaining, strict=True):
            chosen = self._preferring(str(choice))
            folder = {path: file for path, file in folder.items() if path not in paths}
            folder |= {path: chosen[path] for path in paths if path in chosen}
        return folder

    def outcomes(self, choices: Sequence[Choice]) -> list[str]:
        """What each choice puts in its place."""
        remaining = iter(choices)
        texts = [
            text.chosen(place, next(remaining)) for text in self._texts.values() for place in text.places
        ]
        return [text.strip("\n") for text in texts] + [f"(the whole file: {side})" for side in remaining]

    def _whole_files(self, ours: Folder, theirs: Folder) -> list[tuple[list[str], set[str]]]:
        """The conflicts that are not in a text, each with the paths that it settles.

        A rename or a clash of names also moves other paths, and then they are all one decision.
        """
        named = [path for path in self._merge.conflicts if path not in self._texts]
        moved = {path for path in ours.keys() ^ theirs.keys() if path not in self._merge.conflicts}
        return [(named, {*named, *moved})] if named and moved else [([path], {path}) for path in named]


class _Text:
    """One file's two outcomes. A place has a range of the lines of each."""

    def __init__(self, path: str, base: str, ours: File, theirs: File) -> None:
        self.path, self.saved, self.is_markdown = path, ours, is_markdown(path)
        self.base, self.ours, self.theirs = (
            split_lines(endings.plain(text)) for text in (base, ours.text, theirs.text)
        )
        text = "".join(self.ours)
        self.header = text.removesuffix(body_of(text)).count("\n") if self.is_markdown else 0
        self.places: list[Edit] = []
        for found in edits(self._keys(self.ours), self._keys(self.theirs)):
            for place in self._items(found):
                while (earlier := self._tied_to(place)) is not None:
                    first, self.places = self.places[earlier], self.places[:earlier]
                    place = place._replace(start=first.start, new_start=first.new_start)
                self.places.append(place)

    def decisions(self, reason: str) -> Iterator[Decision]:
        for place, base in zip(self.places, self._bases(), strict=True):
            ours, theirs = ("".join(side).strip("\n") for side in self._sides(place))
            # A key of the frontmatter cannot stand twice.
            can_keep_both = bool(ours and theirs) and place.start >= self.header
            options = ("ours", "theirs", *["both"] * can_keep_both, "edit")
            yield Decision(self.path, reason, options, "".join(base).strip("\n"), ours, theirs)

    def settled(self, choices: list[Choice]) -> File:
        pieces, position = [], 0
        for place, choice in zip(self.places, choices, strict=True):
            pieces += [*self.ours[position : place.start], self.chosen(place, choice)]
            position = place.end
        text = "".join(pieces + self.ours[position:])
        if self.is_markdown:
            text = renumbered(Draft([text]), "".join(self.ours), "".join(self.theirs)).text
        return File.of(endings.save_like(text, *[self.saved.text] * 3), self.saved.mode)

    def chosen(self, place: Edit, choice: Choice) -> str:
        ours, theirs = ("".join(side) for side in self._sides(place))
        if choice in ("ours", "theirs"):
            return ours if choice == "ours" else theirs
        if callable(choice):
            text = endings.plain(choice(ours.strip("\n") + "\n")).strip("\n")
        else:
            is_paragraph = not "".join(self.ours[place.start - 1 : place.start]).strip() and not _is_item(
                ours
            )
            text = ("\n\n" if self.is_markdown and is_paragraph else "\n").join(
                [ours.strip("\n"), theirs.strip("\n")]
            )
        # The blank lines around a passage are the document's, and an editor or a form would lose them.
        around = ours if ours.strip() else theirs
        if not text.strip():
            return ""
        return around.replace(around.strip("\n"), text, 1) if around.strip() else f"{text}\n"

    def _sides(self, place: Edit) -> tuple[list[str], list[str]]:
        return self.ours[place.start : place.end], self.theirs[place.new_start : place.new_end]

    def _keys(self, lines: list[str]) -> list[str]:
        return list(map(unnumbered, lines)) if self.is_markdown else lines

    def _items(self, place: Edit) -> list[Edit]:
        """Neighbouring bullets or rows that both sides reworded are a choice each."""
        ours, theirs = self._sides(place)
        if not (self.is_markdown and len(ours) == len(theirs) and all(map(_is_item, ours + theirs))):
            return [place]
        return [
            Edit(i, i + 1, j, j + 1) for j, i in enumerate(range(place.start, place.end), place.new_start)
        ]

    def _tied_to(self, place: Edit) -> int | None:
        """The earlier place without which this one cannot be chosen, if there is one."""
        if not self.places:
            return None
        last, (ours, theirs) = self.places[-1], self._sides(place)
        if len({sum(map(_is_fence, side)) % 2 for side in self._sides(last)}) > 1:
            return len(self.places) - 1
        is_reworded = all(len(one) == len(other) for one, other in (self._sides(last), (ours, theirs)))
        if not is_reworded and len("".join(self.ours[last.end : place.start]).strip()) < DISTINCTIVE:
            return len(self.places) - 1
        for number, (mine, other) in enumerate(map(self._sides, self.places)):
            moved = {*mine} & {*theirs} | {*other} & {*ours}
            if any(len(line) >= DISTINCTIVE for line in moved):
                return number
        return None

    def _bases(self) -> Iterator[list[str]]:
        """For each place, what the base has between the lines around it."""
        was = {now: old for old, now in common(self._keys(self.base), self._keys(self.ours))}
        was |= {-1: -1, len(self.ours): len(self.base)}
        for place in self.places:
            left, right = max(n for n in was if n < place.start) + 1, min(n for n in was if n >= place.end)
            lines = self.base[was[left - 1] + 1 : was[right]]
            # Where its neighbours were reworded too, each has its own line of the base.
            yield lines[place.start - left : place.end - left] if len(lines) == right - left else lines


def _only_side(choices: Sequence[Choice]) -> str:
    return next((side for side in ("ours", "theirs") if set(choices) <= {side}), "")


def _is_item(line: str) -> bool:
    return bool(LIST_MARKER.match(line)) or line.startswith("|")


def _is_fence(line: str) -> bool:
    return line.lstrip().startswith(("```", "~~~"))
