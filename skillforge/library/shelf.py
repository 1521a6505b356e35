"""An agent's skills at one commit, and how each stands to upstream."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import Folder
from skillforge.core.paths import checked_name
from skillforge.library.records import Bundle, Fork, Vendored, fork_names, read_bundles, read_fork
from skillforge.skill.layout import main_file, main_text
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.store.objects import Entry, Objects, Tree

State = Literal["vendored", "fork", "own"]
DISPUTED = "two machines changed it in conflicting ways"


def skill_path(name: str) -> str:
    return f"skills/{name}"


class Release:
    """The vendored skills at one commit of `vendor`."""

    def __init__(self, objects: "Objects", commit: str) -> None:
        self.commit = commit
        self.tree: Tree = objects.tree(commit)

    @cached_property
    def bundles(self) -> dict[str, Bundle]:
        return read_bundles(self.tree)

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {skill: name for name, bundle in self.bundles.items() for skill in bundle.skills}

    def entry(self, name: str) -> "Entry | None":
        return self.tree.entry(skill_path(name))

    def folder(self, name: str) -> Folder:
        return self.tree.folder(skill_path(name))

    def bundle_of(self, name: str) -> str:
        return self._owners.get(name, "")

    def about(self, name: str) -> Vendored:
        owner = self.bundle_of(name)
        return self.bundles[owner].skills[name] if owner else Vendored()

    def successor(self, name: str, older: "Release") -> str:
        """What the skill that `older` calls `name` is called here, after any renames."""
        bundle = self.bundles.get(older.bundle_of(name))
        if self.entry(name) or bundle is None:
            return name
        return next((new for new, skill in bundle.skills.items() if name in skill.formerly), name)


@lru_cache(maxsize=16)
def release(objects: "Objects", commit: str) -> Release:
    """Shared, because a bundle's file is slow to parse and never changes within a commit."""
    try:
        return Release(objects, commit)
    except KeyError:
        raise SkillforgeError(
            f"A file in forks/ names the commit {commit}, which this library lacks."
        ) from None


@dataclass(frozen=True)
class Shelf:
    objects: "Objects"
    commit: str
    vendor: str

    @classmethod
    def of(cls, transaction: Transaction) -> "Shelf":
        return cls(transaction.objects, transaction.head, transaction.vendor)

    def at(self, commit: str) -> "Shelf":
        return Shelf(self.objects, commit, self.vendor)

    @cached_property
    def tree(self) -> "Tree":
        return self.objects.tree(self.commit)

    @cached_property
    def merged(self) -> Release:
        """The last `vendor` commit that this one contains."""
        base = self.objects.merge_base(self.commit, self.vendor)
        if base is None:
            raise SkillforgeError(f"The commit {self.commit[:10]} shares no history with the vendor branch.")
        return release(self.objects, base)

    def names(self) -> list[str]:
        return [name for name in sorted(self.tree.children("skills")) if self.has(name)]

    def has(self, name: str) -> bool:
        return main_file(self.tree.children(skill_path(name))) is not None

    def existing(self, typed: str) -> str:
        """The stored spelling of a name that someone typed, or an error that suggests the nearest."""
        name = checked_name(typed)
        for spelling in (name, unicodedata.normalize("NFD", name)):
            if self.has(spelling):
                return spelling
        raise unknown("skill", name, self.names(), "skillforge list")

    def entry(self, name: str) -> "Entry | None":
        return self.tree.entry(skill_path(name))

    def folder(self, name: str) -> Folder:
        return self.tree.folder(skill_path(name))

    def text(self, name: str) -> str:
        """The skill's SKILL.md."""
        return main_text(self.main_only(name))

    def main_only(self, name: str) -> Folder:
        """The folder without its other files, which can be large."""
        main = main_file(self.tree.children(skill_path(name)))
        file = self.tree.file(f"{skill_path(name)}/{main}")
        return {main: file} if main and file else {}

    def has_fork_commit(self, name: str) -> bool:
        record = self.record(name)
        return record is not None and not record.hold_only

    def record(self, name: str) -> Fork | None:
        return read_fork(self.tree, name)

    def holds(self) -> dict[str, Fork]:
        records = {name: self.record(name) for name in fork_names(self.tree)}
        return {name: record for name, record in records.items() if record and record.held_at}

    def base(self, name: str) -> Release:
        """Always an upstream version, never the result of a merge: that would erase lessons."""
        record = self.record(name)
        return release(self.objects, record.held_at) if record and record.held_at else self.merged

    def state(self, name: str) -> State:
        original = self.base(name).entry(name)
        if original is None:
            return "own"
        return "fork" if original != self.entry(name) or self.has_fork_commit(name) else "vendored"

    def aliases(self, name: str) -> list[str]:
        """The skill's name, then those that it had before upstream renamed it."""
        return [name, *reversed(self.base(name).about(name).formerly)]

    def held(self) -> list[str]:
        return sorted({*self.holds(), *self.tree.children("conflicts")})

    def unsettled(self) -> list[str]:
        """The held skills that wait for a person. One whose update was declined does not."""
        waiting = (name for name, record in self.holds().items() if not record.declined)
        return sorted({*waiting, *self.tree.children("conflicts")})

    def held_because(self, name: str) -> str:
        """Empty unless a conflict with upstream, or with another machine, waits for `resolve`."""
        if self.tree.entry(f"conflicts/{name}"):
            return DISPUTED
        record = self.record(name)
        return (record.held_because or "it conflicts with upstream") if record and record.held_at else ""

    def is_pinned(self, name: str) -> bool:
        return self.tree.entry(f"pinned/{name}") is not None

    def is_disabled(self, name: str) -> bool:
        return self.tree.entry(f"disabled/{name}") is not None

    def is_quarantined(self, name: str) -> bool:
        return self.tree.entry(f"quarantine/{name}") is not None
