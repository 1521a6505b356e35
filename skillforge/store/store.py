"""The library's repository, and the one way to change it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from skillforge.core.config import Config
from skillforge.core.errors import BusyError, SkillforgeError, unknown
from skillforge.core.home import Home
from skillforge.core.lazy import LazyModule
from skillforge.core.locks import file_lock, holding
from skillforge.core.paths import checked_name
from skillforge.core.text import count
from skillforge.store import claims, setup
from skillforge.store.git import git
from skillforge.store.packs import pack_if_due
from skillforge.store.publish import Move, OvertakenError, journal_path, publish, recover
from skillforge.store.transaction import Transaction
from skillforge.store.worktree import Status, Worktree

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from skillforge.store import damage, objects
    from skillforge.store.objects import Objects, Tree
else:  # a cached `list` needs neither, and `objects` loads pygit2
    damage = LazyModule("skillforge.store.damage")
    objects = LazyModule("skillforge.store.objects")

VENDOR = "vendor"
DEFAULT_AGENT = "default"
_ATTEMPTS = 20

T = TypeVar("T")


class EditRules(NamedTuple):
    """What a worktree's uncommitted files mean, which depends on what the library keeps on a branch."""

    folders: tuple[str, ...]  # edits elsewhere are never committed
    commit_edits: Callable[[Transaction, Worktree, Status], None]
    is_emptied: Callable[[Worktree, Status], bool]
    damaged_records: Callable[[Worktree, Status], list[str]]


class Store:
    """One home's repository. `write` changes an agent's branch, and `draft` only reads it."""

    def __init__(
        self,
        home: Home,
        rules: EditRules,
        clock: Callable[[], float] = time.time,
        wait: float = 120,
        on_repair: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.home = home
        self.rules = rules
        self.clock = clock
        self.wait = wait  # seconds, for the library lock
        self._on_repair = on_repair
        self.changes: dict[str, str] = {}  # what has been done so far, to tell of should a later step fail

    def exists(self) -> bool:
        """Whether there is a library, even one whose repository has gone: no empty one may replace that."""
        return self.home.repository.is_dir() or any(self.home.agents.glob("[!.]*/.git"))

    @cached_property
    def objects(self) -> "Objects":
        if not self.exists():
            raise SkillforgeError(
                f"There is no library at {self.home.root} yet.",
                "Start one with `skillforge add SOURCE`, `import DIR` or `new NAME`.",
            )
        with suppress(OSError):
            if not (self.home.repository / "HEAD").stat().st_size:  # libgit2 would open it, and git not
                setup.rewrite_own_files(self.home.repository)
        return self._opening(lambda: objects.Objects(self.home.repository))

    @cached_property
    def drafts(self) -> "Objects":
        """The library's objects and those of its drafts, which are kept out of the repository."""
        return objects.Drafts(self.objects.path)

    def _opening(self, read: Callable[[], T]) -> T:
        """Read the repository, once more if files of our own were all that was wrong with it."""
        try:
            return read()
        except SkillforgeError as error:
            if setup.rewrite_own_files(self.home.repository):
                with suppress(SkillforgeError):
                    return read()
            raise damage.unreadable(self.home, error.message.rstrip(".")) from error

    def branches(self, prefix: str = "") -> dict[str, str]:
        """Tips by branch name, read without loading libgit2."""
        if not self.exists():
            return {}
        command = ("for-each-ref", "--format=%(refname:strip=2) %(objectname)", f"refs/heads/{prefix}")
        listing = self._opening(lambda: git(self.home.repository, *command))
        return dict(line.split(" ") for line in listing.splitlines())

    def agents(self) -> list[str]:
        """Return the agents' names, even where a branch is lost, so that none is passed over or made anew."""
        named = {branch.removeprefix("agent/") for branch in self.branches("agent/")}
        folders = (*self.home.agents.glob("[!.]*"), *self.home.repository.glob("worktrees/*"))
        others = {folder.name for folder in folders} - named
        return sorted(named | {name for name in others if self.worktree(name).was_made()})

    def has_agent(self, agent: str) -> bool:
        """Whether `agents` would list it, asked without starting git."""
        worktree = Worktree(self.home, agent)
        if not self.exists() or worktree.other_spelling():
            return False
        return worktree.was_made() or self.tip(worktree.branch) is not None

    def tip(self, branch: str) -> str | None:
        return self.objects.resolve(f"refs/heads/{branch}")

    def vendor(self) -> str:
        """Return the tip of `vendor`, or refuse a library that is damaged or of a newer format."""
        tip = self.tip(VENDOR)
        if tip is None:
            self.branches()  # which says so if no branch can be read
            raise damage.lost_vendor(self.home, self.objects)
        setup.check_format(self.objects.tree(tip), "This library")
        return tip

    def root(self) -> str:
        """The commit with which every library starts."""
        return git(self.home.repository, "rev-list", "--max-parents=0", self.vendor()).split()[0]

    def worktree(self, agent: str) -> Worktree:
        """Return the agent's worktree, unless a disk that ignores case would give another agent's."""
        worktree = Worktree(self.home, agent)
        if other := worktree.other_spelling():
            raise SkillforgeError(
                f"There is no agent named '{agent}', and this disk cannot tell that name from '{other}'.",
                f"Did you mean '{other}'?",
            )
        return worktree

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return file_lock(self.home.root / "library.lock")

    @contextmanager
    def locked(self, wait: float | None = None) -> Iterator[None]:
        """Hold the library lock, with the library made and any interrupted change undone. Re-entrant."""
        self.home.create()
        busy = BusyError("Another skillforge process is changing the library.", "Try again soon.")
        with holding(self._lock, self.wait if wait is None else wait, busy):
            if not self.exists():
                setup.create_repository(self.home)
            self.vendor()
            if aside := recover(self.home, self.objects):
                self._on_repair(
                    f"The journal of an interrupted change was damaged, and is now {aside}. "
                    "Any file that the change had written counts as a hand edit."
                )
            setup.configure(self.home.repository)
            yield

    def write(self, agent: str, build: Callable[[Transaction], T]) -> T:
        """Commit the worktree's edits and whatever `build` adds, all or nothing.

        `build` runs again if a person commits or edits meanwhile, so it must have no other effect.
        """
        with self.locked():
            worktree, last_try = self.ready(agent), None
            for _ in range(_ATTEMPTS):
                made = claims.claims_made(self.home, agent)
                transaction = self.at(worktree.branch)
                status = self.refilled_status(worktree, transaction.tree)
                if obstacle := worktree.obstacle(status):
                    raise obstacle
                self.rules.commit_edits(transaction, worktree, status)
                result = build(transaction)
                if transaction.head != transaction.start:
                    move = Move(
                        worktree.branch, transaction.start, transaction.head, agent, transaction.snapshot
                    )
                    try:
                        publish(self.home, self.objects, move)
                    except OvertakenError as error:
                        this_try = (error.path, error.found, self.objects.tree(move.snapshot).id)
                        if error.path and this_try == last_try:
                            raise worktree.hidden_edit(error.path) from None
                        last_try = this_try
                        continue
                    pack_if_due(self.home.repository)
                with suppress(OSError):
                    claims.forget(self.home, agent, made)
                return result
        raise BusyError(f"Files in {worktree.path} kept changing during the write.", "Try again.")

    def draft(self, agent: str, keep: bool = False) -> Transaction:
        """A transaction that is never published: for reading, and for dry runs. It holds no lock.

        Its objects stay out of the repository, unless `keep` says that a change will be built from them.
        """
        worktree = self.worktree(agent)
        self.vendor()
        if journal_path(self.home).exists():
            with self.locked():
                pass
        if self.tip(worktree.branch) is None:
            self._check_may_create(agent)
            return self.at(VENDOR, keep)
        transaction = self.at(worktree.branch, keep)
        if worktree.is_attached():
            status = self._opening(worktree.status)
            transaction.obstacle = worktree.obstacle(status)
            if not (transaction.obstacle or self.rules.is_emptied(worktree, status)):
                self.rules.commit_edits(transaction, worktree, status)
        return transaction

    def check_writable(self, agent: str) -> None:
        """Refuse if nothing may be committed for the agent, before a command changes `vendor` in vain."""
        worktree = self.ready(agent)
        if obstacle := worktree.obstacle(worktree.status()):
            raise obstacle

    def state_key(self, agent: str) -> str | None:
        """The tips of the agent's branch and `vendor`, if they alone say what the worktree holds."""
        worktree, tips = self.worktree(agent), self.branches()
        if not worktree.is_attached() or journal_path(self.home).exists():
            return None
        if any(path.partition("/")[0] in self.rules.folders for path in worktree.status().changed):
            return None
        return f"{tips.get(worktree.branch)} {tips.get(VENDOR)}"

    def at(self, revision: str, keep: bool = True) -> Transaction:
        """A transaction on a branch or commit, without regard to any worktree. `keep` is as for `draft`."""
        source, head = self.objects if keep else self.drafts, self.tip(revision)
        if head is None and revision.startswith("agent/"):
            self.check_not_lost(revision.removeprefix("agent/"))
        vendor = self.vendor()
        return Transaction(source, head or source.commit(revision).id, vendor, self.clock, self._machine)

    def _machine(self) -> str:
        """The name for commits. Empty while the settings are unreadable, as they may hide the real one."""
        from socket import gethostname

        with suppress(SkillforgeError):
            return Config(self.home, DEFAULT_AGENT).sync.machine or gethostname().partition(".")[0]
        return ""

    def move(self, branch: str, old: str | None, new: str) -> None:
        """Create or advance a branch that has no worktree, provided that it is still at `old`."""
        with self.locked():
            if old is None and branch.startswith("agent/"):
                self.check_not_lost(branch.removeprefix("agent/"))
            try:
                publish(self.home, self.objects, Move(branch, old, new))
            except OvertakenError:
                raise BusyError(f"The branch {branch} changed meanwhile.", "Try again.") from None
            self.note_move(branch, new)

    def note_move(self, branch: str, tip: str) -> None:
        self.changes[branch] = f"{tip[:10]} was committed to {branch}"

    def delete_branch(self, branch: str) -> None:
        with self.locked():
            git(self.home.repository, "update-ref", "-d", f"refs/heads/{branch}")
            self.changes[branch] = f"the branch {branch} was deleted"

    def ready(self, agent: str) -> Worktree:
        """The agent's worktree, made or mended if need be."""
        worktree = self.worktree(agent)
        with self.locked():
            if self.tip(worktree.branch) is None:
                self._check_may_create(agent)
                self.move(worktree.branch, None, self.vendor())
                del self.changes[worktree.branch]  # nobody asked for it, and it holds nothing new
            if worktree.is_attached():
                worktree.mend_index()
            else:
                self._say_refilled(worktree, worktree.attach(self.objects, self.at(worktree.branch).head))
        return worktree

    def refilled_status(self, worktree: Worktree, tree: "Tree") -> Status:
        """The worktree's status, after checking its files out again if it was emptied."""
        status = worktree.status()
        if worktree.obstacle(status) or not self.rules.is_emptied(worktree, status):
            return status
        self._say_refilled(worktree, worktree.check_out_missing(tree, status.missing))
        status = worktree.status()
        if self.rules.is_emptied(worktree, status):
            raise worktree.hidden_edit(status.missing[0])
        return status

    def _say_refilled(self, worktree: Worktree, paths: list[str]) -> None:
        if paths:
            self._on_repair(
                f"Checked out again {count(len(paths), 'file')} that {worktree.path} had lost. "
                "To take a skill away, use `skillforge remove NAME`."
            )

    def check_not_lost(self, agent: str) -> None:
        """Refuse if the agent has had a branch and it is now missing or unreadable."""
        worktree = self.worktree(agent)
        had_branch = worktree.was_made() or (self.home.repository / "refs/heads" / worktree.branch).is_file()
        if had_branch and self.tip(worktree.branch) is None:
            raise damage.lost_agent(self.home, self.objects, agent)

    def _check_may_create(self, agent: str) -> None:
        """Refuse to make an agent unasked, except the first and the default: another may be a typo."""
        agents = self.agents()
        self.check_not_lost(agent)
        if agents and agent not in (DEFAULT_AGENT, *agents):
            error = unknown("agent", agent, agents, "skillforge agent list")
            raise SkillforgeError(error.message, f"{error.hint} `skillforge agent new {agent}` makes it.")


def agent_named(name: str | None) -> str:
    """Return the agent to act for: the one given, else `$SKILLFORGE_AGENT`, else the default."""
    return checked_name(name or os.environ.get("SKILLFORGE_AGENT") or DEFAULT_AGENT, "agent")
