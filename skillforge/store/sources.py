"""Where a bundle comes from: its address, and a git repository from which to read it."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit, urlunsplit

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.redact import MASK
from skillforge.store.git import GitError, git
from skillforge.store.setup import FORMAT_FILE

if TYPE_CHECKING:
    from skillforge.store.objects import Objects

NETWORK_SCHEMES = ("https", "http", "ssh", "git")
NETWORK_TIMEOUT = 900
# No remote helpers, which run commands; and a transfer that stalls for a minute is given up.
NETWORK_ENV = {
    "GIT_ALLOW_PROTOCOL": ":".join((*NETWORK_SCHEMES, "file")),
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}
_SHORTHAND = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")
_SCP_STYLE = re.compile(r"(?:[\w.-]+@)?\w[\w.-]+:(?!:|//).+")
_COMMIT_ID = re.compile(r"[0-9a-f]{7,40}")


class _NoDefaultBranchError(SkillforgeError):
    pass


@dataclass(frozen=True)
class Source:
    address: str  # safe to store and show: a URL without credentials, or an absolute path
    typed: str = field(default="", repr=False)  # with any credentials, for this command alone

    @classmethod
    def parse(cls, text: str) -> "Source":
        if text.startswith("-") or not text.strip():
            raise SkillforgeError("A source cannot be empty or begin with '-'.", "Write a folder as ./NAME.")
        if "://" in text:
            return cls(_without_credentials(text), text)
        path = Path(text).expanduser()
        if path.exists() or path.is_absolute():
            return cls(str(path.resolve()))
        if _SCP_STYLE.fullmatch(text):
            return cls(text)
        if _SHORTHAND.fullmatch(text):
            return cls(f"https://github.com/{text.removesuffix('.git')}.git")
        raise SkillforgeError(f"'{text}' is not a folder, a git URL or owner/repo.")

    @property
    def is_local(self) -> bool:
        return self.address.startswith(("/", "file://"))

    @property
    def folder(self) -> Path | None:
        return Path(self.address) if self.address.startswith("/") else None

    @property
    def is_missing(self) -> bool:
        return self.folder is not None and not self.folder.exists()

    @property
    def title(self) -> str:
        return re.split("[/:]", self.address.removesuffix(".git").rstrip("/"))[-1]

    def is_same(self, address: str) -> bool:
        return len({one.rstrip("/").removesuffix(".git") for one in (self.address, address)}) == 1

    def run(self, folder: Path, command: list[str], *after: str) -> str:
        """Run a git command that takes this address, keeping its credentials out of any error."""
        try:
            arguments = [*command, "--", self.typed or self.address, *after]
            return git(folder, *arguments, env=NETWORK_ENV, timeout=NETWORK_TIMEOUT)
        except GitError as error:
            raise GitError(command[0], self._masked(error.stderr)) from None

    def _masked(self, text: str) -> str:
        parts = urlsplit(self.typed)
        for secret in (parts.password, parts.query, parts.scheme != "ssh" and parts.username):
            text = text.replace(secret, MASK) if secret else text
        return text


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SkillforgeError("The source is not a valid URL.") from None
    if parts.scheme not in (*NETWORK_SCHEMES, "file"):
        raise SkillforgeError(
            "The source's URL must start with https://, http://, ssh://, git:// or file://."
        )
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return urlunsplit((parts.scheme, user + parts.netloc.rpartition("@")[2], parts.path, "", ""))


@dataclass(frozen=True)
class Checkout:
    """One commit of a source, in a repository on this machine."""

    objects: "Objects"
    commit: str


def current_commit(home: Home, source: Source, ref: str) -> str | None:
    """What `ref` is now, asked as cheaply as can be. None if that takes a fetch or it is a plain folder."""
    if source.folder and not _is_repository(source.folder):
        return None
    wanted = [ref or "HEAD", f"{ref}^{{}}"]
    try:
        listing = source.run(home.root, ["ls-remote"], *wanted)
    except GitError as error:
        raise unreachable(source, error) from None
    tips = {name: commit for commit, name in map(str.split, listing.splitlines())}
    names = (ref or "HEAD", f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}")
    return next((tips[name] for name in names if name in tips), None)


def check_out(home: Home, source: Source, ref: str, with_history: bool = False) -> Checkout | None:
    """The source at `ref`, or at its default branch. None for a plain folder."""
    from skillforge.store.objects import Objects

    if ref.startswith("-") or re.search(r"[\s:*?\[\\]|\.\.|^\+", ref):
        raise SkillforgeError(
            f"'{ref}' is not a valid ref.", "Give a branch, tag or commit; none begins with '-'."
        )
    repository, revision = source.folder, ref or "HEAD"
    if repository is None:
        repository, revision = _fetch(home, source, ref, with_history)
    elif not repository.is_dir():
        raise SkillforgeError(f"Cannot reach {source.address}: there is no such folder.")
    elif not _is_repository(repository):
        if ref:
            raise SkillforgeError(f"{source.address} is not a git repository, so it has no ref '{ref}'.")
        return None
    objects = Objects(repository)
    commit = objects.resolve(revision)
    if commit is None and (ref or not source.folder):
        raise _no_such_ref(source, ref)
    return Checkout(objects, commit) if commit else None


def check_out_skills(home: Home, source: Source, ref: str) -> tuple[Checkout | None, str]:
    """Also returns the ref. A skillforge library has its skills on an agent's branch, not its default one."""
    try:
        checkout = check_out(home, source, ref)
    except _NoDefaultBranchError:
        if ref := _agent_branch(home, source):
            return check_out(home, source, ref), ref
        raise
    if checkout:
        may_be_library = checkout.objects.tree(checkout.commit).entry(FORMAT_FILE) is not None
    else:
        may_be_library = source.folder is not None and _is_repository(source.folder)
    if not ref and may_be_library and (ref := _agent_branch(home, source)):
        return check_out(home, source, ref), ref
    return checkout, ref


def _agent_branch(home: Home, source: Source) -> str:
    listing = source.run(source.folder or home.root, ["ls-remote", "--heads"])
    branches = [line.partition("refs/heads/")[2] for line in listing.splitlines()]
    agents = [name for name in branches if name.startswith("agent/")] if "vendor" in branches else []
    if len(agents) > 1 and "agent/default" not in agents:
        raise SkillforgeError(
            f"{source.address} is a library with several agents.", f"Choose one: --ref {agents[0]}"
        )
    return "agent/default" if len(agents) > 1 else "".join(agents)


def _fetch(home: Home, source: Source, ref: str, with_history: bool) -> tuple[Path, str]:
    from filelock import FileLock

    home.create()
    mirror = home.cache / "sources" / f"{hashlib.sha256(os.fsencode(source.address)).hexdigest()[:16]}.git"
    mirror.mkdir(parents=True, exist_ok=True)
    with FileLock(mirror.with_suffix(".lock")):
        # The mirror is ours alone and we hold its lock, so any lock of git's was left by a crash.
        for stale in (*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")):
            stale.unlink()
        git(mirror, "init", "-q", "--bare", "--template=", env={"GIT_DEFAULT_REF_FORMAT": "files"})
        whole = ["--unshallow"] if (mirror / "shallow").exists() else []
        fetch = ["fetch", "-q", "--force", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"]
        target = f"refs/wanted/{hashlib.sha256(os.fsencode(ref)).hexdigest()[:16]}"
        try:
            try:
                source.run(
                    mirror, fetch + (whole if with_history else ["--depth=1"]), f"{ref or 'HEAD'}:{target}"
                )
            except GitError as error:
                if not (_COMMIT_ID.fullmatch(ref) or "does not support shallow" in error.stderr):
                    raise
                # An abbreviated commit cannot be asked for by name, nor a shallow copy of a static server.
                everything = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", "HEAD:refs/wanted/HEAD")
                source.run(mirror, fetch + whole, *everything)
                target = ref or "refs/wanted/HEAD"
        except GitError as error:
            missing = "couldn't find remote ref" in error.stderr
            raise (_no_such_ref(source, ref) if missing else unreachable(source, error)) from None
    return mirror, target


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


def _no_such_ref(source: Source, ref: str) -> SkillforgeError:
    if not ref:
        return _NoDefaultBranchError(f"{source.address} has no default branch.", "Name a branch with --ref.")
    return SkillforgeError(f"{source.address} has no branch, tag or commit '{ref}'.")


def unreachable(source: Source, error: GitError) -> SkillforgeError:
    return SkillforgeError(
        f"Cannot reach {source.address}: {error.cause}.",
        "Check that `git ls-remote` works with that address.",
    )
