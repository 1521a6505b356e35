"""A source's files, listed first and read only when a skill needs them."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillforge.core import limits
from skillforge.core.errors import UnusableFolderError
from skillforge.core.files import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, File, Folder
from skillforge.core.paths import LeftOut, folded, path_fault, scratch_reason
from skillforge.core.secret_files import secret_in
from skillforge.library.layout import skill_path
from skillforge.skill.layout import main_file
from skillforge.store.gitignore import ignored_in
from skillforge.store.outside import Pointer

if TYPE_CHECKING:
    from skillforge.store.objects import Objects

_MAX_LINK_HOPS = 16


class Node(NamedTuple):
    mode: int
    size: Callable[[], int]
    read: Callable[[], bytes]  # a link gives its target's path


class Unfetched(str):
    """Why something is left out that the source does have, so that its absence is no deletion."""


class Contents:
    """Links are followed only through this listing, so nothing outside the source is ever opened."""

    def __init__(self, nodes: Iterator[tuple[str, Node | str]]) -> None:
        """In place of a node may stand the reason why a file or folder is left out."""
        self.nodes: dict[str, Node] = {}
        self.left_out: dict[str, str] = {}
        self._folders: dict[str, set[str]] = defaultdict(set)
        for path, node in nodes:
            if isinstance(node, str):
                self.left_out[path] = node
            else:
                self.nodes[path] = node
            if len(self.nodes) > limits.BUNDLE_FILES:
                raise UnusableFolderError(f"The source is over the limit of {limits.BUNDLE_FILES:,} files.")
            while path:
                path, _, name = path.rpartition("/")
                self._folders[path].add(name)

    @classmethod
    def of_commit(cls, objects: "Objects", commit: str) -> "Contents":
        return cls(
            (path, Node(entry.mode, partial(objects.size, entry), partial(objects.data, entry)))
            for path, entry in objects.files(commit)
        )

    @classmethod
    def of_folder(cls, root: Path) -> "Contents":
        return cls(_scan(root.resolve(), "", None))

    def has(self, path: str) -> bool:
        """Whether a file or folder is there, even one that is left out."""
        return self._follow(path) is not None

    def names_in(self, folder: str) -> set[str]:
        return self._folders.get(folder, set())

    def read(self, path: str) -> File | None:
        """One file, through any links. None if it is missing, outside the source or over the limit."""
        node = self.nodes.get(self._follow(path) or "")
        if node is None or node.mode == SUBMODULE or node.size() > limits.FILE_BYTES:
            return None
        return File(node.read(), node.mode)

    def below(self, path: str) -> Iterator[str]:
        """The file at a path, or those under it."""
        if path in self.nodes:
            yield path
        for name in sorted(self._folders.get(path, ())):
            yield from self.below(posixpath.join(path, name))

    def folder(self, root: str, only: str = "") -> tuple[Folder, list[str]]:
        """A folder's files, or `only` one child's, with copies for links, and a note on each left out."""
        nodes: dict[str, Node] = {}
        notes: list[str] = []
        self._gather(self._follow(root) or root, "", (), nodes, notes, only)
        sizes = {path: node.size() for path, node in nodes.items()}
        if sum(sizes.values()) > limits.SKILL_BYTES:
            raise UnusableFolderError(f"it is over the limit of {limits.in_mb(limits.SKILL_BYTES)}")
        for path, size in sizes.items():
            if size > limits.FILE_BYTES:
                raise UnusableFolderError(f"{path} is over the limit of {limits.in_mb(limits.FILE_BYTES)}")
        folder = {path: File(node.read(), node.mode) for path, node in nodes.items()}
        for path, file in folder.items():
            if Pointer.read(file.data):
                raise UnusableFolderError(
                    f"{path} is a Git LFS pointer, and its content was not fetched: that takes git-lfs, "
                    "and a repository that serves it"
                )
        return folder, notes

    def _gather(
        self,
        folder: str,
        prefix: str,
        above: tuple[str, ...],
        nodes: dict[str, Node],
        notes: list[str],
        only: str = "",
    ) -> None:
        spellings: dict[str, str] = {}
        for name in [only] if only else sorted(self._folders[folder]):
            path, real = prefix + name, self._follow(posixpath.join(folder, name))
            if reason := self.left_out.get(posixpath.join(folder, name)) or self.left_out.get(real or ""):
                if isinstance(reason, Unfetched):
                    raise UnusableFolderError(f"{real} is left out, as {reason}")
                notes.append(f"left out {path}: {reason}")
            elif len(nodes) + len(notes) >= limits.SKILL_FILES:
                raise UnusableFolderError(f"it is over the limit of {limits.SKILL_FILES:,} files")
            elif fault := path_fault(skill_path(f"name/{path}")):  # as deep as it would lie in a library
                notes.append(f"left out {path}: {fault}")
            elif (first := spellings.setdefault(folded(name), path)) != path:
                notes.append(f"left out {path}: on macOS it would be the same file as {first}")
            elif real is None:
                notes.append(f"left out {path}: it links to something outside the source, or to nothing")
            elif real in (*above, folder):
                notes.append(f"left out {path}: it links to a folder that contains it")
            elif real not in self.nodes:
                self._gather(real, f"{path}/", (*above, folder), nodes, notes)
            elif self.nodes[real].mode == SUBMODULE:
                notes.append(f"left out {path}: it is a git submodule")
            else:
                nodes[path] = self.nodes[real]

    def _follow(self, path: str) -> str | None:
        done: list[str] = []
        pending, hops = path.split("/"), 0
        while pending:
            part = pending.pop(0)
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif part not in ("", "."):
                node = self.nodes.get("/".join([*done, part]))
                if node is None or node.mode != SYMLINK:
                    done.append(part)
                    continue
                hops += 1
                if hops > _MAX_LINK_HOPS or node.size() > 4096 or node.read().startswith(b"/"):
                    return None
                pending[:0] = os.fsdecode(node.read()).split("/")
        real = "/".join(done)
        return real if real in self.nodes or real in self._folders or real in self.left_out else None


def without_secrets(folder: Folder, known: Folder, notes: list[str], in_bundle: bool = False) -> Folder:
    """A folder that nobody has published, less its new files that hold a secret, which `notes` names.

    `known` is an earlier version. To drop one of its files would be a deletion, so that is refused.
    """
    kept = {}
    for path, file in folder.items():
        kind = secret_in(path, file, known.get(path), known.items(), in_bundle)
        if not kind:
            kept[path] = file
        elif path == main_file(folder) or path in known:
            raise UnusableFolderError(
                f"{path} holds a secret ({kind}), so name an environment variable in its place"
            )
        else:
            notes.append(f"left out {path}: it holds a secret ({kind})")
    return kept


def _scan(root: Path, prefix: str, ignored: set[str] | None) -> Iterator[tuple[str, Node | str]]:
    """`ignored` is None outside a skill, since only a skill's own `.gitignore` files count."""
    if prefix.count("/") > limits.FOLDER_DEPTH:
        raise UnusableFolderError(f"Folders are nested past the limit of {limits.FOLDER_DEPTH} levels.")
    entries = {entry.name: entry for entry in os.scandir(root / prefix)}
    main = main_file(entries)
    if main and ignored is None:
        ignored = set()
    if ignored is not None and ".gitignore" in entries:
        ignored = ignored | {prefix + path for path in ignored_in(root / prefix)}
    for name, entry in entries.items():
        path, info = prefix + name, entry.stat(follow_symlinks=False)
        size = partial(int, info.st_size)
        if reason := scratch_reason(f"{name}/" if os.path.isdir(entry) else name, root / prefix):
            yield path, reason
        elif ignored and path in ignored and name != main:
            yield path, LeftOut.IGNORED
        elif entry.is_symlink():
            yield path, Node(SYMLINK, size, partial(_link_target, root, path))
        elif entry.is_dir():
            yield from _scan(root, f"{path}/", ignored)
        elif entry.is_file():
            mode = EXECUTABLE if info.st_mode & stat.S_IXUSR else REGULAR
            yield path, Node(mode, size, Path(entry.path).read_bytes)


def _link_target(root: Path, path: str) -> bytes:
    target = os.readlink(root / path)
    return os.fsencode(os.path.relpath(target, (root / path).parent) if os.path.isabs(target) else target)
