"""Commit a worktree's uncommitted edits before any other change, less the files that must be left alone."""

import math
import os
import re
from collections import Counter, defaultdict
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

from skillforge.core import limits
from skillforge.core.files import EXECUTABLE, REGULAR, File
from skillforge.core.paths import LeftOut, Scratch, is_name, path_fault, prefixes, scratch_start
from skillforge.core.secret_files import Known, WholeFile, secret_in
from skillforge.library import layout
from skillforge.library.layout import inside_skill, skill_path
from skillforge.skill.layout import main_file
from skillforge.skill.validate import adds_conflict_markers
from skillforge.store import claims
from skillforge.store.collisions import second_spellings
from skillforge.store.message import HUMAN, Message
from skillforge.store.setup import FORMAT_FILE
from skillforge.store.store import EditRules
from skillforge.store.worktree import Status, Worktree

if TYPE_CHECKING:
    from skillforge.store.objects import Tree
    from skillforge.store.transaction import Transaction


class Edits(NamedTuple):
    files: dict[str, File | None]
    left_alone: dict[str, str]  # path: why


def commit_edits(transaction: "Transaction", worktree: Worktree, status: Status) -> None:
    """Commit the agent's edits and then a person's, and note on the transaction what was left alone."""
    files, left_alone = _find_edits(worktree, status, transaction)
    by_agent = claims.claimed(worktree.home, worktree.agent, files)
    for actor, whose, edited in (
        ("agent", "the agent's", set(by_agent)),
        (HUMAN, "hand", files.keys() - by_agent),
    ):
        for paths in _by_skill(transaction, {path: files[path] for path in sorted(edited)}):
            named = (layout.skill_of(path) or layout.skill_tested_by(path) for path in paths)
            skills = tuple(dict.fromkeys(filter(None, named)))
            subject = f"Save {whose} edits to {', '.join(skills or paths)}"
            message = Message(subject, "snapshot", skills, "These were uncommitted in the worktree.", actor)
            transaction.commit({path: files[path] for path in paths}, message)
    transaction.snapshot = transaction.head
    transaction.left_alone = left_alone


def _by_skill(transaction: "Transaction", files: dict[str, File | None]) -> list[list[str]]:
    """Group the paths so that each skill can be reverted alone. Both names of a renamed skill go together."""
    names = {path: layout.skill_named_by(path) for path in files}
    if len(set(names.values())) < 2:
        return [list(files)] if files else []
    from skillforge.library.identity import renamed  # slow to import
    from skillforge.library.revision import Revision

    before = Revision.of(transaction)
    after, groups = before.with_changes(files), defaultdict(list)
    moves = renamed(before, after, sorted(set(names.values())))
    for path, name in names.items():
        groups[moves.get(name, name)].append(path)
    # Removals go first, since a new name may differ from an old one only in case.
    return [groups[name] for name in sorted(groups, key=lambda name: (not name, after.has(name), name))]


def _find_edits(worktree: Worktree, status: Status, transaction: "Transaction") -> Edits:
    head, edits = transaction.tree, Edits({}, {})
    ignored = set(status.ignored)
    sizes: dict[str, int | None] = {}  # None for a deletion
    for path in (*status.ignored, *status.changed):
        place, reason = _scratch(worktree, path, head)
        reason = reason or (LeftOut.IGNORED if path in ignored else _place_fault(worktree, path))
        if reason:
            edits.left_alone[place] = reason
        else:
            sizes[path] = (
                (worktree.path / path).stat().st_size if os.path.isfile(worktree.path / path) else None
            )
    # Before any file is read, since there may be gigabytes.
    too_much = _past_limits(transaction, sizes)
    edits.left_alone.update(too_much)
    for path in sizes:
        if any(start in too_much or f"{start}/" in too_much for start in prefixes(path)):
            continue
        file, before = worktree.files.read(path), head.file(path)
        if file and not transaction.objects.trusts_modes:  # as git does, keep the bit that is committed
            file = File(file.data, EXECUTABLE if before and before.mode == EXECUTABLE else REGULAR)
        if file and (reason := _content_fault(transaction, path, file)):
            edits.left_alone[path] = reason
        elif file != before:
            edits.files[path] = file
    for path, first in second_spellings(head, edits.files).items():
        del edits.files[path]
        edits.left_alone[path] = f"it would clash with {first} on macOS, which ignores case"
    for path in damaged_records(worktree, status):
        edits.files.pop(path, None)
        edits.left_alone[path] = LeftOut.DAMAGED
    return edits


def committed_like(transaction: "Transaction", path: str) -> Known:
    """Committed files from which a file's text may have been copied, the waiting updates included."""
    yield from files_like(transaction.tree, path)
    yield from files_like(transaction.objects.tree(transaction.vendor), path)


def files_like(tree: "Tree", path: str) -> Known:
    """The files of the same skill, then those at the same place in the others."""
    name = [*path.split("/"), ""][1]
    own = (f"{top}/{name}" for top in layout.SKILL_COPIES if name)
    paths = [f"{folder}/{inner}" for folder in own for inner, _ in tree.walk(folder)]
    paths += [
        f"{skill_path(other)}/{inside_skill(path)}" for other in tree.children(layout.SKILLS) if other != name
    ]
    for other in sorted(paths, key=lambda other: basename(other) != basename(path)):
        if file := tree.file(other):
            yield other, file


def _scratch(worktree: Worktree, path: str, head: "Tree") -> tuple[str, str]:
    """Why an untracked path is litter, and what to name: a whole folder, unless part of it is tracked."""
    if head.entry(path.rstrip("/")) and not path.endswith("/"):
        return path, ""
    start, reason = scratch_start(path, worktree.path)
    if reason is None or (reason is Scratch.SECRETS and _may_be_harmless(path, head)):
        return path, ""
    return path if head.entry(start.rstrip("/")) else start, reason


def _may_be_harmless(path: str, head: "Tree") -> bool:
    """Whether a file that is named like credentials is a record, or is tracked in another skill."""
    if inner := inside_skill(path):
        return any(head.entry(f"{skill_path(other)}/{inner}") for other in head.children(layout.SKILLS))
    return layout.is_in(path, *layout.RECORDS)


def _place_fault(worktree: Worktree, path: str) -> str:
    folder, *rest = path.split("/")
    target = worktree.path / path
    if fault := path_fault(path.rstrip("/")):
        return fault
    if path.endswith("/"):
        return Scratch.REPOSITORY
    if target.is_symlink() or (worktree.path / worktree.files.obstruction(path)).is_symlink():
        return LeftOut.LINK
    if folder not in layout.AGENT_FOLDERS or len(rest) < (
        2 if folder in (layout.SKILLS, layout.TESTS) else 1
    ):
        return LeftOut.OUTSIDE
    if folder in layout.SKILL_COPIES and not (len(rest) > 1 and is_name(rest[0])):
        return LeftOut.BAD_SKILL_NAME
    limit = limits.WORKSPACE_FILE_BYTES if folder == layout.WORKSPACE else limits.FILE_BYTES
    if target.is_file() and target.stat().st_size > limit:
        return f"over the limit of {limits.in_mb(limit)}"
    return ""


def _content_fault(transaction: "Transaction", path: str, file: File) -> str:
    before = transaction.tree.file(path)
    if kind := secret_in(inside_skill(path), file, before, committed_like(transaction, path)):
        return Scratch.SECRETS if kind is WholeFile.CREDENTIALS else f"holds a secret ({kind})"
    has_markers = not file.is_binary and adds_conflict_markers(before.text if before else "", file.text)
    return LeftOut.CONFLICT_MARKERS if has_markers else ""


def _past_limits(transaction: "Transaction", sizes: dict[str, int | None]) -> dict[str, str]:
    """What must stay uncommitted for each skill to keep to its limits, and why."""
    head, by_skill = transaction.tree, defaultdict[str, dict[str, int | None]](dict)
    for path, size in sizes.items():
        if layout.is_in(path, layout.SKILLS):
            by_skill["/".join(path.split("/")[:2])][inside_skill(path)] = size
    left = {}
    for skill, changes in by_skill.items():
        before = {path: transaction.objects.size(entry) for path, entry in head.walk(skill)}
        for path, limit in _excess(before, changes).items():
            top, slash, _ = path.partition("/")
            place = f"{top}/" if slash and not head.entry(f"{skill}/{top}") else path
            left[f"{skill}/{place}"] = f"it would take the skill over the limit of {limit}"
    return left


def _excess(before: dict[str, int], changes: dict[str, int | None]) -> dict[str, str]:
    """The additions to leave out, each with the limit that it would break."""
    after = {path: size for path, size in (before | changes).items() if size is not None}
    new = {path: 1 for path in after if path not in before and not main_file([path])}
    too_many = _heaviest(new, len(after) - limits.SKILL_FILES)
    after = {path: size for path, size in after.items() if path not in too_many}
    growth = {path: size - before.get(path, 0) for path, size in after.items() if size > before.get(path, -1)}
    if sum(before.values()) > limits.SKILL_BYTES:  # then its files can still be edited
        growth = {path: size for path, size in growth.items() if path not in before}
    too_large = _heaviest(growth, sum(after.values()) - limits.SKILL_BYTES)
    return {
        **dict.fromkeys(too_many, f"{limits.SKILL_FILES:,} files"),
        **dict.fromkeys(too_large, limits.in_mb(limits.SKILL_BYTES)),
    }


def _heaviest(weights: dict[str, int], excess: int) -> set[str]:
    """Paths that weigh `excess` or more together, taken by whole files and folders at the skill's top.

    Those of equal weight go together, so that no arbitrary part of a data set is committed.
    """
    tops: Counter[str] = Counter()
    for path, weight in weights.items():
        tops[path.partition("/")[0]] += weight
    lightest = math.inf
    for _, weight in tops.most_common():
        if excess > 0:
            lightest, excess = weight, excess - weight
    return {path for path in weights if tops[path.partition("/")[0]] >= lightest}


def is_emptied(worktree: Worktree, status: Status) -> bool:
    """Whether files are missing as after a bad copy or a slip of `rm`, and not as after an edit."""
    if any(path == FORMAT_FILE or layout.is_in(path, layout.BUNDLES) for path in status.missing):
        return True
    gone, skills = set(map(layout.skill_of, status.missing)) - {""}, worktree.path / layout.SKILLS
    if len(gone) < 2:
        return bool(gone) and not skills.exists()
    return not any(skills.glob("*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"))


def damaged_records(worktree: Worktree, status: Status) -> list[str]:
    """Those of our own TOML files that are now empty or unreadable, which no edit means them to be."""
    record = re.compile(rf"{re.escape(FORMAT_FILE)}|({layout.BUNDLES}|{layout.FORKS})/[^/]+\.toml")
    return [
        path for path in status.changed if record.fullmatch(path) and _is_damaged(worktree.files.read(path))
    ]


def _is_damaged(record: File | None) -> bool:
    import tomllib  # slow, and a cached `list` does without it

    try:
        return record is not None and not tomllib.loads(record.data.decode("utf-8-sig"))
    except ValueError:
        return True


RULES = EditRules(layout.AGENT_FOLDERS, commit_edits, is_emptied, damaged_records)
