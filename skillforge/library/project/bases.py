"""Fetch the versions that a lock names, and check them against its hashes."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import Folder
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lock import LOCK, Locked, check_may_read, checked_source, content_hash
from skillforge.library.upstream import vendoring
from skillforge.library.upstream.contents import without_secrets
from skillforge.library.upstream.vendoring import Fetched
from skillforge.store.checkouts import current_commit
from skillforge.store.files import Replacement, WorktreeFiles
from skillforge.store.sources import Source


@dataclass
class Bases:
    """Each fetched version with the skills that stand on it, and why each other skill has none."""

    versions: list[tuple[Fetched, list[str]]] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)
    unreachable: dict[str, SkillforgeError] = field(default_factory=dict)
    scratch: tempfile.TemporaryDirectory[str] = field(default_factory=tempfile.TemporaryDirectory)

    @property
    def problems(self) -> dict[str, str]:
        return self.lost | {name: error.message for name, error in self.unreachable.items()}


def fetch_bases(checkout: Checkout, names: Collection[str]) -> Bases:
    groups, bases = defaultdict(list), Bases()
    for name in names:
        if (skill := checkout.lock.skills[name]).source:
            groups[skill.bundle, skill.commit].append(name)
    # A bundle takes the commit of its first group.
    for group in sorted(groups.values(), key=lambda group: (-len(group), group)):
        skill = checkout.lock.skills[group[0]]
        source = checked_source(skill.source, checkout.origin)
        claim = f"{LOCK} takes {group[0]} from {skill.source}"
        check_may_read(checkout.home, checkout.origin, source, skill.commit, claim)
        if not skill.commit:
            _find_unpublished(checkout, source, group, bases)
            continue
        try:
            bases.versions.append((vendoring.fetch(checkout.home, source, skill.commit), group))
        except SkillforgeError:
            try:
                current_commit(checkout.home, source, "")
            except SkillforgeError as error:
                bases.unreachable |= dict.fromkeys(group, error)
            else:
                bases.lost |= {name: _lost(name, skill, f"the commit {skill.commit[:10]}") for name in group}
    return bases


def wrong_hash(name: str, skill: Locked) -> SkillforgeError:
    return SkillforgeError(
        f"{LOCK} has the wrong hash for {name}: it is not that of {skill.path or 'the root'} "
        f"in {skill.source} at {skill.commit[:10]}.",
        f"`git log -p {LOCK}` shows who changed it.",
    )


def _find_unpublished(checkout: Checkout, source: Source, names: list[str], bases: Bases) -> None:
    """A folder or an archive has no history, so a version may survive only in the project's."""
    root, files, found = Path(tempfile.mkdtemp(dir=bases.scratch.name), source.title), [], []
    now = None
    with suppress(SkillforgeError):
        now = vendoring.fetch(checkout.home, source, "")
    for name in names:
        skill = checkout.lock.skills[name]
        hashes = (skill.hash, skill.unedited)
        base = next((one for one in known_versions(checkout, name, now) if content_hash(one) in hashes), None)
        if base is None:
            bases.lost[name] = _lost(name, skill, "a version with its hash")
        else:
            files += [Replacement(f"{skill.path}/{path}".lstrip("/"), None, base[path]) for path in base]
            found.append(name)
    if found:
        WorktreeFiles(root, root.with_name(".stage")).replace(files)
        fetched = vendoring.fetch(checkout.home, Source(str(root)), "")
        bases.versions.append((replace(fetched, source=source), found))


def known_versions(checkout: Checkout, name: str, now: Fetched | None = None) -> Iterator[Folder]:
    """The skill as the source has it now, as the project has it, and in each of the project's commits."""
    place = checkout.place(name)
    with suppress(UnusableFolderError):
        if now:
            folder = now.contents.folder(checkout.lock.skills[name].path)[0]
            yield without_secrets(folder, {}, [], in_bundle=True)
    yield checkout.installed(name, place).folder
    for commit in checkout.repository.commits_to(place) if checkout.repository else ():
        yield checkout.committed(commit, place)


def _lost(name: str, skill: Locked, version: str) -> str:
    options = (
        f"--skill {skill.upstream_name} --as {skill.upstream_name}={name}"
        if skill.upstream_name
        else f"--skill {name}"
    )
    return (
        f"{skill.source} no longer has {version}, so {name} is left as it is. `skillforge project add "
        f"{skill.source} {options}` finds its nearest version, and keeps your edits."
    )
