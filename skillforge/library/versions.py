"""Each skill of a branch as one value: its files, its upstream base, its hold, its marks and its tests.

Update, revert, restore and sync all work on these, and only this module knows how they are stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import count
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library import forks, layout
from skillforge.library.forks import Changes
from skillforge.library.layout import fork_path, skill_entries, skill_path
from skillforge.library.records import ABSENT, Fork, encode
from skillforge.library.release import Original, Release, release
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import tests_in
from skillforge.merge import FolderMerge, Prefer, Resolver
from skillforge.skill.layout import is_added
from skillforge.skill.relocate import relocate

if TYPE_CHECKING:
    from skillforge.store.objects import Entry, Tree


class Link(Enum):
    OWN = auto()  # it has no upstream
    FOLLOWS = auto()  # vendored or a fork; with no files, a person removed it
    AWAITED = auto()  # upstream has it, and it has not arrived
    ORPHANED = auto()  # upstream deleted it; `base` is kept in case it returns


@dataclass(frozen=True)
class Version:
    name: str
    entry: "Entry | None"
    base: Original
    link: Link = Link.OWN
    forked_at: str | None = None  # upstream's commit at the time, if it has a fork commit
    held: str | None = None  # why it stays at `base`; empty if no merge has been tried
    declined: str = ""
    via: str = ""
    marks: Mapping[str, "Entry"] = field(default_factory=dict)  # tests too, each as `tests/FILE`

    @property
    def folder(self) -> Folder:
        return self.base.release.objects.tree(self.entry.id).folder("") if self.entry else {}

    @property
    def position(self) -> str:
        """The upstream version whose changes its files have."""
        return self.base.tree if self.entry else ""

    @property
    def hold(self) -> tuple[bool, str]:
        return self.held is not None, self.declined

    @property
    def state(self) -> tuple[object, ...]:
        """All that a merge compares, apart from the name, the fork commit and the marks."""
        return self.entry, self.link, self.position, self.hold, self.via

    @property
    def disputes(self) -> list[str]:
        return sorted(key for key in self.marks if layout.is_in(key, layout.CONFLICTS))

    @property
    def tests(self) -> dict[str, "Entry"]:
        return {key: entry for key, entry in self.marks.items() if layout.is_in(key, layout.TESTS)}

    @property
    def is_changed(self) -> bool:
        """Whether it has anything that upstream did not write."""
        if self.entry == self.base.entry:
            return False
        base, ours = self.starting_point()
        return relocate(ours, self.base.path) != relocate(base, self.base.path)

    def sides_of(self, dispute: str) -> dict[str, Folder]:
        tree = self.base.release.objects.tree(self.marks[dispute].id)
        return {side: tree.folder(side) for side in tree.children()}

    def is_at(self, target: Original) -> bool:
        return (self.name, self.base.entry, self.via) == (target.name, target.entry, "")

    def starting_point(self) -> tuple[Folder, Folder]:
        """The base and our side for a merge with upstream.

        With part of a later version already here, it starts from that one, or upstream could not take
        back what that part added.
        """
        if self.via:
            later = self.base.release.objects.tree(self.via).folder("")
            step = forks.merge_versions(self.base.folder, self.folder, later, [self.base.path])
            if step.clean:
                return later, step.files
        ours = self.folder
        shared = {
            path: file for path, file in self.base.stale_form.items() if is_added(path) and path in ours
        }
        return shared | self.base.folder, ours

    def merge_upstream(
        self, target: Original, resolver: Resolver | None = None, prefer: Prefer | None = None
    ) -> FolderMerge:
        paths = [self.base.path, target.path]
        return forks.merge_versions(*self.starting_point(), target.folder, paths, resolver, prefer=prefer)

    def following(self, target: Original) -> "Version":
        """With `target` as its base and name, and no hold."""
        return replace(self, name=target.name, base=target, link=Link.FOLLOWS, held=None, declined="", via="")

    def holding(self, because: str) -> "Version":
        link = Link.FOLLOWS if self.entry else Link.AWAITED
        return replace(self, link=link, held=because, declined="")

    def declining(self, target: Original, because: str) -> "Version":
        return replace(self.holding(because), declined=target.tree or ABSENT)

    def orphaned(self) -> "Version":
        """A version that was declined stays so, in case it returns."""
        declined = "" if self.declined == ABSENT else self.declined
        return replace(self, link=Link.ORPHANED, held=None, declined=declined)

    def removed(self) -> "Version":
        """A quarantined copy outlives its skill."""
        marks = {key: entry for key, entry in self.marks.items() if key == layout.QUARANTINE}
        link = Link.FOLLOWS if self.link is Link.AWAITED else self.link
        return Version(self.name, None, self.base, link, marks=marks)

    def forgotten(self) -> "Version":
        """Removed, and not by a person: if upstream has it again, it arrives."""
        return replace(self.removed(), base=self.base.release.nothing, link=Link.OWN)

    def with_files(self, folder: Folder) -> "Version":
        """Upstream's own bytes, if it is no fork and only rewritten references would differ."""
        base = self.base
        if base and self.forked_at is None and not forks.differs_from(base, folder):
            return replace(self, entry=base.entry)
        tree = base.release.tree.with_changes({"skill": folder})
        return replace(self, entry=tree.entry("skill"))


def read_versions(revision: Revision) -> list[Version]:
    """Every skill, and each of upstream's that was removed or waits to arrive."""
    entries, marks = skill_entries(revision.tree), _read_marks(revision.tree)
    versions = []
    for name in sorted({*entries, *revision.records, *marks}):
        versions += _read(revision, name, entries.get(name), marks.get(name, {}))
    claimed = {version.base.successor(revision.merged).name for version in versions}
    unclaimed = (original for name, original in revision.merged.skills.items() if name not in claimed)
    return [*versions, *(Version(original.name, None, original, Link.FOLLOWS) for original in unclaimed)]


def read_version(revision: Revision, name: str) -> Version:
    """The skill that has this name, or else whatever is left of it."""
    return _read(revision, name, revision.entry(name), _read_marks(revision.tree).get(name, {}))[0]


def _read(revision: Revision, name: str, entry: "Entry | None", marks: dict[str, "Entry"]) -> list[Version]:
    record = revision.records.get(name)
    base = (
        revision.base_by(record, name)
        if record
        else revision.merged.skills.get(name, revision.merged.nothing)
    )
    version = Version(name, entry, base, Link.FOLLOWS if base else Link.OWN, marks=marks)
    if record is None:
        return [version]
    if base or record.left_at:
        version = replace(version, forked_at=None if record.hold_only else record.commit, via=record.via)
    if record.left_at:
        declined = "" if record.held_at else record.declined
        version = replace(version, base=revision.origin(name), link=Link.ORPHANED, declined=declined)
    if not record.held_at:
        return [version]
    if base:
        return [replace(version, held=record.held_because, declined=record.declined)]
    arrival = revision.merged.original(name)
    awaited = Version(name, None, arrival, Link.AWAITED, held=record.held_because, declined=record.declined)
    return [version, awaited] if arrival else [version]


def _read_marks(tree: "Tree") -> dict[str, dict[str, "Entry"]]:
    marks: dict[str, dict[str, Entry]] = defaultdict(dict)
    for kind in layout.MARKS:
        for name, entry in tree.children(kind).items():
            if kind == layout.CONFLICTS:
                marks[name] |= {f"{kind}/{id}": one for id, one in tree.children(f"{kind}/{name}").items()}
            else:
                marks[name][kind] = entry
    # Tests that are named after no skill are no version's, so they stay where they are.
    for name in tree.children(layout.TESTS):
        if tree.entry(skill_path(name)) and (tests := tests_in(tree, name)):
            marks[name] |= {f"{layout.TESTS}/{path}": entry for path, entry in tests.items()}
    return marks


def changes_to(revision: Revision, versions: list[Version], upstream: Release) -> Changes:
    """What makes `revision` hold exactly these versions, once it has merged `upstream`."""
    had = _entries(skill_entries(revision.tree).items(), _read_marks(revision.tree).items())
    wanted = _entries(
        ((one.name, one.entry) for one in versions if one.entry), ((one.name, one.marks) for one in versions)
    )
    changes: Changes = {path: wanted.get(path) for path in had | wanted if had.get(path) != wanted.get(path)}
    return changes | record_changes(revision, versions, upstream)


def _entries(
    skills: Iterable[tuple[str, "Entry"]], marks: Iterable[tuple[str, Mapping[str, "Entry"]]]
) -> dict[str, "Entry"]:
    entries = {skill_path(name): entry for name, entry in skills}
    for name, found in marks:
        for key, entry in found.items():
            kind, slash, rest = key.partition("/")
            entries[f"{kind}/{name}{slash}{rest}"] = entry
    return entries


def record_changes(revision: Revision, versions: list[Version], upstream: Release) -> Changes:
    """The part of `changes_to` that is under `forks/`."""
    wanted = _records(versions, upstream)
    return {
        fork_path(name): encode(wanted[name]) if name in wanted else None
        for name in revision.records | wanted
        if _essence(revision, name, revision.records.get(name)) != _essence(revision, name, wanted.get(name))
    }


def _essence(revision: Revision, name: str, record: Fork | None) -> object:
    """Equal for records that mean the same, since many `vendor` commits have one version of a skill."""
    if record is None:
        return None
    bases = [
        release(revision.objects, commit).original(record.base_name or name).tree if commit else None
        for commit in (record.held_at, record.left_at)
    ]
    notes = (record.path, record.commit) if not record.hold_only else None
    return bases, notes, record.held_because, record.declined, record.via, record.base_name, record.own


def _records(versions: list[Version], upstream: Release) -> dict[str, Fork]:
    records = {one.name: record for one in versions if one.entry and (record := _record(one, upstream))}
    for one in versions:
        if one.link is Link.AWAITED and one.held is not None:
            twins = [name for name in records if name != one.name and name.casefold() == one.name.casefold()]
            records = {name: record for name, record in records.items() if name not in twins}
            record = records.get(one.name) or replace(forks.new_record(one.base), hold_only=True)
            records[one.name] = replace(
                record, held_at=upstream.root, held_because=one.held, declined=one.declined, own=False
            )
    taken = {name.casefold() for name in (*records, *(one.name for one in versions if one.entry))}
    for one in versions:
        # A skill that a person removed stays removed, even if upstream deletes it and brings it back.
        if one.link is Link.ORPHANED and not one.entry:
            name = (
                free_name(one.name, [*taken, *upstream.skills]) if one.name.casefold() in taken else one.name
            )
            records[name] = _linked_record(replace(one, name=name))
            taken.add(name.casefold())
    return records


def _record(version: Version, upstream: Release) -> Fork | None:
    if version.link is Link.OWN:
        return Fork(hold_only=True, own=True) if version.name in upstream.skills else None
    if version.link is Link.ORPHANED:
        return _linked_record(version)
    target = version.base.successor(upstream)
    if version.held is not None or not version.is_at(target):
        return _linked_record(version)
    return None if version.forked_at is None else replace(forks.new_record(target), commit=version.forked_at)


def _linked_record(version: Version) -> Fork:
    base, is_orphan = version.base, version.link is Link.ORPHANED
    return Fork(
        base.bundle,
        base.path,
        base.commit if version.forked_at is None else version.forked_at,
        held_at="" if is_orphan else base.release.commit,
        held_because=version.held or "",
        declined=version.declined,
        hold_only=version.forked_at is None,
        via=version.via,
        left_at=base.release.commit if is_orphan else "",
        base_name="" if base.name == version.name else base.name,
    )


def removal(revision: Revision, *names: str) -> Changes:
    """What removes skills. Upstream's skill of such a name, if it waits to arrive, goes on waiting."""
    versions = [one for one in read_versions(revision) if not (one.entry and one.name in names)]
    for name in names:
        gone = replace(read_version(revision, name), entry=None)
        is_deleted = gone.base and not gone.base.successor(revision.merged)
        versions.append((gone.orphaned() if is_deleted else gone).removed())
    return changes_to(revision, versions, revision.merged)


def free_name(name: str, taken: Iterable[str]) -> str:
    folded = {one.casefold() for one in taken}
    return next(free for number in count(2) if (free := f"{name}-{number}").casefold() not in folded)


def check_names(revision: Revision, versions: list[Version]) -> None:
    """Refuse two skills that a disk which ignores case could not tell apart, unless they already exist."""
    spellings = defaultdict(list)
    for version in versions:
        if version.entry:
            spellings[version.name.casefold()].append(version.name)
    for names in spellings.values():
        if len(names) > 1 and (len(set(names)) < len(names) or not all(map(revision.entry, names))):
            present = next(filter(revision.entry, names), names[0])
            raise SkillforgeError(
                f"The name '{present}' now belongs to another skill.",
                f"Remove or rename that one first; `skillforge restore {present}` would bring it back.",
            )
