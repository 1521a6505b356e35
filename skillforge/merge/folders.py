"""Merge two versions of a skill's folder, file by file."""

from pathlib import PurePosixPath

from skillforge.core.files import SYMLINK, File, Folder
from skillforge.merge.endings import plain
from skillforge.merge.renames import find_renames
from skillforge.merge.results import FolderMerge, Resolver
from skillforge.merge.sequences import three_way
from skillforge.merge.text import merge_file


def merge_folders(
    base: Folder, ours: Folder, theirs: Folder, resolver: Resolver | None = None, *, reverting: bool = False
) -> FolderMerge:
    """Combine what `ours` and `theirs` each did to `base`.

    `reverting` says that `theirs` undoes a commit. A heading that it removes is then kept for what we added
    under it; when upstream removes such a section, that is a conflict.
    """
    if ours == base or theirs in (base, ours):
        return FolderMerge(dict(three_way(base, ours, theirs)))
    result = FolderMerge({})
    base, mine, theirs = _follow_renames(base, ours, theirs, result)
    if not reverting:
        from skillforge.merge.relocation import follow_sections

        followed = follow_sections(base, mine, theirs)
        if followed.review:
            attempt = FolderMerge({}, dict(result.conflicts), {}, result.review + followed.review)
            _merge_files(base, followed.ours, followed.theirs, attempt, resolver, reverting)
            if attempt.clean:
                return attempt
    _merge_files(base, mine, theirs, result, resolver, reverting)
    return result


def _follow_renames(base: Folder, ours: Folder, theirs: Folder, result: FolderMerge) -> list[Folder]:
    """The three folders with each renamed file under its new name in all of them."""
    folders = [dict(base), dict(ours), dict(theirs)]
    mine, other = find_renames(base, ours), find_renames(base, theirs)
    for old, new in sorted((other | mine).items()):
        if other.get(old, new) != new:
            result.conflicts[new] = f"we renamed {old} to this, and they to {other[old]}"
            del folders[2][other[old]]
        elif not any(old in folder and new in folder for folder in folders):
            for folder in folders:
                if old in folder:
                    folder[new] = folder.pop(old)
            editor = folders[1] if old in other else folders[2]
            if editor.get(new, base[old]) != base[old]:
                result.review.append(f"{new}: carried changes over from its old name, {old}")
    return folders


def _merge_files(
    base: Folder,
    ours: Folder,
    theirs: Folder,
    result: FolderMerge,
    resolver: Resolver | None,
    reverting: bool,
) -> None:
    for path in sorted({*base, *ours, *theirs}):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        kept = three_way(old, mine, other)
        if mine == old or other in (old, mine):
            pass
        elif mine and other:
            kept = _merge_both(path, old, mine, other, result, resolver, reverting)
        elif _says_the_same(old, mine or other):
            kept = None
        else:
            result.conflicts[path] = (
                "we changed it and they deleted it" if mine else "we deleted it and they changed it"
            )
        if kept:
            result.files[path] = kept
    _part_files_from_folders(ours, result)


def _merge_both(
    path: str,
    base: File | None,
    ours: File,
    theirs: File,
    result: FolderMerge,
    resolver: Resolver | None,
    reverting: bool,
) -> File:
    files = [ours, theirs, *([base] if base else [])]
    mode = three_way(base.mode, ours.mode, theirs.mode) if base else max(ours.mode, theirs.mode)
    if any(file.mode == SYMLINK for file in files):
        result.conflicts[path] = "both sides changed it, and it is a symbolic link"
    elif ours.data == theirs.data or (not base and _says_the_same(ours, theirs)):
        return File(theirs.data, mode)
    elif base and base.data in (ours.data, theirs.data):
        return File(three_way(base.data, ours.data, theirs.data), mode)
    elif any(file.is_binary for file in files):
        result.conflicts[path] = f"both sides {'changed' if base else 'added'} this binary file"
    elif not base:
        result.conflicts[path] = "both sides added it, with different contents"
        result.marked[path] = File.of(merge_file("", ours.text, theirs.text, path="").text, mode)
    else:
        merged = merge_file(base.text, ours.text, theirs.text, path, resolver=resolver, reverting=reverting)
        if merged.clean:
            result.review.extend(f"{path}: {note}" for note in merged.review)
            return File.of(merged.text, mode)
        result.conflicts[path] = "both sides changed the same text"
        result.marked[path] = File.of(merged.text, mode)
    return ours


def _says_the_same(one: File | None, other: File | None) -> bool:
    if not one or not other or one.is_binary or one.mode != other.mode:
        return False
    return plain(one.text) == plain(other.text)


def _part_files_from_folders(ours: Folder, result: FolderMerge) -> None:
    """A path cannot be both. Ours stays."""
    for path in list(result.files):
        for parent in map(str, PurePosixPath(path).parents):
            if parent in result.files:
                result.conflicts[parent] = "it is a file on one side and a folder on the other"
                result.files.pop(path if parent in ours else parent, None)
