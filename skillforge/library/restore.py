"""Bring back a removed skill or a quarantined copy, as a person's decision."""

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.library import forks
from skillforge.library.forks import Changes
from skillforge.library.records import fork_path
from skillforge.library.revert import OverlapError, revert
from skillforge.library.shelf import Shelf, skill_path
from skillforge.library.timeline import Timeline
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction


def restore(transaction: Transaction, name: str) -> str:
    shelf = Shelf.of(transaction)
    if shelf.is_quarantined(name):
        return _from_quarantine(transaction, name)
    if shelf.has(name):
        raise SkillforgeError(
            f"{name} is neither removed nor quarantined.", "To undo a change to it, use `skillforge revert`."
        )
    timeline = Timeline(shelf, name)
    for commit in timeline.changes(with_upstream=False):
        if timeline.folder_at(commit.parents[0]) and not shelf.at(commit.id).has(timeline.name_at(commit.id)):
            last = shelf.at(commit.parents[0])
            old_name = timeline.name_at(last.commit)
            changes = _caught_up(shelf, name, last, old_name)
            for flag in ("pinned", "disabled"):
                changes[f"{flag}/{name}"] = last.tree.entry(f"{flag}/{old_name}")
            why = f'It was removed by {commit.id[:10]}, "{commit.subject}".'
            return transaction.commit(changes, Message(f"Restore {name}", "revert", (name,), why))
    if original := shelf.merged.entry(name):
        changes = {skill_path(name): original, fork_path(name): None}
        return transaction.commit(
            changes, Message(f"Restore {name}", "revert", (name,), "As upstream has it.")
        )
    raise unknown(
        "removed or quarantined skill", name, list(shelf.merged.tree.children("skills")), "skillforge log"
    )


def discard_quarantined(transaction: Transaction, name: str) -> str:
    if not Shelf.of(transaction).is_quarantined(name):
        raise unknown(
            "quarantined skill", name, list(transaction.tree.children("quarantine")), "skillforge status"
        )
    message = Message(f"Discard the quarantined copy of {name}", "remove", (name,), "It stays in history.")
    return transaction.commit({f"quarantine/{name}": None}, message)


def _from_quarantine(transaction: Transaction, name: str) -> str:
    shelf = Shelf.of(transaction)
    timeline = Timeline(shelf, name)
    commits = timeline.changes()
    quarantine = next((commit for commit in commits if commit.op == "quarantine"), None)
    subject = f"Restore the quarantined {name}"
    if quarantine is None:
        raise SkillforgeError(
            f"No commit put quarantine/{name} there.", "Copy what you need from it by hand."
        )
    try:
        return revert(transaction, quarantine, subject=subject, also={f"quarantine/{name}": None}).commit
    except OverlapError:
        if not _only_updates_since(commits, quarantine):
            raise
    # Only upstream's later changes are in the way, so the copy comes back whole and is held.
    copy = shelf.at(quarantine.parents[0])
    changes = _caught_up(shelf, name, copy, timeline.name_at(copy.commit)) | {f"quarantine/{name}": None}
    return transaction.commit(changes, Message(subject, "revert", (name,), reverts=quarantine.id))


def _only_updates_since(commits: list[Commit], quarantine: Commit) -> bool:
    return all(commit.op == "merge" for commit in commits[: commits.index(quarantine)])


def _caught_up(shelf: Shelf, name: str, past: Shelf, old_name: str) -> Changes:
    """A past version of a skill with upstream's changes since, or else held at its base of then."""
    upstream, folder = shelf.merged, past.folder(old_name)
    if not upstream.entry(name) or past.state(old_name) == "own":
        return {skill_path(name): folder}
    if past.state(old_name) == "vendored":
        return {skill_path(name): upstream.entry(name), fork_path(name): None}
    merge = forks.merge_upstream(past, old_name, folder, upstream)
    if merge.clean:
        return {
            skill_path(name): merge.files,
            fork_path(name): forks.released_record(past, old_name, upstream, name),
        }
    record = forks.held_record(past, old_name, past.base(old_name), forks.describe_conflicts(merge))
    return forks.renaming(shelf, name, old_name) | {skill_path(old_name): folder, fork_path(old_name): record}
