"""An agent's worktree: the live files that hosts load and people edit."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import BusyError
from skillforge.core.files import EXECUTABLE, REGULAR, SYMLINK, File, Folder, flush, write_atomically
from skillforge.core.home import Home
from skillforge.store.git import git

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or am",
    "sequencer": "revert or cherry-pick",
    "BISECT_LOG": "bisect",
}


class Status(NamedTuple):
    changed: list[str]  # differs from HEAD, or is untracked
    ignored: list[str]
    conflicted: list[str]


class Worktree:
    def __init__(self, home: Home, agent: str) -> None:
        self.agent = agent
        self.branch = f"agent/{agent}"
        self.path = home.worktree(agent)
        self.admin = home.repository / "worktrees" / agent  # git's own files for this worktree

    def is_attached(self) -> bool:
        return (self.path / ".git").is_file() and (self.admin / "HEAD").is_file()

    def attach(self) -> None:
        """Make or mend the worktree. Unlike `git worktree add`, it is safe to kill and to repeat."""
        self.admin.mkdir(parents=True, exist_ok=True)
        write_atomically(self.admin / "commondir", b"../..\n")
        write_atomically(self.admin / "gitdir", os.fsencode(self.path / ".git") + b"\n")
        write_atomically(self.admin / "locked", b"the live library of a skillforge agent\n")
        write_atomically(self.admin / "HEAD", f"ref: refs/heads/{self.branch}\n".encode())
        (self.admin / "index.lock").unlink(missing_ok=True)
        # Relative, so that a home folder can be moved or copied.
        pointer = f"gitdir: ../../library.git/worktrees/{self.agent}\n".encode()
        if self.path.is_dir() and any(self.path.iterdir()):
            git(self.admin, "read-tree", "HEAD")
            write_atomically(self.path / ".git", pointer)
            return
        unfinished = self.path.with_name(f".{self.agent}.new")
        shutil.rmtree(unfinished, ignore_errors=True)
        write_atomically(unfinished / ".git", pointer)
        git(unfinished, "read-tree", "--reset", "-u", "HEAD")
        unfinished.replace(self.path)

    def status(self) -> Status:
        listing = git(self.path, "status", "--porcelain", "-z", "-uall", "--ignored=matching", "--no-renames")
        status = Status([], [], [])
        for line in filter(None, listing.split("\0")):
            code, path = line[:2], line[3:]
            is_conflict = "U" in code or code in ("AA", "DD")
            (status.conflicted if is_conflict else status.ignored if code == "!!" else status.changed).append(
                path
            )
        return status

    def obstacle(self, status: Status) -> BusyError | None:
        """Why nothing may be committed here just now."""
        for marker, operation in _OPERATIONS.items():
            if (self.admin / marker).exists():
                return BusyError(
                    f"A git {operation} is under way in {self.path}.", "Finish or abort it first."
                )
        if status.conflicted:
            return BusyError(
                f"{status.conflicted[0]} has a git conflict in {self.path}.",
                "Settle it and `git add` it first.",
            )
        if (self.admin / "HEAD").read_bytes().strip() != f"ref: refs/heads/{self.branch}".encode():
            return BusyError(
                f"{self.path} is not on the branch {self.branch}.", f"Run `git switch {self.branch}` there."
            )
        return None

    def read(self, path: str) -> File | None:
        """A file as git would store it. Links are never followed, on the way or at the end."""
        target = f"{self.path}/{path}"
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
        parts = path.split("/")
        for depth in range(1, len(parts)):
            folder = "/".join(parts[:depth])
            try:
                if not stat.S_ISDIR(os.lstat(f"{self.path}/{folder}").st_mode):
                    return folder
            except FileNotFoundError:
                break
        return ""

    @contextmanager
    def staged(self, files: Folder) -> Iterator[dict[str, str]]:
        """Durable copies outside the worktree, for `put`, so that no half-written file is ever seen in it."""
        from concurrent.futures import ThreadPoolExecutor

        stage = self.admin / "skillforge-stage"
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir()
        copies = {path: f"{stage}/{number}" for number, path in enumerate(files)}
        try:
            for path, copy in copies.items():
                _create(copy, files[path])
            # Together, since a disk commits many fsyncs at once.
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(flush, (copies[path] for path in files if files[path].mode != SYMLINK)))
            yield copies
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def put(self, path: str, staged_copy: str) -> None:
        target = f"{self.path}/{path}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(staged_copy, target)

    def delete(self, path: str) -> None:
        (self.path / path).unlink(missing_ok=True)
        for folder in Path(path).parents[:-1]:
            try:
                (self.path / folder).rmdir()
            except OSError:
                break

    def write_index(self, commit: str) -> None:
        """Make the index match a commit. The caller holds `index.lock`, so git works on a copy."""
        index, draft = self.admin / "index", self.admin / "skillforge-index"
        for leftover in (draft, draft.with_suffix(".lock")):
            leftover.unlink(missing_ok=True)
        if index.exists():
            shutil.copy2(index, draft)  # with its time, which git uses to spot same-second edits
        env = {"GIT_INDEX_FILE": str(draft), "GIT_CONFIG_PARAMETERS": "'core.fsync=index'"}
        git(self.path, "read-tree", "--reset", commit, env=env)
        git(self.path, "update-index", "-q", "--refresh", env=env)
        draft.replace(index)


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
