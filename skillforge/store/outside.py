"""What a commit only points at: its submodules, and its files in Git LFS."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.store.checkouts import Checkout, check_out
from skillforge.store.errors import GitError
from skillforge.store.git import git
from skillforge.store.sources import NETWORK_ENV, NETWORK_TIMEOUT, Source

POINTER_BYTES = 1024  # the most that Git LFS allows
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\s+(?:ext-.*\s+)*oid sha256:([0-9a-f]{64})\s+size (\d+)\s*"
)


class Pointer(NamedTuple):
    digest: str
    size: int

    @classmethod
    def read(cls, data: bytes) -> "Pointer | None":
        found = _POINTER.fullmatch(data)
        return cls(found[1].decode(), int(found[2])) if found else None


def check_out_submodule(
    home: Home, source: Source, checkout: Checkout, path: str, commit: str
) -> tuple[Source, Checkout]:
    """Get a submodule at its recorded commit. In a repository on this machine, it may be there already."""
    if source.folder and (source.folder / path / ".git").exists() and ".." not in path.split("/"):
        with suppress(SkillforgeError):
            inner = Source(str(source.folder / path))
            if found := check_out(home, inner, commit):
                return inner, found
    inner = source.named(_submodule_url(checkout, path))
    found = check_out(home, inner, commit)
    assert found  # a plain folder has no commit to ask for
    return inner, found


def _submodule_url(checkout: Checkout, path: str) -> str:
    with suppress(GitError):
        listing = git(
            checkout.objects.path,
            *("config", "--no-includes", "--null", "--list", "--blob", f"{checkout.commit}:.gitmodules"),
        )
        settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
        for key, value in settings.items():
            if key.endswith(".path") and value == path and (url := settings.get(f"{key[:-5]}.url")):
                return url
    raise SkillforgeError(".gitmodules gives no address for it.")


def lfs_content(source: Source, checkout: Checkout, pointer: Pointer) -> Path | None:
    """Return the content's file in the repository's LFS store. To fetch a missing one takes git-lfs."""
    repository, digest = checkout.objects.path, pointer.digest
    store = repository / ".git" if (repository / ".git").is_dir() else repository
    if (repository / ".git").is_file():
        store = repository / git(repository, "rev-parse", "--git-common-dir").strip()
    place = store / "lfs/objects" / digest[:2] / digest[2:4] / digest
    if not place.is_file():
        remote = [] if source.folder else ["-c", f"remote.origin.url={source.typed or source.address}"]
        text = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {pointer.size}\n"
        with suppress(GitError):
            arguments = ("-c", "lfs.storage=lfs", *remote, "lfs", "smudge")
            environment = NETWORK_ENV | {"GIT_LFS_SKIP_SMUDGE": "0"}
            git(repository, *arguments, stdin=text.encode(), env=environment, timeout=NETWORK_TIMEOUT)
    is_whole = place.is_file() and place.stat().st_size == pointer.size
    return place if is_whole and hashlib.sha256(place.read_bytes()).hexdigest() == digest else None
