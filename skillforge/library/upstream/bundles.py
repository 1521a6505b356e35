"""Add, update and remove bundles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from skillforge.core.errors import BusyError, SkillforgeError, unknown
from skillforge.core.paths import checked_name
from skillforge.library import layout, usage
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.records import Bundle
from skillforge.library.release import Release, release
from skillforge.library.revision import Revision
from skillforge.library.upstream import fetching, vendoring
from skillforge.library.upstream.catch_up import Outcome, Policy
from skillforge.library.upstream.choosing import choose
from skillforge.library.upstream.fetching import Fetched
from skillforge.library.upstream.trust import check_trusted, trust
from skillforge.library.upstream.update import dead_links, merge_vendor
from skillforge.library.upstream.vendoring import Vendoring
from skillforge.store.addresses import Request, read_request
from skillforge.store.checkouts import current_commit
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction

V = TypeVar("V")
A = TypeVar("A")


@dataclass(frozen=True)
class Merged:
    """What one agent's branch took in."""

    agent: str
    commit: str | None = None
    skills: list[Outcome] = field(default_factory=list)
    diff: list[FileDiff] = field(default_factory=list)
    error: str = ""
    dead_links: list[str] = field(default_factory=list)  # that you wrote, to skills that moved or went

    @property
    def renames(self) -> dict[str, str]:
        return {one.renamed_from: one.name for one in self.skills if one.renamed_from}


@dataclass(frozen=True)
class UpdateReport:
    bundles: list[Vendoring]
    agents: list[Merged]

    @property
    def needs_person(self) -> bool:
        held = any(skill.result == "held" for agent in self.agents for skill in agent.skills)
        failed = any(one.error for one in self.bundles) or any(one.error for one in self.agents)
        return held or failed or any(bundle.collisions for bundle in self.bundles)


@dataclass(frozen=True)
class BundleInfo:
    name: str
    source: str
    ref: str
    commit: str
    skills: list[str]


def add(
    context: Context,
    source: str,
    name: str | None = None,
    ref: str | None = None,
    skills: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    dry_run: bool = False,
    owners: Mapping[str, str] | None = None,
) -> UpdateReport:
    """Vendor a source's skills, or only `skills`, and merge them into every agent.

    `owners` says whose the skills without a bundle are, if they are not the person's.
    """
    request, fetched = fetch_typed(context, str(source), name, ref)
    origin = request.source
    own = own_skills(context, origin) if context.store.exists() else {}
    own = {one: (owners or {}).get(one, owner) for one, owner in own.items()}
    discovery, chosen, renames = choose(fetched.discovery, request, skills, aliases or {})
    fetched = replace(fetched, discovery=discovery)

    def build(transaction: Transaction) -> list[Vendoring]:
        bundle = vendoring.bundle_name(release(transaction.objects, transaction.head), origin, name)
        return [vendoring.add(transaction, bundle, fetched, chosen, renames, own)]

    def wanted(revision: Revision) -> list[str]:
        """The removed skills to bring back: those asked for by name, or all if none is left."""
        vendor = release(revision.objects, revision.vendor)
        bundle = vendoring.bundle_name(vendor, origin, name)
        names = list(vendor.bundles[bundle].skills)
        if (chosen or renames) and bundle in revision.merged.bundles:
            # By its new name if it has one, since a skill that upstream replaced may share the other.
            aliased = {theirs: ours for theirs, ours in renames.items() if ours in names}
            asked = {*chosen, *renames} - aliased.keys()
            return [
                one for one in names if one in aliased.values() or vendor.original(one).upstream_name in asked
            ]
        return [] if any(revision.base(one).bundle == bundle for one in revision.names()) else names

    if not dry_run:
        trust(context.home, origin)
    return _vendor_and_merge(context, build, dry_run, wanted=wanted)


def fetch_typed(
    context: Context, source: str, name: str | None, ref: str | None = None
) -> tuple[Request, Fetched]:
    """Fetch a source as a person typed it. One that is a bundle already is seen as that bundle sees it."""
    request, known = read_request(source), None
    ref = request.ref if ref is None else ref
    if context.store.exists():
        vendor = release(context.store.objects, context.store.vendor())
        known = vendor.bundles.get(vendoring.bundle_name(vendor, request.source, name))
    fetched = fetching.fetch(
        context.home, request.source, (known.ref if known and ref is None else ref) or ""
    )
    return request, fetching.with_moves(context.home, fetched, vendor, known) if known else fetched


def update(
    context: Context,
    bundle: str | None = None,
    ref: str | None = None,
    merge: bool = True,
    dry_run: bool = False,
    diff: bool = False,
) -> UpdateReport:
    """Take upstream's changes. `bundle` may also name one skill. `ref` becomes the ref that is followed."""
    return _vendor_and_merge(context, fetch_updates(context, bundle, ref)[0], dry_run, merge, diff)


def fetch_updates(
    context: Context, bundle: str | None, ref: str | None
) -> tuple[Callable[[Transaction], list[Vendoring]], dict[str, Fetched]]:
    """Fetch the sources that changed. Returns what commits them on `vendor`, and them by bundle."""
    vendor = release(context.store.objects, context.store.vendor())
    wanted, skill = named(context, vendor, bundle)
    if ref is not None and (skill or len(wanted) != 1):
        raise SkillforgeError(
            "A ref applies to one bundle.", "Name it: `skillforge update BUNDLE --ref REF`."
        )
    fetched: dict[str, Fetched] = {}
    reports, errors = [], []
    for name, record in wanted.items():
        report = vendoring.Vendoring(name, record.source, record.commit, record.commit)
        try:
            context.progress(f"Fetching {name}")
            if news := _fetch_if_changed(context, vendor, name, record.ref if ref is None else ref):
                fetched[name] = fetching.with_moves(context.home, news, vendor, record)
                continue
        except SkillforgeError as error:
            errors.append(error)
            report.error = error.message
        reports.append(report)
    if errors and len(errors) == len(wanted):
        raise errors[0]

    def build(transaction: Transaction) -> list[Vendoring]:
        updated = [vendoring.update(transaction, name, news, skill) for name, news in fetched.items()]
        return [*updated, *reports]

    return build, fetched


def named(context: Context, vendor: Release, name: str | None) -> tuple[dict[str, Bundle], str]:
    """Every bundle, the one of that name, or else a skill's, with what `vendor` calls the skill."""
    if not name:
        return vendor.bundles, ""
    if name in vendor.bundles:
        return {name: vendor.bundles[name]}, ""
    revision = context.revision()
    is_here = revision.has(checked_name(name))
    skill = revision.origin(name).successor(vendor) if is_here else vendor.original(name)
    if skill:
        return {skill.bundle: skill.record}, skill.name
    if is_here and (origin := revision.origin(name)).bundle in vendor.bundles:
        raise SkillforgeError(
            f"Upstream has deleted {name}.", f"`skillforge update {origin.bundle}` looks for it again."
        )
    if is_here:
        raise SkillforgeError(
            f"{name} is your own skill, so it has no updates.",
            f"`skillforge attach {name} SOURCE` gives it an upstream.",
        )
    raise unknown("bundle or skill", name, [*vendor.bundles, *revision.names()], "skillforge bundle list")


def list_bundles(context: Context) -> list[BundleInfo]:
    if not context.store.exists():
        return []
    return [
        BundleInfo(name, bundle.source, bundle.ref, bundle.commit, list(bundle.skills))
        for name, bundle in release(context.store.objects, context.store.vendor()).bundles.items()
    ]


def remove_bundle(context: Context, name: str, dry_run: bool = False) -> UpdateReport:
    """Remove a bundle and its unchanged skills. Forks stay, as the agent's own skills."""
    context.store.vendor()
    return _vendor_and_merge(context, lambda transaction: [vendoring.remove(transaction, name)], dry_run)


def _fetch_if_changed(context: Context, vendor: Release, name: str, ref: str) -> Fetched | None:
    record = vendor.bundles[name]
    source = Source.parse(record.source)
    check_trusted(context.home, name, record, source)
    is_whole = not any(
        about.commit or vendor.original(one).stale_form for one, about in record.skills.items()
    )
    if is_whole and ref == record.ref and current_commit(context.home, source, ref) == record.commit:
        return None
    return fetching.fetch(context.home, source, ref)


def own_skills(context: Context, source: Source | None = None) -> dict[str, str]:
    """Every agent's own skills, with whose each is, less the forks that `source` left: they rejoin it."""
    own: dict[str, str] = {}
    for agent in context.store.agents():
        revision = Revision.of(context.store.draft(agent))
        owner = vendoring.YOURS + ("" if agent == context.agent else f" in the agent {agent}")
        for name in revision.tree.children(layout.SKILLS):
            origin = revision.origin(name)
            if not revision.base(name) and not (source and origin and source.is_same(origin.record.source)):
                own[name] = owner
    return own


def _vendor_and_merge(
    context: Context,
    build: Callable[[Transaction], list[Vendoring]],
    dry_run: bool,
    merge: bool = True,
    diff: bool = False,
    wanted: Callable[[Revision], list[str]] | None = None,
) -> UpdateReport:
    """Change `vendor`, then merge it into each agent. These are separate transactions."""
    if merge and not dry_run:
        context.store.check_writable(context.agent)
    vendored, vendor = context.write_vendor(build, dry_run)
    merged = []
    for agent in dict.fromkeys([context.agent, *context.store.agents()]) if merge else ():
        try:
            asked = wanted if agent == context.agent else None
            merged.append(merge_into_agent(context.for_agent(agent), vendor, dry_run, diff, asked))
        except BusyError as error:
            merged.append(Merged(agent, error=error.message))
    return UpdateReport(vendored, merged)


def write_together(
    context: Context,
    on_vendor: Callable[[Transaction], V],
    on_agent: Callable[[Transaction, str, str], A],
    dry_run: bool,
) -> tuple[V, A]:
    """Change `vendor` and this agent as one, and let the other agents catch up.

    `on_agent` is also given the tips of `vendor` before and after.
    """
    with context.store.locked():
        old_vendor = context.store.vendor()
        # A rehearsal comes first, so that `vendor` does not move for a change that is then refused.
        vendored, vendor = context.write_vendor(on_vendor, True)
        result = context.write(lambda tx: on_agent(tx, old_vendor, vendor), True)
        if dry_run:
            return vendored, result
        context.store.check_writable(context.agent)
        vendored, vendor = context.write_vendor(on_vendor)
        result = context.write(lambda tx: on_agent(tx, old_vendor, vendor))
    for agent in context.store.agents():
        if agent != context.agent and vendor != old_vendor:
            with context.warning(f"The agent {agent} gets this at the next `update`"):
                merge_into_agent(context.for_agent(agent), vendor)
    return vendored, result


def merge_into_agent(
    context: Context,
    vendor: str,
    dry_run: bool = False,
    diff: bool = False,
    wanted: Callable[[Revision], list[str]] | None = None,
) -> Merged:
    """Merge a commit of `vendor` into the agent's branch. `wanted` names removed skills to bring back."""

    def build(transaction: Transaction, policy: Policy) -> Merged:
        if dry_run or transaction.objects.is_ancestor(transaction.vendor, vendor):
            transaction.vendor = vendor
        before = Revision.of(transaction)
        outcomes = merge_vendor(transaction, policy, wanted(before) if wanted else ())
        commit = None if dry_run or transaction.head == before.commit else transaction.head
        diffs = _diff_update(before, Revision.of(transaction), outcomes) if diff else []
        dead = list(dead_links(Revision.of(transaction), outcomes))
        return Merged(context.agent, commit, outcomes, diffs, dead_links=dead)

    policy = context.policy()
    if context.settings.has_model:
        # The model is asked during a rehearsal, so that no lock is held while it thinks.
        resolver = context.triggers.new_resolver(context)
        context.write(lambda tx: build(tx, replace(policy, resolver=resolver.ask)), dry_run=True)
        policy = replace(policy, resolver=resolver.recall, trailers=resolver.trailers())
    merged = context.write(lambda transaction: build(transaction, policy), dry_run)
    if not dry_run:
        usage.follow_renames(context, merged.renames)
    return merged


def _diff_update(before: Revision, after: Revision, outcomes: list[Outcome]) -> list[FileDiff]:
    """What an update changes in each skill. For a held skill, it is upstream's waiting change."""
    diffs = []
    for outcome in outcomes:
        name = outcome.renamed_from or outcome.name
        old, new = before.folder(name), after.folder(outcome.name)
        if outcome.result == "held":
            old, new = after.base(outcome.name).folder, after.waiting(outcome.name).folder
        diffs += diff_folders(old, new, f"{outcome.name}/")
    return diffs
