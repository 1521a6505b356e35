"""Find, in a source's history, the version from which an installed skill was copied."""

import hashlib
import os
import posixpath
from collections import Counter
from dataclasses import dataclass

from skillforge.core.errors import UnusableFolderError
from skillforge.core.files import Folder
from skillforge.library.upstream.contents import Contents, without_secrets
from skillforge.library.upstream.discover import discover
from skillforge.library.upstream.installed import Installed
from skillforge.store.checkouts import Checkout
from skillforge.store.history import log, paths_ever
from skillforge.store.sources import Source

# `npx skills` does not copy these, so their absence is not the user's edit.
_NEVER_INSTALLED = ("metadata.json",)
_HASH_LENGTH = 64
# It sorts paths with JavaScript's `localeCompare`, which puts these before digits and letters.
_PUNCTUATION = {ord(mark): place for place, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}


@dataclass(frozen=True)
class Provenance:
    """The version of upstream's from which a skill was copied."""

    commit: str
    path: str
    folder: Folder
    by_hash: bool


class Upstream:
    def __init__(self, source: Source, ref: str, checkout: Checkout | None) -> None:
        self.source, self.ref, self.checkout = source, ref, checkout
        if checkout:
            self._contents = Contents.of_commit(checkout.objects, checkout.commit)
        else:
            assert source.folder
            self._contents = Contents.of_folder(source.folder)
        self._current = discover(self._contents, source.title).skills
        self._main_files = paths_ever(checkout.objects.path, checkout.commit, "SKILL.md") if checkout else []

    def installed_version(self, skill: Installed) -> Provenance | None:
        """The version with the recorded hash, else the nearest in content. None if there never was one."""
        current = self._current.get(skill.name)
        if self.checkout is None:
            return self._unpublished(current.path) if current else None
        objects = self.checkout.objects
        ever = {posixpath.dirname(path) for path in self._main_files}
        paths = [skill.upstream_path] if skill.upstream_path in ever - {""} or skill.clone else []
        paths += [current.path] if current else []
        paths += sorted(path for path in ever if posixpath.basename(path) in (skill.name, skill.place.name))

        versions: dict[str, tuple[str, str]] = {}  # by tree id, newest first
        for path in dict.fromkeys(paths):
            for commit in log(objects.path, self.checkout.commit, paths=[path or "."]):
                if entry := objects.tree(commit.id).entry(path):
                    versions.setdefault(entry.id, (commit.id, path))
        if not versions:
            return None
        lines = counted_lines(skill.folder)

        def distance(version: tuple[str, str]) -> int:
            files = objects.tree(version[0]).folder(version[1])
            other = counted_lines({path: file for path, file in files.items() if not skill.is_unread(path)})
            return ((lines - other) + (other - lines)).total()

        hashed = (
            one
            for one in versions.values()
            if _files_hash(objects.tree(one[0]).folder(one[1])) == skill.digest
        )
        exact = next(hashed, None) if len(skill.digest) == _HASH_LENGTH else versions.get(skill.digest)
        commit_id, path = exact or (
            min(versions.values(), key=distance) if lines else next(iter(versions.values()))
        )
        try:
            folder = Contents.of_commit(objects, commit_id).folder(path)[0]
        except UnusableFolderError:
            return None
        return Provenance(commit_id, path, folder, exact is not None)

    def _unpublished(self, path: str) -> Provenance | None:
        try:
            folder = without_secrets(self._contents.folder(path)[0], {}, [], in_bundle=True)
        except UnusableFolderError:
            return None
        return Provenance("", path, folder, False)


def as_edited(skill: Installed, upstream: Folder) -> Folder:
    """The installed files, less the differences that copying made: run bits, line endings, omissions."""
    folder = {path: file for path, file in upstream.items() if posixpath.basename(path) in _NEVER_INSTALLED}
    for path, file in skill.folder.items():
        original = upstream.get(path)
        if original and not original.is_binary and b"\r\n" not in original.data:
            file = file._replace(data=file.data.replace(b"\r\n", b"\n"))
        folder[path] = file._replace(mode=max(file.mode, original.mode)) if original else file
    return folder


def _files_hash(folder: Folder) -> str:
    """The `computedHash` of `npx skills`."""
    paths = sorted(folder, key=lambda path: (path.lower().translate(_PUNCTUATION), path.swapcase()))
    return hashlib.sha256(b"".join(os.fsencode(path) + folder[path].data for path in paths)).hexdigest()


def counted_lines(folder: Folder) -> Counter[tuple[str, bytes]]:
    return Counter((path, line) for path, file in folder.items() for line in file.data.splitlines())
