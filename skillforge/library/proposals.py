"""Automatic changes: which apply at once, and the queue of those that wait for `review.py`.

A proposal is a branch that never moves. A commit with its trailer, on the agent's branch, closes it.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.lazy import LazyModule
from skillforge.core.text import count
from skillforge.library import layout, workspace
from skillforge.library.context import Context, Note
from skillforge.library.history.revert import undone
from skillforge.library.instructions import add_instructions
from skillforge.library.proposed import Proposed
from skillforge.library.revision import Revision
from skillforge.store.broken import branches_with_broken
from skillforge.store.history import log
from skillforge.store.message import Commit, Message
from skillforge.store.objects import UNREADABLE
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.library.project import lessons
else:  # `status` seldom needs it
    lessons = LazyModule("skillforge.library.project.lessons")

TRAILER = "Proposal"
_ID_LENGTH = 8

Verdict = Literal["approved", "rejected", "expired"]


class QueueFullError(SkillforgeError):
    """The newcomer is turned away, so that a flood cannot push out what a person has yet to see."""


@dataclass(frozen=True)
class Submitted:
    """One of `commit` and `proposal` is set. After a dry run it names nothing that exists."""

    subject: str
    commit: str | None = None
    proposal: str | None = None


@dataclass(frozen=True)
class Filed:
    """A proposal as its branch has it.

    `commit` is None if the branch cannot be read, and `change` if it shares no history with ours.
    """

    id: str
    commit: Commit | None
    change: Proposed | None
    closing: Commit | None
    undone: bool = False

    @property
    def verdict(self) -> Verdict | None:
        if self.closing is None:
            return None
        if self.closing.op != "reject":
            return "approved"
        return "expired" if self.closing.is_automatic else "rejected"

    @property
    def summary(self) -> str:
        return self.commit.subject if self.commit else "(unreadable)"

    def damage(self) -> str:
        if self.change:
            return self.change.fault()
        return "it shares no history with this agent" if self.commit else "git cannot read its branch"


class Queue:
    """The agent's proposals, open and closed, as of `revision`, which is by default the library now."""

    def __init__(self, context: Context, revision: Revision | None = None) -> None:
        self._context, self._revision = context, revision or context.revision()

    def branch(self, proposal: str = "") -> str:
        return f"proposal/{self._context.agent}/{proposal}"

    @cached_property
    def _tips(self) -> dict[str, str]:
        prefix = self.branch()
        return {
            name.removeprefix(prefix): tip
            for name, tip in branches_with_broken(self._context.store, prefix).items()
        }

    @cached_property
    def _closings(self) -> dict[str, Commit]:
        revision = self._revision
        commits = log(revision.objects.path, revision.commit, f"^{revision.vendor}", grep=f"^{TRAILER}: ")
        # A proposal whose rejection was undone waits again.
        standing = [one for one in commits if not (one.op == "reject" and one.id in self._undone)]
        return {commit.trailers.get(TRAILER, ""): commit for commit in reversed(standing)}

    @cached_property
    def _undone(self) -> set[str]:
        return undone(self._revision)

    def all(self) -> list[Filed]:
        """Oldest first."""
        return self._sorted(list(self._tips))

    def waiting(self) -> list[Filed]:
        return [filed for filed in self.unclosed() if not self.is_merged(filed)]

    def unclosed(self) -> list[Filed]:
        return self._sorted([name for name in self._tips if name not in self._closings])

    def is_merged(self, filed: Filed) -> bool:
        """Whether it is for a project whose team has merged the same lesson meanwhile."""
        change = filed.change
        return bool(
            change
            and change.checkouts
            and not filed.damage()
            and lessons.is_merged(self._context.home, change)
        )

    def rejected(self) -> list[Filed]:
        """Those that a person turned down, and whose content can still be read."""
        closed = [(name, self._closings[name]) for name in self._tips if name in self._closings]
        names = [name for name, closing in closed if closing.op == "reject" and not closing.is_automatic]
        return [filed for filed in self._sorted(names) if not filed.damage()]

    def find(self, typed: str) -> Filed:
        """By its id, the start of it, or its branch."""
        typed = typed.removeprefix(self.branch())
        matches = [typed] if typed in self._tips else [name for name in self._tips if name.startswith(typed)]
        if typed and len(matches) > 1:
            raise SkillforgeError(f"Several proposals begin with '{typed}'.", "Give more of the id.")
        if not typed or not matches:
            raise unknown("proposal", typed, list(self._tips), "skillforge proposals list")
        return self._read(matches[0])

    def check_not_rejected(self, change: Proposed) -> None:
        if twin := _twin(change, self.rejected()):
            raise SkillforgeError(f"The same change was rejected as proposal {twin.id}.")
        if change.checkouts and (
            twin := _twin(change, [one for one in self.all() if one.verdict == "approved"])
        ):
            raise SkillforgeError(
                f"The same change went to the project's team as proposal {twin.id}.",
                f"`skillforge proposals approve --reopen {twin.id}` makes it again.",
            )

    def is_full(self) -> bool:
        return len(self._tips.keys() - self._closings.keys()) >= self._context.settings.proposals.max_open

    def check_has_room(self, change: Proposed) -> None:
        waiting = self.waiting()
        if self.is_full():
            raise QueueFullError(
                f"The queue of proposals is full ({len(waiting)} wait).",
                "Approve or reject some: `skillforge proposals list`.",
            )
        if twin := _twin(change, [filed for filed in waiting if not filed.damage()]):
            raise SkillforgeError(f"The same change already waits as proposal {twin.id}.")

    def _sorted(self, names: list[str]) -> list[Filed]:
        return sorted(map(self._read, names), key=lambda filed: filed.commit.time if filed.commit else 0)

    def _read(self, name: str) -> Filed:
        revision, closing = self._revision, self._closings.get(name)
        unreadable = Filed(name, None, None, closing)
        try:
            if not (self._tips[name] and (tip := revision.objects.resolve(self._tips[name]))):
                return unreadable
            base = revision.objects.merge_base(revision.commit, tip)
            change = Proposed.between(revision.at(base), revision.at(tip)) if base else None
            for path in change.paths if change else ():
                revision.objects.tree(tip).file(path)
            is_undone = closing is not None and closing.id in self._undone
            return Filed(name, revision.objects.commit(tip), change, closing, is_undone)
        except UNREADABLE:
            return unreadable


def submit(
    context: Context, build: Callable[[Transaction], object], dry_run: bool = False, review: bool = False
) -> Submitted:
    """Commit the automatic change that `build` makes, or file it as one proposal if the settings say so.

    `review` files it whatever they say. The commit with the evidence gives the message.
    It is refused if it was rejected before, waits already, or finds the queue full (`QueueFullError`).
    """

    def whole(transaction: Transaction) -> Submitted:
        trial = transaction.side_line()
        build(trial)
        change = Proposed.between(Revision.of(transaction), Revision.of(trial))
        if not change.paths:
            raise SkillforgeError("That changes nothing.")
        change.check_tests()
        queue, main = Queue(context, Revision.of(transaction)), _main_commit(trial, change.before.commit)
        queue.check_not_rejected(change)
        if not (review or change.checkouts or needs_review(context, change.paths)):
            transaction.move_to(trial.head)
            return Submitted(main.subject, trial.head)
        if fault := change.fault():
            raise SkillforgeError(f"That cannot be proposed: {fault}.")
        if _expire(context, transaction, queue):
            queue = Queue(context, Revision.of(transaction))
        queue.check_has_room(change)
        author = f"skillforge {main.actor}" * main.is_automatic
        commit = trial.objects.write_commit(
            trial.tree, [change.before.commit], main.text, trial.clock(), author
        )
        return Submitted(main.subject, commit, commit[:_ID_LENGTH])

    with nullcontext() if dry_run else context.store.locked():
        done = context.write(whole, dry_run)
        if done.proposal and done.commit and not dry_run:
            context.store.move(f"proposal/{context.agent}/{done.proposal}", None, done.commit)
    return Submitted(done.subject, proposal=done.proposal) if done.proposal else done


def submit_instructions(
    context: Context,
    file: str | os.PathLike[str],
    rules: Sequence[str],
    message: Message,
    dry_run: bool = False,
    review: bool = False,
) -> Submitted:
    """Add rules to a real instruction file: as a proposal, unless the settings let this agent apply them."""
    path, text = workspace.mirror_file(context, file, dry_run)
    return submit(context, lambda tx: add_instructions(tx, path, text, rules, message), dry_run, review)


def needs_review(context: Context, paths: Sequence[str]) -> bool:
    """Whether an automatic change to these paths of the library must wait for a person."""
    settings = context.settings
    is_held = context.agent not in settings.instructions.auto_apply_for
    return settings.autonomy == "review" or (
        is_held and any(layout.is_in(p, layout.WORKSPACE) for p in paths)
    )


def expire(context: Context) -> list[str]:
    """Close the proposals that have waited too long, and return their ids."""
    if not context.store.branches(f"proposal/{context.agent}/"):
        return []
    return context.write(lambda tx: _expire(context, tx, Queue(context, Revision.of(tx))))


def status_notes(context: Context, revision: Revision) -> list[Note]:
    queue = Queue(context, revision)
    if not (waiting := queue.waiting()):
        return []
    text = f"{count(len(waiting), 'proposal')} to review" + "; the queue is full" * queue.is_full()
    return [Note("proposals", text, "skillforge proposals list")]


def _main_commit(trial: Transaction, start: str) -> Commit:
    """Of the commits on a side line, the first with evidence, or else the first that is no fork."""
    commits = [trial.objects.commit(trial.head)]
    while commits[0].parents[0] != start:
        commits.insert(0, trial.objects.commit(commits[0].parents[0]))
    return min(commits, key=lambda commit: ("Evidence" not in commit.trailers, commit.op == "fork"))


def _expire(context: Context, transaction: Transaction, queue: Queue) -> list[str]:
    """Close the old proposals, and those that a team has merged.

    A damaged one has no date to trust, and waits for a person to see it.
    """
    merged = list(filter(queue.is_merged, queue.unclosed()))
    for filed in merged:
        why, trailers = "Its project has the same lesson already.", {TRAILER: filed.id}
        transaction.commit(
            {}, Message(f'Close "{filed.summary}"', "approve", (), why, "curator", trailers=trailers)
        )
    days = context.settings.proposals.expire_days
    cutoff = transaction.clock() - days * 86400
    old = [one for one in queue.waiting() if one.commit and one.commit.time < cutoff and not one.damage()]
    for filed in old:
        why = (
            f"It waited for over {days} days. `skillforge proposals approve --reopen {filed.id}` applies it."
        )
        trailers = {TRAILER: filed.id}
        transaction.commit(
            {}, Message(f'Expire "{filed.summary}"', "reject", (), why, "curator", trailers=trailers)
        )
    return [filed.id for filed in (*merged, *old)]


def _twin(change: Proposed, others: list[Filed]) -> Filed | None:
    alike = (one for one in others if one.change and one.change.checkouts[-1:] == change.checkouts[-1:])
    return next((filed for filed in alike if filed.change and filed.change.gist == change.gist), None)
