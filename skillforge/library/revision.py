"""An agent's skills at one commit, and how each stands to upstream."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import Folder
from skillforge.core.paths import checked_name
from skillforge.library import layout
from skillforge.library.layout import skill_path
from skillforge.library.records import Fork, fork_names, read_fork
from skillforge.library.release import Original, Release, release
from skillforge.skill.layout import main_file, main_text
from skillforge.store.history import log
from skillforge.store.message import Commit
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.store.objects import Changes, Entry, Objects, Tree

State = Literal["vendored", "fork", "own"]
DISPUTED = "two machines changed it in conflicting ways"
UNMERGED = "not all of the upstream skill that it was attached to could be merged"


@dataclass(frozen=True)
class Revision:
    objects: "Objects"
    commit: str
    vendor: str
    draft: "Tree | None" = None  # stands in for the commit's own tree

    @classmethod
    def of(cls, transaction: Transaction) -> "Revision":
        return cls(transaction.objects, transaction.head, transaction.vendor)

    def at(self, commit: str) -> "Revision":
        return Revision(self.objects, commit, self.vendor)

    def with_changes(self, changes: "Changes") -> "Revision":
        """The same place in history, with files that no commit has."""
        return Revision(self.objects, self.commit, self.vendor, self.tree.with_changes(changes))

    def own_commits(self, grep: str = "", paths: Sequence[str] = ()) -> list[Commit]:
        """The commits that lead here and are not upstream's, newest first."""
        return log(self.objects.path, self.commit, f"^{self.vendor}", paths=paths, grep=grep)

    @cached_property
    def tree(self) -> "Tree":
        return self.draft or self.objects.tree(self.commit)

    @cached_property
    def merged(self) -> Release:
        """The last `vendor` commit that this one contains."""
        base = self.objects.merge_base(self.commit, self.vendor)
        if base is None:
            raise SkillforgeError(f"The commit {self.commit[:10]} shares no history with the vendor branch.")
        return release(self.objects, base)

    def names(self) -> list[str]:
        return [name for name in sorted(self.tree.children(layout.SKILLS)) if self.has(name)]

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

    @cached_property
    def records(self) -> dict[str, Fork]:
        return {name: record for name in fork_names(self.tree) if (record := self.record(name))}

    def holds(self) -> dict[str, Fork]:
        return {name: record for name, record in self.records.items() if record.held_at}

    def base(self, name: str) -> Original:
        """The upstream version that the skill follows. Never a merge's result: that would erase lessons."""
        return self.base_by(self.record(name), name)

    def base_by(self, record: Fork | None, name: str) -> Original:
        if record and (record.own or record.left_at):
            return self.merged.nothing
        if record and record.held_at:
            return release(self.objects, record.held_at).original(record.base_name or name)
        return self.merged.original(name)

    def waiting(self, name: str) -> Original:
        """The upstream version that a held skill has yet to take."""
        base = self.base(name)
        return base.successor(self.merged) if base else self.merged.original(name)

    def state(self, name: str) -> State:
        base = self.base(name)
        if not base:
            return "own"
        return "fork" if base.entry != self.entry(name) or self.has_fork_commit(name) else "vendored"

    def origin(self, name: str) -> Original:
        """The skill's base, or the last that it had before upstream deleted it."""
        record = self.record(name)
        if record and record.left_at:
            return release(self.objects, record.left_at).original(record.base_name or name)
        return self.base_by(record, name)

    def aliases(self, name: str) -> list[str]:
        """The skill's name, then its earlier ones."""
        return list(dict.fromkeys([name, *self.origin(name).names]))

    def name_of(self, name: str, past: "Revision") -> str:
        """What the skill that `past` calls `name` is called here."""
        target = past.origin(name).successor(self.merged)
        if not target:
            return name
        return next((held for held in self.holds() if self.waiting(held) == target), target.name)

    def held(self) -> list[str]:
        return sorted({*self.holds(), *self.tree.children(layout.CONFLICTS)})

    def unsettled(self) -> list[str]:
        """The held skills that wait for a person. One whose update was declined does not."""
        waiting = (name for name, record in self.holds().items() if not record.declined)
        return sorted({*waiting, *self.tree.children(layout.CONFLICTS)})

    def held_because(self, name: str) -> str:
        """Empty unless a conflict with upstream, or with another machine, waits for `resolve`."""
        if disputes := self.tree.children(f"{layout.CONFLICTS}/{name}"):
            return UNMERGED if min(disputes) == layout.ATTACHING else DISPUTED
        record = self.record(name)
        return (record.held_because or "it conflicts with upstream") if record and record.held_at else ""

    def is_pinned(self, name: str) -> bool:
        return self.tree.entry(f"{layout.PINNED}/{name}") is not None

    def is_disabled(self, name: str) -> bool:
        return self.tree.entry(f"{layout.DISABLED}/{name}") is not None

    def is_quarantined(self, name: str) -> bool:
        return self.tree.entry(f"{layout.QUARANTINE}/{name}") is not None
