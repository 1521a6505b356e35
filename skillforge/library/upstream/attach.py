"""Say that a skill is one of a source's: its changes move into that skill, which takes its place."""

from dataclasses import replace
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library import forks, layout, usage
from skillforge.library.combine import join_marks, with_dispute
from skillforge.library.context import Context
from skillforge.library.identity import with_targets
from skillforge.library.records import ATTACHED
from skillforge.library.release import Original, Release, release
from skillforge.library.revision import Revision
from skillforge.library.upstream import bundles, vendoring
from skillforge.library.upstream.bundles import Merged, UpdateReport
from skillforge.library.upstream.catch_up import Outcome, Policy
from skillforge.library.upstream.cautions import cautions, new_powers
from skillforge.library.upstream.choosing import choose
from skillforge.library.upstream.discover import Found
from skillforge.library.upstream.fetching import Fetched
from skillforge.library.upstream.installed import Installed
from skillforge.library.upstream.provenance import Upstream, as_edited
from skillforge.library.upstream.selection import leave_out
from skillforge.library.upstream.trust import check_trusted, trust
from skillforge.library.upstream.update import caught_up, merge_vendor
from skillforge.library.upstream.vendoring import Vendoring
from skillforge.library.versions import Link, Version, read_version, read_versions
from skillforge.merge import Prefer
from skillforge.store.checkouts import check_out
from skillforge.store.message import Message
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction


def attach(
    context: Context, name: str, source: str, skill: str | None = None, dry_run: bool = False
) -> UpdateReport:
    """`source` may be a bundle's name. `skill` is upstream's name for the skill, if that is another."""
    revision = context.revision()
    version = read_version(revision, revision.existing(name))
    name = version.name
    if version.disputes:
        raise SkillforgeError(f"{name} is held.", f"Run `skillforge resolve {name}` first.")
    bundle, fetched, found = _successor(context, version, str(source), skill)
    start, ours, how = _starting_point(context, version, fetched, found)
    own = {other: whose for other, whose in bundles.own_skills(context).items() if other != name}

    def on_vendor(transaction: Transaction) -> Vendoring:
        vendor = release(transaction.objects, transaction.head)
        if _vendored(vendor, bundle, found):
            return Vendoring(bundle, fetched.source.address, commit=vendor.bundles[bundle].commit)
        followed = version.base.successor(vendor)
        if followed.name == found.name and followed.bundle != bundle:
            leave_out(transaction, followed)
        aliases = {found.name: name} if version.link is Link.OWN and not vendor.has_name(name) else {}
        return vendoring.add(transaction, bundle, fetched, [found.name], aliases, own)

    def on_agent(transaction: Transaction, old_vendor: str, vendor: str) -> Merged:
        now = Revision.of(transaction)
        if now.merged.commit != old_vendor or now.entry(name) != version.entry:
            raise SkillforgeError(
                f"{name} has changed, or the vendor branch is not merged.",
                "Run `skillforge update`, and attach it then.",
            )
        transaction.vendor = vendor
        target = _vendored(release(transaction.objects, vendor), bundle, found)
        if not target:
            raise SkillforgeError(f"{found.name} cannot be installed from {fetched.source.address}.")
        if version.base.successor(target.release) != target:
            outcomes = _join(transaction, name, target, start, ours, how, context.policy())
        elif vendor != old_vendor:  # an update would have found it too
            outcomes = merge_vendor(transaction, context.policy())
        else:
            raise SkillforgeError(f"{name} already follows {found.name} of {bundle}.")
        return Merged(context.agent, None if dry_run else transaction.head, outcomes)

    vendored, merged = bundles.write_together(context, on_vendor, on_agent, dry_run)
    if not dry_run:
        trust(context.home, fetched.source)
        usage.follow_renames(context, merged.renames)
    return UpdateReport([replace(vendored, changed=[one.name for one in merged.skills])], [merged])


def _successor(
    context: Context, version: Version, source: str, skill: str | None
) -> tuple[str, Fetched, Found]:
    vendor, bundle = release(context.store.objects, context.store.vendor()), None
    if record := vendor.bundles.get(source):
        check_trusted(context.home, source, record, Source.parse(record.source))
        bundle, source = source, record.source
    request, fetched = bundles.fetch_typed(context, source, bundle)
    typed = [skill] if skill else [] if request.skill or request.path else None
    if typed is None:
        names = [version.name, version.base.upstream_name]
        typed = [one for one in names if one in fetched.discovery.skills][:1]
        if not typed and list(fetched.discovery.copies) != [""]:  # unless the source is one skill
            raise SkillforgeError(
                f"{fetched.source.title} has no skill named {version.name}.",
                f"Say which it is with --skill. `skillforge add {fetched.source.address} --list` shows them.",
            )
    discovery, chosen, _ = choose(fetched.discovery, request, typed, {})
    if len(chosen := chosen or list(discovery.skills)) > 1:
        raise SkillforgeError(f"That names {len(chosen)} skills.", "Say which one it is with --skill.")
    bundle = vendoring.bundle_name(vendor, fetched.source, bundle)
    return bundle, replace(fetched, discovery=discovery), discovery.skills[chosen[0]]


def _starting_point(
    context: Context, version: Version, fetched: Fetched, found: Found
) -> tuple[Folder, Folder, str]:
    """The base and our side, with a word on the base. An own skill's is sought in upstream's history."""
    if version.base:
        return *version.starting_point(), f"was {version.name}; your changes followed"
    checkout = (
        check_out(context.home, fetched.source, fetched.ref, with_history=True) if fetched.commit else None
    )
    copy = Installed(found.declared, Path(version.name), version.folder, [], [], upstream_path=found.path)
    nearest = Upstream(fetched.source, fetched.ref, checkout).installed_version(copy) if checkout else None
    if nearest is None:
        how = "the source has no history, so every difference counts as yours"
        return fetched.contents.folder(found.path)[0], version.folder, f"was your own {version.name}; {how}"
    how = f"its base is upstream {nearest.commit[:7]}, the nearest version"
    return nearest.folder, as_edited(copy, nearest.folder), f"was your own {version.name}; {how}"


def _vendored(vendor: Release, bundle: str, found: Found) -> Original:
    skills = vendor.bundles[bundle].skills if bundle in vendor.bundles else {}
    return next(
        (vendor.original(name) for name, one in skills.items() if one.path == found.path), vendor.nothing
    )


def _join(
    transaction: Transaction,
    name: str,
    target: Original,
    start: Folder,
    ours: Folder,
    how: str,
    policy: Policy,
) -> list[Outcome]:
    """One commit, in which the skill goes and its changes are in the agent's version of `target`."""
    revision, upstream = Revision.of(transaction), target.release
    paired = with_targets(read_versions(revision), upstream)
    version, followed = next((one, to) for one, to in paired if one.entry and one.name == name)
    live = next((one for one, to in paired if to == target and one.entry), None)
    others = [one for one, to in paired if one is not version and to != target]
    heir = live or Version(target.name, target.entry, target, Link.FOLLOWS)
    paths = [version.base.path, heir.base.path]
    merge, other = (
        forks.merge_versions(start, ours, heir.folder, paths, prefer=side)
        for side in (Prefer.OURS, Prefer.THEIRS)
    )
    because = forks.describe_conflicts(merge)
    sides = {"base": start, "ours": merge.files, "theirs": other.files}
    if policy.hold_scripts and not live and (powers := new_powers(ours, merge.files)):
        because = f"update.hold_scripts is on, and upstream {powers[0]}"
        sides["ours"] = ours
    is_fork = heir.forked_at is None and forks.differs_from(heir.base, merge.files)
    heir = replace(
        heir,
        forked_at=heir.base.commit if is_fork else heir.forked_at,
        marks=join_marks(Version(name, None, upstream.nothing), heir, version),
    ).with_files(sides["ours"])
    if because:
        heir = with_dispute(heir, f"{layout.CONFLICTS}/{layout.ATTACHING}", sides)
    left = [replace(version, marks={}).removed()] * bool(followed)
    changes, outcomes = caught_up(transaction, [*others, *left, heir], upstream, policy)
    outcome = Outcome(
        heir.name,
        "held" if because else "attached",
        because or how,
        "" if name == heir.name else name,
        merge.review,
        [] if live else cautions(ours, merge.files),
    )
    why = [
        f"It {how}.",
        *[f"It is held: {because}."] * bool(because),
        *(f"- review {one}" for one in merge.review),
    ]
    message = Message(
        f"Attach {name} to {target.upstream_name} of {target.bundle}",
        "merge",
        tuple(dict.fromkeys([heir.name, name])),
        "\n".join(why),
        trailers={ATTACHED: name, "Resolved": heir.name},
    )
    transaction.commit(changes, message, merge=upstream.commit if upstream != revision.merged else None)
    return [outcome, *outcomes]
