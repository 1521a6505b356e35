"""The files under `tests/`, as the library keeps them. What one says is read in `learn/prove/cases.py`."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import folded
from skillforge.core.redact import new_secrets
from skillforge.library.layout import MEMORY_TESTS, TESTS, skill_path, tests_path

if TYPE_CHECKING:
    from skillforge.library.forks import Changes
    from skillforge.store.objects import Entry, Tree


def tests_in(tree: "Tree", name: str) -> dict[str, "Entry"]:
    """Return a skill's tests, by their paths from its folder under `tests/`."""
    return dict(tree.walk(tests_path(name)))


def without_a_skill(tree: "Tree") -> list[str]:
    """Return the folders under `tests/` that are named after no skill."""
    return [
        name
        for name, entry in tree.children(TESTS).items()
        if entry.is_folder and name != MEMORY_TESTS and not tree.entry(skill_path(name))
    ]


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
    kept = tests_in(tree, keeper)
    changes: Changes = {}
    for name in names:
        for path, entry in sorted(tests_in(tree, name).items()):
            changes[f"{tests_path(name)}/{path}"] = None
            if kept.get(path) != entry:
                free = free_path(path, entry, kept)
                kept[free] = changes[f"{tests_path(keeper)}/{free}"] = entry
    return changes


def merge_tests(
    base: Mapping[str, "Entry"], ours: Mapping[str, "Entry"], theirs: Mapping[str, "Entry"]
) -> dict[str, "Entry"]:
    """Merge with no conflict: an edit outweighs a deletion, and two versions of a test become two tests."""
    merged = {
        path: entry for path, entry in ours.items() if entry != base.get(path) or theirs.get(path) == entry
    }
    for path, entry in sorted(theirs.items()):
        if entry not in (base.get(path), merged.get(path)):
            merged[free_path(path, entry, merged)] = entry
    return merged


def free_path(path: str, entry: "Entry", taken: Collection[str]) -> str:
    """Return `path`, or if that is taken, a name that every machine would give this same test."""
    if folded(path) not in map(folded, taken):
        return path
    stem, suffix = posixpath.splitext(path)
    return f"{stem}-{entry.id[:7]}{suffix}"
