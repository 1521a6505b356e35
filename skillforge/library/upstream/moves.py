"""Follow skills' folders through a source's history, commit by commit.

A skill that is renamed and later rewritten looks deleted if only the two ends are compared.
"""

import posixpath
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache
from itertools import product
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.library.likeness import ALIKE, COPY, RELATED, Fingerprint, fingerprint, overlap
from skillforge.library.upstream.contents import Contents
from skillforge.skill.layout import main_file
from skillforge.store.history import log
from skillforge.store.objects import Objects


class _Place(NamedTuple):
    """A skill's folder, and the last commit that had it there."""

    path: str
    commit: str


def follow(objects: Objects, old: str, new: str, paths: Collection[str]) -> dict[str, str]:
    """The folder that each of these skills of the commit `old` has at `new`.

    Those that were deleted are left out, and so are all if the history is not here.
    """
    if not (paths and old and objects.resolve(old)):
        return {}
    try:
        places = _Walk(objects).run(old, new, paths)
    except SkillforgeError:  # a partial clone
        return {}
    return {path: place.path for path, place in places.items() if place.commit == new}


class _Walk:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.skills_in = cache(self._skills_in)
        self.moves = cache(self._moves)
        self.print_of = cache(self._print_of)

    def run(self, old: str, new: str, paths: Collection[str]) -> dict[str, _Place]:
        places: dict[str, dict[str, _Place]] = {}
        for commit in reversed(log(self.objects.path, new, f"^{old}")):
            here, options = self.skills_in(commit.id), []
            for parent in commit.parents:
                if parent not in places:  # `old`, or where a branch left before it
                    there = self.skills_in(parent)
                    places[parent] = {path: _Place(path, parent) for path in paths if path in there}
                options += [(path, place, parent) for path, place in places[parent].items()]
            found = places[commit.id] = {}
            # At a merge, the side that moved a skill knows more than the side that did not.
            for path, place, parent in sorted(options, key=lambda option: option[1].path == option[0]):
                if place.commit == parent and place.path in here:
                    found.setdefault(path, _Place(place.path, commit.id))
            for path, place, parent in options:
                if path not in found and (moved := self._moved(place, parent, commit.id)) is not None:
                    found[path] = _Place(moved, commit.id)
            for path, place, _ in options:
                found.setdefault(path, place)
        return places.get(new, {})

    def _moved(self, place: _Place, parent: str, commit: str) -> str | None:
        """The folder that a commit gave to a skill which is not where it was."""
        if place.commit == parent:
            return self.moves(parent, commit).get(place.path)
        # It was deleted earlier, and only much the same text counts as its return.
        added = self.skills_in(commit) - self.skills_in(parent)
        free = added - set(self.moves(parent, commit).values()) if added else ()
        return self._paired([place], [_Place(path, commit) for path in free], COPY).get(place.path)

    def _moves(self, parent: str, commit: str) -> dict[str, str]:
        """Skills that nobody follows are paired too, so that each claims its own new folder."""
        before, after = self.skills_in(parent), self.skills_in(commit)
        gone = [_Place(path, parent) for path in before - after]
        return self._paired(gone, [_Place(path, commit) for path in after - before], ALIKE)

    def _paired(self, gone: list[_Place], added: list[_Place], least: float) -> dict[str, str]:
        """Those that kept their names go first, so that moving hundreds at once takes few comparisons."""
        pairs: dict[str, str] = {}
        for by_name in (True, False):
            scored, taken = [], set(pairs.values())
            for old, new in product(gone, added):
                same_name = posixpath.basename(old.path) == posixpath.basename(new.path)
                if old.path in pairs or new.path in taken or (by_name and not same_name):
                    continue
                alike = overlap(self.print_of(old), self.print_of(new))
                if alike >= (ALIKE if by_name else RELATED if same_name else least):
                    scored.append(
                        (alike, SequenceMatcher(None, old.path, new.path).ratio(), old.path, new.path)
                    )
            for *_, old_path, new_path in sorted(scored, reverse=True):
                if old_path not in pairs and new_path not in pairs.values():
                    pairs[old_path] = new_path
        return pairs

    def _skills_in(self, tree: str) -> frozenset[str]:
        """The folders with a SKILL.md in a commit or tree. Commits share most trees, so each is read once."""
        children = self.objects.tree(tree).children()
        below = (
            posixpath.join(name, path).rstrip("/")
            for name, entry in children.items()
            if entry.is_folder
            for path in self.skills_in(entry.id)
        )
        return frozenset([*below, *[""] * bool(main_file(children))])

    def _print_of(self, place: _Place) -> Fingerprint:
        entry = self.objects.tree(place.commit).entry(place.path)
        assert entry
        try:
            return fingerprint(Contents.of_commit(self.objects, entry.id).folder("")[0])
        except SkillforgeError:
            return fingerprint({})
