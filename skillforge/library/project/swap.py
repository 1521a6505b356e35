"""Change each skill's folder in one step, so that a host never loads half of one version."""

import os
import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from skillforge.core.paths import folded
from skillforge.core.platform import exchange, hard_link
from skillforge.store.files import Replacement, WorktreeFiles


def replace_by_folder(root: Path, stage: Path, holder: str, replacements: list[Replacement]) -> list[str]:
    """As `WorktreeFiles.replace`, but the folders in `holder` go first, each whole where the disk can."""
    groups = _by_folder(root, holder, replacements)
    shutil.rmtree(stage, ignore_errors=True)
    (stage / "new").mkdir(parents=True)
    try:
        (stage / ".gitignore").write_text("*\n")  # a kill leaves this folder behind
        before = {folder: _stamps(root / folder) for folder in groups}
        try:
            for folder in filter(before.get, groups):  # links cost nothing, and bring untracked files too
                shutil.copytree(root / folder, stage / "new" / folder, symlinks=True, copy_function=hard_link)
        except OSError:
            groups = {}
        grouped = [one for group in groups.values() for one in group]
        if skipped := WorktreeFiles(stage / "new", stage / "files").replace(grouped):
            return skipped

        def swap_all() -> list[str]:
            skipped = []
            for folder in sorted(groups, key=lambda one: not (stage / "new" / one).exists()):  # removals last
                if _stamps(root / folder) != before[folder] or not _swap(
                    root / folder, stage / "new" / folder
                ):
                    skipped += WorktreeFiles(root, stage / "singly").replace(groups[folder])
            return skipped

        done = {one.path for one in grouped}
        rest = [one for one in replacements if one.path not in done]
        return WorktreeFiles(root, stage / "files").replace(rest, first=swap_all)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _by_folder(root: Path, holder: str, replacements: list[Replacement]) -> dict[str, list[Replacement]]:
    """Leaves out a folder that is or becomes a link, or changes only in case, or that the shell is in."""
    groups = defaultdict(list)
    for one in replacements:
        if one.path.startswith(f"{holder}/"):
            groups[f"{holder}/{one.path.removeprefix(f'{holder}/').partition('/')[0]}"].append(one)
    spellings, here = Counter(map(folded, groups)), Path("/")
    with suppress(FileNotFoundError):
        here = Path.cwd()
    return {
        folder: group
        for folder, group in groups.items()
        if all(one.path != folder for one in group)
        and spellings[folded(folder)] == 1
        and os.path.realpath(root / folder) == str(root / folder)
        and not here.is_relative_to(root / folder)
    }


def _stamps(folder: Path) -> dict[str, tuple[int, int, int]]:
    """What shows that someone has saved a file there since."""
    paths = [
        os.path.join(top, name) for top, folders, files in os.walk(folder) for name in (*folders, *files)
    ]
    return {path: ((now := os.lstat(path)).st_ino, now.st_size, now.st_mtime_ns) for path in paths}


def _swap(folder: Path, new: Path) -> bool:
    """Put `new`, which may be nothing, in the folder's place. False if this disk cannot do so in one step."""
    try:
        if not new.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(new)
            with suppress(OSError):  # unless other skills are left
                folder.parent.rmdir()
        elif folder.exists():
            exchange(folder, new)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    except OSError:
        return False
    return True
