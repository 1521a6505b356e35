"""Settle a merge's conflicts by choosing a side, and keep all that did merge."""

from skillforge.core.files import File, Folder
from skillforge.merge import FolderMerge


def preferring(merge: FolderMerge, winner: Folder, side: str) -> Folder:
    """`winner` is the folder that the merge called `side`: `ours` or `theirs`."""
    files = dict(merge.files)
    for path in merge.conflicts:
        if path in merge.marked:
            files[path] = pick(merge.marked[path], side)
        elif path in winner:
            files[path] = winner[path]
        else:
            files.pop(path, None)
    return files


def pick(marked: File, *sides: str) -> File:
    kept, within = [], ""
    for line in marked.data.splitlines(keepends=True):
        mark = line.rstrip()
        if mark == b"<<<<<<< ours":
            within = "ours"
        elif within == "ours" and mark == b"||||||| base":
            within = "base"
        elif within in ("ours", "base") and mark == b"=======":
            within = "theirs"
        elif within == "theirs" and mark == b">>>>>>> theirs":
            within = ""
        elif within in ("", *sides):
            kept.append(line)
    return File(b"".join(kept), marked.mode)
