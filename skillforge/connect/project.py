"""Ask git about a connected project, and keep our links out of its `git status`."""

import re
from pathlib import Path

from skillforge.core.files import File, write_atomically
from skillforge.store.errors import GitError
from skillforge.store.git import git


def hide(project: Path, folder: Path, names: list[str]) -> None:
    """List exactly these entries of `folder` in the exclude file. Anything else there stays in sight."""
    if not (top := _checkout(project)) or not folder.is_relative_to(top):
        return
    path = top / git(top, "rev-parse", "--git-path", "info/exclude").rstrip("\n")
    before = File(path.read_bytes()).text if path.exists() else ""
    opening, closing = f"# skillforge's links in {folder}\n", "# end of skillforge's links\n"
    entries = ((folder / name).relative_to(top).as_posix() for name in names)
    patterns = "".join("/" + re.sub(r"[\\*?\[]", r"\\\g<0>", entry) + "\n" for entry in entries)
    # Ours goes first, so that the user's last line needs no newline added.
    rest = re.sub(f"{re.escape(opening)}.*?{closing}", "", before, flags=re.DOTALL)
    block = opening + patterns + closing if names else ""
    if block not in before or (not block and rest != before):
        write_atomically(path, File.of(block + rest).data)


def tracked_names(project: Path, folder: Path) -> set[str]:
    """The entries of `folder` that the project has committed or staged."""
    if not (top := _checkout(project)) or not folder.is_relative_to(top):
        return set()
    paths = filter(None, git(top, "ls-files", "-z", "--", str(folder)).split("\0"))
    return {part for path in paths for part in (top / path).relative_to(folder).parts[:1]}


def other_worktrees(project: Path) -> list[str]:
    """The same folder in each of the repository's other worktrees."""
    if not (top := _checkout(project)):
        return []
    lines = git(top, "worktree", "list", "--porcelain").split("\n")
    roots = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
    folders = [(root / project.relative_to(top)).resolve() for root in roots if (root / ".git").exists()]
    return [str(folder) for folder in folders if folder != project and folder.is_dir()]


def _checkout(project: Path) -> Path | None:
    top = next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), None)
    try:
        return top if top and git(top, "rev-parse", "--git-dir") else None
    except GitError:
        return None
