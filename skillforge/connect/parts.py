"""Serve the subagents and commands that skills carry, in the folders where a host reads them.

A link is ours by its target. A copy is ours while it matches the digest on its last line, so one that
somebody has edited is never replaced or removed.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillforge.core.files import write_atomically
from skillforge.skill.copies import is_unedited, marked
from skillforge.skill.layout import SKILL_FOLDER

_LABEL = "skillforge's copy"


class Parts:
    """One host's folder of one kind. `inner` is the folder in which a skill carries that kind."""

    def __init__(self, folder: Path, inner: str, library: Path, served: Path, copying: bool) -> None:
        self.folder, self._inner, self._copying = folder, inner, copying
        self._library, self._served = library, served  # the skills in the worktree, and as the host has them

    def wanted(self, skills: Collection[str]) -> dict[str, Path | bytes]:
        """By file name, a link's target or a copy's content."""
        found: dict[str, Path | bytes] = {}
        for skill in sorted(skills, reverse=True):
            for name in _markdown_in(f"{self._library}/{skill}/{self._inner}"):
                path = self._library / skill / self._inner / name
                is_copied = self._copying or SKILL_FOLDER.encode() in path.read_bytes()
                found[name] = marked(self._text(skill, name), _LABEL) if is_copied else path
        return found

    def ours(self) -> dict[str, Path | bytes]:
        found: dict[str, Path | bytes] = {}
        for name in _markdown_in(self.folder, links=True):
            place = self.folder / name
            if place.is_symlink():
                if (target := place.readlink()).parts[:-3] == self._library.parts:
                    found[name] = target
            elif os.access(place, os.R_OK) and is_unedited(data := place.read_bytes(), _LABEL):
                found[name] = data
        return found

    def blocked(self, skills: Collection[str]) -> list[Path]:
        """The files of the user's that have the name of one that is wanted."""
        absent = self.wanted(skills).keys() - self.ours().keys()
        return [self.folder / name for name in sorted(absent) if os.path.lexists(self.folder / name)]

    def changes(self, skills: Collection[str]) -> dict[str, Path | bytes | None]:
        wanted, ours = self.wanted(skills), self.ours()
        return {
            name: wanted.get(name)
            for name in wanted | ours
            if wanted.get(name) != ours.get(name)
            and (name in ours or not os.path.lexists(self.folder / name))
        }

    def update(self, skills: Collection[str]) -> None:
        for name, content in self.changes(skills).items():
            (self.folder / name).unlink(missing_ok=True)
            if isinstance(content, Path):
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / name).symlink_to(content)
            elif content:
                write_atomically(self.folder / name, content)

    def leave(self, skills: Collection[str]) -> None:
        """Remove ours. Those of these skills stay, as plain files."""
        self.update(())
        for skill in skills:
            for name in _markdown_in(self._library / skill / self._inner):
                if not os.path.lexists(self.folder / name):
                    write_atomically(self.folder / name, self._text(skill, name))

    def _text(self, skill: str, name: str) -> bytes:
        """A host tells a subagent or a command nothing of the skill, so its paths are spelt in full."""
        data = (self._library / skill / self._inner / name).read_bytes()
        return data.replace(SKILL_FOLDER.encode(), os.fsencode(self._served / skill))


def _markdown_in(folder: str | Path, links: bool = False) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        files = (one for one in entries if one.is_file() or (links and one.is_symlink()))
        return sorted(one.name for one in files if one.name.endswith(".md"))
    return []
