"""`Context`: what every operation is given, and the one way to read and write an agent's library.

The hook and `list` import this module, so it loads the gate and the merge code only when they are used.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypeVar

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import scratch_folder
from skillforge.core.home import Home
from skillforge.core.lazy import LazyModule
from skillforge.core.paths import Scratch
from skillforge.library.hand_edits import RULES
from skillforge.store.store import VENDOR, Store

if TYPE_CHECKING:
    from skillforge.core import config
    from skillforge.library import gate, untracked
    from skillforge.library import revision as revisions
    from skillforge.library.history import reconcile
    from skillforge.library.upstream import catch_up
    from skillforge.merge import Conflict
    from skillforge.store.transaction import Transaction
else:
    config = LazyModule("skillforge.core.config")
    catch_up = LazyModule("skillforge.library.upstream.catch_up")
    gate = LazyModule("skillforge.library.gate")
    reconcile = LazyModule("skillforge.library.history.reconcile")
    revisions = LazyModule("skillforge.library.revision")
    untracked = LazyModule("skillforge.library.untracked")

T = TypeVar("T")
_MOST_FILES_NAMED = 25


@dataclass(frozen=True)
class Note:
    """One line of `status`."""

    topic: str
    text: str
    hint: str = ""
    needs_person: bool = False


class ModelResolver(Protocol):
    """Asks a model to settle conflicting prose, and remembers its answers for use under the lock."""

    failure: SkillforgeError | None

    def ask(self, conflict: Conflict) -> str | None: ...
    def recall(self, conflict: Conflict) -> str | None: ...
    def trailers(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Triggers:
    """What features do around a read or a write. `skillforge.features` fills these lists."""

    new_resolver: Callable[[Context], ModelResolver]  # for a merge that meets a conflict
    before_read: Sequence[Callable[[Context], object]] = ()
    before_write: Sequence[Callable[[Context], object]] = ()
    # Once the agent's branch has moved, by a transaction or by plain git.
    after_commit: Sequence[Callable[[Context], object]] = ()
    # Finding renamed skills takes time, so `on_rename` runs only if one of these asks for it.
    wants_renames: Sequence[Callable[[Context], bool]] = ()
    on_rename: Sequence[Callable[[Context, Mapping[str, str]], object]] = ()
    # Once a project's own skills have changed.
    after_project_change: Sequence[Callable[[Context], object]] = ()


class Context:
    """One agent's library, with this machine's settings, a clock, and someone to tell.

    `notify` tells of what needs a person, `remark` of what needs no decision, and `progress` of slow work.
    """

    def __init__(
        self,
        home: Home,
        agent: str,
        triggers: Triggers,
        *,
        on_notice: Callable[[str], None] | None = None,
        on_remark: Callable[[str], None] | None = None,
        on_progress: Callable[[str], None] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.home = home
        self.agent = agent
        self.triggers = triggers
        self.clock = clock
        self.notify = on_notice or _ignore
        self.remark = on_remark or _ignore
        self.progress = on_progress or _ignore
        self.store = Store(home, RULES, clock, on_repair=self.remark)
        self._empty = _EmptyLibrary(clock)
        self._warned: set[str] = set()

    def for_agent(self, agent: str) -> Context:
        """The same library as another agent sees it. The two share one store, and so its lock."""
        other = copy(self)
        other.agent = agent
        return other

    @property
    def branch(self) -> str:
        return f"agent/{self.agent}"

    @property
    def settings(self) -> config.Config:
        """The agent's settings, read afresh at each use, since a server outlives a change to them."""
        return config.Config(self.home, self.agent)

    @property
    def dry_store(self) -> Store:
        """The store for a dry run: an empty stand-in if there is no library yet, so that none is created."""
        return self.store if self.store.exists() else self._empty.store

    def policy(self) -> catch_up.Policy:
        update = self.settings.update
        return catch_up.Policy(hold_scripts=update.hold_scripts, disable_new=update.new_skills == "off")

    def revision(self, gated: bool = False) -> revisions.Revision:
        """The skills as the worktree has them now. `gated` is for loading them into an agent."""
        return self.read(gated)[0]

    def read(self, gated: bool = False) -> tuple[revisions.Revision, Transaction]:
        """The revision, and the draft behind it, which knows what in the worktree is uncommitted.

        If reading finds something to reconcile or quarantine, that is committed, unless the library is busy.
        """
        self._run(self.triggers.before_read)
        draft = self.store.draft(self.agent)
        if gated:
            if not self.store.worktree(self.agent).is_attached():
                self.store.ready(self.agent)
            self._reconcile_and_gate(draft)
        else:
            reconcile.reconcile(draft, self.policy)
        if draft.head != draft.snapshot:
            with suppress(BusyError):
                return self.write(revisions.Revision.of), self.store.draft(self.agent)
            return revisions.Revision.of(draft), self.store.draft(self.agent)
        return revisions.Revision.of(draft), draft

    def write(self, build: Callable[[Transaction], T], dry_run: bool = False) -> T:
        """Run `build` in one transaction on the agent's branch, after hand edits are saved and gated."""

        def whole(transaction: Transaction) -> tuple[T, list[gate.Quarantined], str, Transaction]:
            quarantined = self._reconcile_and_gate(transaction)
            prepared = transaction.head
            return build(transaction), quarantined, prepared, transaction

        self._run(self.triggers.before_write)
        if dry_run:
            return whole(self.dry_store.draft(self.agent))[0]
        with self.store.locked():
            self._move_untracked()
            result, quarantined, prepared, transaction = self.store.write(self.agent, whole)
            if transaction.head != prepared:
                self.store.note_move(self.branch, transaction.head)
            with self.warning("Files that git does not track have not yet followed their skills"):
                self._move_untracked(transaction.snapshot)
        if self._last_passed() != transaction.head:
            with suppress(OSError):
                self.home.cache.mkdir(exist_ok=True)
                (self.home.cache / f"{self.agent}.passed").write_text(transaction.head)
            with self.warning("What follows a commit was not finished"):
                self._run(self.triggers.after_commit)
        for item in quarantined:
            self.notify(
                f"Quarantined {item.name}: {'; '.join(item.reasons)}. The last good version is back; "
                f"`skillforge restore {item.name}` keeps the change after all."
            )
        return result

    def save_hand_edits(self) -> None:
        """Commit and gate what was changed by hand, and change nothing else."""
        self.write(lambda transaction: None)

    def write_vendor(self, build: Callable[[Transaction], T], dry_run: bool = False) -> tuple[T, str]:
        """Run `build` in one transaction on `vendor`, and return its result and the branch's new tip.

        A dry run does not move the branch, but its tip can still be merged by another dry run.
        """
        store = self.dry_store if dry_run else self.store
        with store.locked():
            transaction = store.at(VENDOR, keep=not dry_run)
            result = build(transaction)
            if not dry_run and transaction.head != transaction.start:
                store.move(VENDOR, transaction.start, transaction.head)
        return result, transaction.head

    def after_plain_git(self) -> None:
        """Do what follows a commit, when git itself made it. If the library is busy, files move next time."""
        if self.store.exists():
            with suppress(BusyError), self.store.locked(wait=2):
                self._move_untracked()
            self._run(self.triggers.after_commit)

    def name_left_alone(self) -> None:
        """Remark on the files in the worktree that are never committed, so that none is thought saved."""
        left_alone = self.store.draft(self.agent).left_alone
        paths = sorted(path for path, why in left_alone.items() if why is not Scratch.CACHE)
        for path in paths[:_MOST_FILES_NAMED]:
            self.remark(f"{path} stays uncommitted ({left_alone[path]}).")
        if len(paths) > _MOST_FILES_NAMED:
            self.remark(f"So do {len(paths) - _MOST_FILES_NAMED:,} more, which `skillforge status -v` names.")

    @contextmanager
    def warning(self, outcome: str) -> Iterator[None]:
        """Turn a failure into a notice, once for each cause. It is for work beside a commit that stands."""
        try:
            yield
        except (SkillforgeError, OSError) as error:
            cause = f"{error.message} {error.hint}" if isinstance(error, SkillforgeError) else f"{error}."
            if cause not in self._warned:
                self._warned.add(cause)
                self.notify(f"{outcome}: {cause}".rstrip())

    def _run(self, triggers: Sequence[Callable[[Context], object]]) -> None:
        for trigger in triggers:
            trigger(self)

    def _reconcile_and_gate(self, transaction: Transaction) -> list[gate.Quarantined]:
        reconcile.reconcile(transaction, self.policy)
        return gate.enforce(transaction, self._last_passed())

    def _last_passed(self) -> str | None:
        """The last commit known to pass the gate. It only saves work."""
        try:
            return (self.home.cache / f"{self.agent}.passed").read_text("ascii", "replace")
        except OSError:
            return None

    def _move_untracked(self, snapshot: str = "") -> None:
        """Bring untracked files into line with the agent's branch, and announce the renames on the way."""
        is_wanted = any(wants(self) for wants in self.triggers.wants_renames)
        renames = untracked.Untracked(self.store, self.agent, self.remark, is_wanted).follow(snapshot)
        if renames and is_wanted:
            for trigger in self.triggers.on_rename:
                trigger(self, renames)


class _EmptyLibrary:
    """A library in a temporary folder, made at first use and deleted with this object."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    @cached_property
    def store(self) -> Store:
        store = Store(Home(scratch_folder(self)), RULES, self._clock)
        with store.locked():
            return store


def _ignore(text: str) -> None:
    pass
