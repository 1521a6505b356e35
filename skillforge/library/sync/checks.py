"""What may arrive from a remote, and what may leave for one."""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import EXECUTABLE, REGULAR
from skillforge.core.paths import is_name, path_fault
from skillforge.core.redact import find_secrets
from skillforge.core.secret_files import Known, secret_in
from skillforge.library import layout
from skillforge.library.hand_edits import files_like
from skillforge.library.layout import inside_skill, skill_path
from skillforge.library.records import fork_names, read_bundles, read_fork
from skillforge.store.history import log
from skillforge.store.message import COMMITTER, Commit
from skillforge.store.setup import check_format

if TYPE_CHECKING:
    from skillforge.store.objects import Entry, Objects, Tree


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
    if any(layout.is_in(path, layout.BUNDLES) for path in changed):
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
    if (folder.startswith(".") and path != ".gitignore") or (
        rest and folder not in (*layout.AGENT_FOLDERS, layout.BUNDLES)
    ):
        return "it is outside the library's folders"
    if folder in layout.SKILL_COPIES and not (len(rest) > 1 and is_name(rest[0])):
        return "it is not in a folder with a valid skill name"
    if objects.size(entry) > limits.FILE_BYTES:
        return f"it is over the limit of {limits.in_mb(limits.FILE_BYTES)}"
    return ""


def check_no_secrets(
    objects: "Objects", tips: Iterable[str], there: Iterable[str], allowed: list[str]
) -> None:
    """Refuse if any commit that the remote lacks brings in a secret, even one that a later commit removed."""
    tips, there = list(tips), set(there)
    if there.issuperset(tips):
        return
    for commit in reversed(log(objects.path, *tips, *(f"^{tip}" for tip in there))):
        if commit.id not in allowed and (found := _first_secret(objects, commit, tips)):
            place, kind = found
            raise SkillforgeError(
                f'Nothing was pushed: {commit.id[:10]} ("{commit.subject}") '
                f"has a secret ({kind}) in {place}.",
                f"History is never rewritten. Revoke the secret, or check that it is only an example, "
                f"then run `skillforge sync --allow {commit.id[:10]}`.",
            )


def _first_secret(objects: "Objects", commit: Commit, tips: list[str]) -> tuple[str, str] | None:
    # Our own messages are redacted part by part, and two parts may look like a secret when read as one.
    for part in commit.text.split("\n\n") if commit.committer == COMMITTER else [commit.text]:
        if secrets := find_secrets(part):
            return "its message", secrets[0].kind
    tree, parents = objects.tree(commit.id), [objects.tree(parent) for parent in commit.parents]
    changed = parents[0].changed_paths(tree) if parents else []
    is_vendor = commit.op == "vendor"
    published = (f"{layout.BUNDLES}/", *_published_folders(tree)) if is_vendor else ()
    for path in changed:
        if path.startswith(published) or any(parent.entry(path) == tree.entry(path) for parent in parents):
            continue
        # A file may have moved, been copied from the other side of a merge, or been restored.
        known = chain(
            ((other, old) for parent in parents for other in changed if (old := parent.file(other))),
            *(files_like(parent, path) for parent in parents),
            () if is_vendor else _ever_vendored(objects, tips, path),
        )
        file = tree.file(path)
        if file and (kind := secret_in(inside_skill(path), file, parents[0].file(path), known, is_vendor)):
            return path, kind
    return None


def _published_folders(vendor: "Tree") -> tuple[str, ...]:
    """The skills that came from a commit of their source. Nobody has published a plain folder's."""
    return tuple(
        f"{skill_path(name)}/"
        for bundle in read_bundles(vendor).values()
        for name, skill in bundle.skills.items()
        if bundle.commit or skill.commit
    )


def _ever_vendored(objects: "Objects", tips: list[str], first: str) -> Known:
    """Each version of each bundle's files. Their text is judged in the commit that brought it."""
    versions: list[tuple[str, Tree]] = []
    for commit in log(objects.path, *tips, grep="^Op: *vendor"):
        if commit.op == "vendor" and commit.parents:
            tree = objects.tree(commit.id)
            versions += [(path, tree) for path in objects.tree(commit.parents[0]).changed_paths(tree)]
    for path, tree in sorted(versions, key=lambda version: inside_skill(version[0]) != inside_skill(first)):
        if file := tree.file(path):
            yield path, file
