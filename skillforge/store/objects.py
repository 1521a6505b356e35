"""Git's objects as plain values. Nothing here moves a branch or touches a worktree."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pygit2
from pygit2.enums import FileMode, Option, RepositoryOpenFlag

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import SUBMODULE, File, Folder, scratch_folder
from skillforge.core.text import printable
from skillforge.store import packs
from skillforge.store.errors import GitError
from skillforge.store.git import git
from skillforge.store.message import COMMITTER, Commit

pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)

ADDRESS = "skillforge@localhost"
# What reading a missing or torn object raises.
UNREADABLE = (KeyError, OSError, pygit2.GitError)


class Entry(NamedTuple):
    """A file or folder by its id. Equal entries have equal content."""

    id: str
    mode: int

    @property
    def is_folder(self) -> bool:
        return self.mode == FileMode.TREE


# New content by path. A folder replaces whatever is at its path, and None deletes.
Changes = Mapping[str, File | Folder | Entry | None]


class Tree:
    """A git tree, read by slash-separated paths. It never changes: `with_changes` writes another."""

    def __init__(self, objects: "Objects", tree: pygit2.Tree) -> None:
        self._objects = objects
        self._tree = tree
        self.id = str(tree.id)
        self._top: dict[str, Any] = {"": tree}  # libgit2 would unpack a large `skills` at every look-up

    def _find(self, path: str) -> Any:
        top, _, rest = path.partition("/")
        try:
            if top not in self._top:
                self._top[top] = self._tree[top]
            found = self._top[top]
            return found if not rest else found[rest] if isinstance(found, pygit2.Tree) else None
        except KeyError:
            return None

    def entry(self, path: str) -> Entry | None:
        found = self._find(path)
        return None if found is None else Entry(str(found.id), found.filemode or FileMode.TREE)

    def children(self, path: str = "") -> dict[str, Entry]:
        found = self._find(path)
        if not isinstance(found, pygit2.Tree):
            return {}
        return {_name(child): Entry(str(child.id), child.filemode) for child in found}

    def file(self, path: str) -> File | None:
        found = self._find(path)
        return File(found.data, found.filemode) if isinstance(found, pygit2.Blob) else None

    def text(self, path: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        file = self.file(path)
        return file.text if file else ""

    def walk(self, path: str = "") -> Iterator[tuple[str, Entry]]:
        """Every file under a folder, by its path from there."""
        pending = [("", self._find(path))]
        while pending:
            prefix, folder = pending.pop()
            if prefix.count("/") > limits.FOLDER_DEPTH:
                raise UnusableFolderError(
                    f"Folders are nested past the limit of {limits.FOLDER_DEPTH} levels."
                )
            for child in folder if isinstance(folder, pygit2.Tree) else ():
                if child.filemode == FileMode.TREE:
                    pending.append((f"{prefix}{_name(child)}/", child))
                else:
                    yield prefix + _name(child), Entry(str(child.id), child.filemode)

    def folder(self, path: str) -> Folder:
        """Return the files under a folder, less submodules. Empty if there is no such folder."""
        return {
            name: self._objects.read(entry)
            for name, entry in sorted(self.walk(path))
            if entry.mode != SUBMODULE
        }

    def changed_paths(self, other: "Tree", folder: str = "") -> list[str]:
        """The files that differ in content or mode, or are in only one of the two.

        libgit2 visits every file, so name the `folder` if only one matters.
        """
        mine, theirs = self._find(folder), other._find(folder)
        if isinstance(mine, pygit2.Tree) and isinstance(theirs, pygit2.Tree):
            deltas = mine.diff_to_tree(theirs).deltas
            paths = {delta.new_file.raw_path.decode("utf-8", "surrogateescape") for delta in deltas}
        else:
            paths = {path for tree in (self, other) for path, _ in tree.walk(folder)}
        return sorted(f"{folder}/{path}" if folder else path for path in paths)

    def with_changes(self, changes: Changes) -> "Tree":
        self._objects.prepare_to_write()
        folders = {path: content for path, content in changes.items() if isinstance(content, dict)}
        if sum(map(len, folders.values())) >= packs.WORTHWHILE_FILES:
            written = self._objects.tree(packs.write_folders(self._objects.path, list(folders.values())))
            changes = {**changes, **{path: written.entry(str(number)) for number, path in enumerate(folders)}}
        with _writing(self._objects.path):
            return self._objects.tree(self._write(self._tree, changes))

    def _write(self, tree: Any, changes: Changes) -> str:
        repository = self._objects.repository
        builder = repository.TreeBuilder(tree) if isinstance(tree, pygit2.Tree) else repository.TreeBuilder()
        below: dict[str, dict[str, File | Folder | Entry | None]] = defaultdict(dict)

        def put(name: str, entry: Entry | None) -> None:
            if entry and entry.id != self._objects.EMPTY_TREE:
                builder.insert(name, entry.id, entry.mode)
            elif builder.get(name) is not None:
                builder.remove(name)

        for path, content in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = content
            elif isinstance(content, File):
                put(name, Entry(str(repository.create_blob(content.data)), content.mode))
            elif isinstance(content, dict):
                put(name, Entry(self._write(None, content), FileMode.TREE))
            else:
                put(name, content)
        for name, nested in below.items():
            current = builder.get(name)
            if isinstance(current, pygit2.Blob) and not any(nested.values()):
                continue  # the folder that these deletions were in has become a file
            put(name, Entry(self._write(current, nested), FileMode.TREE))
        return str(builder.write())


class Objects:
    """The objects of one repository."""

    EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

    def __init__(self, path: Path) -> None:
        self.path = path  # where the git program finds these objects
        self._bases: dict[tuple[str, str], str | None] = {}
        try:
            self.repository = pygit2.Repository(str(path), RepositoryOpenFlag.NO_SEARCH)
        except pygit2.GitError as error:
            raise SkillforgeError(f"Cannot open the git repository {path}: {error}.") from error

    def prepare_to_write(self) -> None:
        """Make a place for new objects, before any is written. Only `Drafts` needs one."""

    def tree(self, commit_or_tree: str) -> Tree:
        return Tree(self, self.repository[commit_or_tree].peel(pygit2.Tree))

    def empty_tree(self) -> Tree:
        self.prepare_to_write()
        return self.tree(str(self.repository.TreeBuilder().write()))

    def files(self, commit: str) -> Iterator[tuple[str, Entry]]:
        """Yield every file of a commit, with its path."""
        return self.tree(commit).walk()

    def read(self, entry: Entry) -> File:
        return File(self.data(entry), entry.mode)

    def data(self, entry: Entry) -> bytes:
        return self.repository.odb.read(entry.id)[1]  # a look-up first would unpack and hash it twice

    def size(self, entry: Entry) -> int:
        return self.repository.odb.read_header(entry.id)[1]

    def commit(self, commit_id: str) -> Commit:
        found = self.repository[commit_id].peel(pygit2.Commit)
        return Commit(
            str(found.id),
            tuple(map(str, found.parent_ids)),
            found.commit_time,
            found.committer.raw_name.decode("utf-8", "replace"),
            found.raw_message.decode("utf-8", "replace"),
            found.author.raw_name.decode("utf-8", "replace"),
        )

    def resolve(self, revision: str) -> str | None:
        """The commit that a ref or an abbreviated id names."""
        try:
            return str(self.repository.revparse_single(revision).peel(pygit2.Commit).id)
        except (KeyError, ValueError, OSError, pygit2.GitError):
            return None

    def merge_base(self, one: str, other: str) -> str | None:
        if (one, other) not in self._bases:
            base = self.repository.merge_base(one, other)
            self._bases[one, other] = str(base) if base else None
        return self._bases[one, other]

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether `newer` is or descends from `older`. A commit that is not here is nobody's ancestor."""
        return older in self.repository and self.merge_base(older, newer) == older

    @cached_property
    def trusts_modes(self) -> bool:
        """Git's `core.fileMode`, which `git init` turns off on a disk that has no executable bit."""
        config = self.repository.config
        return "core.fileMode" not in config or config.get_bool("core.fileMode")

    @property
    def person(self) -> str:
        """The user's name in git, if there is one."""
        return "" if self._person[0] == COMMITTER else self._person[0]

    @cached_property
    def _person(self) -> tuple[str, str]:
        try:
            identity = git(
                Path(self.repository.path), "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"
            )
        except GitError:
            return COMMITTER, ADDRESS
        name, _, rest = identity.partition(" <")
        return printable(name), printable(rest.partition(">")[0]) or ADDRESS

    def write_commit(self, tree: Tree, parents: list[str], text: str, time: float, author: str = "") -> str:
        """Write a commit and return its id. The author is the user's git identity, unless one is given."""
        committer = pygit2.Signature(COMMITTER, ADDRESS, int(time), 0)
        name, address = (author, ADDRESS) if author else self._person
        signature = pygit2.Signature(name, address, int(time), 0)
        self.prepare_to_write()
        with _writing(self.path):
            commit = str(self.repository.create_commit(None, signature, committer, text, tree.id, [*parents]))
            if commit not in self.repository:  # on a full disk, libgit2 returns the id all the same
                raise OSError("a commit was not stored, as happens when no space is left")
        return commit


class SourceObjects(Objects):
    """A source's repository, which may lack objects: it is someone else's, and may be a partial clone.

    Only an object that is read counts, so one that no skill needs may be missing.
    """

    def tree(self, commit_or_tree: str) -> Tree:
        with self._reading():
            return super().tree(commit_or_tree)

    def files(self, commit: str) -> Iterator[tuple[str, Entry]]:
        with self._reading():
            yield from super().files(commit)

    def data(self, entry: Entry) -> bytes:
        with self._reading():
            return super().data(entry)

    def size(self, entry: Entry) -> int:
        with self._reading():
            return super().size(entry)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UNREADABLE as error:
            raise SkillforgeError(
                f"The git repository {self.path} is incomplete: a committed file is missing or damaged.",
                "Clone it again without --filter. `git fsck` there names any damaged object.",
            ) from error


class Drafts(Objects):
    """Reads a repository, and writes to a temporary one that borrows its objects and goes with this value."""

    _has_written = False

    def prepare_to_write(self) -> None:
        if self._has_written:
            return
        scratch = scratch_folder(self)
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/pack").mkdir()
        for name in ("refs", "packed-refs", "info", "objects/info/commit-graph"):
            (scratch / name).symlink_to(self.path / name)
        (scratch / "HEAD").write_text("ref: refs/heads/vendor\n")
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(self.path / "objects") + b"\n")
        self.repository.set_odb(pygit2.Odb(str(scratch / "objects")))
        self.path, self._has_written = scratch, True


@contextmanager
def _writing(repository: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pygit2.GitError) as error:
        raise SkillforgeError(f"Cannot write to {repository}: {error}.") from error


def _name(child: pygit2.Object) -> str:
    return (child.raw_name or b"").decode("utf-8", "surrogateescape")
