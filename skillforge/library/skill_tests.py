"""The files under `tests/`, as the library keeps them. What one says is read in `learn/prove/cases.py`."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import folded
from skillforge.core.redact import new_secrets
from skillforge.library.layout import tests_path

if TYPE_CHECKING:
    from skillforge.library.forks import Changes
    from skillforge.store.objects import Entry, Tree


def check_tests(tree: "Tree", files: Mapping[str, File]) -> None:
    """Refuse tests, given by their paths on the branch, that would bring a secret into `tree`."""
    for path, file in files.items():
        if secrets := new_secrets(tree.text(path), file.text):
            raise SkillforgeError(
                f"{path} would hold a secret ({secrets[0].kind}), and history keeps everything.",
                "Name an environment variable in its place.",
            )


def move_tests(tree: "Tree", names: Iterable[str], keeper: str) -> "Changes":
    """Return the changes that give these skills' tests to `keeper`, and overwrite none of its own."""
    kept = dict(tree.walk(tests_path(keeper)))
    changes: Changes = {}
    for name in names:
        for path, entry in sorted(tree.walk(tests_path(name))):
            changes[f"{tests_path(name)}/{path}"] = None
            if kept.get(path) != entry:
                free = free_path(path, entry, kept)
                kept[free] = changes[f"{tests_path(keeper)}/{free}"] = entry
    return changes


def free_path(path: str, entry: "Entry", taken: Collection[str]) -> str:
    """Return `path`, or if that is taken, a name that every machine would give this same test."""
    if folded(path) not in map(folded, taken):
        return path
    stem, suffix = posixpath.splitext(path)
    return f"{stem}-{entry.id[:7]}{suffix}"
