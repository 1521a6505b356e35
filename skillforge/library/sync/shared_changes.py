"""Find the changes to a skill that two machines each made, so that a merge can start from after them.

If both took a lesson away, what either taught in its place is then no rewording of it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from skillforge.core.files import Folder
from skillforge.library.forks import merge_versions
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.library.versions import Version
from skillforge.skill.relocate import relocate
from skillforge.store.history import log

Side = tuple[Revision, Version]


class _Change(NamedTuple):
    old: Folder
    new: Folder
    is_revert: bool
    upstream_path: str

    def made_to(self, folder: Folder) -> Folder | None:
        merge = merge_versions(self.old, folder, self.new, [self.upstream_path])
        return merge.files if merge.clean else None


def with_shared_changes(base: Version, since: str, ours: Side, theirs: Side) -> Version:
    """`base`, which is the skill at the commit `since`, with each change that both sides have made."""
    start = folder = relocate(base.folder, base.base.path)
    sides = [(version, list(_changes(tip, version, base, since))) for tip, version in (ours, theirs)]
    for (_, changes), (other, others) in (sides, sides[::-1]):
        there = relocate(other.folder, base.base.path)
        for change in changes:
            changed = change.made_to(folder)
            if not changed or changed == folder:
                continue
            # A new lesson in the place of a reverted one hides that it went, but the revert shows it.
            reverted = (one.made_to(folder) for one in others if one.is_revert and change.is_revert)
            if any(one and change.made_to(one) == one for one in chain([there], reverted)):
                folder = changed
    return base if folder == start else base.with_files(folder)


def _changes(tip: Revision, version: Version, base: Version, since: str) -> Iterator[_Change]:
    """Oldest first, and without updates."""
    names = sorted({base.name, version.name})
    refs = tip.commit, f"^{since}", f"^{tip.vendor}"
    for commit in reversed(log(tip.objects.path, *refs, paths=list(map(skill_path, names)))):
        for name in names if len(commit.parents) == 1 and commit.op != "merge" else ():
            old, new = (tip.at(one).folder(name) for one in (commit.parents[0], commit.id))
            if old and new:
                yield _Change(old, new, bool(commit.reverts), base.base.path)
