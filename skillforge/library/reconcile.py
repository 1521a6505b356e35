"""Agree with what a person did in plain git, which knows nothing of holds."""

from collections.abc import Callable

from skillforge.library import forks
from skillforge.library.forks import Changes
from skillforge.library.revert import declining, is_update, touched_skills
from skillforge.library.shelf import Shelf, skill_path
from skillforge.library.update import Policy, merge_vendor
from skillforge.store.message import COMMITTER, Commit, Message
from skillforge.store.transaction import Transaction


def reconcile(transaction: Transaction, policy: Callable[[], Policy]) -> None:
    """Every write does this first, so only commits since skillforge's last can need it."""
    for commit in _plain_commits(transaction):
        shelf = Shelf.of(transaction)
        if len(commit.parents) > 1 and is_update(shelf, commit):
            _retry_held(transaction, commit, policy())
        for target in filter(None, map(shelf.objects.resolve, commit.reverts)):
            _follow_revert(transaction, commit, shelf.objects.commit(target))


def _plain_commits(transaction: Transaction) -> list[Commit]:
    commits: list[Commit] = []
    commit = transaction.objects.commit(transaction.start)
    while commit.committer != COMMITTER and commit.parents:
        commits.insert(0, commit)
        commit = transaction.objects.commit(commit.parents[0])
    return commits


def _follow_revert(transaction: Transaction, revert: Commit, target: Commit) -> None:
    shelf = Shelf.of(transaction)
    update, is_undone = target, True
    while update.reverts and (earlier := shelf.objects.resolve(update.reverts[0])):
        update, is_undone = shelf.objects.commit(earlier), not is_undone
    if not update.parents or not is_update(shelf, update):
        return
    holds = declining(shelf, update, shelf.at(revert.id).merged)
    if is_undone:
        subject, why = "Hold the skills of a reverted update", "The next release brings its changes again."
    else:
        holds = {path: shelf.objects.tree(update.id).file(path) for path in holds}
        subject, why = "Release the skills of a restored update", "Its revert was reverted."
    changes = holds | {"bundles": shelf.merged.tree.entry("bundles")}
    if transaction.changes_anything(changes):
        before, after = shelf.at(update.parents[0]), shelf.at(update.id)
        names = [name for name, _ in touched_skills(before, after, before.tree.changed_paths(after.tree))]
        transaction.commit(changes, Message(subject, "revert", tuple(names), f"{why} See {update.id[:10]}."))


def _retry_held(transaction: Transaction, merge: Commit, policy: Policy) -> None:
    """Git merged each held skill from the wrong base, and so skipped the changes that it is held for."""
    shelf = Shelf.of(transaction)
    before, after = shelf.at(merge.parents[0]), shelf.at(merge.id)
    held = list(shelf.holds())
    changes: Changes = {}
    for name in held:
        successor = after.merged.successor(name, shelf.base(name))
        now = successor if not before.entry(successor) and not shelf.entry(name) else name
        undo = forks.merge_versions(after.folder(now), shelf.folder(now), before.folder(name), [])
        if undo.clean:
            changes |= {skill_path(now): None, skill_path(name): undo.files}
    if transaction.changes_anything(changes):
        why = f"git merged them in {merge.id[:10]} as if they had every earlier update."
        transaction.commit(
            changes, Message("Return held skills to their held version", "merge", tuple(held), why)
        )
    if held:
        merge_vendor(transaction, policy, shelf.merged.commit)
