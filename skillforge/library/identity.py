"""Tell which versions are the same skill, across commits, machines and renames."""

from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from skillforge.core.files import Folder
from skillforge.library.layout import CONFLICTS, skill_entries, skill_path
from skillforge.library.likeness import ALIKE, RELATED, likeness
from skillforge.library.records import ATTACHED
from skillforge.library.release import Original, Release
from skillforge.library.revision import Revision
from skillforge.library.versions import Link, Version, read_versions
from skillforge.store.history import log
from skillforge.store.message import Commit

# One skill's version on each of several revisions.
Row = list[Version]


def with_targets(versions: list[Version], upstream: Release) -> list[tuple[Version, Original]]:
    """Each version with the skill of `upstream` that it stands for. No two get the same one."""
    targets = [version.base.successor(upstream) for version in versions]

    def claim(index: int) -> tuple[bool, ...]:
        version = versions[index]
        return not version.entry, version.link is Link.ORPHANED, version.name != targets[index].name

    paired, claimed = list(zip(versions, targets, strict=True)), set()
    for index in sorted(range(len(versions)), key=claim):
        version, target = paired[index]
        if target and target.name in claimed:
            loser = replace(version.forgotten(), entry=version.entry, marks=version.marks)
            paired[index] = loser, upstream.nothing
        claimed.add(target.name)
    return paired


def align(revisions: list[Revision], upstream: Release) -> list[Row]:
    """A row for each skill. Where a revision knows nothing of it, the row has an empty version."""
    known: dict[str, dict[int, Version]] = {}  # by its name in `upstream`
    others: list[dict[int, Version]] = []
    for column, revision in enumerate(revisions):
        loose: dict[str, Version] = {}
        for version, target in with_targets(read_versions(revision), upstream):
            if target:
                known.setdefault(target.name, {})[column] = version
            elif version.name not in loose or version.entry:
                loose[version.name] = version
        for first in range(column):
            rows = {row[first].name: row for row in others if min(row) == first}
            versions = {name: row[first] for name, row in rows.items()}
            for old, new in _pairs(revisions[first], versions, revision, loose).items():
                rows[old][column] = loose.pop(new)
        others += [{column: version} for version in loose.values()]
    aligned = [
        [
            row.get(column) or Version(row[min(row)].name, None, upstream.nothing)
            for column in range(len(revisions))
        ]
        for row in (*known.values(), *others)
    ]
    return _with_attached_joined(aligned, attached(aligned, revisions, upstream), len(known))


def _with_attached_joined(rows: list[Row], heirs: dict[int, int], first_loose: int) -> list[Row]:
    """A skill with no upstream is one with the skill that it was attached to, unless both were there."""
    joined = set()
    for old, heir in heirs.items():
        pairs = list(zip(rows[old], rows[heir], strict=True))
        if old >= first_loose and not any(one.entry and other.link is Link.FOLLOWS for one, other in pairs):
            rows[heir] = [one if one.entry else other for one, other in pairs]
            joined.add(old)
    return [row for index, row in enumerate(rows) if index not in joined]


def attached(rows: list[Row], revisions: list[Revision], upstream: Release) -> dict[int, int]:
    """For each row whose skill `attach` has joined to another on some revision, that other's row."""
    found: dict[int, int] = {}
    for (old, older), (new, newer) in permutations(enumerate(revisions), 2):
        gone = {row[old].name: at for at, row in enumerate(rows) if row[old].entry and not row[new].entry}
        if not gone or newer.objects.is_ancestor(newer.commit, older.commit):
            continue
        live = {row[new].base.successor(upstream): at for at, row in enumerate(rows) if row[new].entry}
        for commit in log(newer.objects.path, newer.commit, f"^{older.commit}", grep=f"^{ATTACHED}: "):
            name = commit.trailers.get(ATTACHED)
            if name in gone and commit.skills:
                heir = newer.at(commit.id).base(commit.skills[0]).successor(upstream)
                if heir and heir in live:
                    found.setdefault(gone[name], live[heir])
    return found


def _pairs(
    one: Revision, ones: dict[str, Version], other: Revision, others: dict[str, Version]
) -> dict[str, str]:
    """Match the skills that upstream does not have: by their last base if they had one, else by name."""
    by_base = {version.base: name for name, version in others.items() if version.base}
    pairs = {
        name: by_base.pop(found)
        for release in dict.fromkeys(base.release for base in by_base)
        for name, version in ones.items()
        if (found := version.base.successor(release)) in by_base
    }
    free = others.keys() - pairs.values()
    moves = _moves(one, other, ones.keys() - pairs.keys(), set(free))
    for name in sorted(ones.keys() - pairs.keys(), key=lambda name: (name not in moves, name)):
        new = moves.get(name, name)
        if new in free and _may_be_one(one, ones[name], other, others[new]):
            pairs[name] = new
            free.remove(new)
    return pairs


def _may_be_one(one: Revision, first: Version, other: Revision, second: Version) -> bool:
    """Whether namesakes are one skill. Across machines, an own one and an orphan must be alike."""
    if bool(first.base) == bool(second.base):
        return not first.base
    commits = permutations((one.commit, other.commit))
    folders = (version.folder or version.base.folder for version in (first, second))
    return any(one.objects.is_ancestor(*pair) for pair in commits) or likeness(*folders) >= RELATED


def _moves(one: Revision, other: Revision, names: set[str], other_names: set[str]) -> dict[str, str]:
    """Where the commits between two revisions moved the skills that have no upstream to name them.

    The new name is empty if the skill was removed, and a different one was given its name.
    """
    objects = one.objects
    changed = {name for name in names | other_names if one.entry(name) != other.entry(name)}
    if not changed & names or not changed & other_names or one.commit == other.commit:
        return {}
    if objects.is_ancestor(other.commit, one.commit):
        back = _moves(other, one, other_names, names)
        return dict.fromkeys(back, "") | {new: old for old, new in back.items()}
    if not objects.is_ancestor(one.commit, other.commit):
        return {}
    # Each machine's line of history has its own names, so they are kept for each commit that changes one.
    trail = [(one.commit, {name: _Place(name) for name in names & changed})]
    paths = sorted(map(skill_path, changed))
    for commit in reversed(log(objects.path, other.commit, f"^{one.commit}", paths=paths)):
        after, before = one.at(commit.id), [one.at(parent) for parent in commit.parents]
        if len(before) == 1 and all(
            bool(before[0].entry(name)) == bool(after.entry(name)) for name in changed
        ):
            continue
        lines = [
            (parent, renamed(parent, after, [place.name for place in places.values()]), places)
            for parent in before
            if (
                places := next(
                    (at for id, at in reversed(trail) if objects.is_ancestor(id, parent.commit)), None
                )
            )
        ]
        if lines:
            trail.append(
                (
                    commit.id,
                    {old: _next_place(one.folder(old), old, commit, after, lines) for old in trail[0][1]},
                )
            )
    return {
        old: "" if place.is_reused else place.name
        for old, place in trail[-1][1].items()
        if place != _Place(old)
    }


class _Place(NamedTuple):
    name: str
    is_reused: bool = False  # the skill was removed, and a different one has the name


def _next_place(
    folder: Folder,
    old: str,
    commit: Commit,
    after: Revision,
    lines: list[tuple[Revision, dict[str, str], dict[str, _Place]]],
) -> _Place:
    """Where a skill is after a commit, given each parent, the renames from it, and the places in it."""
    found = []
    for parent, moved, places in lines:
        name, is_reused = place = places[old]
        if name in moved and not is_reused:
            found.append((0, _Place(moved[name])))
        elif len(commit.parents) > 1 and _is_swapped(parent, after, name):
            found.append((2, _Place(name, is_reused=True)))
        elif parent.entry(name) or not after.entry(name):
            found.append((1 if after.entry(name) and not is_reused else 2, place))
        else:
            is_back = commit.op != "create" and likeness(folder, after.folder(name)) >= RELATED
            found.append((3, _Place(name, not is_back)))
    return min(found)[1]


def _is_swapped(parent: Revision, merge: Revision, name: str) -> bool:
    """Whether a merge gave the name to a different skill, and left none waiting in a dispute over it."""
    old, new = parent.entry(name), merge.entry(name)
    if not (old and new) or old == new or merge.tree.entry(f"{CONFLICTS}/{name}"):
        return False
    return likeness(parent.folder(name), merge.folder(name)) < RELATED


def renamed(before: Revision, after: Revision, names: list[str]) -> dict[str, str]:
    """Those of the skills that one commit renamed."""
    old, new = skill_entries(before.tree), skill_entries(after.tree)
    added = new.keys() - old.keys()
    left = [name for name in names if name in old and old[name] != new.get(name)]
    scored = [
        (alike, old[source] == new[name], source, name)
        for source in left
        for name in added
        if (alike := likeness(before.folder(source), after.folder(name))) >= ALIKE
        and (old[source] == new[name] or alike > likeness(before.folder(source), after.folder(source)))
    ]
    moved: dict[str, str] = {}
    for *_, source, name in sorted(scored, reverse=True):
        if source not in moved and name not in moved.values():
            moved[source] = name
    return moved
