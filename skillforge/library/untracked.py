"""Keep the files that git does not track with their skill, when it is renamed, removed or brought back.

They leave a skill's old folder for `backups/untracked/AGENT/COMMIT/NAME`, which says whose they are, and go
from there to whatever that skill is called now. Every step can be repeated, so a crash loses nothing.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from skillforge.core.files import write_atomically
from skillforge.core.paths import Scratch, scratch_reason
from skillforge.library import layout
from skillforge.library.history.reconcile import corrected
from skillforge.library.identity import align, attached
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.skill.header import read_header
from skillforge.skill.layout import main_file, split_header
from skillforge.store.message import COMMITTER
from skillforge.store.store import Store

if TYPE_CHECKING:
    from skillforge.store.objects import Tree

_RETURNING = "returning"


class Untracked:
    """The untracked files of one agent's worktree. The caller holds the library lock."""

    def __init__(self, store: Store, agent: str, tell: Callable[[str], None], wants_renames: bool) -> None:
        """Renames are slow to find, so by default they are sought only when there are files to move."""
        self._store, self._tell, self._wants_renames = store, tell, wants_renames
        self._worktree = store.worktree(agent)
        self._waiting = store.home.untracked(agent)
        self._marker = self._worktree.admin / "skillforge-arranged"  # the commit that the files agree with

    def follow(self, snapshot: str = "") -> dict[str, str]:
        """Catch up with the branch, and return the renames. `snapshot` has a write's hand edits."""
        tip, objects = self._store.tip(self._worktree.branch), self._store.objects
        if not (tip and self._worktree.is_attached() and self._worktree.is_on_branch()):
            return {}
        last, state = "", ""
        with suppress(FileNotFoundError):
            last, _, state = self._marker.read_text("ascii", "replace").partition(" ")
        if last == tip and not state:
            return {}
        now = Revision(objects, tip, self._store.vendor())
        before, commit = (
            now.at((last.isalnum() and objects.resolve(last)) or snapshot or tip),
            objects.commit(tip),
        )
        if not snapshot and commit.committer != COMMITTER and len(commit.parents) == 1 and not commit.reverts:
            snapshot = tip if commit.parents[0] == before.commit else ""
        found = now.at(snapshot) if snapshot else before
        by_hand, renames = self._leave(before, found, now, by_hand=True), self._leave(found, now, now)
        if self._waiting.is_dir() and (state or renames or _has_new_names(before.tree, now.tree)):
            write_atomically(self._marker, f"{tip} {_RETURNING}".encode())
            for folder in sorted(self._waiting.glob("*/*")):
                self._give_back(folder, now, is_news=folder.parent.name in (before.commit, found.commit))
        self._marker.write_text(tip)
        later = {old: new for old, new in renames.items() if old not in by_hand.values()}
        return later | {old: renames.get(new, new) for old, new in by_hand.items()}

    def _leave(
        self, before: Revision, after: Revision, now: Revision, by_hand: bool = False
    ) -> dict[str, str]:
        """Clear the folders that their skills have left, and return the renames."""
        if before.commit == after.commit:
            return {}
        old, new = before.tree.children(layout.SKILLS), after.tree.children(layout.SKILLS)
        changed = [name for name, entry in old.items() if new.get(name) != entry]
        # A person who gives one skill's name to another has moved whole folders.
        may_be_reused = not by_hand and (len(changed) > 1 or not new.keys() <= old.keys())
        # So has one who settles a hold by taking upstream's different skill of the same name.
        swapped = [name for name in changed if after.base(name) and not before.base(name)]
        may_have_left = [name for name in changed if name not in new or may_be_reused or name in swapped]
        found = {name: paths for name in may_have_left if (paths := self._leftovers(name, now))}
        if not (found or (may_have_left and self._wants_renames)):
            return {}
        successors = _successors(before, after)
        renames = {old: new for old, new in successors.items() if old != new}
        for name, paths in found.items():
            is_gone = name not in new or (name in swapped and name not in successors)
            if is_gone or name in renames or name in renames.values():
                folder = self._worktree.path / skill_path(name)
                for path in paths:
                    _move(folder, self._waiting / before.commit / name, path)
                _prune(folder)
        return renames

    def _leftovers(self, name: str, now: Revision) -> list[str]:
        folder = self._worktree.path / skill_path(name)
        if not folder.is_dir() or folder.is_symlink():
            return []
        paths = list(_untracked(folder, now.tree, skill_path(name)))
        return [] if main_file(paths) else paths  # with one, it is a new skill written by hand

    def _give_back(self, folder: Path, now: Revision, is_news: bool) -> None:
        commit = now.objects.resolve(folder.parent.name)
        if commit is None or not folder.is_dir():
            return
        if name := _successors(now.at(commit), now).get(folder.name):
            live = self._worktree.path / skill_path(name)
            for path in list(_untracked(folder, now.tree, skill_path(name))):
                if not (
                    os.path.lexists(live / path)
                    or self._worktree.files.obstruction(f"{skill_path(name)}/{path}")
                ):
                    _move(folder, live, path)
            _prune(folder)
        left = sorted(
            path.name for path in folder.glob("*") if scratch_reason(path.name) is not Scratch.CACHE
        )
        if left and name:
            self._tell(
                f"{name} has files of the same names as these, which stay in {folder}: {', '.join(left)}."
            )
        elif left and is_news:
            self._tell(
                f"What git did not track in {folder.name} ({', '.join(left)}) is in {folder}, "
                "and comes back if the skill does."
            )
        with suppress(OSError):
            folder.parent.rmdir()


def resembles(text: str, other: str) -> bool:
    """Whether two SKILL.md texts under one name are one skill, and not a new one that took the name."""
    ours, theirs = (
        {line for line in one[split_header(one)[1] :].splitlines() if line.strip() and line[0] != "#"}
        for one in (text, other)
    )
    descriptions = {read_header(one).text("description") for one in (text, other)}
    return len(descriptions) == 1 or 2 * len(ours & theirs) > len(ours)


def _has_new_names(before: "Tree", now: "Tree") -> bool:
    return (
        now.entry(layout.FORKS) != before.entry(layout.FORKS)
        or now.children(layout.SKILLS).keys() != before.children(layout.SKILLS).keys()
    )


def _successors(before: Revision, after: Revision) -> dict[str, str]:
    """The name on `after` of each skill of `before` that is still there."""
    revisions = [corrected(before), corrected(after)]
    rows, doubtful = align(revisions, after.merged), []
    found = {
        rows[old][0].name: rows[heir][1].name
        for old, heir in attached(rows, revisions, after.merged).items()
        if rows[old][0].entry
    }
    for old, new in rows:
        if not (old.entry and new.entry):
            continue
        is_sure = old.base or new.base or old.name != new.name or old.entry == new.entry
        if is_sure or resembles(before.text(old.name), after.text(new.name)):
            found[old.name] = new.name
        else:
            doubtful.append(old.name)
    # Own skills that swapped their names are known only by their texts.
    for name, other in product(doubtful, repeat=2):
        if (
            name not in found
            and other not in found.values()
            and resembles(before.text(name), after.text(other))
        ):
            found[name] = other
    return found


def _untracked(folder: Path, tree: "Tree", place: str) -> Iterator[str]:
    """The outermost paths in a folder that the tree lacks at `place`. It enters only tracked folders."""
    tracked = tree.children(place)
    for entry in list(os.scandir(folder)):
        if entry.name in tracked and tracked[entry.name].is_folder and entry.is_dir(follow_symlinks=False):
            below = _untracked(Path(entry.path), tree, f"{place}/{entry.name}")
            yield from (f"{entry.name}/{path}" for path in below)
        elif entry.name not in tracked:
            yield entry.name


def _move(source: Path, target: Path, path: str) -> None:
    destination = target / path
    while os.path.lexists(destination):
        destination = destination.with_name(f"{destination.name}+")
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source / path, destination)
    for parent in Path(path).parents[:-1]:
        _prune(source / parent)


def _prune(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
