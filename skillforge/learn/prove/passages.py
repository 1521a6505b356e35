"""The differences between two versions of a skill, as passages that can be taken one by one."""

from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from skillforge.core.files import Folder
from skillforge.library.skills import with_text
from skillforge.skill.layout import MAIN, main_file, main_text, split_header
from skillforge.text.markdown import Block, read_statements


class Edit(NamedTuple):
    """A statement of SKILL.md that was added, removed or replaced, or else another file that changed."""

    path: str
    place: int = -1  # among the statements of both versions
    old: Block | None = None
    new: Block | None = None


class Difference:
    def __init__(self, old: Folder, new: Folder) -> None:
        self._old, self._new, main = old, new, main_file(new) or MAIN
        self._pairs = _aligned(_blocks(main_text(old)), _blocks(main_text(new)))
        self.edits = [
            Edit(main, place, *pair)
            for place, pair in enumerate(self._pairs)
            if len(set(map(_key, pair))) > 1
        ]
        others = sorted((old.keys() | new.keys()) - {main_file(old), main})
        self.edits += [Edit(path) for path in others if old.get(path) != new.get(path)]

    def without(self, edits: Collection[Edit]) -> Folder:
        """Return the new version less some edits, and less a new heading that then has nothing under it."""
        if not edits or len(edits) == len(self.edits):
            return self._old if edits else self._new
        undone, folder = {edit.place for edit in edits}, dict(self._new)
        for path in (edit.path for edit in edits if edit.place < 0):
            folder.pop(path, None)
            folder |= {path: self._old[path]} if path in self._old else {}
        kept = list[Block]()  # last first
        for place, (old, new) in reversed(list(enumerate(self._pairs))):
            is_bare = new and new.level and not old and (not kept or 0 < kept[-1].level <= new.level)
            if block := old if place in undone or (is_bare and place + 1 in undone) else new:
                kept.append(block)
            elif new and new.gap and kept:
                kept[-1] = kept[-1]._replace(gap=new.gap)
        texts = [block.gap + block.marker + block.body for block in reversed(kept)]
        return with_text(folder, "".join(text if text.endswith("\n") else f"{text}\n" for text in texts))


def _blocks(text: str) -> list[Block]:
    start = split_header(text)[1]
    header = [Block("code", 0, "", "", text[:start])] if text[:start].strip("\ufeff") else []
    return [*header, *read_statements(text[start:])]


def _key(block: Block | None) -> tuple[int, str] | None:
    """Leaves out a step's number and how its lines wrap, since neither changes what it says."""
    return (block.level, block.text) if block else None


def _aligned(old: list[Block], new: list[Block]) -> list[tuple[Block | None, Block | None]]:
    matcher = SequenceMatcher(None, list(map(_key, old)), list(map(_key, new)), autojunk=False)
    return [
        pair
        for _, start, end, new_start, new_end in matcher.get_opcodes()
        for pair in zip_longest(old[start:end], new[new_start:new_end])
    ]
