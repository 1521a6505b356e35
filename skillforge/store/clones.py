"""What a folder that is a git clone knows of where it came from."""

from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.store.checkouts import Checkout
from skillforge.store.git import git
from skillforge.store.objects import SourceObjects
from skillforge.store.sources import Source


class Clone(NamedTuple):
    source: Source
    ref: str  # empty for the remote's default branch
    checkout: Checkout  # the last commit that it shares with the remote, so its own commits count as edits


def read_clone(folder: Path) -> Clone | None:
    """None unless the folder is the top of a clone with a remote. It asks nothing of the network."""
    if not (folder / ".git").exists():
        return None
    try:
        remotes = git(folder, "remote").split()
        tracked = git(folder, "branch", "--format=%(HEAD) %(upstream:remotename) %(upstream:lstrip=3)")
        current = next((line.split()[1:] for line in tracked.splitlines() if line.startswith("*")), [])
        remote, ref = current if len(current) == 2 and current[0] in remotes else ("origin", "")
        url = git(folder, "config", "--get", f"remote.{remote}.url").strip()
        default = git(folder, "for-each-ref", "--format=%(symref:lstrip=3)", f"refs/remotes/{remote}/HEAD")
        objects = SourceObjects(folder)
        tip = objects.resolve(f"refs/remotes/{remote}/{ref or 'HEAD'}") or "HEAD"
        commit = git(folder, "merge-base", "HEAD", tip).strip()
        source = Source.parse(url if ":" in url else str(folder / url))
    except SkillforgeError:
        return None
    return Clone(Source(source.address), "" if ref == default.strip() else ref, Checkout(objects, commit))
