"""Take over the skills that a project has already: from `npx skills`, or as plain copies. No edit is lost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.paths import checked_name
from skillforge.library.likeness import RELATED, likeness
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lock import (
    UNHASHED,
    Locked,
    check_may_read,
    checked_source,
    content_hash,
    portable,
)
from skillforge.library.records import Bundle
from skillforge.library.upstream import fetching
from skillforge.library.upstream.choosing import choose
from skillforge.library.upstream.installed import PROJECT_LOCK, Installed, recorded_in
from skillforge.library.upstream.provenance import Provenance, Upstream
from skillforge.store.addresses import Request
from skillforge.store.checkouts import check_out
from skillforge.store.sources import Source


def move_all_in(checkout: Checkout) -> list[str]:
    """Lock each skill that is not yet, and return their names. One with no source is the project's own."""
    recorded = recorded_in(checkout.root / PROJECT_LOCK) if (checkout.root / PROJECT_LOCK).is_file() else {}
    copies, lock = checkout.copies(recorded), checkout.lock
    names = sorted({*copies, *map(checked_name, recorded)} - lock.skills.keys())

    @cache
    def upstream_at(source: Source, ref: str) -> Upstream:
        return Upstream(source, ref, check_out(checkout.scratch, source, ref, with_history=True))

    for name in names:
        skill = _installed(checkout, name, copies)
        if name in recorded:
            skill = replace(skill, **recorded[name]._asdict())
            source = checked_source(skill.source, checkout.origin, f"The entry of {name} in {PROJECT_LOCK}")
            upstream = upstream_at(source, skill.ref)
            version = upstream.installed_version(skill)
            if not (version and likeness(version.folder, skill.folder) >= RELATED):
                check_may_read(
                    checkout.home,
                    checkout.origin,
                    source,
                    "",
                    f"{PROJECT_LOCK} takes {name} from {skill.source}",
                )
            if version:
                _lock(checkout, name, upstream, version, copies.get(name, []))
                continue
            if name not in copies:
                raise SkillforgeError(f"{PROJECT_LOCK} names {name}, which {source.address} has never had.")
        lock.skills[name] = Locked(hash=content_hash(skill.folder))
        _choose_copy(checkout, name, skill.folder, copies[name])
    return names


def move_in_from(
    checkout: Checkout,
    request: Request,
    bundle: str | None,
    skills: Sequence[str],
    aliases: Mapping[str, str],
) -> list[str]:
    """Lock the copies that prove to be of a source's skills, and return their names."""
    copies, source, ref = checkout.copies(), request.source, request.ref or ""
    names = [name for name in copies if not checkout.lock.skills.get(name, Locked()).source]
    if not names or source.is_download:
        return []
    discovery, chosen, renames = choose(
        fetching.fetch(checkout.scratch, source, ref).discovery, request, skills, aliases
    )
    wanted = {renames.get(one, one): one for one in (chosen or [*discovery.skills, *names])}
    upstream, moved = Upstream(source, ref, check_out(checkout.scratch, source, ref, with_history=True)), []
    for name in filter(wanted.get, names):
        found = discovery.skills.get(wanted[name])
        skill = replace(
            _installed(checkout, name, copies), name=wanted[name], upstream_path=found.path if found else ""
        )
        version = upstream.installed_version(skill)
        if version and likeness(version.folder, skill.folder) >= RELATED:
            _lock(checkout, name, upstream, version, copies[name], bundle)
            moved.append(name)
    return moved


def _installed(checkout: Checkout, name: str, copies: Mapping[str, list[str]]) -> Installed:
    return checkout.installed(name, copies.get(name, [checkout.place(name)])[0])


def _lock(
    checkout: Checkout,
    name: str,
    upstream: Upstream,
    version: Provenance,
    places: list[str],
    bundle: str | None = None,
) -> None:
    lock, address = checkout.lock, portable(upstream.source.address, checkout.origin)
    bundle = bundle or lock.bundle_from(upstream.source, checkout.origin, upstream.ref)
    bundle = bundle or lock.free_bundle_name(upstream.source)
    if not lock.of_bundle(bundle):
        lock.bundles[bundle] = Bundle(chosen_only=True)
    digest = UNHASHED if version.commit else content_hash(version.folder)
    lock.skills[name] = Locked(address, upstream.ref, version.commit, version.path, digest, bundle)
    _choose_copy(checkout, name, version.folder, places)


def _choose_copy(checkout: Checkout, name: str, base: Folder, places: list[str]) -> None:
    """Of several hosts' copies, the edited one is the skill. One with other edits stays where it is."""
    hashes = {place: content_hash(checkout.read(place, base)) for place in places}
    unedited = content_hash(base)
    if ours := next((place for place in places if hashes[place] != unedited), "".join(places[:1])):
        spare = [place for place in places if place != ours and hashes[place] in (unedited, hashes[ours])]
        checkout.elsewhere[name] = [*spare, ours]
