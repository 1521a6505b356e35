"""A user's own repository: ask what it has committed, and make a branch beside its checkout.

Only the git program reads it, since its formats, filters and attributes can be any that git knows.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.store.errors import GitError
from skillforge.store.git import git
from skillforge.store.history import log
from skillforge.store.message import COMMITTER
from skillforge.store.objects import ADDRESS

_WHOLE_INDEX = ("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false")
_TRUE_MODES = ("core.fileMode=true", "core.symlinks=true")


class Repository:
    """The repository that holds the folder `root`. Paths are from that folder."""

    def __init__(self, top: Path, root: Path) -> None:
        self.top, self._inside = top, root.relative_to(top)

    @classmethod
    def holding(cls, root: Path) -> "Repository | None":
        """A repository of dotfiles does not make one project of everything in the home folder."""
        top = next((one for one in (root, *root.parents) if (one / ".git").exists()), None)
        return cls(top, root) if top and top != Path.home().resolve() else None

    def head(self) -> str:
        """Empty before the first commit."""
        git(self.top, "rev-parse", "--git-dir")
        return self.resolve("HEAD")

    def resolve(self, revision: str) -> str:
        return self._asking(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        ).strip()

    def uncommitted(self, place: str) -> list[str]:
        """The files under `place` that differ from the last commit, less those that git ignores."""
        options = ("--porcelain", "-z", "-uall", "--no-renames")
        return self._ours(
            line[3:] for line in git(self.top, "status", *options, "--", *self._full([place])).split("\0")
        )

    def ignored(self, paths: Sequence[str]) -> list[str]:
        """Those that `git add` would pass over."""
        typed = _joined(f"./{path}" for path in self._full(paths))
        return self._ours(self._asking("check-ignore", "-z", "--stdin", stdin=typed).split("\0"))

    def commits_to(self, place: str) -> list[str]:
        return [one.id for one in log(self.top, "HEAD", paths=self._full([place]))] if self.head() else []

    def main_checkout(self) -> Path:
        """Where this folder is in the repository's first worktree, which outlives the others."""
        first = git(self.top, "worktree", "list", "--porcelain").partition("\n")[0]
        return Path(first.removeprefix("worktree ")) / self._inside

    def check_new_branch(self, name: str) -> None:
        if self._asking("check-ref-format", "--branch", name).strip() != name or not name:
            raise SkillforgeError(f"'{name}' is not a valid branch name.")
        if self._asking("rev-parse", "-q", "--verify", f"refs/heads/{name}"):
            raise SkillforgeError(
                f"There is already a branch named '{name}'.", "Choose another name, or delete that branch."
            )

    @contextmanager
    def copy(self, commit: str, places: Sequence[str]) -> Iterator["Copy"]:
        """Check these files and folders of a commit out in a temporary folder, with an index of its own."""
        with tempfile.TemporaryDirectory(prefix="skillforge-") as scratch:
            yield Copy(self.top, Path(scratch).resolve(), self._inside, commit, self._full(places))

    def _asking(self, *arguments: str, stdin: bytes = b"") -> str:
        """Run a command that answers "no" by failing."""
        with suppress(GitError):
            return git(self.top, *arguments, stdin=stdin, env={"GIT_LITERAL_PATHSPECS": "0"})
        return ""

    def _full(self, paths: Sequence[str]) -> list[str]:
        return [(self._inside / path).as_posix() for path in paths]

    def _ours(self, paths: Iterator[str] | Sequence[str]) -> list[str]:
        return [Path(path).relative_to(self._inside).as_posix() for path in paths if path]


class Copy:
    """Part of one commit, checked out under `root`."""

    def __init__(self, top: Path, scratch: Path, inside: Path, commit: str, places: Sequence[str]) -> None:
        self._tree, self._inside, self._parent = scratch / "tree", inside, commit
        self.root = self._tree / inside
        self.root.mkdir(parents=True)
        self._env = {
            "GIT_DIR": git(top, "rev-parse", "--absolute-git-dir").rstrip("\n"),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(scratch / "index"),
        }
        self._git("read-tree", commit or "--empty")
        listing = self._git("ls-files", "-z", "--", *places)
        self._git("checkout-index", "-z", "--stdin", stdin=os.fsencode(listing))

    def commit(self, written: Sequence[str], deleted: Sequence[str], message: str, branch: str) -> str:
        """Commit these paths as they are here, on a new branch, and return the commit."""
        for options, paths in ((["--force-remove"], deleted), (["--add", "--replace"], written)):
            typed = _joined((self._inside / path).as_posix() for path in paths)
            self._git("update-index", *options, "-z", "--stdin", stdin=typed)
        for role in ("AUTHOR", "COMMITTER"):
            try:
                self._git("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")
            except GitError:  # a CI job is nobody
                self._env |= {f"GIT_{role}_NAME": COMMITTER, f"GIT_{role}_EMAIL": ADDRESS}
        tree, parents = self._git("write-tree").strip(), ["-p", self._parent] * bool(self._parent)
        commit = self._git("commit-tree", tree, *parents, stdin=message.encode(errors="replace")).strip()
        self._git("update-ref", f"refs/heads/{branch}", commit, "")
        return commit

    def _git(self, *arguments: str, stdin: bytes = b"") -> str:
        settings = [word for setting in (*_WHOLE_INDEX, *_TRUE_MODES) for word in ("-c", setting)]
        return git(self._tree, *settings, *arguments, stdin=stdin, env=self._env)


def _joined(paths: Iterator[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
