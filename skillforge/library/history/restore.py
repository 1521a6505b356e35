"""Bring back a removed skill or a quarantined copy, as a person's decision."""

from dataclasses import replace

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.library import layout
from skillforge.library.history.quarantine import copies, take_out
from skillforge.library.history.removals import last_version
from skillforge.library.history.revert import DISCARDED, revert
from skillforge.library.history.timeline import Timeline
from skillforge.library.history.undo import OverlapError
from skillforge.library.identity import with_targets
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import Policy, revived
from skillforge.library.upstream.update import caught_up
from skillforge.library.versions import Link, Version, read_version, read_versions
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction


def restore(transaction: Transaction, name: str, policy: Policy, copy: str = "") -> str:
    """`copy` is the commit that quarantined the one to restore. The skill's other copies then stay."""
    revision = Revision.of(transaction)
    if copy:
        return _one_copy(transaction, name, policy, copy)
    if revision.is_quarantined(name):
        return _from_quarantine(transaction, name, policy)
    if revision.has(name):
        raise SkillforgeError(
            f"{name} is neither removed nor quarantined.", "To undo a change to it, use `skillforge revert`."
        )
    if last := last_version(revision, _named(revision, name), policy):
        version, why = last.version, f'It was removed by {last.commit.id[:10]}, "{last.commit.subject}".'
    elif original := revision.merged.original(name):
        version, why = Version(name, original.entry, original, Link.FOLLOWS), "As upstream has it."
    else:
        raise unknown("removed or quarantined skill", name, list(revision.merged.skills), "skillforge log")
    target = version.base.successor(revision.merged)
    for other, its_target in with_targets(read_versions(revision), revision.merged):
        if target and its_target == target and revision.has(other.name) and other.entry:
            raise SkillforgeError(f"{name} is not removed: it is called {other.name} here.")
    return _put_back(transaction, name, version, policy, Message(f"Restore {name}", "revert", (name,), why))


def discard_quarantined(transaction: Transaction, name: str, copy: str = "") -> str:
    """`copy` is as for `restore`."""
    if not Revision.of(transaction).is_quarantined(name):
        raise unknown(
            "quarantined skill", name, list(transaction.tree.children(layout.QUARANTINE)), "skillforge status"
        )
    message = Message(f"Discard the quarantined copy of {name}", "remove", (name,), "It stays in history.")
    if copy:
        _, others = take_out(Revision.of(transaction), name, copy)
        return transaction.commit(others, replace(message, trailers={DISCARDED: copy}))
    return transaction.commit({f"{layout.QUARANTINE}/{name}": None}, message)


def _named(revision: Revision, name: str) -> Version:
    """The removed skill of upstream's that has or had this name, or else whichever skill had it last."""
    absent = [
        one for one in read_versions(revision) if not revision.has(one.name) and one.link is not Link.AWAITED
    ]
    found = [one for one in absent if one.base and name in (one.name, *one.base.names)]
    if any(one.link is Link.AWAITED and one.name == name for one in read_versions(revision)) or not found:
        return Version(name, None, revision.merged.nothing)
    return min(found, key=lambda one: one.name != name)


def _put_back(transaction: Transaction, name: str, version: Version, policy: Policy, message: Message) -> str:
    """Commit a past version in place of what is left of the skill, with upstream's changes since."""
    revision = Revision.of(transaction)
    target = version.base.successor(revision.merged)
    others = [
        one
        for one, its_target in with_targets(read_versions(revision), revision.merged)
        if (its_target != target if target else True) and (one.name != name or (its_target and not one.entry))
    ]
    # What marks it as removed may stand under another name, if a waiting skill has its own.
    others = [
        one
        for one in others
        if one.entry or not version.base or one.base.successor(version.base.release) != version.base
    ]
    marks = {key: entry for key, entry in version.marks.items() if key != layout.QUARANTINE}
    version = replace(revived(version, revision.merged), marks=marks)
    changes, _ = caught_up(
        transaction, [*others, version], revision.merged, policy, lambda one: one is version
    )
    return transaction.commit(changes, message)


def _from_quarantine(transaction: Transaction, name: str, policy: Policy) -> str:
    revision = Revision.of(transaction)
    timeline = Timeline(revision, name)
    commits = timeline.changes()
    quarantine = next((commit for commit in commits if commit.op == "quarantine"), None)
    subject = f"Restore the quarantined {name}"
    if quarantine is None:
        raise SkillforgeError(
            f"No commit put quarantine/{name} there.", "Copy what you need from it by hand."
        )
    try:
        also = {f"{layout.QUARANTINE}/{name}": None}
        return revert(transaction, quarantine, policy, subject=subject, also=also).commit
    except OverlapError:
        if not _only_updates_since(commits, quarantine):
            raise
    # Only upstream's later changes are in the way, so the copy comes back whole and is held.
    copy = read_version(revision.at(quarantine.parents[0]), timeline.name_at(quarantine.parents[0]))
    version = replace(copy, marks=read_version(revision, name).marks)
    return _put_back(
        transaction, name, version, policy, Message(subject, "revert", (name,), reverts=quarantine.id)
    )


def _one_copy(transaction: Transaction, name: str, policy: Policy, commit: str) -> str:
    revision, subject = Revision.of(transaction), f"Restore the quarantined {name}"
    copy, others = take_out(revision, name, commit)
    try:
        return revert(transaction, copy.commit, policy, subject=subject, also=others).commit
    except OverlapError:
        # It may replace another copy whole, since that one can be had back.
        timeline = Timeline(revision, name)
        rivals = [one for one in timeline.changes() if one.op == "quarantine"]
        is_a_copy = revision.folder(name) in [timeline.folder_at(one.parents[0]) for one in rivals]
        if not (is_a_copy or revision.folder(name) == timeline.folder_at(commit)):
            if copies(revision, name) == [copy]:
                return _from_quarantine(transaction, name, policy)
            raise
    message = Message(subject, "revert", (name,), reverts=commit)
    return transaction.commit({layout.skill_path(name): copy.entry} | others, message)


def _only_updates_since(commits: list[Commit], quarantine: Commit) -> bool:
    return all(commit.op == "merge" for commit in commits[: commits.index(quarantine)])
