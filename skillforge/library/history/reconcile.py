"""Agree with what a person did in plain git, which knows nothing of holds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from skillforge.library import forks, layout
from skillforge.library.forks import Changes
from skillforge.library.history.undo import Undo, is_update
from skillforge.library.identity import Row, align, renamed, with_targets
from skillforge.library.release import Original
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import move_tests, without_a_skill
from skillforge.library.upstream.catch_up import CatchUp, Policy, advance
from skillforge.library.versions import Link, Version, changes_to, read_versions, record_changes
from skillforge.merge import Prefer
from skillforge.store.history import log
from skillforge.store.message import COMMITTER, Commit, Message
from skillforge.store.transaction import Transaction


def reconcile(transaction: Transaction, policy: Callable[[], Policy]) -> None:
    """Commit whatever plain git, or a hand edit, has left to do."""
    _follow_reverts_and_merges(transaction, policy)
    _move_stranded_tests(transaction)


def _move_stranded_tests(transaction: Transaction) -> None:
    """Move the tests that a person, git or an older skillforge left under a skill's old name."""
    for name in without_a_skill(transaction.tree):
        now = Revision.of(transaction)
        left = log(now.objects.path, now.commit, f"^{now.vendor}", paths=[layout.skill_path(name)], limit=1)
        rows = align([now.at(left[0].parents[0]), now], now.merged) if left else []
        if heir := next((new.name for old, new in rows if old.name == name and old.entry and new.entry), ""):
            changes = move_tests(now.tree, [name], heir)
            if not transaction.in_the_way(list(changes)):
                subject, why = f"Move the tests of {name} to {heir}", "The skill was renamed without them."
                transaction.commit(
                    changes, Message(subject, "edit", (heir,), why, trailers={"Follows": left[0].id})
                )


def _follow_reverts_and_merges(transaction: Transaction, policy: Callable[[], Policy]) -> None:
    """Every write does this first, so only commits since skillforge's last can need it."""
    if transaction.objects.commit(transaction.start).committer == COMMITTER:
        return
    revision = Revision.of(transaction)
    commits = [
        commit for commit in _plain_commits(revision) if commit.reverts or _merges_vendor(revision, commit)
    ]
    if not commits:
        return
    truth = now = corrected(revision)
    merges = [commit for commit in commits if _merges_vendor(revision, commit)]
    for merge in reversed(merges):
        versions, _ = CatchUp(now.merged, policy(), now.merged, lambda _: True).run(
            _without_false_merges(now, merge)
        )
        now = now.with_changes(changes_to(now, versions, now.merged))
    catch_up = CatchUp(now.merged, policy(), now.merged)
    changes = changes_to(revision, catch_up.run(read_versions(now))[0], now.merged)
    changes[layout.BUNDLES] = now.merged.tree.entry(layout.BUNDLES)
    if transaction.changes_anything(changes):
        result = revision.with_changes(changes)
        names = sorted(set(map(layout.skill_named_by, revision.tree.changed_paths(result.tree))) - {""})
        op = "revert" if result.tree.entry(layout.SKILLS) == truth.tree.entry(layout.SKILLS) else "merge"
        why = "Plain git does not know which upstream version each skill stands on."
        subject = f"Bring holds in line with {commits[-1].id[:10]}"
        message = Message(subject, op, tuple(names), why, trailers={"Follows": commits[-1].id})
        transaction.commit(changes, message)


def corrected(revision: Revision) -> Revision:
    """The revision with the records that skillforge would have written in place of its last plain commits."""
    fixes: Changes = {}
    for commit in _plain_commits(revision):
        before, after = revision.at(commit.parents[0]), revision.at(commit.id)
        if commit.reverts or _merges_vendor(revision, commit):
            before = before.with_changes(fixes)
            fixes = _after_revert(before, after, commit) if commit.reverts else _after_merge(before, after)
        else:
            fixes = {
                path: fix for path, fix in fixes.items() if before.tree.entry(path) == after.tree.entry(path)
            }
    return revision.with_changes(fixes) if fixes else revision


def _plain_commits(revision: Revision) -> list[Commit]:
    """Oldest first. A snapshot counts, since it is made before the reconciling."""
    commits: list[Commit] = []
    commit = revision.objects.commit(revision.commit)
    while commit.parents and (commit.committer != COMMITTER or commit.op == "snapshot"):
        commits.append(commit)
        commit = revision.objects.commit(commit.parents[0])
    return commits[::-1]


def _merges_vendor(revision: Revision, commit: Commit) -> bool:
    return len(commit.parents) > 1 and is_update(revision, commit)


def _after_revert(before: Revision, after: Revision, commit: Commit) -> Changes:
    objects, upstream = before.objects, after.merged
    versions, start = read_versions(before), before.tree
    as_git_left: set[str] = set()
    rescued: Changes = {}
    for target in map(objects.commit, filter(None, map(objects.resolve, commit.reverts))):
        if target.parents and objects.is_ancestor(target.id, before.commit):
            old, new = (corrected(before.at(one)) for one in (target.parents[0], target.id))
            as_git_left.update(objects.tree(target.parents[0]).changed_paths(objects.tree(target.id)))
            rescued |= _deleted_by_mistake(old, new, before, after)
            versions = Undo(target, upstream).run(old, new, before)
            before = before.with_changes(changes_to(before, versions, upstream))
    after = after.with_changes(rescued)
    # The files are as git left them, and git knows which skills have a fork commit.
    forked = {name: record.commit for name, record in after.records.items() if not record.hold_only}
    versions = [
        replace(one, entry=after.entry(one.name), forked_at=forked.get(one.name)) if one.entry else one
        for one in versions
        if one.entry or not after.entry(one.name) or before.entry(one.name)
    ]
    # Git leaves tests and marks behind when it undoes a rename, and cannot find them after a later one.
    moved: Changes = {
        path: before.tree.entry(path)
        for path in set(start.changed_paths(before.tree)) - as_git_left
        if layout.is_in(path, layout.TESTS, *layout.MARKS)
        and (name := layout.skill_named_by(path))
        and bool(before.entry(name)) == bool(after.entry(name))
        and after.tree.entry(path) == start.entry(path)
    }
    return record_changes(after, versions, upstream) | moved | rescued


def _deleted_by_mistake(old: Revision, new: Revision, before: Revision, after: Revision) -> Changes:
    """Asked to undo a rename that never happened here, git deletes whichever skill has the new name."""
    return {
        layout.skill_path(name): before.entry(name)
        for source, name in renamed(old, new, before.names()).items()
        if before.entry(name) and not after.entry(name) and before.entry(source) == old.entry(source)
    }


def _after_merge(before: Revision, after: Revision) -> Changes:
    paired = with_targets(read_versions(before), after.merged)
    versions = [_as_git_merged(version, target, before, after) for version, target in paired]
    changes = changes_to(after, versions, after.merged)
    return {path: change for path, change in changes.items() if not layout.is_in(path, layout.SKILLS)}


def _as_git_merged(version: Version, target: Original, before: Revision, after: Revision) -> Version:
    upstream, name = after.merged, version.name
    if not version.entry:
        has_arrived = after.entry(target.name or name) and not before.entry(target.name or name)
        if has_arrived:
            return version.forgotten()
        if version.link is Link.AWAITED and target:
            return replace(version, name=target.name, base=target)
        return advance(version, target, Policy())[0]
    if version.link is not Link.FOLLOWS:
        is_new = name in upstream.skills and name not in before.merged.skills
        has_met = is_new and (
            target or after.entry(name) != version.entry or upstream.skills[name].entry == version.entry
        )
        version = version.following(upstream.skills[name]) if has_met else version
    elif not target:
        is_kept = after.entry(name) and (name not in upstream.skills or after.entry(name) == version.entry)
        if not is_kept:
            return version.forgotten()
        version = version if version.declined else version.orphaned()
    elif version.held is None:
        version = version.following(target)
    elif not after.entry(name):
        version = replace(version, name=target.name)
    if not after.entry(version.name):
        return version.removed()
    if version.held is not None and target and after.entry(version.name) != version.entry:
        version = replace(version, via=target.tree)
    return replace(version, entry=after.entry(version.name))


def _without_false_merges(revision: Revision, merge: Commit) -> list[Version]:
    """Take back what git merged by folder, and an update would not have."""
    before, after = (corrected(revision.at(commit)) for commit in (merge.parents[0], merge.id))
    rows = align([before, after, revision], revision.merged)
    swapped = _swapped(rows, before, after, revision)
    versions = []
    for old, new, now in rows:
        if old.name in swapped and old.entry and not now.entry:
            now = old
        elif now.entry and now.name in swapped:
            now = old if old.entry or old.base else Version(now.name, None, now.base, Link.AWAITED)
        elif now.base and not (now.entry or old.entry or old.base) and before.merged.original(now.name):
            # It is new in another's folder, and git gave its text to that one, which has another name here.
            now = Version(now.name, None, now.base, Link.AWAITED)
        elif old.link is Link.ORPHANED and not old.entry and now.entry == new.entry:
            now = now.removed()
        elif old.held is not None and now.held is not None and old.entry and new.entry and now.entry:
            # It was merged from the wrong base, which skips the changes that it is held for.
            undo = forks.merge_versions(new.folder, now.folder, old.folder, [])
            if undo.clean:
                name = now.name if revision.entry(old.name) else old.name
                now = replace(now.with_files(undo.files), name=name, via=old.via)
        elif now.entry and now.held is None and old.base.entry != new.base.entry:
            now = _as_installed(now, old.base if old.entry else before.merged.nothing, new.base)
        versions.append(now)
    return versions


def _as_installed(version: Version, old: Original, new: Original) -> Version:
    """Git merged upstream's own bytes. Add what it could not see: shared files, and the paths to them."""
    if not new or not (old.about.linked or new.about.linked):
        return version
    by_git = forks.merge_versions(
        old.upstream_folder, old.folder, new.upstream_folder, [], prefer=Prefer.THEIRS
    )
    merge = forks.merge_versions(by_git.files, version.folder, new.folder, [old.path, new.path])
    if merge.clean or not old:
        return version.with_files(merge.files) if merge.clean else version
    return replace(version, base=old, via=new.tree).holding(forks.describe_conflicts(merge))


def _swapped(rows: list[Row], before: Revision, after: Revision, now: Revision) -> set[str]:
    """The folders in which git mixed up two skills, and that nobody has changed since."""
    spellings = Counter(name.casefold() for name in after.names())
    names = set()
    for old, new, _ in rows:
        theirs = before.merged.original(old.name)
        if old.entry and old.link is Link.FOLLOWS and not new.entry and after.entry(old.name):
            names.add(old.name)  # upstream deleted it, and put another in its folder
        elif old.entry and _was_left_in_its_old_folder(old, new, after):
            names |= {old.name, new.name}
        elif old.entry and old.link is not Link.FOLLOWS and theirs and after.entry(old.name) != old.entry:
            names |= {old.name, theirs.successor(after.merged).name}  # it took the changes of its namesake
        if new.entry and spellings[new.name.casefold()] > 1 and not before.entry(new.name):
            names.add(new.name)
    return {name for name in names if name and after.entry(name) == now.entry(name)}


def _was_left_in_its_old_folder(old: Version, new: Version, after: Revision) -> bool:
    """Git sees no rename if upstream put another skill in the folder, and gives that one our changes."""
    has_moved = old.link is Link.FOLLOWS and new.name != old.name and bool(after.merged.original(old.name))
    return has_moved and bool(new.entry and after.entry(old.name)) and old.entry != old.base.entry
