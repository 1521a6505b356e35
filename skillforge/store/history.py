"""Search history with the git program, which has the indexes that make it quick."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from skillforge.store.git import git
from skillforge.store.message import Commit

# Settings that would change what `git log` prints or walks.
_PLAIN = ("--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "--no-follow")


def log(
    repository: Path,
    *revisions: str,
    paths: Sequence[str] = (),
    grep: str = "",
    changing: str = "",
    limit: int | None = None,
    skip: int = 0,
) -> list[Commit]:
    """Commits newest first, children before parents. `^ID` leaves out what ID contains.

    With paths, it includes each merge that differs there from any of its parents.
    `changing` keeps those that add or remove that text, in any case.
    """
    options = [f"--skip={skip}"]
    if limit is not None:
        options.append(f"--max-count={limit}")
    if grep:
        options += ["--extended-regexp", f"--grep={grep}"]
    if changing:
        options += [f"-S{changing}", "--regexp-ignore-case", "--no-textconv"]
    listing = git(
        repository,
        "log",
        *_PLAIN,
        "-z",
        "--format=%H%n%P%n%ct%n%cn%n%an%n%B",
        "--date-order",
        "--full-history",
        *options,
        "--end-of-options",
        *revisions,
        "--",
        *paths,
    )
    commits = []
    for record in filter(None, listing.split("\0")):
        commit_id, parents, time, committer, author, text = record.split("\n", 5)
        commits.append(Commit(commit_id, tuple(parents.split()), int(time), committer, text, author))
    return commits


def paths_ever(repository: Path, commit: str, file_name: str) -> list[str]:
    """Every path at which history has had a file of this name, in any case."""
    listing = git(
        repository,
        *("log", *_PLAIN, "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--root"),
        *("--end-of-options", commit, "--", f":(glob,icase)**/{file_name}"),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    return sorted(set(filter(None, listing.split("\0"))))


def merge_bases(repository: Path, one: str, other: str) -> list[str]:
    return git(repository, "merge-base", "--all", one, other).split()


def count_commits(repository: Path, tips: Iterable[str], without: Iterable[str]) -> int:
    """Count the commits that `tips` contain and `without` does not."""
    known = set(without)
    if not (new := set(tips) - known):
        return 0
    revisions = "".join(f"{one}\n" for one in (*new, *(f"^{commit}" for commit in known)))
    return int(git(repository, "rev-list", "--count", "--stdin", stdin=revisions.encode()))


def format_patch(repository: Path, commit: str) -> str:
    """One commit as `git am` takes it, whatever the user's settings for patches."""
    plain = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    options = ("--stdout", "--binary", "--zero-commit", "--no-signature")
    return git(repository, "format-patch", *options, "-1", commit, env=plain)
