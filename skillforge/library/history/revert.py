"""Undo one commit by a new one, keeping everything that came after it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from skillforge.core.errors import SkillforgeError
from skillforge.core.paths import prefixes
from skillforge.library import forks, layout
from skillforge.library.forks import Changes
from skillforge.library.history.reconcile import corrected
from skillforge.library.history.removals import last_version
from skillforge.library.history.timeline import Timeline
from skillforge.library.history.undo import OverlapError, StillForkedError, Undo, is_update
from skillforge.library.layout import is_about_a_skill
from skillforge.library.likeness import RELATED, likeness
from skillforge.library.release import release
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import Policy
from skillforge.library.upstream.update import caught_up
from skillforge.library.versions import Version
from skillforge.merge import merge_folders
from skillforge.merge.results import noteworthy
from skillforge.store.history import log
from skillforge.store.message import COMMITTER, Commit, Message
from skillforge.store.objects import Entry, Objects
from skillforge.store.transaction import Transaction

_MOST_NAMED = 8
DISCARDED = "Discarded"  # a trailer: the quarantine whose copy a commit discards


class NothingToRevertError(SkillforgeError):
    """What the commit changed is already gone."""


@dataclass(frozen=True)
class Reverted:
    commit: str  # the new one
    reverted: str
    subject: str
    skills: list[str]
    review: list[str]


def find_commit(revision: Revision, ref: str, may_be_first: bool = False) -> Commit:
    """A commit that the agent's branch contains."""
    objects = revision.objects
    found = objects.resolve(re.sub(r"^(HEAD|@)(?![\w{])", revision.commit, ref))
    if found is None or not objects.is_ancestor(found, revision.commit):
        raise SkillforgeError(f"'{ref}' is not a commit of this agent's.", "`skillforge log` lists them.")
    if not (may_be_first or objects.commit(found).parents):
        raise SkillforgeError("The first commit holds nothing to revert.")
    return objects.commit(found)


def undone(revision: Revision, since: str | None = None) -> set[str]:
    """The commits that stand reverted, by us or by plain git. A revert that was reverted does not count."""
    objects = revision.objects
    refs = [revision.commit, f"^{since or revision.vendor}"]
    ids: set[str] = set()
    redone: dict[str, list[str]] = {}  # by commit, the later ones that brought it back
    for commit in log(objects.path, *refs, grep="^This reverts commit "):
        for target in filter(None, map(objects.resolve, commit.reverts)):
            # Two machines may each revert a commit, and reverting either of those brings it back.
            if commit.id in ids or any(
                objects.is_ancestor(commit.id, redo) for redo in redone.get(target, ())
            ):
                continue
            ids.add(target)
            for earlier in filter(None, map(objects.resolve, objects.commit(target).reverts)):
                redone.setdefault(earlier, []).append(commit.id)
    return ids


def is_refusal(objects: Objects, commit: Commit) -> bool:
    """Whether it turns down a proposal or a copy, or undoes that. Reverting it may change no file."""
    if reverted := next(filter(None, map(objects.resolve, commit.reverts)), None):
        return is_refusal(objects, objects.commit(reverted))
    return commit.op == "reject" or DISCARDED in commit.trailers


def check_revertible(revision: Revision, commit: Commit) -> None:
    if commit.id in undone(revision, since=commit.id):
        raise SkillforgeError(f"{commit.id[:10]} has already been reverted.")
    if followed := commit.trailers.get("Follows", "")[:10]:
        raise SkillforgeError(
            f"{commit.id[:10]} only completes what plain git did in {followed}.",
            f"`skillforge revert {followed}` undoes both.",
        )
    joins_vendor = revision.objects.is_ancestor(commit.id, revision.vendor)
    if len(commit.parents) > 1 and (
        joins_vendor or (commit.committer == COMMITTER and not is_update(revision, commit))
    ):
        raise joins_machines(commit, log(revision.objects.path, "...".join(commit.parents[:2])))


def joins_machines(merge: Commit, commits: list[Commit]) -> SkillforgeError:
    """Which side of such a merge arrived depends on the machine, so no one answer undoes it."""
    changes = [commit for commit in commits if len(commit.parents) == 1 and commit.op != "fork"]
    return SkillforgeError(
        f"{merge.id[:10]} only joins two machines' changes, so there is no one side to take away.",
        f"Revert the ones that you mean: {_listed(changes)}.",
    )


def revert(
    transaction: Transaction,
    commit: Commit,
    policy: Policy,
    why: str = "",
    subject: str = "",
    also: Mapping[str, Entry | None] | None = None,
    vendor: str = "",
) -> Reverted:
    """`vendor` is a commit to merge with it, which undoes the part that is on that branch."""
    revision = Revision.of(transaction)
    check_revertible(revision, commit)
    before, after = (corrected(revision.at(one)) for one in (commit.parents[0], commit.id))
    upstream = release(revision.objects, vendor) if vendor else revision.merged
    undo = Undo(commit, upstream, lambda version: _last(revision, version, policy))
    try:
        versions = undo.run(before, after, revision)
    except StillForkedError as error:
        raise _still_forked(revision, commit, error.message) from None
    changes, review = _undo_other_files(revision, commit)
    if undo.skills or vendor:
        changes |= caught_up(transaction, versions, upstream, policy, seen=upstream)[0]
    changes |= also or {}
    if not (transaction.changes_anything(changes) or is_refusal(revision.objects, commit)):
        raise NothingToRevertError(
            f"There is nothing to revert: what {commit.id[:10]} changed is already gone."
        )
    review += undo.review
    skills = sorted(set(undo.skills)) or commit.skills
    lines = "\n".join([why, *(f"- review {place}" for place in review)]).strip()
    message = Message(
        subject or f'Revert "{commit.subject}"', "revert", tuple(skills), lines, reverts=commit.id
    )
    new = transaction.commit(changes, message, merge=vendor or None)
    return Reverted(new, commit.id, commit.subject, skills, review)


def revert_run(transaction: Transaction, run: str, policy: Policy, why: str = "") -> list[Reverted]:
    """Revert each commit of a run, newest first, so that any one can be brought back alone."""
    revision = Revision.of(transaction)
    commits = log(revision.objects.path, revision.commit, f"^{revision.vendor}", grep="^Run: ")
    commits = [commit for commit in commits if commit.trailers.get("Run") == run]
    if not commits:
        raise SkillforgeError(f"There is no run '{run}'.", "`skillforge log` shows each change's run.")
    gone, reverted = undone(revision), []
    for commit in commits:
        # A fork goes away by itself with its last change.
        if commit.id not in gone and commit.op not in ("fork", "snapshot"):
            with suppress(NothingToRevertError):
                reverted.append(revert(transaction, commit, policy, why))
    if not reverted:
        raise SkillforgeError(f"The run {run} has already been reverted.")
    return reverted


def _last(revision: Revision, removed: Version, policy: Policy) -> Version:
    """It may have been restored, changed and removed again. An own skill's name may have been reused."""
    last = last_version(revision, removed, policy)
    if last and (removed.base or likeness(removed.folder, last.version.folder) >= RELATED):
        return last.version
    return removed


def _still_forked(revision: Revision, fork: Commit, name: str) -> SkillforgeError:
    gone = undone(revision)
    later = [
        commit
        for commit in Timeline(revision, name).changes()
        if commit.id not in gone
        and commit.op not in ("fork", "merge")
        and not gone.intersection(commit.reverts)
        and not revision.objects.is_ancestor(commit.id, fork.id)
    ]
    return SkillforgeError(
        f"Cannot revert {fork.id[:10]}: {name} stays a fork while it has changes of its own.",
        f"Revert those, and it is vendored again: {_listed(later) or f'see `skillforge diff {name}`'}.",
    )


def _listed(commits: list[Commit]) -> str:
    named = "; ".join(f'{commit.id[:10]} "{commit.subject}"' for commit in commits[:_MOST_NAMED])
    return named + (f"; and {len(commits) - _MOST_NAMED:,} more" if len(commits) > _MOST_NAMED else "")


def _undo_other_files(revision: Revision, commit: Commit) -> tuple[Changes, list[str]]:
    trees = revision.objects.tree(commit.id), revision.tree, revision.objects.tree(commit.parents[0])
    paths = [
        path
        for path in trees[2].changed_paths(trees[0])
        if not is_about_a_skill(path, trees[0] if trees[0].entry(path) else trees[2])
    ]
    base, ours, theirs = ({path: file for path in paths if (file := tree.file(path))} for tree in trees)
    for path in paths:
        # The first entry made a memory file. Later entries keep the file alive without it.
        if (
            layout.is_in(path, layout.MEMORY)
            and path in ours
            and path not in theirs
            and ours[path] != base[path]
        ):
            theirs[path] = base[path]._replace(data=b"")
    merge = merge_folders(base, ours, theirs, reverting=True)
    if not merge.clean:
        raise OverlapError(commit, forks.describe_conflicts(merge), "skillforge log")
    changes: Changes = {
        path: merge.files.get(path) for path in paths if merge.files.get(path) != ours.get(path)
    }
    for path in filter(changes.get, changes):
        if clash := _in_the_way(revision, path, changes):
            raise OverlapError(
                commit, f"{clash} (a file on one side and a folder on the other)", "skillforge log"
            )
    return changes, noteworthy(merge.review)


def _in_the_way(revision: Revision, path: str, changes: Changes) -> str:
    """A file that writing `path` would destroy, by being inside it or where one of its folders must go."""
    found = [
        *filter(revision.tree.file, prefixes(path)[:-1]),
        *(f"{path}/{inner}" for inner, _ in revision.tree.walk(path)),
    ]
    return next((one for one in found if one not in changes), "")
