"""Merge the vendor branch into an agent's, skill by skill. What cannot be merged is held."""

from dataclasses import dataclass, field, replace
from typing import Literal

from skillforge.core.files import File
from skillforge.core.text import count
from skillforge.library import forks
from skillforge.library.cautions import cautions, new_powers
from skillforge.library.forks import Changes
from skillforge.library.records import ABSENT, fork_path
from skillforge.library.shelf import Release, Shelf, release, skill_path
from skillforge.merge import Resolver
from skillforge.store.message import HUMAN, Message
from skillforge.store.setup import FORMAT_FILE
from skillforge.store.transaction import Transaction

Result = Literal[
    "added", "taken", "merged", "renamed", "held", "declined", "removed", "kept", "stays deleted"
]


@dataclass(frozen=True)
class Outcome:
    """What an update did with one skill."""

    name: str
    result: Result
    detail: str = ""
    renamed_from: str = ""
    review: list[str] = field(default_factory=list)  # where more than a line merge was needed
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Policy:
    resolver: Resolver | None = None
    hold_scripts: bool = False
    actor: str = HUMAN
    trailers: dict[str, str] = field(default_factory=dict)


def merge_vendor(transaction: Transaction, policy: Policy, target: str | None = None) -> list[Outcome]:
    """Merge `target` (by default the tip of `vendor`) and retry every held skill."""
    shelf = Shelf.of(transaction)
    upstream = release(transaction.objects, target or transaction.vendor)
    before, after = shelf.merged.tree.children("skills"), upstream.tree.children("skills")
    names = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    names |= shelf.holds().keys()

    successors = {name: upstream.successor(name, shelf.base(name)) for name in names}
    arriving = {new for old, new in successors.items() if new != old and not shelf.entry(new)}
    changes: Changes = {path: upstream.tree.entry(path) for path in ("bundles", FORMAT_FILE)}
    changes |= {fork_path(name): None for name in arriving}
    outcomes = []
    for name in sorted(names - arriving):
        outcome, change = _Skill(transaction, shelf, name, upstream, policy).merge()
        changes |= change
        outcomes += [outcome] if outcome else []

    is_new = shelf.merged.commit != upstream.commit
    if is_new or transaction.changes_anything(changes):
        message = _message(shelf.merged, upstream, outcomes, policy)
        transaction.commit(changes, message, merge=upstream.commit if is_new else None)
    return outcomes


class _Skill:
    """One skill's three versions, and the row of the update table that they fall in."""

    def __init__(
        self, transaction: Transaction, shelf: Shelf, name: str, upstream: Release, policy: Policy
    ) -> None:
        self.transaction, self.shelf, self.upstream, self.policy = transaction, shelf, upstream, policy
        self.name = name
        self.base = shelf.base(name)
        self.successor = upstream.successor(name, self.base)
        self.record = shelf.record(name)

    def merge(self) -> tuple[Outcome | None, Changes]:
        name, theirs = self.name, self.upstream.entry(self.successor)
        if self.record and self.record.declined == (theirs.id if theirs else ABSENT):
            return Outcome(name, "declined", "this version was reverted; `resolve` takes it after all"), {}
        if theirs == self.base.entry(name) and self.successor == name:
            return None, {fork_path(name): self._released() if theirs else None}
        if self.shelf.entry(name) is None and self.base.entry(name):
            outcome = Outcome(name, "stays deleted", "upstream changed it; `restore` brings it back")
            return outcome if theirs else None, {fork_path(name): None}
        outcome, changes = self._take() if theirs else self._drop()
        if stray := self._stray_in_the_way(changes):
            outcome, changes = self._hold(f"{stray} is uncommitted ({self.transaction.left_alone[stray]})")
        if theirs:
            found = cautions(self.base.folder(name), self.upstream.folder(self.successor))
            outcome = replace(outcome, warnings=found)
        return outcome, changes

    def _drop(self) -> tuple[Outcome, Changes]:
        name, has_bundle = self.name, self.base.bundle_of(self.name) in self.upstream.bundles
        why = "upstream deleted it" if has_bundle else "its bundle was removed"
        if forks.differs_from_original(self.shelf, name, self.shelf.folder(name)):
            return Outcome(name, "kept", f"{why}; it is now your own"), {fork_path(name): None}
        return Outcome(name, "removed", why), forks.removal(name)

    def _take(self) -> tuple[Outcome, Changes]:
        name, new, shelf = self.name, self.successor, self.shelf
        ours, theirs, had_base = shelf.entry(name), self.upstream.entry(new), bool(self.base.entry(name))
        if new != name and shelf.entry(new):
            return self._hold(f"upstream renamed it to {new}, and you have a skill of that name")
        if ours and not had_base and ours != theirs:
            return self._hold("upstream added a different skill of this name")
        if self.policy.hold_scripts and (
            powers := new_powers(self.base.folder(name), self.upstream.folder(new))
        ):
            return self._hold(f"update.hold_scripts is on, and upstream {powers[0]}")

        changes = forks.renaming(shelf, name, new) | {
            skill_path(new): theirs,
            fork_path(new): self._released(),
        }
        outcome = Outcome(new, "taken" if had_base else "added")
        if shelf.state(name) == "fork":
            merge = forks.merge_upstream(shelf, name, shelf.folder(name), self.upstream, self.policy.resolver)
            if not merge.clean:
                return self._hold(forks.describe_conflicts(merge))
            changes[skill_path(new)] = merge.files
            outcome = Outcome(new, "merged", review=merge.review)
        if new != name:
            detail = f"was {name}" + ("; your changes followed" if outcome.result == "merged" else "")
            outcome = replace(outcome, result="renamed", detail=detail, renamed_from=name)
        return outcome, changes

    def _hold(self, because: str) -> tuple[Outcome, Changes]:
        record = forks.held_record(self.shelf, self.name, self.base, because)
        return Outcome(self.name, "held", because), {fork_path(self.name): record}

    def _released(self) -> File | None:
        return forks.released_record(self.shelf, self.name, self.upstream, self.successor)

    def _stray_in_the_way(self, changes: Changes) -> str:
        folders = (f"{skill_path(self.name)}/", f"{skill_path(self.successor)}/")
        if not any(f"{path}/".startswith(folders) for path in self.transaction.left_alone):
            return ""
        return self.transaction.in_the_way(
            self.shelf.tree.changed_paths(self.shelf.tree.with_changes(changes))
        )


def _message(before: Release, after: Release, outcomes: list[Outcome], policy: Policy) -> Message:
    names = sorted(before.bundles.keys() | after.bundles.keys())
    moved = [
        name
        for name in names
        if before.tree.entry(f"bundles/{name}.toml") != after.tree.entry(f"bundles/{name}.toml")
    ]
    moved = moved or sorted({after.bundle_of(outcome.name) for outcome in outcomes} - {""})
    versions = [
        f"{name} {after.bundles[name].commit[:7]}".strip()
        if name in after.bundles
        else f"the removal of {name}"
        for name in moved
    ]
    changed = [outcome for outcome in outcomes if outcome.result != "declined"]
    held = sum(outcome.result == "held" for outcome in outcomes)
    subject = f"Merge {', '.join(versions) or 'vendor'}" + (
        f", holding {count(held, 'skill')}" if held else ""
    )
    lines = []
    for outcome in outcomes:
        lines.append(
            f"- {outcome.name}: {outcome.result}" + (f" ({outcome.detail})" if outcome.detail else "")
        )
        lines += [f"- {outcome.name}: review {place}" for place in outcome.review]
        lines += [f"- {outcome.name}: warning, upstream {warning}" for warning in outcome.warnings]
    skills = tuple(outcome.name for outcome in changed)
    why = "\n".join(lines) or "No skill changed."
    return Message(subject, "merge", skills, why, policy.actor, trailers=policy.trailers)
