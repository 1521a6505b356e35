"""An agent's proposals. Each is a branch that never moves, and a trailer on the agent's branch closes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.library.proposed import Proposed
from skillforge.library.shelf import Shelf
from skillforge.store.broken import UNREADABLE, branches_with_broken
from skillforge.store.history import log
from skillforge.store.message import Commit, Message
from skillforge.store.store import Store
from skillforge.store.transaction import Transaction

TRAILER = "Proposal"
_ID_LENGTH = 8

Verdict = Literal["approved", "rejected", "expired"]


class QueueFullError(SkillforgeError):
    """The newcomer is turned away, so that a flood cannot push out what a person has yet to see."""


@dataclass(frozen=True)
class Filed:
    """`commit` is None if the branch cannot be read, and `change` if it shares no history with ours."""

    id: str
    commit: Commit | None
    change: Proposed | None
    closing: Commit | None

    @property
    def verdict(self) -> Verdict | None:
        if self.closing is None:
            return None
        if self.closing.op != "reject":
            return "approved"
        return "expired" if self.closing.by_machine else "rejected"

    @property
    def summary(self) -> str:
        return self.commit.subject if self.commit else "(unreadable)"

    def damage(self) -> str:
        if self.change:
            return self.change.fault()
        return "it shares no history with this agent" if self.commit else "git cannot read its branch"


class Queue:
    def __init__(self, store: Store, agent: str, shelf: Shelf) -> None:
        self._store, self._agent, self._shelf = store, agent, shelf

    def branch(self, proposal: str = "") -> str:
        return f"proposal/{self._agent}/{proposal}"

    @cached_property
    def _tips(self) -> dict[str, str]:
        prefix = self.branch()
        return {
            name.removeprefix(prefix): tip for name, tip in branches_with_broken(self._store, prefix).items()
        }

    @cached_property
    def _closings(self) -> dict[str, Commit]:
        shelf = self._shelf
        commits = log(shelf.objects.path, shelf.commit, f"^{shelf.vendor}", grep=f"^{TRAILER}: ")
        return {commit.trailers.get(TRAILER, ""): commit for commit in reversed(commits)}

    def all(self) -> list[Filed]:
        """Oldest first."""
        return self._sorted(list(self._tips))

    def waiting(self) -> list[Filed]:
        return self._sorted([name for name in self._tips if name not in self._closings])

    def rejected(self) -> list[Filed]:
        """Those that a person turned down, and whose content can still be read."""
        closed = [(name, self._closings[name]) for name in self._tips if name in self._closings]
        names = [name for name, closing in closed if closing.op == "reject" and not closing.by_machine]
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

    def check_has_room(self, change: Proposed, most: int) -> None:
        waiting = self.waiting()
        if len(waiting) >= most:
            raise QueueFullError(
                f"The queue of proposals is full ({len(waiting)} wait).",
                "Approve or reject some: `skillforge proposals list`.",
            )
        if twin := _twin(change, [filed for filed in waiting if not filed.damage()]):
            raise SkillforgeError(f"The same change already waits as proposal {twin.id}.")

    def _sorted(self, names: list[str]) -> list[Filed]:
        return sorted(map(self._read, names), key=lambda filed: filed.commit.time if filed.commit else 0)

    def _read(self, name: str) -> Filed:
        shelf, closing = self._shelf, self._closings.get(name)
        unreadable = Filed(name, None, None, closing)
        try:
            if not (self._tips[name] and (tip := shelf.objects.resolve(self._tips[name]))):
                return unreadable
            base = shelf.objects.merge_base(shelf.commit, tip)
            change = Proposed(shelf.at(base), shelf.at(tip)) if base else None
            for path in change.paths if change else ():
                shelf.objects.tree(tip).file(path)
            return Filed(name, shelf.objects.commit(tip), change, closing)
        except UNREADABLE:
            return unreadable


def main_commit(trial: Transaction) -> Commit:
    """Of the commits on a side line, the first with evidence, or else the first that is no fork."""
    commits = [trial.objects.commit(trial.head)]
    while commits[0].parents[0] != trial.start:
        commits.insert(0, trial.objects.commit(commits[0].parents[0]))
    return min(commits, key=lambda commit: ("Evidence" not in commit.trailers, commit.op == "fork"))


def as_one_commit(trial: Transaction) -> tuple[str, str]:
    """The id and commit of a proposal that holds all that was committed on a side line."""
    main = main_commit(trial)
    author = f"skillforge {main.actor}"
    commit = trial.objects.write_commit(trial.tree, [trial.start], main.text, trial.clock(), author)
    return commit[:_ID_LENGTH], commit


def approve(transaction: Transaction, filed: Filed) -> str:
    """It stays a machine's commit: approval must not reset the gate's reference, or lift a pin."""
    if (damage := filed.damage()) or not (filed.commit and filed.change):
        raise SkillforgeError(f"{damage[:1].upper()}{damage[1:]}.")
    commit = filed.commit
    trailers = {key: value for key, value in commit.trailers.items() if key not in ("Op", "Actor", "Skills")}
    message = Message(
        commit.subject,
        commit.op if commit.op in ("create", "reflect", "curate", "consolidate", "remove") else "edit",
        why=reasons(commit),
        actor=commit.actor if commit.by_machine else "agent",
        quote=commit.quote,
        trailers=trailers | {TRAILER: filed.id},
    )
    return filed.change.apply(transaction, message)


def reject(transaction: Transaction, filed: Filed, why: str) -> str:
    message = Message(f'Reject "{filed.summary}"', "reject", why=why, trailers={TRAILER: filed.id})
    return transaction.commit({}, message)


def expire(transaction: Transaction, waiting: list[Filed], days: int) -> list[str]:
    """A damaged proposal has no date to trust, and waits for a person to see it."""
    cutoff = transaction.clock() - days * 86400
    old = [filed for filed in waiting if filed.commit and filed.commit.time < cutoff and not filed.damage()]
    for filed in old:
        why = (
            f"It waited for over {days} days. `skillforge proposals approve --reopen {filed.id}` applies it."
        )
        trailers = {TRAILER: filed.id}
        transaction.commit(
            {}, Message(f'Expire "{filed.summary}"', "reject", (), why, "curator", trailers=trailers)
        )
    return [filed.id for filed in old]


def reasons(commit: Commit) -> str:
    """The body without its quotation."""
    return "\n".join(line for line in commit.body.split("\n") if not line.startswith("> ")).strip()


def _twin(change: Proposed, others: list[Filed]) -> Filed | None:
    return next((filed for filed in others if filed.change and filed.change.gist == change.gist), None)
