"""Change several of a project's files as one step. What a kill interrupts, the next command takes back.

The journal is in the home, so that a repository can never bring one with it.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, set_aside, write_atomically
from skillforge.core.home import Home
from skillforge.core.locks import alone
from skillforge.store.files import Replacement, WorktreeFiles


class Journal:
    def __init__(self, home: Home, root: Path) -> None:
        self._home, self._name = home, f"project-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"
        self._path = home.root / f"{self._name}.journal"
        self._stage = root / (".git/skillforge.tmp" if (root / ".git").is_dir() else ".skillforge.tmp")
        self.files = WorktreeFiles(root, self._stage)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with alone(self._home, self._name, "Another skillforge process is at work in this project."):
            self._take_back()
            yield

    def write(self, replacements: list[Replacement]) -> None:
        """Make all of the replacements, or none."""
        if path := self.files.first_changed(replacements):
            raise _in_the_way(path)
        rows = [[path, *(file and [file.text, file.mode] for file in sides)] for path, *sides in replacements]
        write_atomically(self._path, json.dumps(rows).encode())
        try:
            if skipped := self._replace(replacements):
                raise _in_the_way(skipped[0])
        except BaseException:
            with suppress(OSError):
                self._take_back()
            raise
        self._path.unlink()

    def _replace(self, replacements: list[Replacement]) -> list[str]:
        """Deletions come first, since a link may take a folder's place."""
        return self.files.replace(sorted(replacements, key=lambda one: one.wanted is not None))

    def _take_back(self) -> None:
        """A file that a person has changed since stays as it is, and so does a change that was complete."""
        if not self._path.exists():
            return
        try:
            rows = json.loads(self._path.read_bytes())
            undoing = [
                Replacement(path, new and File.of(*new), old and File.of(*old)) for path, old, new in rows
            ]
        except (ValueError, TypeError):
            set_aside(self._path)
            return
        if self.files.first_changed(undoing):
            self._replace(undoing)
        shutil.rmtree(self._stage, ignore_errors=True)
        self._path.unlink()


def _in_the_way(path: str) -> SkillforgeError:
    return SkillforgeError(
        f"{path} is in the way: it is no part of the skill, or it changed just now.",
        "Move it away, or try again.",
    )
