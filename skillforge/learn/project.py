"""Which project a folder belongs to. The start hook imports this, so it runs no git."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from skillforge.core.errors import SkillforgeError

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_HOSTED = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:]+):(?!//))([^?#]+)")


class Project(NamedTuple):
    name: str  # the remote, as in github.com/acme/shop, or else the folder of the first repository
    root: Path
    is_repository: bool

    def owns(self, name: str) -> bool:
        """Whether what was learned in the project of that name holds here."""
        if name in (self.name, str(self.root)):
            return True
        if self.is_repository:  # it may have been named after a folder before it had a remote
            return os.path.isabs(name) and os.path.isdir(name) and find_project(name).name == self.name
        # Without git, a project takes in its subfolders. A home folder holds unrelated ones.
        above = Path(name)
        return above in self.root.parents and not Path.home().is_relative_to(above)

    def is_akin_to(self, name: str) -> bool:
        """Whether the project of that name is this one, or one of the two is a subfolder of the other."""
        return self.owns(name) or (os.path.isabs(name) and find_project(name).owns(self.name))


def find_project(folder: str | os.PathLike[str]) -> Project:
    start = Path(os.path.realpath(os.path.expanduser(folder)))
    for root in (start, *start.parents):
        # A repository of dotfiles does not make one project of everything in the home folder.
        if os.path.exists(root / ".git") and (root == start or root != Path.home().resolve()):
            return Project(_name(root), root, True)
    return Project(str(start), start, False)


def existing_project(folder: str | os.PathLike[str]) -> Project:
    """Find the project of a folder that a person named. A mistyped one would hide what is taught for it."""
    if not os.path.isdir(os.path.expanduser(folder)):
        raise SkillforgeError(f"'{folder}' is not a folder.", "Name a folder of the project, such as `.`.")
    return find_project(folder)


def name_for(folder: str | os.PathLike[str] | None) -> str:
    return "" if folder is None else existing_project(folder).name


def _name(repository: Path) -> str:
    """Name a repository by its remote, without credentials, and alike for SSH and HTTPS.

    A worktree is named as its repository is, and a clone of a local path as its source is.
    """
    visited: list[Path] = []
    while True:
        git = _common_folder(repository)
        repository = git.parent if git.name == ".git" else git
        if repository in visited:  # each is the other's remote
            return str(min(visited[visited.index(repository) :]))
        visited.append(repository)
        urls = dict(_REMOTE.findall(_read(git / "config")))
        url = (urls.get("origin") or next(iter(urls.values()), "")).strip()
        if not url:
            return str(repository)
        if hosted := _HOSTED.match(url):
            return f"{hosted[1] or hosted[2]}/{hosted[3].strip('/')}".removesuffix(".git").lower()
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        repository /= os.path.expanduser(path)


def _common_folder(repository: Path) -> Path:
    """Return the git folder that all of a repository's worktrees share."""
    git = repository / ".git" if os.path.exists(repository / ".git") else repository
    if os.path.isfile(git):
        git = git.parent / _read(git).removeprefix("gitdir: ")
    return Path(os.path.realpath(git / _read(git / "commondir")))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace").strip()
    except OSError:
        return ""
