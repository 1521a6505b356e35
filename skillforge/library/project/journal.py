"""Change several of a project's files as one step. What a kill interrupts, the next command takes back.

The journal is in the home, so that a repository can never bring one with it.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, set_aside, write_atomically
from skillforge.core.home import Home
from skillforge.core.locks import alone
from skillforge.library.project.swap import replace_by_folder
from skillforge.store.files import Replacement, WorktreeFiles


class Journal:
    def __init__(self, home: Home, root: Path, skills: str) -> None:
        """Each folder in the folder `skills` changes whole."""
        self._home, self._name = home, f"project-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"
        self._path = home.root / f"{self._name}.journal"
        self._root, self._skills = root, skills
        self._stage = root / (".git/skillforge.tmp" if (root / ".git").is_dir() else ".skillforge.tmp")
        self.files = WorktreeFiles(root, self._stage)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with alone(self._home, self._name, "Another skillforge process is at work in this project."):
            self._recover()
            yield

    def write(self, replacements: list[Replacement]) -> None:
        """Make all of the replacements, or none."""
        replacements = _deletions_first(replacements)
        if path := self.files.first_changed(replacements):
            raise _in_the_way(path)
        rows = [[path, *(file and [file.text, file.mode] for file in sides)] for path, *sides in replacements]
        write_atomically(self._path, json.dumps(rows).encode())
        try:
            if skipped := self._replace(replacements):
                raise _in_the_way(skipped[0])
        except BaseException:
            with suppress(OSError):
                self._undo(replacements)
            raise
        self._path.unlink()

    def _recover(self) -> None:
        """Once the last file is no longer the old one, the change was complete, or overtaken."""
        if not self._path.exists():
            return
        try:
            rows = json.loads(self._path.read_bytes())
            begun = [
                Replacement(path, old and File.of(*old), new and File.of(*new)) for path, old, new in rows
            ]
        except (ValueError, TypeError):
            set_aside(self._path)
            return
        self._undo([] if self.files.first_changed(begun[-1:]) else begun)

    def _undo(self, begun: list[Replacement]) -> None:
        """A file that a person has changed since stays as it is."""
        back = [Replacement(path, new, old) for path, old, new in begun]
        back = _deletions_first([one for one in back if not self.files.first_changed([one])])
        # A skill that was moving in gets its old place back before it loses the new one.
        for is_skill in (False, True):
            self._replace([one for one in back if one.path.startswith(f"{self._holder()}/") == is_skill])
        self._path.unlink()

    def _replace(self, replacements: list[Replacement]) -> list[str]:
        return replace_by_folder(self._root, self._stage, self._holder(), replacements)

    def _holder(self) -> str:
        return os.path.relpath(os.path.realpath(self._root / self._skills), self._root)


def _deletions_first(replacements: list[Replacement]) -> list[Replacement]:
    """A link may take a folder's place."""
    return sorted(replacements, key=lambda one: one.wanted is not None)


def _in_the_way(path: str) -> SkillforgeError:
    return SkillforgeError(
        f"{path} is in the way: it is no part of the skill, or it changed just now.",
        "Move it away, or try again.",
    )
