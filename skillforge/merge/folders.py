"""Merge two versions of a skill's folder, file by file."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import basename
from typing import TypeVar

from skillforge.core.files import SYMLINK, File, Folder
from skillforge.merge.endings import plain
from skillforge.merge.files import merge_file
from skillforge.merge.markers import unused_size
from skillforge.merge.results import FolderMerge, Note, Prefer, Reason, Remark, Resolver
from skillforge.merge.sequences import is_one_sided, three_way
from skillforge.text.words import overlap_of

T = TypeVar("T")

ALIKE = 0.5  # the share of lines kept, as in git
MOST_COMPARISONS = 40_000  # past this, only files of the same name are compared


@dataclass(frozen=True)
class _Options:
    resolver: Resolver | None
    reverting: bool
    prefer: Prefer | None

    def winner(self, ours: T, theirs: T) -> T:
        return self.prefer.pick(ours, theirs) if self.prefer else ours


def merge_folders(
    base: Folder,
    ours: Folder,
    theirs: Folder,
    resolver: Resolver | None = None,
    *,
    reverting: bool = False,
    prefer: Prefer | None = None,
) -> FolderMerge:
    """Combine what `ours` and `theirs` each did to `base`.

    `reverting` says that `theirs` undoes a commit. A heading that it removes is then kept for what we added
    under it; when upstream removes such a section, that is a conflict.

    With `prefer`, `files` is the settled result, and `conflicts` still names what was in dispute.
    """
    if is_one_sided(base, ours, theirs):
        return FolderMerge(dict(three_way(base, ours, theirs)))
    options, result = _Options(resolver, reverting, prefer), FolderMerge({})
    base, ours, theirs = _settle_clashes(base, ours, theirs, result, options)
    base, ours, theirs = _follow_renames(base, ours, theirs, result, options)
    attempt = None if reverting else _following_sections(base, ours, theirs, result, options)
    if attempt and attempt.clean:
        return attempt
    _merge_files(base, ours, theirs, result, options)
    # A conflict elsewhere is no reason to leave a lesson behind when its section has moved.
    return attempt if attempt and attempt.conflicts.keys() <= result.conflicts.keys() else result


def _following_sections(
    base: Folder, ours: Folder, theirs: Folder, result: FolderMerge, options: _Options
) -> FolderMerge | None:
    """The merge with our changes carried into the files that their sections moved to, if any did."""
    from skillforge.merge.moved_sections import follow_sections  # loads the structural merge

    followed = follow_sections(base, ours, theirs)
    if not followed.review:
        return None
    attempt = FolderMerge(dict(result.files), dict(result.conflicts), {}, result.review + followed.review)
    _merge_files(base, followed.ours, followed.theirs, attempt, options)
    if not options.prefer:
        attempt.files.update({path: ours[path] for path in attempt.conflicts if path in ours})
    return attempt


def _clashes(base: Folder, ours: Folder, theirs: Folder) -> dict[str, Remark]:
    """Paths that the sides wrote and that one disk cannot hold together, each with the reason."""
    clashes: dict[str, Remark] = {}
    for side, other in ((ours, theirs), (theirs, ours)):
        files = defaultdict(list)
        for path in side:
            if side[path] != base.get(path):
                files[_folded(path)].append(path)
        for path in (path for path in other if other[path] != base.get(path)):
            for parent in _parents(path):
                for file in files.get(_folded(parent), ()):
                    if file not in other:
                        clashes[file] = clashes[parent] = Reason.FILE_AND_FOLDER()
            for file in files.get(_folded(path), ()):
                if file in other or path in side:
                    continue
                if (
                    _find_renames(base, side).get(path) != file
                    and _find_renames(base, other).get(file) != path
                ):
                    clashes[path] = Reason.CASE_ONLY(other=file)
    return clashes


def _folded(path: str) -> str:
    """A path as the usual disks of macOS and Windows tell it from others."""
    return unicodedata.normalize("NFC", path).casefold()


def _settle_clashes(
    base: Folder, ours: Folder, theirs: Folder, result: FolderMerge, options: _Options
) -> list[Folder]:
    """Where paths clash, take one side whole. Return the rest."""
    clashes = _clashes(base, ours, theirs)
    if not clashes:
        return [base, ours, theirs]
    result.conflicts.update(sorted(clashes.items()))
    there = {path for path in (*base, *ours, *theirs) if clashes.keys() & {path, *_parents(path)}}
    rest = [{path: side[path] for path in side if path not in there} for side in (base, ours, theirs)]
    winner, loser = options.winner((ours, theirs), (theirs, ours))
    result.files.update({path: winner[path] for path in sorted(there) if path in winner})
    # A file that the loser moved there goes back, or it would be in neither place.
    for old, new in _find_renames(base, loser).items():
        if new in there and old not in there:
            options.winner(rest[2], rest[1])[old] = loser[new]
    return rest


def _parents(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents]


def _find_renames(base: Folder, side: Folder) -> dict[str, str]:
    """Old paths to new ones, for the deleted files that are like added ones."""
    gone, new = sorted(base.keys() - side.keys()), sorted(side.keys() - base.keys())
    if not gone or not new:
        return {}
    before, after = (
        {path: _lines(folder[path]) for path in paths} for folder, paths in ((base, gone), (side, new))
    )
    compare_all = len(gone) * len(new) <= MOST_COMPARISONS
    by_name = defaultdict(list)
    for path in new:
        by_name[basename(path)].append(path)
    candidates = [
        (-score, basename(old) != basename(path), old, path)
        for old in gone
        for path in (new if compare_all else by_name[basename(old)])
        if (score := overlap_of(before[old], after[path])) >= ALIKE
    ]
    renames: dict[str, str] = {}
    taken = set()
    for *_, old, path in sorted(candidates):
        if old not in renames and path not in taken:
            renames[old] = path
            taken.add(path)
    return renames


def _lines(file: File) -> frozenset[bytes]:
    return frozenset(
        [file.data] if file.is_binary else filter(None, map(bytes.strip, file.data.splitlines()))
    )


def _follow_renames(
    base: Folder, ours: Folder, theirs: Folder, result: FolderMerge, options: _Options
) -> list[Folder]:
    """The three folders with each renamed file under its new name in all of them."""
    folders = [dict(base), dict(ours), dict(theirs)]
    mine, other = _find_renames(base, ours), _find_renames(base, theirs)
    for old, new in sorted((other | mine).items()):
        names = [old, mine.get(old, old), other.get(old, old)]
        if other.get(old, new) != new:
            result.conflicts[new] = Reason.BOTH_RENAMED(old=old, theirs=other[old])
            if not options.prefer:
                del folders[2][other[old]]
                continue
            new = options.winner(new, other[old])
        if any(name != new and {name, new} <= side.keys() for name, side in zip(names, folders, strict=True)):
            continue
        for name, folder in zip(names, folders, strict=True):
            if name in folder:
                folder[new] = folder.pop(name)
        editor = folders[1] if old in other else folders[2]
        if editor.get(new, base[old]) != base[old]:
            result.review.append(Note.RENAMED(old=old).in_file(new))
    return folders


def _merge_files(base: Folder, ours: Folder, theirs: Folder, result: FolderMerge, options: _Options) -> None:
    for path in sorted({*base, *ours, *theirs}):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if is_one_sided(old, mine, other):
            kept = three_way(old, mine, other)
        elif mine and other:
            kept = _merge_both(path, old, mine, other, result, options)
        elif _says_the_same(old, mine or other):
            kept = None
        else:
            kept = mine or other if options.prefer is Prefer.BOTH else options.winner(mine, other)
            result.conflicts[path] = Reason.THEY_DELETED() if mine else Reason.WE_DELETED()
        if kept:
            result.files[path] = kept


def _merge_both(
    path: str, base: File | None, ours: File, theirs: File, result: FolderMerge, options: _Options
) -> File:
    files = [ours, theirs, *([base] if base else [])]
    if any(file.mode == SYMLINK for file in files):
        result.conflicts[path] = Reason.SYMLINK()
        return options.winner(ours, theirs)
    mode = three_way(base.mode, ours.mode, theirs.mode) if base else max(ours.mode, theirs.mode)
    if ours.data == theirs.data or (not base and _says_the_same(ours, theirs)):
        return File(theirs.data, mode)
    if base and base.data in (ours.data, theirs.data):
        return File(three_way(base.data, ours.data, theirs.data), mode)
    if any(file.is_binary for file in files):
        result.conflicts[path] = Reason.BINARY_CHANGED() if base else Reason.BINARY_ADDED()
        return File(options.winner(ours, theirs).data, mode) if options.prefer else ours
    # Two files that were added at one path have no structure in common.
    sides = (base.text, ours.text, theirs.text, path) if base else ("", ours.text, theirs.text, "")
    size = unused_size(*sides[:3])
    merged = merge_file(*sides, marker_size=size, resolver=options.resolver, reverting=options.reverting)
    if base and merged.clean:
        result.review.extend(note.in_file(path) for note in merged.review)
        return File.of(merged.text, mode)
    result.conflicts[path] = Reason.BOTH_CHANGED() if base else Reason.BOTH_ADDED()
    result.marked[path], result.marker_sizes[path] = File.of(merged.text, mode), size
    result.bases[path] = sides[0]
    if not options.prefer:
        return ours
    if not base and options.prefer is not Prefer.BOTH:
        return File(options.winner(ours, theirs).data, mode)
    chosen = merge_file(*sides, reverting=options.reverting, prefer=options.prefer)
    result.review.extend(note.in_file(path) for note in chosen.review)
    return File.of(chosen.text, mode)


def _says_the_same(one: File | None, other: File | None) -> bool:
    if not one or not other or one.is_binary or one.mode != other.mode:
        return False
    return plain(one.text) == plain(other.text)
