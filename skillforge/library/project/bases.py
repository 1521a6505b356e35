"""The version that each locked skill stands on: record it, fetch it again, and check it against its hash."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import File, Folder
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lock import (
    LOCK,
    UNHASHED,
    Locked,
    check_may_read,
    checked_source,
    content_hash,
    portable,
)
from skillforge.library.release import Original
from skillforge.library.upstream import fetching
from skillforge.library.upstream.contents import without_secrets
from skillforge.library.upstream.fetching import Fetched
from skillforge.library.upstream.linking import Linker
from skillforge.library.upstream.parts import find_parts
from skillforge.skill.layout import is_part
from skillforge.store.checkouts import current_commit
from skillforge.store.sources import Source


class Base(NamedTuple):
    upstream: Folder
    installed: Folder  # with its shared files, and the paths to them
    neighbours: Collection[str] = ()  # the folders of the source's skills at that version


@dataclass
class Bases:
    """By skill: its base, or why it has none."""

    found: dict[str, Base] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)
    unreachable: dict[str, SkillforgeError] = field(default_factory=dict)

    @property
    def problems(self) -> dict[str, str]:
        return self.lost | {name: error.message for name, error in self.unreachable.items()}


def entry_for(name: str, base: Original, root: Path) -> Locked:
    """The lock's entry for a skill that stands on `base`."""
    entry = Locked(
        portable(base.record.source, root),
        base.record.ref,
        base.commit,
        base.path,
        content_hash(base.upstream_folder),
        base.bundle,
        "" if base.upstream_name == name else base.upstream_name,
        base.about.formerly,
    )
    if base.entry == base.upstream_entry:
        return entry
    folder, others = base.folder, base.record.skills
    linked = (one for one in others if any(f"../{one}".encode() in file.data for file in folder.values()))
    return replace(
        entry,
        installed=content_hash(folder),
        siblings=[f"{one}={others[one].path}" for one in linked if one != base.name],
        parts=sorted(filter(is_part, folder.keys() - base.upstream_folder.keys())),
    )


def fetch_bases(checkout: Checkout, names: Collection[str]) -> Bases:
    groups, bases, skills = defaultdict(list), Bases(), checkout.lock.skills
    for name in names:
        if skills[name].source:
            groups[skills[name].source, skills[name].commit].append(name)
    for (address, commit), group in groups.items():
        source = checked_source(address, checkout.origin)
        check_may_read(
            checkout.home, checkout.origin, source, commit, f"{LOCK} takes {group[0]} from {address}"
        )
        fetched, failure = _fetch(checkout, source, commit)
        lost = []
        for name in group:
            base = _base_in(fetched, name, skills[name]) if fetched else None
            if base and skills[name].hash == UNHASHED:
                skills[name] = replace(skills[name], hash=content_hash(base.upstream))
            if base and content_hash(base.upstream) == skills[name].hash:
                is_exact = commit or content_hash(base.installed) == skills[name].unedited
                bases.found[name] = base if is_exact else _base_in_project(checkout, name) or base
            elif fetched and commit:
                raise _wrong_hash(name, skills[name])
            elif failure:
                bases.unreachable[name] = failure
            elif not commit and (base := _base_in_project(checkout, name)):
                bases.found[name] = base
            else:
                lost.append(name)
        bases.lost |= dict.fromkeys(lost, _lost({name: skills[name] for name in lost})) if lost else {}
    return bases


def _fetch(checkout: Checkout, source: Source, commit: str) -> tuple[Fetched | None, SkillforgeError | None]:
    """Both are None if the source answers, and has no such commit."""
    try:
        return fetching.fetch(checkout.scratch, source, commit), None
    except SkillforgeError as error:
        with suppress(SkillforgeError):
            if commit:
                current_commit(checkout.scratch, source, "")
                return None, None
        return None, error


def _base_in(fetched: Fetched, name: str, skill: Locked) -> Base | None:
    """The lock has all else on which the installed form depended, so every machine makes the same one."""
    contents, discovery = fetched.contents, fetched.discovery
    if skill.path not in discovery.copies:
        return None
    try:
        folder = contents.folder(skill.path)[0]
        folder = folder if fetched.commit else without_secrets(folder, {}, [], in_bundle=True)
    except UnusableFolderError as error:
        raise SkillforgeError(f"Cannot read the locked version of {name}: {error.message}.") from error
    if not skill.installed:
        return Base(folder, folder, discovery.copies.keys())
    names = {path: one for one, _, path in (sibling.partition("=") for sibling in skill.siblings)}
    carried = find_parts(
        contents, discovery, {skill.path: dict.fromkeys(skill.parts, File(b"")) | folder}, False
    )
    parts = {origin: place for origin, place in carried.carried[skill.path].items() if place in skill.parts}
    linker = Linker(contents, discovery, names | {skill.path: name}, is_published=bool(fetched.commit))
    return Base(folder, linker.install(skill.path, folder, parts)[0], discovery.copies.keys())


def _base_in_project(checkout: Checkout, name: str) -> Base | None:
    """A folder or an archive has no history, so a version may survive only in the project's."""
    place, digest = checkout.place(name), checkout.lock.skills[name].unedited

    def versions() -> Iterator[Folder]:
        yield checkout.installed(name, place).folder
        for commit in checkout.repository.commits_to(place) if checkout.repository else ():
            yield checkout.committed(commit, place)

    return next((Base(folder, folder) for folder in versions() if content_hash(folder) == digest), None)


def _wrong_hash(name: str, skill: Locked) -> SkillforgeError:
    return SkillforgeError(
        f"{LOCK} has the wrong hash for {name}: it is not that of {skill.path or 'the root'} "
        f"in {skill.source} at {skill.commit[:10]}.",
        f"`git log -p {LOCK}` shows who changed it.",
    )


def _lost(skills: dict[str, Locked]) -> str:
    """One message, with one command, for the skills of one source and commit."""
    first, options = next(iter(skills.values())), ""
    version = f"the commit {first.commit[:10]}" if first.commit else "a version with the locked hash"
    for name, skill in skills.items():
        wanted = skill.upstream_name or name
        options += f" --skill {wanted}" + f" --as {wanted}={name}" * (wanted != name)
    left = f"{len(skills)} skills are left as they are" if len(skills) > 1 else f"{name} is left as it is"
    return (
        f"{first.source} no longer has {version}, so {left}. `skillforge project add "
        f"{shlex.quote(first.source)}{options}` finds the nearest version, and keeps your edits."
    )
