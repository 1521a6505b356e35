"""The three-way merge of two versions of one skill that may stand on different upstream releases."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from skillforge.core.files import Folder
from skillforge.library import forks, layout
from skillforge.library.likeness import likeness
from skillforge.library.skill_tests import merge_tests
from skillforge.library.upstream.catch_up import Policy, advance
from skillforge.library.versions import Link, Version
from skillforge.merge import Prefer

if TYPE_CHECKING:
    from skillforge.store.objects import Entry

T = TypeVar("T")


def changed_one(base: T, ours: T, theirs: T) -> T:
    """The side that changed it, and ours if both did."""
    return theirs if ours == base else ours


def merge_marks(base: Version, ours: Version, theirs: Version) -> Mapping[str, "Entry"]:
    marks = {
        key: changed_one(*(side.marks.get(key) for side in (base, ours, theirs)))
        for key in {**ours.marks, **theirs.marks}
    }
    return {key: entry for key, entry in marks.items() if entry}


def join_marks(base: Version, ours: Version, theirs: Version) -> Mapping[str, "Entry"]:
    """Merge two machines' marks, so that neither loses a test that it wrote."""
    marks = merge_marks(base, ours, theirs).items()
    others = {key: entry for key, entry in marks if not layout.is_in(key, layout.TESTS)}
    return others | merge_tests(base.tests, ours.tests, theirs.tests)


def combine(
    base: Version, ours: Version, theirs: Version, policy: Policy, dispute: str
) -> tuple[Version, list[str]]:
    """Both sides' changes, with notes. Where they conflict ours is live, and theirs waits in `dispute`."""
    for side, other in ((ours, theirs), (theirs, ours)):
        if displaced := _with_displaced_updated(side, other, base):
            return displaced, []
    ours, theirs = (_without_declined(one, other, base) for one, other in ((ours, theirs), (theirs, ours)))
    position, starts = _common_start(base, ours, theirs, policy)
    if ours.position != theirs.position:
        lead = theirs if ours.position == position else ours
    else:
        lead = theirs if theirs.declined and not ours.declined else ours
    forked = [side.forked_at for side in (ours, theirs) if side.forked_at is not None]
    result = replace(
        lead,
        name=lead.name if lead.link is Link.FOLLOWS else changed_one(base.name, ours.name, theirs.name),
        forked_at=forked[0] if forked else None,
        marks=join_marks(base, ours, theirs),
    )
    paths = [side.base.path for side in (base, ours, theirs)] * bool(forked)
    sides, notes = _merged(base, starts, ours.folder, theirs.folder, paths)
    result = result.with_files(sides["ours"])
    for side, other in ((ours, theirs), (theirs, ours)):
        for key in set(side.disputes) - {*base.disputes, *other.disputes} if starts else ():
            result = _with_dispute_updated(result, key, starts[0], other.folder)
    if "theirs" in sides:
        result = with_dispute(result, f"{layout.CONFLICTS}/{dispute}", sides)
    return result, [f"{result.name}: {note}" for note in notes]


def _without_declined(version: Version, other: Version, base: Version) -> Version:
    """An update that the other machine has just reverted is taken back here too."""
    if other.declined in ("", base.declined) or not version.base:
        return version
    if version.via == other.declined and other.base and not other.via:
        # This side reverted an earlier update, and so has only that one's changes on top of its base.
        later = version.base.release.objects.tree(version.via).folder("")
        undo = forks.merge_versions(later, version.folder, other.base.folder, [version.base.path])
        via = "" if other.base.tree == version.base.tree else other.base.tree
        return replace(version.with_files(undo.files), via=via) if undo.clean else version
    if not other.base.precedes(version.base):
        return version
    earlier, _ = advance(replace(version, declined=""), other.base, Policy())
    return earlier if earlier.held is None else version


def with_dispute(version: Version, key: str, sides: dict[str, Folder]) -> Version:
    tree = version.base.release.tree.with_changes({f"dispute/{side}": sides[side] for side in sides})
    return replace(version, marks={**version.marks, key: tree.children()["dispute"]})


def _with_displaced_updated(version: Version, other: Version, base: Version) -> Version | None:
    """If a different skill has taken the name here, the other side's changes go to the one that waits."""
    for key in sorted(set(version.disputes) - {*base.disputes, *other.disputes}) if base.entry else ():
        sides = version.sides_of(key)
        if sides.keys() != {"ours", "theirs"}:
            continue
        if likeness(sides["theirs"], base.folder) > likeness(version.folder, base.folder):
            merge = forks.merge_versions(base.folder, other.folder, sides["theirs"], [], prefer=Prefer.OURS)
            version = replace(version, marks=join_marks(base, version, other))
            return with_dispute(version, key, sides | {"theirs": merge.files})
    return None


def _with_dispute_updated(version: Version, key: str, start: Folder, changed: Folder) -> Version:
    """The machine whose words wait in a dispute may have changed them before it heard of the dispute."""
    sides = version.sides_of(key)
    if sides.keys() != {"base", "ours", "theirs"}:
        return version
    for side in ("ours", "theirs"):
        sides[side] = forks.merge_versions(start, sides[side], changed, [], prefer=Prefer.OURS).files
    live = version.folder
    if forks.merge_versions(sides["ours"], live, sides["theirs"], [], prefer=Prefer.THEIRS).files == live:
        return replace(
            version, marks={other: entry for other, entry in version.marks.items() if other != key}
        )
    return with_dispute(version, key, sides)


def _merged(
    base: Version, starts: list[Folder], ours: Folder, theirs: Folder, paths: list[str]
) -> tuple[dict[str, Folder], list[str]]:
    """The result as `ours`. After a conflict, also its `base` and the result with the choice for `theirs`."""
    if ours == theirs:
        return {"ours": ours}, []
    if not starts:
        return {"ours": ours, "theirs": theirs}, ["the machines have different skills of this name"]
    merges = [forks.merge_versions(start, ours, theirs, paths, prefer=Prefer.OURS) for start in starts]
    for start, merge in zip(starts, merges, strict=True):
        if not merge.clean:
            other = forks.merge_versions(start, ours, theirs, paths, prefer=Prefer.THEIRS).files
            note = f"the machines disagree ({forks.describe_conflicts(merge)})"
            return {"base": start, "ours": merge.files, "theirs": other}, [note]
    if merges[0].files != merges[-1].files:
        mine, other = sorted((merge.files for merge in merges), key=lambda files: -likeness(files, ours))
        sides = {"base": base.base.folder, "ours": mine, "theirs": other}
        return sides, ["the machines resolved its conflict with upstream in different ways"]
    return {"ours": merges[0].files}, [f"review {place}" for place in merges[0].review]


def _common_start(base: Version, ours: Version, theirs: Version, policy: Policy) -> tuple[str, list[Folder]]:
    """The base, moved to one side's upstream version so that an update is not taken for that side's edit.

    There are two if moving it conflicts, one for each way that a person could have settled that.
    """
    if not ours.base or not theirs.base:
        return base.position, [base.folder] if base.entry else []
    earlier, later = (theirs, ours) if theirs.base.precedes(ours.base) else (ours, theirs)
    # A side that is held stayed behind by its own doing. One that is not has only seen less.
    has_stayed = any(earlier.hold)
    order = [later, earlier] if has_stayed else [earlier, later]
    if not base.entry or not base.base:
        return order[0].position, [order[0].base.folder]
    if not has_stayed and base.position in (ours.position, theirs.position):
        return base.position, [base.folder]
    for side in order:
        moved, _ = advance(replace(base, link=Link.FOLLOWS), side.base, replace(policy, resolver=None))
        if moved.position in (ours.position, theirs.position):
            return moved.position, [moved.folder]
    choices = (Prefer.OURS, Prefer.THEIRS)
    return earlier.position, [base.merge_upstream(earlier.base, prefer=side).files for side in choices]
