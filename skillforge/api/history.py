"""Read the agent's history, and undo part of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from skillforge.api.core import Core
from skillforge.core.errors import SkillforgeError
from skillforge.core.paths import checked_name
from skillforge.store.message import Commit, iso_time

if TYPE_CHECKING:
    from skillforge.library.explain import FileDiff, Origin
    from skillforge.library.revert import Reverted
    from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class Change:
    commit: str
    date: str
    subject: str
    op: str
    actor: str
    skills: list[str]
    body: str
    quote: str  # the evidence's words
    evidence: str | None  # its conversation and turn
    run: str | None
    model: str | None
    reverted: bool

    @classmethod
    def of(cls, commit: Commit, reverted: bool = False) -> Change:
        evidence, run, model = map(commit.trailers.get, ("Evidence", "Run", "Model"))
        return cls(
            *(commit.id, iso_time(commit.time), commit.subject, commit.op, commit.actor, commit.skills),
            *(commit.body, commit.quote, evidence, run, model, reverted),
        )


@dataclass(frozen=True)
class LineOrigin(Change):
    path: str
    line: int
    text: str


class History(Core):
    def log(self, name: str | None = None, limit: int | None = None, skip: int = 0) -> list[Change]:
        """The agent's commits, newest first. `name` may also be a skill that was removed."""
        from skillforge.library.revert import undone
        from skillforge.library.timeline import Timeline
        from skillforge.store.history import log

        if not self._store.exists() and name is None:
            return []
        shelf = self._shelf()
        committed = shelf.at(self._store.tip(f"agent/{self.agent}") or shelf.vendor)
        if name is None:
            commits = log(shelf.objects.path, committed.commit, limit=limit, skip=skip)
        else:
            commits = Timeline(committed, checked_name(name)).everything()[skip:][:limit]
            if not commits:
                shelf.existing(name)
        gone = undone(committed)
        return [Change.of(commit, commit.id in gone) for commit in commits]

    def diff(self, name: str) -> list[FileDiff]:
        """A fork against its base, or an own skill against its first version."""
        from skillforge.library.explain import diff_folders
        from skillforge.library.timeline import Timeline

        shelf = self._shelf()
        name = shelf.existing(name)
        base = shelf.base(name).folder(name)
        if shelf.state(name) == "own":
            timeline = Timeline(shelf, name)
            base = timeline.folder_at(timeline.changes(with_upstream=True)[-1].id)
        return diff_folders(base, shelf.folder(name))

    def why(self, name: str, text: str) -> list[LineOrigin]:
        """The commit and evidence behind each line that contains `text`. `commit` is empty if none yet."""
        from skillforge.library.explain import why

        shelf = self._shelf()
        return self._line_origins(why(shelf, shelf.existing(name), text))

    def _line_origins(self, origins: list[Origin]) -> list[LineOrigin]:
        tip = self._store.tip(f"agent/{self.agent}") or self._store.vendor()

        @cache
        def change(commit: Commit) -> Change:
            if commit.op == "snapshot" and not self._store.objects.is_ancestor(commit.id, tip):
                return replace(Change.of(commit), commit="", subject="Not yet committed", body="")
            return Change.of(commit)

        return [
            LineOrigin(**vars(change(one.commit)), path=one.path, line=one.line, text=one.text)
            for one in origins
        ]

    def revert(
        self, commit: str | None = None, run: str | None = None, why: str = "", dry_run: bool = False
    ) -> list[Reverted]:
        """Undo one commit, or every commit of a run, and keep all that came later."""
        from skillforge.library.revert import find_commit, revert, revert_run
        from skillforge.library.shelf import Shelf

        if (commit is None) == (run is None):
            raise SkillforgeError("Give either a commit or a run to revert.")

        def build(transaction: Transaction) -> list[Reverted]:
            if commit is None:
                return revert_run(transaction, run or "", why)
            # HEAD means the last commit that the user has seen, not a snapshot made just now.
            return [
                revert(transaction, find_commit(Shelf.of(transaction).at(transaction.start), commit), why)
            ]

        self._store.vendor()
        return self._write(build, dry_run)
