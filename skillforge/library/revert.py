"""Undo one commit by a new one, keeping everything that came after it."""

import re
from dataclasses import dataclass

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library import forks
from skillforge.library.forks import Changes
from skillforge.library.records import ABSENT, fork_path
from skillforge.library.shelf import Release, Shelf, skill_path
from skillforge.merge import merge_folders
from skillforge.merge.results import noteworthy
from skillforge.store.history import log
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction


class OverlapError(SkillforgeError):
    """Later changes stand on the words that the commit changed."""


@dataclass(frozen=True)
class Reverted:
    commit: str  # the new one
    reverted: str
    subject: str
    skills: list[str]
    review: list[str]


def find_commit(shelf: Shelf, revision: str) -> Commit:
    """A commit of the agent's branch. One on `vendor` stands for the merge that brought it in."""
    objects = shelf.objects
    found = objects.resolve(re.sub(r"^(HEAD|@)(?![\w{])", shelf.commit, revision))
    if found is None or not objects.is_ancestor(found, shelf.commit):
        raise SkillforgeError(
            f"'{revision}' is not a commit of this agent's.", "`skillforge log` lists them."
        )
    if not objects.commit(found).parents:
        raise SkillforgeError("The first commit holds nothing to revert.")
    if not objects.is_ancestor(found, shelf.vendor):
        return objects.commit(found)
    for commit in reversed(log(objects.path, shelf.commit, f"^{shelf.vendor}")):
        if len(commit.parents) > 1 and objects.is_ancestor(found, commit.parents[1]):
            if not objects.is_ancestor(found, commit.parents[0]):
                return commit
            break
    return objects.commit(found)


def undone(shelf: Shelf, since: str | None = None) -> set[str]:
    """The commits that stand reverted, by us or by plain git. A revert that was reverted does not count."""
    revisions = [shelf.commit, f"^{since or shelf.vendor}"]
    ids: set[str] = set()
    for commit in log(shelf.objects.path, *revisions, grep="^This reverts commit "):
        if commit.id not in ids:
            ids.update(filter(None, map(shelf.objects.resolve, commit.reverts)))
    return ids


def revert(
    transaction: Transaction, commit: Commit, why: str = "", subject: str = "", also: Changes | None = None
) -> Reverted:
    shelf = Shelf.of(transaction)
    if commit.id in undone(shelf, since=commit.id):
        raise SkillforgeError(f"{commit.id[:10]} has already been reverted.")
    changes, skills, review = undoing(shelf, commit)
    changes |= also or {}
    if not transaction.changes_anything(changes):
        raise SkillforgeError(f"There is nothing to revert: what {commit.id[:10]} changed is already gone.")
    lines = "\n".join([why, *(f"- review {place}" for place in review)]).strip()
    message = Message(
        subject or f'Revert "{commit.subject}"', "revert", tuple(skills), lines, reverts=commit.id
    )
    return Reverted(transaction.commit(changes, message), commit.id, commit.subject, skills, review)


def revert_run(transaction: Transaction, run: str, why: str = "") -> list[Reverted]:
    """Revert each commit of a run, newest first, so that any one can be brought back alone."""
    shelf = Shelf.of(transaction)
    commits = log(shelf.objects.path, shelf.commit, f"^{shelf.vendor}", grep="^Run: ")
    commits = [commit for commit in commits if commit.trailers.get("Run") == run]
    if not commits:
        raise SkillforgeError(f"There is no run '{run}'.", "`skillforge log` shows each change's run.")
    gone = undone(shelf)
    # A fork goes away by itself with its last change.
    pending = [
        commit for commit in commits if commit.id not in gone and commit.op not in ("fork", "snapshot")
    ]
    reverted = [
        revert(transaction, commit, why)
        for commit in pending
        if transaction.changes_anything(undoing(Shelf.of(transaction), commit)[0])
    ]
    if not reverted:
        raise SkillforgeError(f"The run {run} has already been reverted.")
    return reverted


def undoing(shelf: Shelf, commit: Commit) -> tuple[Changes, list[str], list[str]]:
    """The changes that undo a commit, the skills that they touch, and the places to review."""
    after, before = shelf.at(commit.id), shelf.at(commit.parents[0])
    paths = before.tree.changed_paths(after.tree)
    changes, review = _undo_other_files(shelf, commit, [path for path in paths if _is_other(path)])
    pairs = touched_skills(before, after, paths)
    skills = []
    for old_name, name in pairs:
        now = name if shelf.entry(name) else shelf.merged.successor(name, after.base(name))
        restored = now if old_name == name else old_name
        sides = after.folder(name), shelf.folder(now), before.folder(old_name)
        has_rewrites = shelf.state(now) == "fork" and sides[0] != sides[1]
        upstream_paths = [after.base(name).about(name).path, shelf.base(now).about(now).path] * has_rewrites
        merge = forks.merge_versions(*sides, upstream_paths, reverting=True)
        if not merge.clean or (not sides[2] and merge.files):
            detail = forks.describe_conflicts(merge) or "files were added to it"
            raise _overlap(commit, f"{now} ({detail})", f"skillforge log {now}")
        changes |= forks.renaming(shelf, now, restored) | {skill_path(restored): merge.files}
        changes |= _undo_record(shelf, before, after, (old_name, name, now, restored), merge.files)
        review += [f"{restored}/{place}" for place in noteworthy(merge.review)]
        skills.append(restored)
    if is_update(shelf, commit):
        changes |= declining(shelf, commit, shelf.merged)
    return changes, skills or commit.skills, review


def touched_skills(before: Shelf, after: Shelf, paths: list[str]) -> list[tuple[str, str]]:
    """Each skill whose files or record differ, by its names before and after."""
    names = {
        path.split("/")[1].removesuffix(".toml") for path in paths if path.startswith(("skills/", "forks/"))
    }
    renamed = {
        name: new
        for name in names
        if before.entry(name)
        and not after.entry(name)
        and (new := after.merged.successor(name, before.base(name))) in names
    }
    arrived = {new for old, new in renamed.items() if new != old}
    return [(name, renamed.get(name, name)) for name in sorted(names - arrived)]


def is_update(shelf: Shelf, commit: Commit) -> bool:
    """Whether a commit took in upstream's changes: a merge of `vendor`, a retry or a `resolve`."""
    if len(commit.parents) == 1:
        return commit.op == "merge"
    return shelf.objects.is_ancestor(commit.parents[1], shelf.vendor)


def declining(shelf: Shelf, update: Commit, refused: Release) -> Changes:
    """Hold each skill of a reverted update at its old base. Git would count it as merged for good."""
    after, before = shelf.at(update.id), shelf.at(update.parents[0])
    changes: Changes = {}
    for old_name, name in touched_skills(before, after, before.tree.changed_paths(after.tree)):
        base = before.base(old_name)
        bundle = base.bundle_of(old_name) or after.merged.bundle_of(name)
        is_new_bundle = bundle not in before.merged.bundles
        if after.base(name).commit == base.commit or is_new_bundle or bundle not in shelf.merged.bundles:
            continue
        version = refused.entry(refused.successor(old_name, base))
        because = f"the update {update.id[:10]} was reverted"
        holder = shelf if shelf.record(old_name) else before
        record = forks.held_record(holder, old_name, base, because, version.id if version else ABSENT)
        changes[fork_path(old_name)] = record
    return changes


def _undo_record(
    shelf: Shelf, before: Shelf, after: Shelf, names: tuple[str, str, str, str], folder: Folder
) -> Changes:
    old_name, name, now, restored = names
    record = shelf.tree.file(fork_path(now))
    if record == after.tree.file(fork_path(name)):
        record = before.tree.file(fork_path(old_name))
    if not folder:
        return {fork_path(restored): None}
    is_lesson = before.base(old_name).commit == after.base(name).commit and shelf.entry(now)
    if is_lesson and shelf.state(now) != "own" and not forks.differs_from_original(shelf, now, folder):
        return forks.unforking(shelf, now)
    return {fork_path(restored): record}


def _is_other(path: str) -> bool:
    return not path.startswith(("skills/", "forks/", "bundles/"))


def _undo_other_files(shelf: Shelf, commit: Commit, paths: list[str]) -> tuple[Changes, list[str]]:
    trees = shelf.objects.tree(commit.id), shelf.tree, shelf.objects.tree(commit.parents[0])
    base, ours, theirs = ({path: file for path in paths if (file := tree.file(path))} for tree in trees)
    for path in paths:
        # The first entry made a memory file. Later entries keep the file alive without it.
        if path.startswith("memory/") and path in ours and path not in theirs and ours[path] != base[path]:
            theirs[path] = base[path]._replace(data=b"")
    merge = merge_folders(base, ours, theirs, reverting=True)
    if not merge.clean:
        raise _overlap(commit, forks.describe_conflicts(merge), "skillforge log")
    return {path: merge.files.get(path) for path in paths}, noteworthy(merge.review)


def _overlap(commit: Commit, place: str, listing: str) -> OverlapError:
    return OverlapError(
        f"Cannot revert {commit.id[:10]}: later changes overlap it in {place}.",
        f"Revert those first (`{listing}` lists them), or edit the file by hand.",
    )
