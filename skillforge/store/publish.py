"""Move a branch and its worktree together, so that a crash at any point can be undone.

The branch's move is the commit point. Before it, a journal names the locks taken and the old and new
commits. Whoever next holds the library lock and finds a journal puts the files back, unless the branch
did move. Undoing is safe where finishing is not: a person may have edited a file since the crash.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import File, flush, write_atomically
from skillforge.core.home import Home
from skillforge.store.worktree import Worktree

if TYPE_CHECKING:
    from skillforge.store.objects import Objects, Tree

# The content of the git lock files that we make. It tells ours from those of a running git.
_OURS = b"skillforge\n"
_GIT_LOCK_WAIT = 10

_Replacement = tuple[str, File | None, File | None]  # a path, what is there, and what should be


class OvertakenError(Exception):
    """A person committed or edited while the change was being built, so it must be built again."""


class Move(NamedTuple):
    branch: str
    old: str | None  # None for a new branch
    new: str
    agent: str = ""  # whose worktree follows
    snapshot: str = ""  # the commit that has the worktree's files as they were found


def journal_path(home: Home) -> Path:
    return home.repository / "skillforge-journal"


def publish(home: Home, objects: "Objects", move: Move) -> None:
    """The caller holds the library lock."""
    write_atomically(journal_path(home), json.dumps(move).encode())
    try:
        with ExitStack() as locks:
            for path in _guarded(home, move):
                locks.enter_context(_git_lock(home, path))
            if objects.resolve(f"refs/heads/{move.branch}") != move.old:
                raise OvertakenError
            _apply(home, objects, move)
    except BaseException:
        # If this fails too, the journal stays for the next command.
        with suppress(OSError, SkillforgeError):
            recover(home, objects)
        raise
    journal_path(home).unlink()


def recover(home: Home, objects: "Objects") -> None:
    """Undo an interrupted move. The caller holds the library lock."""
    journal = journal_path(home)
    if not journal.exists():
        return
    move = Move(*json.loads(journal.read_bytes()))
    worktree = Worktree(home, move.agent)
    has_begun = _begun_path(home).exists()
    has_moved = objects.resolve(f"refs/heads/{move.branch}") != move.old
    if move.old and has_begun and not has_moved and worktree.is_attached():
        _replace_files(worktree, _replacements(objects.tree(move.new), objects.tree(move.snapshot)))
        worktree.write_index(move.old)
    _begun_path(home).unlink(missing_ok=True)
    for path in _guarded(home, move):
        with suppress(FileNotFoundError):
            if _lock_path(path).read_bytes() == _OURS:
                _lock_path(path).unlink()
    journal.unlink()


def _apply(home: Home, objects: "Objects", move: Move) -> None:
    if move.agent:
        worktree = Worktree(home, move.agent)
        replacements = _replacements(objects.tree(move.snapshot), objects.tree(move.new))
        if any(worktree.read(path) != found for path, found, _ in replacements):
            raise OvertakenError
        write_atomically(_begun_path(home), b"")
        if not _replace_files(worktree, replacements):
            raise OvertakenError
        worktree.write_index(move.new)
    ref, scratch = home.repository / "refs/heads" / move.branch, home.repository / "skillforge-ref"
    write_atomically(scratch, f"{move.new}\n".encode())
    scratch.replace(ref)
    flush(ref.parent)
    _begun_path(home).unlink(missing_ok=True)


def _replacements(found: "Tree", wanted: "Tree") -> list[_Replacement]:
    """Deletions first, since a file may take a folder's place."""
    changes = [(path, found.file(path), wanted.file(path)) for path in found.changed_paths(wanted)]
    return sorted(changes, key=lambda change: change[2] is not None)


def _replace_files(worktree: Worktree, replacements: list[_Replacement]) -> bool:
    """Change the files that are still as they were found, and say whether all were."""
    all_matched = True
    with worktree.staged({path: wanted for path, _, wanted in replacements if wanted}) as copies:
        for path, found, wanted in replacements:
            if worktree.read(path) != found or (wanted and worktree.obstruction(path)):
                all_matched = False
            elif wanted:
                worktree.put(path, copies[path])
            else:
                worktree.delete(path)
    return all_matched


def _guarded(home: Home, move: Move) -> list[Path]:
    index = [Worktree(home, move.agent).admin / "index"] if move.agent else []
    return [*index, home.repository / "refs/heads" / move.branch]


@contextmanager
def _git_lock(home: Home, path: Path) -> Iterator[None]:
    """Take git's lock on a file. A hard link makes it appear with its content, in one step."""
    token, lock = home.repository / "skillforge-token", _lock_path(path)
    if not token.exists():
        write_atomically(token, _OURS)
    deadline = time.monotonic() + _GIT_LOCK_WAIT
    while True:
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(token, lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise BusyError(
                    f"Another git process holds {lock}.",
                    "Let it finish. If none is running, delete that file.",
                ) from None
            time.sleep(0.02)
    yield
    # After a failure the lock stays, so that git cannot commit half-written files: `recover` removes it.
    lock.unlink()


def _lock_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def _begun_path(home: Home) -> Path:
    return home.repository / "skillforge-writing"
