"""Put a source's skills on the vendor branch, byte for byte."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import Folder
from skillforge.core.home import Home
from skillforge.core.paths import checked_name, name_from
from skillforge.core.text import count
from skillforge.library.contents import Contents
from skillforge.library.discover import Discovery, Found, discover
from skillforge.library.forks import Changes
from skillforge.library.records import Bundle, Vendored, bundle_path, encode
from skillforge.library.renames import find_renames
from skillforge.library.shelf import Release, release, skill_path
from skillforge.store.checkouts import check_out_skills
from skillforge.store.message import Message
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class Fetched:
    """A source at one version. Fetching comes first, since no lock is held across the network."""

    source: Source
    ref: str
    commit: str
    contents: Contents
    discovery: Discovery


@dataclass
class Vendoring:
    """What happened to one bundle on the vendor branch."""

    bundle: str
    source: str
    old_commit: str = ""
    commit: str = ""
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # copies passed over, files and skills refused
    collisions: list[str] = field(default_factory=list)
    error: str = ""


def fetch(home: Home, source: Source, ref: str) -> Fetched:
    checkout, ref = check_out_skills(home, source, ref)
    if checkout:
        contents = Contents.of_commit(checkout.objects, checkout.commit)
    else:
        assert source.folder
        contents = Contents.of_folder(source.folder)
    discovery = discover(contents, source.title)
    if not discovery.skills:
        if discovery.refused:
            raise SkillforgeError(
                f"{source.address} has no usable skill: {next(iter(discovery.refused.values()))}."
            )
        hint = "A skill is a folder with a SKILL.md." + (" Only committed files count." if checkout else "")
        raise SkillforgeError(f"{source.address} has no skills.", hint)
    return Fetched(source, ref, checkout.commit if checkout else "", contents, discovery)


def bundle_name(vendor: Release, source: Source, wanted: str | None) -> str:
    """The name asked for, else the one under which the source was added, else one made from it."""
    known = next((name for name, bundle in vendor.bundles.items() if source.is_same(bundle.source)), None)
    name = checked_name(wanted or known or name_from(source.title), "bundle")
    if name in vendor.bundles and not source.is_same(vendor.bundles[name].source):
        if wanted and Source.parse(vendor.bundles[name].source).is_missing:
            return name  # a folder that has moved, or that is elsewhere on this machine
        if wanted or "/" not in source.address.strip("/"):
            raise SkillforgeError(
                f"The bundle '{name}' already comes from {vendor.bundles[name].source}.",
                "Give this one another name with --name.",
            )
        # Many repositories are called "skills", so the owner's name tells them apart.
        owner = source.address.rstrip("/").replace(":", "/").split("/")[-2]
        return bundle_name(vendor, source, name_from(f"{owner} {name}"))
    return name


def add(
    transaction: Transaction,
    name: str,
    fetched: Fetched,
    chosen: Sequence[str],
    aliases: Mapping[str, str],
    own: Mapping[str, str],
) -> Vendoring:
    """Add a bundle, or more of one. `own` gives the agents' own skills, each with a word on whose it is."""
    found = fetched.discovery.skills
    for wanted in (*chosen, *aliases):
        if wanted not in found:
            listing = f"skillforge add {fetched.source.address} --dry-run"
            raise unknown(f"skill in {fetched.source.title}", wanted, list(found), listing)
    bundle = release(transaction.objects, transaction.head).bundles.get(
        name, Bundle(chosen_only=bool(chosen))
    )
    asked = [*chosen, *aliases] if chosen else [*_ordinary(fetched.discovery), *aliases]
    bundle = replace(bundle, left_out=[], chosen_only=bundle.chosen_only and bool(chosen))
    report = _Import(transaction, name, bundle, fetched, own).run(
        {one: aliases.get(one, one) for one in asked}
    )
    if fetched.source.typed not in ("", fetched.source.address):
        report.notes.append("the URL's credentials were not kept, so `update` needs git's credential helper")
    if not report.changed and report.collisions:
        raise SkillforgeError(report.collisions[0], "Nothing was replaced.")
    if name not in release(transaction.objects, transaction.head).bundles:
        raise SkillforgeError(f"{fetched.source.address} has no usable skill: {report.notes[-1]}.")
    return report


def update(transaction: Transaction, name: str, fetched: Fetched) -> Vendoring:
    bundle = release(transaction.objects, transaction.head).bundles[name]
    new = (
        []
        if bundle.chosen_only
        else [one for one in _ordinary(fetched.discovery) if one not in bundle.left_out]
    )
    return _Import(transaction, name, bundle, fetched, {}).run({one: one for one in new})


def remove(transaction: Transaction, name: str) -> Vendoring:
    bundle = existing(release(transaction.objects, transaction.head), name)
    skills = tuple(bundle.skills)
    changes: Changes = dict.fromkeys([bundle_path(name), *map(skill_path, skills)])
    transaction.commit(changes, Message(f"Remove the bundle {name}", "vendor", skills))
    return Vendoring(name, bundle.source, bundle.commit, changed=list(skills))


def existing(vendor: Release, name: str) -> Bundle:
    if name not in vendor.bundles:
        raise unknown("bundle", name, list(vendor.bundles), "skillforge bundle list")
    return vendor.bundles[name]


def _ordinary(discovery: Discovery) -> list[str]:
    return [name for name, found in discovery.skills.items() if not found.is_sample] or list(discovery.skills)


class _Import:
    def __init__(
        self, transaction: Transaction, name: str, bundle: Bundle, fetched: Fetched, own: Mapping[str, str]
    ) -> None:
        self.transaction, self.name, self.bundle, self.fetched, self.own = (
            transaction,
            name,
            bundle,
            fetched,
            own,
        )
        self.vendor = release(transaction.objects, transaction.head)
        self.report = Vendoring(name, fetched.source.address, bundle.commit, fetched.commit)
        self.skills: dict[str, Vendored] = {}
        self.folders: dict[str, Folder] = {}
        self.left_out = list(bundle.left_out)
        self.size = 0

    def run(self, wanted: dict[str, str]) -> Vendoring:
        """Refresh the bundle's skills, and add those wanted: local names by upstream name."""
        discovery = self.fetched.discovery
        self.report.notes += [f"{path or '.'}: refused, {why}" for path, why in discovery.refused.items()]
        installed = {skill.upstream_name or name: name for name, skill in self.bundle.skills.items()}
        gone = {}
        for upstream_name, name in installed.items():
            skill = self.bundle.skills[name]
            if wanted.get(upstream_name, upstream_name) not in (upstream_name, name):
                self._take(wanted[upstream_name], discovery.skills[upstream_name], [*skill.formerly, name])
            elif upstream_name in discovery.skills:
                self._take(name, discovery.skills[upstream_name], skill.formerly)
            elif skill.path not in discovery.refused:
                gone[name] = skill
            if name not in gone and not any(name in (new, *s.formerly) for new, s in self.skills.items()):
                self.skills[name] = skill  # broken upstream, so the last good version stays

        fresh = {name: found for name, found in discovery.skills.items() if name not in installed}
        for old, found in find_renames(gone, self.vendor, fresh, self.fetched.contents).items():
            # A name that the user chose stays, and so does ours when the new one is taken.
            name = old if gone[old].upstream_name or self._owner(found.name) else found.name
            self._take(name, found, [one for one in (*gone[old].formerly, old) if one != name])
            del fresh[found.name]
        for upstream_name, found in fresh.items():
            if upstream_name in wanted:
                self._take(wanted[upstream_name], found, [])
            elif found.is_sample and not self.bundle.skills and not self.bundle.chosen_only:
                self.report.notes.append(f"{found.name}: passed over {found.path}, a fixture or template")
        self._commit()
        return self.report

    def _owner(self, name: str) -> str:
        """Who else has this name, or one that a case-blind disk could not tell from it."""
        for other in (name, name.lower()):
            owner = self.vendor.bundle_of(other)
            if owner and owner != self.name:
                return f"the bundle {owner} ({self.vendor.bundles[owner].source})"
            if other in self.skills:
                return f"{self.skills[other].path} in the same bundle"
            if other in self.own and other not in self.bundle.skills:
                return self.own[other]
        return ""

    def _take(self, name: str, found: Found, formerly: list[str]) -> None:
        source = self.fetched.source.address
        if owner := self._owner(name):
            self.left_out.append(found.name)
            self.report.collisions.append(
                f"'{found.name}' from {source} was not added, because '{name}' is taken by {owner}: "
                f"add it with --as {found.name}={found.name}-{self.name}."
            )
            return
        try:
            folder, notes = self.fetched.contents.folder(found.path)
        except SkillforgeError as error:
            self.report.notes.append(f"{found.name}: refused, {error.message}")
            return
        self.size += sum(len(file.data) for file in folder.values())
        if self.size > limits.BUNDLE_BYTES:
            raise SkillforgeError(
                f"{source} is over the limit of {limits.BUNDLE_BYTES // limits.MEGABYTE:,} MB for a bundle.",
                "Choose some of its skills with --skill.",
            )
        self.skills[name] = Vendored(found.path, "" if name == found.name else found.name, "", formerly)
        if folder != self.vendor.folder(name):
            self.folders[name] = folder
            if found.passed_over:
                notes.append(f"took {found.path or '.'}, and passed over {', '.join(found.passed_over)}")
            if found.fault:
                notes.append(f"taken, but hosts may not load it, as {found.fault}")
            self.report.notes += [f"{name}: {note}" for note in notes]

    def _commit(self) -> None:
        fetched, before = self.fetched, self.vendor.bundles.get(self.name)
        skills = dict(sorted(self.skills.items()))
        left_out = sorted(set(self.left_out))
        bundle = Bundle(
            fetched.source.address,
            fetched.ref,
            fetched.commit,
            self.bundle.updated,
            self.bundle.chosen_only,
            left_out,
            skills,
        )
        removed = [name for name in self.bundle.skills if name not in skills]
        self.report.changed = sorted([*self.folders, *removed])
        if not self.report.changed and (before is None or bundle == before):
            return
        changes: Changes = {skill_path(name): self.folders.get(name) for name in self.report.changed}
        changes[bundle_path(self.name)] = encode(replace(bundle, updated=float(self.transaction.clock())))
        version = " ".join(filter(None, (fetched.ref, fetched.commit[:7]))) or "its folder's present state"
        subject = (
            f"Update {self.name} to {version}"
            if before
            else f"Add {self.name} with {count(len(skills), 'skill')}"
        )
        why = "\n".join(
            [f"From {fetched.source.address} at {version}.", *(f"- {n}" for n in self.report.notes)]
        )
        self.transaction.commit(changes, Message(subject, "vendor", tuple(self.report.changed), why))
