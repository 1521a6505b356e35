"""Which local folders `update` may read. A pulled bundle's file must not be able to choose one."""

import json
from contextlib import suppress
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.library.records import Bundle
from skillforge.store.errors import GitError
from skillforge.store.git import git
from skillforge.store.sources import Source


def trust(home: Home, source: Source) -> None:
    """Record that a person named this source on this machine."""
    if source.is_local and not _is_trusted(home, source):
        home.create()
        with _list(home).open("a", encoding="ascii") as stream:
            stream.write(f"\n{json.dumps(source.address)}")


def check_trusted(home: Home, name: str, bundle: Bundle, source: Source) -> None:
    if not source.is_local or _is_trusted(home, source):
        return
    # A repository that has the recorded commit is the very project that the other machine read.
    with suppress(GitError):
        if len(bundle.commit) == 40 and bundle.commit.isalnum():
            git(source.local_path, "cat-file", "-e", f"{bundle.commit}^{{commit}}")
            return
    raise SkillforgeError(
        f"The bundle {name} comes from {source.address} on another machine.",
        f"If you have it here too, run `skillforge add FOLDER --name {name}`.",
    )


def _is_trusted(home: Home, source: Source) -> bool:
    path = _list(home)
    return path.exists() and json.dumps(source.address).encode() in path.read_bytes().split(b"\n")


def _list(home: Home) -> Path:
    return home.root / "local-sources"
