"""Make a vendored skill a fork, and merge versions of a skill."""

from dataclasses import replace
from typing import TYPE_CHECKING

from skillforge.core.files import File, Folder
from skillforge.library.layout import fork_path, skill_path
from skillforge.library.records import Fork, encode
from skillforge.library.release import Original
from skillforge.library.revision import Revision
from skillforge.merge import FolderMerge, Prefer, Resolver, merge_folders
from skillforge.skill.relocate import relocate
from skillforge.store.message import HUMAN, Message
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.store.objects import Entry

Changes = dict[str, "File | Folder | Entry | None"]


def fork(transaction: Transaction, name: str, actor: str = HUMAN, run: str = "") -> str:
    """Commit the fork that precedes a vendored skill's first change."""
    revision = Revision.of(transaction)
    record = replace(revision.record(name) or new_record(revision.base(name)), hold_only=False)
    changes: Changes = {
        fork_path(name): encode(record),
        skill_path(name): relocate(revision.folder(name), record.path),
    }
    why = "The original stays on the vendor branch, and its updates are merged into this copy."
    subject = f"Fork {name} from {record.bundle}"
    return transaction.commit(changes, Message(subject, "fork", (name,), why, actor, trailers={"Run": run}))


def unfork_if_unchanged(revision: Revision, name: str) -> Changes:
    """What makes a fork vendored again, if it has nothing of its own left and is not held."""
    record, base = revision.record(name), revision.base(name)
    is_plain = record and record == Fork(record.bundle, record.path, record.commit)
    if not (is_plain and base) or differs_from(base, revision.folder(name)):
        return {}
    return {skill_path(name): base.entry, fork_path(name): None}


def new_record(base: Original) -> Fork:
    return Fork(base.bundle, base.path, base.commit)


def differs_from(base: Original, folder: Folder) -> bool:
    """Whether it differs by more than the references that forking rewrites."""
    return relocate(folder, base.path) != relocate(base.folder, base.path)


def merge_versions(
    base: Folder,
    ours: Folder,
    theirs: Folder,
    upstream_paths: list[str],
    resolver: Resolver | None = None,
    reverting: bool = False,
    prefer: Prefer | None = None,
) -> FolderMerge:
    """Merge with the same references rewritten on every side, so that the rewrite never conflicts."""
    base, ours, theirs = (relocate(side, *upstream_paths) for side in (base, ours, theirs))
    return merge_folders(base, ours, theirs, resolver, reverting=reverting, prefer=prefer)


def describe_conflicts(merge: FolderMerge) -> str:
    return "; ".join(f"{path}: {reason}" for path, reason in merge.conflicts.items())
