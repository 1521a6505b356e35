"""Merge two machines' files that are no skill's. Nothing waits for a person, so both sides are kept."""

import posixpath

from skillforge.core.files import File
from skillforge.library.forks import Changes
from skillforge.library.layout import TESTS, is_about_a_skill, is_in
from skillforge.library.revision import Revision
from skillforge.merge import Prefer, merge_folders


def merge_other_files(base: Revision, ours: Revision, theirs: Revision, notes: list[str]) -> Changes:
    changes: Changes = {}
    arriving: dict[str, File] = {}
    for path in base.tree.changed_paths(theirs.tree):
        old, mine, other = (side.tree.file(path) for side in (base, ours, theirs))
        is_merged = is_about_a_skill(path, (theirs if other else base).tree)
        if is_merged or mine == other or (other is None and mine != old):
            continue
        if mine is None:
            arriving |= {path: other} if other else {}
        elif mine == old or other is None:
            changes[path] = other
        elif mine.is_binary or other.is_binary or is_in(path, TESTS):  # both wordings would not be TOML
            arriving[path] = other
        else:
            merge = merge_folders({path: old or File(b"")}, {path: mine}, {path: other}, prefer=Prefer.BOTH)
            changes[path] = merge.files[path]
            if not merge.clean:
                notes.append(f"{path}: the machines disagree, so it has both wordings")
    revision = ours.with_changes(changes)
    for path, file in arriving.items():
        free = _free_path(revision, theirs, path, theirs.commit[:7])
        changes[free] = file
        if free != path:
            notes.append(
                f"{path}: something else has that name here, so the other machine's is kept as {free}"
            )
    return changes


def _free_path(revision: Revision, theirs: Revision, path: str, label: str) -> str:
    """`path`, with `label` added to the first part that would replace a file or folder, in any case."""
    parts = path.split("/")
    for depth, part in enumerate(parts):
        folder = "/".join(parts[:depth])
        for name, entry in revision.tree.children(folder).items():
            is_shared_folder = name == part and entry.is_folder and depth < len(parts) - 1
            is_old_pair = name != part and theirs.tree.entry(posixpath.join(folder, name))
            if name.casefold() == part.casefold() and not is_shared_folder and not is_old_pair:
                stem, suffix = posixpath.splitext(part)
                return "/".join([*parts[:depth], f"{stem}-{label}{suffix}", *parts[depth + 1 :]])
    return path
