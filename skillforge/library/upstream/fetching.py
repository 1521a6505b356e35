"""Fetch a source at one version, with its skills and where they have moved. It changes no branch."""

from dataclasses import dataclass, field, replace

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.library.records import Bundle
from skillforge.library.release import Release
from skillforge.library.upstream.choosing import not_taken
from skillforge.library.upstream.contents import Contents
from skillforge.library.upstream.discover import Discovery, discover
from skillforge.library.upstream.moves import follow
from skillforge.library.upstream.opening import open_source
from skillforge.library.upstream.parts import find_parts
from skillforge.library.upstream.renames import unmoved
from skillforge.store.checkouts import check_out
from skillforge.store.sources import Source


@dataclass(frozen=True)
class Fetched:
    """A source at one version. Fetching comes first, since no lock is held across the network."""

    source: Source
    ref: str
    commit: str
    contents: Contents
    discovery: Discovery
    moves: dict[str, str] = field(default_factory=dict)  # where history leads, by a skill's identity


def fetch(home: Home, source: Source, ref: str) -> Fetched:
    contents, checkout, ref = open_source(home, source, ref)
    discovery = discover(contents, source.title)
    if not discovery.skills:
        if discovery.refused:
            path, why = next(iter(discovery.refused.items()))
            raise SkillforgeError(f"{source.address} has no usable skill: {path or '.'} is refused, {why}.")
        hint = "A skill is a folder with a SKILL.md." + (" Only committed files count." if checkout else "")
        notes = [*not_taken(discovery, source, ()), *find_parts(contents, discovery, {}, True).notes()]
        raise SkillforgeError("; ".join([f"{source.address} has no skills", *notes]) + ".", hint)
    return Fetched(source, ref, checkout.commit if checkout else "", contents, discovery)


def with_moves(home: Home, fetched: Fetched, vendor: Release, bundle: Bundle) -> Fetched:
    """Follow the skills that are not where they were. Only for them is the source's history fetched."""
    fetched = replace(fetched, discovery=fetched.discovery.as_installed(bundle))
    stayed = unmoved(bundle, vendor, fetched.discovery, fetched.contents)
    strayed = [skill for name, skill in bundle.skills.items() if name not in stayed]
    checkout = (
        check_out(home, fetched.source, fetched.ref, with_history=True)
        if strayed and fetched.commit
        else None
    )
    if checkout is None:
        return fetched
    moves: dict[str, str] = {}
    for start in {skill.commit or bundle.commit for skill in strayed}:
        ids = {skill.path: skill.identity for skill in strayed if (skill.commit or bundle.commit) == start}
        moves |= {ids[old]: new for old, new in follow(checkout.objects, start, fetched.commit, ids).items()}
    return replace(fetched, moves=moves)
