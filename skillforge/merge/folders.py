"""Merge two versions of a skill's folder, file by file."""

from skillforge.core.files import File, Folder
from skillforge.merge.results import FolderMerge, Resolver
from skillforge.merge.text import merge_text


def merge_folders(
    base: Folder, ours: Folder, theirs: Folder, resolver: Resolver | None = None
) -> FolderMerge:
    result = FolderMerge({})
    for path in sorted({*base, *ours, *theirs}):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        kept = other if mine == old else mine
        if mine != old and other not in (old, mine):
            if not (old and mine and other) or old.is_binary or mine.is_binary or other.is_binary:
                result.conflicts[path] = "both sides changed it"
            elif (merged := merge_text(old.text, mine.text, other.text, path)).clean:
                kept = File.of(merged.text, other.mode if mine.mode == old.mode else mine.mode)
            else:
                result.conflicts[path] = "both sides changed the same lines"
                result.marked[path] = File.of(merged.text, mine.mode)
        if kept:
            result.files[path] = kept
    return result
