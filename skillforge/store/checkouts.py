"""Get one version of a source into a repository on this machine."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.locks import file_lock
from skillforge.store.errors import GitError
from skillforge.store.git import git
from skillforge.store.objects import Objects, SourceObjects
from skillforge.store.setup import FORMAT_FILE
from skillforge.store.sources import FETCH, Source, unreachable

_COMMIT_ID = re.compile(r"[0-9a-f]{7,40}")
LATEST = "latest"  # as a ref: the newest release tag
_RELEASE = re.compile(r"refs/tags/(?:v?(\d+(?:\.\d+)*)|[a-z@][^.]*[-/@]v?(\d+(?:\.\d+)+))", re.IGNORECASE)


class _NoDefaultBranchError(SkillforgeError):
    pass


@dataclass(frozen=True)
class Checkout:
    """One commit of a source, in a repository on this machine."""

    objects: Objects
    commit: str


def current_commit(home: Home, source: Source, ref: str) -> str | None:
    """Return the commit that `ref` names now. None if that takes a fetch, or for a plain folder."""
    if source.is_download or (source.folder and not _is_repository(source.folder)):
        return None
    ref = _meant(home, source, ref)
    tips = source.list_refs(home.root, [], ref or "HEAD", f"{ref}^{{}}")
    names = (ref or "HEAD", f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}")
    return next((tips[name] for name in names if name in tips), None)


def check_out(home: Home, source: Source, ref: str, with_history: bool = False) -> Checkout | None:
    """Fetch the source at `ref`, or at its default branch. None for a plain folder."""
    if ref.startswith("-") or re.search(r"[\s:*?\[\\]|\.\.|^\+", ref):
        raise SkillforgeError(
            f"'{ref}' is not a valid ref.", "Give a branch, tag or commit; none begins with '-'."
        )
    ref = _meant(home, source, ref)
    repository, revision = source.folder, ref or "HEAD"
    if repository is None:
        repository, revision = _fetch(home, source, ref, with_history)
    elif not repository.is_dir():
        raise SkillforgeError(f"Cannot reach {source.address}: there is no such folder.")
    elif not _is_repository(repository):
        if ref:
            raise SkillforgeError(f"{source.address} is not a git repository, so it has no ref '{ref}'.")
        return None
    objects = SourceObjects(repository)
    commit = objects.resolve(revision)
    if commit is None and (ref or not source.folder):
        raise _no_such_ref(source, ref)
    return Checkout(objects, commit) if commit else None


def check_out_skills(home: Home, source: Source, ref: str) -> tuple[Checkout | None, str]:
    """Check out the source where its skills are, and return the checkout and the ref that was used.

    A skillforge library has its skills on an agent's branch, and not on its default one.
    """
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


def _meant(home: Home, source: Source, ref: str) -> str:
    """`latest` is the tag with the highest version, unless a branch or tag has that very name.

    A pre-release does not count, and a tag such as `tools-v1.2` only if there is none such as `v1.2`.
    """
    if ref != LATEST or (source.folder and not _is_repository(source.folder)):
        return ref
    if not source.folder:
        home.create()
    names = source.list_refs(source.folder or home.root, ["--heads", "--tags", "--refs"])
    if {f"refs/heads/{ref}", f"refs/tags/{ref}"} & names.keys():
        return ref
    releases = [
        (bool(match[1]), [int(part) for part in (match[1] or match[2]).split(".")], match[0])
        for match in filter(None, map(_RELEASE.fullmatch, names))
    ]
    if not releases:
        raise SkillforgeError(
            f"{source.address} has no release tag, such as v1.2.0.", "Name a branch instead."
        )
    return max(releases)[2]


def _agent_branch(home: Home, source: Source) -> str:
    """Return the branch to take skills from, if the source is a skillforge library."""
    listing = source.run(source.folder or home.root, ["ls-remote", "--heads"])
    branches = [line.partition("refs/heads/")[2] for line in listing.splitlines()]
    agents = [name for name in branches if name.startswith("agent/")] if "vendor" in branches else []
    if len(agents) > 1 and "agent/default" not in agents:
        raise SkillforgeError(
            f"{source.address} is a library with several agents.", f"Choose one: --ref {agents[0]}"
        )
    return "agent/default" if len(agents) > 1 else "".join(agents)


def _fetch(home: Home, source: Source, ref: str, with_history: bool) -> tuple[Path, str]:
    """Fetch `ref` into the source's mirror in the cache, and return the mirror and the ref's name there."""
    home.create()
    mirror = home.cache / "sources" / f"{hashlib.sha256(os.fsencode(source.address)).hexdigest()[:16]}.git"
    mirror.mkdir(parents=True, exist_ok=True)
    with file_lock(mirror.with_suffix(".lock")):
        # The mirror is ours alone and we hold its lock, so any lock of git's was left by a crash.
        for stale in (*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")):
            stale.unlink()
        git(mirror, "init", "-q", "--bare", "--template=", env={"GIT_DEFAULT_REF_FORMAT": "files"})
        whole = ["--unshallow"] if (mirror / "shallow").exists() else []
        # A mirror that has the history keeps it, or it would be fetched again at the next rename.
        with_history |= not whole and any(mirror.glob("refs/wanted/*"))
        fetch = [*FETCH, "--force"]
        target = f"refs/wanted/{hashlib.sha256(os.fsencode(ref)).hexdigest()[:16]}"
        try:
            try:
                source.run(
                    mirror, fetch + (whole if with_history else ["--depth=1"]), f"{ref or 'HEAD'}:{target}"
                )
            except GitError as error:
                if not (_COMMIT_ID.fullmatch(ref) or error.is_shallow_unsupported):
                    raise
                # An abbreviated commit cannot be asked for by name, nor a shallow copy of a static server.
                everything = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", "HEAD:refs/wanted/HEAD")
                source.run(mirror, fetch + whole, *everything)
                target = ref or "refs/wanted/HEAD"
        except GitError as error:
            raise (
                _no_such_ref(source, ref) if error.is_unknown_ref else unreachable(source, error)
            ) from None
    return mirror, target


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


def _no_such_ref(source: Source, ref: str) -> SkillforgeError:
    if not ref:
        return _NoDefaultBranchError(f"{source.address} has no default branch.", "Name a branch with --ref.")
    return SkillforgeError(f"{source.address} has no branch, tag or commit '{ref}'.")
