"""What may arrive from a remote, and what may leave for one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import EXECUTABLE, REGULAR
from skillforge.core.paths import is_name, path_fault
from skillforge.core.redact import Secret, find_secrets
from skillforge.library.records import fork_names, read_bundles, read_fork
from skillforge.store.history import log
from skillforge.store.message import Commit
from skillforge.store.snapshot import FOLDERS
from skillforge.store.store import check_format

if TYPE_CHECKING:
    from skillforge.store.objects import Entry, Objects


def check_branch(objects: "Objects", tip: str, known: str, owner: str) -> None:
    """Refuse a branch that is no library's, or has a file that may not reach a worktree.

    `known` is a commit whose files have passed.
    """
    tree = objects.tree(tip)
    check_format(tree, owner)
    if objects.merge_base(tip, known) is None:
        raise SkillforgeError(
            f"{owner} does not start with skillforge's first commit, so it is not a library."
        )
    changed = objects.tree(known).changed_paths(tree)
    for path in changed:
        entry = tree.entry(path)
        if entry and not entry.is_folder and (fault := _fault(objects, path, entry)):
            raise SkillforgeError(
                f"{owner} cannot be synced, because of '{path}': {fault}.",
                "Remove it with git on the machine that committed it.",
            )
    if any(path.startswith("bundles/") for path in changed):
        read_bundles(tree)
    for name in fork_names(tree):
        record = read_fork(tree, name)
        if (
            record
            and record.held_at
            and not (objects.resolve(record.held_at) and objects.is_ancestor(record.held_at, tip))
        ):
            raise SkillforgeError(f"{owner} holds {name} at a commit that is not in its history.")


def _fault(objects: "Objects", path: str, entry: "Entry") -> str:
    folder, *rest = path.split("/")
    if fault := path_fault(path):
        return fault
    if entry.mode not in (REGULAR, EXECUTABLE):
        return "it is a link or a submodule"
    # A folder such as .claude/ would configure any agent that is started in the worktree.
    if (folder.startswith(".") and path != ".gitignore") or (rest and folder not in (*FOLDERS, "bundles")):
        return "it is outside the library's folders"
    if folder in ("skills", "quarantine", "conflicts") and not (len(rest) > 1 and is_name(rest[0])):
        return "it is not in a folder with a valid skill name"
    if objects.size(entry) > limits.FILE_BYTES:
        return f"it is over the limit of {limits.FILE_BYTES // limits.MEGABYTE} MB"
    return ""


def check_no_secrets(
    objects: "Objects", tips: Iterable[str], there: Iterable[str], allowed: list[str]
) -> None:
    """Refuse if any commit that the remote lacks brings in a secret, even one that a later commit removed."""
    revisions = [*tips, *(f"^{tip}" for tip in there)]
    for commit in reversed(log(objects.path, *revisions)) if any(tip[0] != "^" for tip in revisions) else ():
        if commit.id not in allowed and (found := _first_secret(objects, commit)):
            place, secret = found
            raise SkillforgeError(
                f'Nothing was pushed: {commit.id[:10]} ("{commit.subject}") '
                f"has a secret ({secret.kind}) in {place}.",
                f"History is never rewritten. Revoke the secret, or check that it is only an example, "
                f"then run `skillforge sync --allow {commit.id[:10]}`.",
            )


def _first_secret(objects: "Objects", commit: Commit) -> tuple[str, Secret] | None:
    if secrets := find_secrets(commit.text):
        return "its message", secrets[0]
    tree, parents = objects.tree(commit.id), [objects.tree(parent) for parent in commit.parents]
    changed = parents[0].changed_paths(tree) if parents else []
    for path in changed:
        file = tree.file(path)
        if (
            file is None
            or file.is_binary
            or any(parent.entry(path) == tree.entry(path) for parent in parents)
        ):
            continue
        # Upstream's documentation is full of `password = ...`, so there only a real key's form counts.
        found = [one for one in find_secrets(file.text) if commit.op != "vendor" or not one.is_guess]
        # A file may have moved, or been copied from the other side of a merge.
        before = "".join(parent.text(other) for parent in parents for other in changed) if found else ""
        if secrets := [one for one in found if one.value not in before]:
            return path, secrets[0]
    return None
