"""Read the skills that a user already has in a host's folder, and what `npx skills` recorded of them."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import Folder
from skillforge.core.paths import folded
from skillforge.hosts.remember_skill import is_shipped
from skillforge.library.upstream.contents import Contents
from skillforge.library.upstream.discover import discover
from skillforge.skill.layout import main_file
from skillforge.store.clones import Clone, read_clone

LINKED = "it is a link into the library"
PROJECT_LOCK = "skills-lock.json"


class Recorded(NamedTuple):
    source: str = ""
    ref: str = ""
    upstream_path: str = ""
    digest: str = ""  # a git tree's id, or in a project the hash of the files


@dataclass(frozen=True)
class Installed:
    name: str
    place: Path
    folder: Folder
    notes: list[str]
    unread: list[str]  # files and folders that git would not track, such as `.env`
    source: str = ""  # the rest comes from a lock file, or from the clone
    ref: str = ""
    upstream_path: str = ""
    digest: str = ""
    clone: Clone | None = None  # if its folder is one, or lies in one

    def is_unread(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{one}/") for one in self.unread)

    def as_version_of(self, tracked: Folder) -> "Installed":
        """With the unread files that another version tracks, whose absence would count as a deletion."""
        files = {}
        for path, file in tracked.items():
            real = self.place / path
            if self.is_unread(path) and real.is_file():
                files[path] = file if real.is_symlink() else file._replace(data=real.read_bytes())
        taken = tuple(f"left out {path}: " for path in files)
        notes = [note for note in self.notes if not note.startswith(taken)]
        return replace(self, folder=self.folder | files, notes=notes)


def read_installed(directory: Path, library: Path) -> tuple[list[Installed], dict[str, str]]:
    """The skills in a folder (or the one that it is), and why each of the others was skipped."""
    if not directory.is_dir():
        raise SkillforgeError(f"{directory} is not a folder.")
    # Here, unlike in a bundle, a link to a skill is the user's own, and is followed.
    is_skill = main_file(child.name for child in directory.iterdir())
    roots = [directory] if is_skill else sorted(child for child in directory.iterdir() if child.is_dir())
    found: dict[str, Installed] = {}
    skipped: dict[str, str] = {}
    for root in roots:
        if root.resolve().is_relative_to(library.resolve()):
            skipped[root.name] = LINKED
        elif root == directory or not (root.name.startswith(".") or is_shipped(root)):
            _read_root(root, found, skipped)
    if not found and not skipped:
        raise SkillforgeError(f"{directory} has no skills.", "A skill is a folder with a SKILL.md.")
    return list(found.values()), skipped


def _read_root(root: Path, found: dict[str, Installed], skipped: dict[str, str]) -> None:
    contents = Contents.of_folder(root)
    discovery = discover(contents, root.name)
    skipped |= {str(Path(root.name, path)): reason for path, reason in discovery.refused.items()}
    paths = [skill.path for skill in discovery.skills.values()]
    clone = read_clone(root.resolve()) if paths else None
    for skill in discovery.skills.values():
        place = root / skill.path
        if any(path != skill.path and place.is_relative_to(root / path) for path in paths):
            continue  # it comes along inside its parent
        if folded(skill.name) in found:
            skipped[place.name] = f"{found[folded(skill.name)].place} has the same name"
            continue
        try:
            folder, notes = contents.folder(skill.path)
        except UnusableFolderError as error:
            skipped[skill.name] = error.message
        else:
            inside = f"{skill.path}/".lstrip("/")
            unread = [path.removeprefix(inside) for path in contents.left_out if path.startswith(inside)]
            installed = Installed(skill.name, place, folder, notes, unread, *_locked(place, skill.name))
            found[folded(skill.name)] = _cloned(installed, skill.path, clone) if clone else installed


def _cloned(skill: Installed, path: str, clone: Clone) -> Installed:
    """A skill that only the clone has, and not its remote, is the user's own."""
    tree = clone.checkout.objects.tree(clone.checkout.commit)
    if skill.source or not main_file(tree.children(path)) or not (entry := tree.entry(path)):
        return skill
    return replace(
        skill, source=clone.source.address, ref=clone.ref, upstream_path=path, digest=entry.id, clone=clone
    )


def recorded_in(lock: Path) -> dict[str, Recorded]:
    """The skills in a lock file of `npx skills` that came from a repository or a folder."""
    found = {}
    for name, entry in _entries(lock).items():
        if isinstance(entry, dict) and entry.get("sourceType") not in ("well-known", "node_modules"):
            source, ref, path, digest = (
                str(next((entry[key] for key in keys if entry.get(key)), ""))
                for keys in (
                    ("sourceUrl", "source"),
                    ("ref",),
                    ("skillPath",),
                    ("skillFolderHash", "computedHash"),
                )
            )
            found[name] = Recorded(source, ref, path.rpartition("/")[0], digest)
    return found


def _locked(place: Path, name: str) -> Recorded:
    for lock in _lock_files(place):
        entries = recorded_in(lock)
        if entry := entries.get(name) or entries.get(place.name):
            return (
                entry._replace(source=str(lock.parent / entry.source)) if entry.source[:1] == "." else entry
            )
    return Recorded()


def _lock_files(place: Path) -> list[Path]:
    """Beside the skills folder, beside the host's folder, and where the XDG variable moves it."""
    candidates = []
    for path in (place.absolute(), place.resolve()):
        for above in list(path.parents)[:3]:
            candidates += [
                above / ".skill-lock.json",
                above / ".agents/.skill-lock.json",
                above / PROJECT_LOCK,
            ]
    if state := os.environ.get("XDG_STATE_HOME"):
        candidates.append(Path(state, "skills/.skill-lock.json"))
    return [path for path in dict.fromkeys(candidates) if path.is_file()]


def _entries(lock: Path) -> dict[str, Any]:
    try:
        document = json.loads(lock.read_bytes())
    except ValueError as error:
        raise SkillforgeError(
            f"{lock} is not valid JSON: {error}.", "Correct it, or move it away."
        ) from error
    skills = document.get("skills") if isinstance(document, dict) else None
    return skills if isinstance(skills, dict) else {}
