"""Read and replace a worktree's files, following no link and showing no half-written file."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skillforge.core.files import EXECUTABLE, REGULAR, SYMLINK, File, Folder
from skillforge.core.paths import folded, prefixes
from skillforge.core.platform import flush

_FLUSHERS = 16


class Replacement(NamedTuple):
    path: str
    found: File | None  # what should be there now
    wanted: File | None


class WorktreeFiles:
    """The files under `root`. `stage` is a folder on the same disk, where new ones are written first."""

    def __init__(self, root: Path, stage: Path) -> None:
        self._root = root
        self._stage = stage

    def read(self, path: str) -> File | None:
        """A file as git would store it. Links are never followed, on the way or at the end."""
        target = f"{self._root}/{path}"
        try:
            mode = os.lstat(target).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        if self.obstruction(path):
            return None
        if stat.S_ISLNK(mode):
            return File(os.fsencode(os.readlink(target)), SYMLINK)
        if not stat.S_ISREG(mode):
            return None
        with open(target, "rb") as stream:
            return File(stream.read(), EXECUTABLE if mode & stat.S_IXUSR else REGULAR)

    def obstruction(self, path: str) -> str:
        """The link or file that stands where one of the path's folders should be."""
        for folder in prefixes(path)[:-1]:
            try:
                if not stat.S_ISDIR(os.lstat(f"{self._root}/{folder}").st_mode):
                    return folder
            except FileNotFoundError:
                break
        return ""

    def first_changed(self, replacements: list[Replacement]) -> str:
        """Return a path that is no longer as it was found, if any, so that no file need be touched."""
        # On a disk that ignores case, a file's new spelling leads to the old one until that is deleted.
        deleted = {folded(one.path) for one in replacements if not one.wanted}
        for path, found, _ in replacements:
            if (found or folded(path) not in deleted) and not _is_as_found(self.read(path), found):
                return path
        return ""

    def replace(self, replacements: list[Replacement], first: Callable[[], list[str]] = list) -> list[str]:
        """Change the files that are still as they were found, and return the others.

        `first` runs once the slow part is over. If it returns any paths, nothing more is done.
        """
        with self.staged({path: wanted for path, _, wanted in replacements if wanted}) as copies:
            if skipped := first():
                return skipped
            for path, found, wanted in replacements:
                now = self.read(path)
                if not _is_as_found(now, found) or (wanted and self.obstruction(path)):
                    skipped.append(path)
                elif wanted:
                    if now and found and now.mode != found.mode == wanted.mode:
                        shutil.copymode(self._root / path, copies[path])
                    self.put(path, copies[path])
                else:
                    self._delete(path)
        self._respell_folders([one for one in replacements if one.path not in skipped])
        return skipped

    def _respell_folders(self, done: list[Replacement]) -> None:
        """Finish renaming folders whose names changed only in case, on a disk that ignores case.

        There, a folder that untracked files kept from being deleted takes the new files under its old name.
        """
        old = {folded(folder): folder for one in done if not one.wanted for folder in prefixes(one.path)[:-1]}
        for new in sorted({folder for one in done if one.wanted for folder in prefixes(one.path)[:-1]}):
            if (former := old.get(folded(new), new)) != new:
                folder = self._root / new
                if folder.name not in os.listdir(folder.parent):
                    (self._root / former).rename(folder)

    @contextmanager
    def staged(self, files: Folder) -> Iterator[dict[str, str]]:
        """Durable copies outside the worktree, for `put`, so that no half-written file is ever seen in it."""
        from concurrent.futures import ThreadPoolExecutor

        stage = self._stage
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir()
        copies = {path: f"{stage}/{number}" for number, path in enumerate(files)}
        try:
            for path, copy in copies.items():
                _create(copy, files[path])
            # Together, since a disk commits many fsyncs at once.
            regular = [copies[path] for path in files if files[path].mode != SYMLINK]
            shares = [regular[first::_FLUSHERS] for first in range(min(_FLUSHERS, len(regular)))]
            with ThreadPoolExecutor(_FLUSHERS) as pool:
                list(pool.map(lambda share: list(map(flush, share)), shares))
            yield copies
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def put(self, path: str, staged_copy: str) -> None:
        """Move a staged copy into place, in one step."""
        target = f"{self._root}/{path}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            os.replace(staged_copy, target)
        except IsADirectoryError:  # git does not report an empty folder
            os.rmdir(target)
            os.replace(staged_copy, target)

    def _delete(self, path: str) -> None:
        (self._root / path).unlink(missing_ok=True)
        for folder in Path(path).parents[:-1]:
            try:
                (self._root / folder).rmdir()
            except OSError:
                break


def _is_as_found(now: File | None, found: File | None) -> bool:
    """Whether a file is unchanged, but for the executable bit, which git ignores with `core.fileMode` off."""
    if now and found and {now.mode, found.mode} == {REGULAR, EXECUTABLE}:
        return now.data == found.data
    return now == found


def _create(path: str, file: File) -> None:
    if file.mode == SYMLINK:
        os.symlink(file.data, path)
        return
    with open(
        os.open(path, os.O_WRONLY | os.O_CREAT, 0o777 if file.mode == EXECUTABLE else 0o666), "wb"
    ) as stream:
        stream.write(file.data)
    # Git rehashes, at every status, each file whose time is in the second that the index was written.
    os.utime(path, (time.time() - 1,) * 2)
