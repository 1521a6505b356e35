"""Tell a renamed file from one deleted and another added."""

from collections import defaultdict
from posixpath import basename

from skillforge.core.files import File, Folder
from skillforge.merge.sequences import likeness

ALIKE = 0.5  # the share of lines kept, as in git
MOST_COMPARISONS = 40_000  # past this, only files of the same name are compared


def find_renames(base: Folder, side: Folder) -> dict[str, str]:
    """Old paths to new ones."""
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
        if (score := likeness(before[old], after[path])) >= ALIKE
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
