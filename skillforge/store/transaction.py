"""Commits being built on a branch. None of them is seen until the store publishes the last."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.store.collisions import new_collision
from skillforge.store.message import HUMAN, Message

if TYPE_CHECKING:
    from skillforge.store.objects import Changes, Objects, Tree


class Transaction:
    """A line of new commits from a branch's tip. `tree` and `head` are those of the latest."""

    def __init__(
        self,
        objects: "Objects",
        head: str,
        vendor: str,
        clock: Callable[[], float],
        machine: Callable[[], str] = str,
    ) -> None:
        self.objects = objects
        self.start = head  # the branch's tip when this began
        self.snapshot = head  # the same, with the worktree's uncommitted edits
        self.head = head
        self.tree: Tree = objects.tree(head)
        self.vendor = vendor
        self.left_alone: dict[str, str] = {}  # uncommitted paths, and why
        self.obstacle: SkillforgeError | None = None  # of a draft: what would stop a write now
        self.clock = clock
        self._machine = machine  # gives this machine's name

    def commit(self, changes: "Changes", message: Message, merge: str | None = None) -> str:
        """Add a commit, with `merge` as its second parent, and return its id."""
        # A person is the author of their own commits. An approved proposal keeps those who filed it.
        person = "" if message.actor == HUMAN else self.objects.person
        origin = {} if "Machine" in message.trailers else {"Person": person, "Machine": self._machine()}
        message = replace(message, trailers=message.trailers | origin)
        return self._add(changes, [self.head, merge] if merge else [self.head], str(message), message.actor)

    def amend(self, changes: "Changes", trailers: Mapping[str, str] | None = None) -> str:
        """Add files and trailers to the commit that was just made, and return its new id."""
        if self.head == self.snapshot:
            raise ValueError("This transaction has made no commit to amend.")
        last = self.objects.commit(self.head)
        return self._add(changes, list(last.parents), last.text_with(trailers or {}), last.actor)

    def _add(self, changes: "Changes", parents: list[str], text: str, actor: str) -> str:
        tree = self.tree.with_changes(changes)
        if self.left_alone and (path := self.in_the_way(self.tree.changed_paths(tree))):
            raise SkillforgeError(
                f"{path} is uncommitted ({self.left_alone[path]}), and this change would overwrite it.",
                "Correct that file or move it away, then try again.",
            )
        if pair := new_collision(self.objects, tree, parents, filter(changes.get, changes)):
            raise SkillforgeError(
                f"{pair[1]} differs from {pair[0]} only in case or in how an accent is encoded, "
                "so on macOS they would be one file.",
                "Rename or remove one of them.",
            )
        author = "" if actor == HUMAN else f"skillforge {actor}"
        self.head = self.objects.write_commit(tree, parents, text, self.clock(), author)
        self.tree = tree
        return self.head

    def changes_anything(self, changes: "Changes") -> bool:
        return self.tree.with_changes(changes).id != self.tree.id

    def move_to(self, commit: str) -> None:
        """Continue from a commit that descends from the branch's tip."""
        self.head, self.tree = commit, self.objects.tree(commit)

    def side_line(self) -> "Transaction":
        """A transaction from where this one stands. What is committed on it stays off the branch."""
        trial = Transaction(self.objects, self.head, self.vendor, self.clock, self._machine)
        trial.left_alone = self.left_alone
        return trial

    def in_the_way(self, paths: list[str]) -> str:
        """An uncommitted file that writing these paths would overwrite, if any."""
        for stray in self.left_alone:
            name = stray.rstrip("/")
            if any(
                path == name or path.startswith(f"{name}/") or name.startswith(f"{path}/") for path in paths
            ):
                return stray
        return ""
