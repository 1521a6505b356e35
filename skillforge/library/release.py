"""The vendored skills at one commit of `vendor`, and which of them are the same skill at another."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import Folder
from skillforge.library import layout
from skillforge.library.layout import installed_path, skill_entries, skill_path
from skillforge.library.likeness import RELATED, is_copy, likeness
from skillforge.library.records import CHOICE, Bundle, Vendored, read_bundles
from skillforge.store.history import log

if TYPE_CHECKING:
    from skillforge.store.objects import Entry, Objects, Tree


class Release:
    def __init__(self, objects: "Objects", commit: str) -> None:
        self.objects, self.commit = objects, commit
        self.tree: Tree = objects.tree(commit)
        self.nothing = Original(self, "", None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Release) and (other.objects, other.commit) == (self.objects, self.commit)

    def __hash__(self) -> int:
        return hash(self.commit)

    @cached_property
    def bundles(self) -> dict[str, Bundle]:
        return read_bundles(self.tree)

    @cached_property
    def skills(self) -> dict[str, "Original"]:
        return {name: self._as_installed(name, entry) for name, entry in skill_entries(self.tree).items()}

    @cached_property
    def owners(self) -> dict[str, str]:
        return {skill: name for name, bundle in self.bundles.items() for skill in bundle.skills}

    @cached_property
    def root(self) -> str:
        """The first commit, which has no skills."""
        commit = self.objects.commit(self.commit)
        while commit.parents:
            commit = self.objects.commit(commit.parents[0])
        return commit.id

    def bundle(self, typed: str) -> Bundle:
        """The bundle that someone named, or an error that suggests the nearest."""
        if typed not in self.bundles:
            raise unknown("bundle", typed, list(self.bundles), "skillforge bundle list")
        return self.bundles[typed]

    def chosen_since(self, earlier: "Release") -> set[str]:
        """The skills that a person asked for by `add`, as opposed to those that an update brought."""
        commits = log(self.objects.path, self.commit, f"^{earlier.commit}", grep=f"^{CHOICE}: ")
        return {name for commit in commits if CHOICE in commit.trailers for name in commit.skills}

    def has_name(self, name: str) -> bool:
        """In any case, as some disks ignore it."""
        return name.casefold() in map(str.casefold, self.skills)

    def original(self, name: str) -> "Original":
        entry = self.tree.entry(skill_path(name))
        return self._as_installed(name, entry) if entry and entry.is_folder else self.nothing

    def _as_installed(self, name: str, entry: "Entry") -> "Original":
        installed = self.tree.entry(installed_path(name))
        original = Original(self, name, installed or entry)
        return original if not installed or original.about.linked else Original(self, name, entry)


@dataclass(frozen=True)
class Original:
    """A skill as one release installs it. False if the release has no such skill."""

    release: Release
    name: str
    entry: "Entry | None"

    def __bool__(self) -> bool:
        return self.entry is not None

    @property
    def tree(self) -> str:
        return self.entry.id if self.entry else ""

    @property
    def folder(self) -> Folder:
        return self.release.objects.tree(self.tree).folder("") if self else {}

    @property
    def upstream_entry(self) -> "Entry | None":
        return self.release.tree.entry(skill_path(self.name)) if self else None

    @property
    def upstream_folder(self) -> Folder:
        """Byte for byte as upstream has it: without shared files, and with its own paths to them."""
        return self.release.tree.folder(skill_path(self.name)) if self else {}

    @property
    def stale_form(self) -> Folder:
        """Its last installed form, if an older program has updated its bundle since and left that behind."""
        return self.release.tree.folder(installed_path(self.name)) if self and not self.about.linked else {}

    @property
    def bundle(self) -> str:
        return self.release.owners.get(self.name, "") if self else ""

    @property
    def record(self) -> Bundle:
        return self.release.bundles[self.bundle] if self.bundle else Bundle()

    @property
    def about(self) -> Vendored:
        return self.record.skills.get(self.name) or Vendored(id=self.name)

    @property
    def path(self) -> str:
        """Its folder upstream."""
        return self.about.path

    @property
    def commit(self) -> str:
        """Upstream's commit."""
        return self.about.commit or self.record.commit

    @property
    def upstream_name(self) -> str:
        return self.about.upstream_name or self.name

    @property
    def names(self) -> list[str]:
        """Its name, then its earlier ones."""
        return [self.name, *reversed(self.about.formerly)] if self else []

    def successor(self, other: Release) -> "Original":
        """The same skill in another release, whatever it is called there."""
        if not self:
            return other.nothing
        if other == self.release:
            return self
        return _matches(self.release, other).get(self.name, other.nothing)

    def precedes(self, other: "Original") -> bool:
        """Whether it is a different version, from an earlier release."""
        is_earlier = self.release.objects.is_ancestor(self.release.commit, other.release.commit)
        return self.entry != other.entry and is_earlier


@lru_cache(maxsize=16)
def release(objects: "Objects", commit: str) -> Release:
    """Shared, because a bundle's file is slow to parse and never changes within a commit."""
    try:
        return Release(objects, commit)
    except KeyError:
        raise SkillforgeError(
            f"A file in forks/ names the commit {commit}, which this library lacks."
        ) from None


@lru_cache(maxsize=16)
def _matches(older: Release, newer: Release) -> dict[str, Original]:
    if older.tree.entry(layout.BUNDLES) == newer.tree.entry(layout.BUNDLES):
        return newer.skills
    matches: dict[str, Original] = {}
    left, right = dict(older.skills), dict(newer.skills)
    keys: list[Callable[[Original], Hashable]] = [
        lambda skill: (skill.bundle, skill.record.source, skill.about.identity),
        lambda skill: (skill.record.source, skill.about.identity),
    ]
    for key in keys:
        known = {key(skill): skill.name for skill in right.values()}
        for name, skill in list(left.items()):
            if found := known.pop(key(skill), ""):
                matches[left.pop(name).name] = right.pop(found)
    # A bundle that was added afresh has new ids, and one may be the folder that another skill once had.
    for name, new in list(matches.items()) if left or right else ():
        old = older.skills[name]
        if old.entry != new.entry and likeness(old.folder, new.folder) < RELATED:
            rivals = [*((one, new) for one in left.values()), *((old, one) for one in right.values())]
            if any(_is_same(*pair) for pair in rivals):
                left[name], right[new.name] = old, matches.pop(name)
    # Ids differ if a release wrote none, or two machines first saw the skill in different folders.
    for name, skill in left.items():
        forms = chain([skill], _as_moved(skill, newer) if right else ())
        if found := next((new.name for old in forms for new in right.values() if _is_same(old, new)), ""):
            matches[name] = right.pop(found)
    return matches


def _as_moved(skill: Original, newer: Release) -> Iterator[Original]:
    """The skill where updates had followed it to, before its bundle was removed and added afresh."""
    objects, identity, record = newer.objects, skill.about.identity, newer.bundles.get(skill.bundle)
    if not record or any(one.identity == identity for one in record.gone.values()):
        return
    refs, paths = (newer.commit, f"^{skill.release.commit}"), [layout.bundle_path(skill.bundle)]
    for commit in log(objects.path, *refs, paths=paths, changing=f'id = "{identity}"'):
        for between in (release(objects, one) for one in (commit.id, commit.parents[0])):
            for one in between.skills.values():
                if (one.bundle, one.about.id) == (skill.bundle, identity):
                    yield from [one] * (likeness(skill.folder, one.folder) >= RELATED)


def _is_same(old: Original, new: Original) -> bool:
    if old.bundle != new.bundle and old.record.source != new.record.source:
        return False
    gone = (one.tree for one in new.record.gone.values() if one.identity == old.about.identity)
    if any(likeness(old.folder, new.release.objects.tree(tree).folder("")) >= RELATED for tree in gone):
        return False
    if old.name in new.about.formerly and not new.about.id:
        return True
    if old.name in new.names or old.upstream_name == new.upstream_name:
        return likeness(old.folder, new.folder) >= RELATED
    were_neighbours = old.path in new.record.others or new.path in old.record.others
    return not were_neighbours and is_copy(old.folder, new.folder)
