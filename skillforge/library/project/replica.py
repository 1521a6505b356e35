"""A project's skills as a library that lasts for one command, so that the library's own code does the work.

Its `vendor` has the locked versions, and its agent has the project's files. It has no settings and no model,
so the result depends only on the checkout and the sources.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path

from skillforge.core.files import File, Folder
from skillforge.core.home import Home
from skillforge.library.context import Context, Triggers
from skillforge.library.forks import Changes
from skillforge.library.layout import bundle_path, installed_path, skill_path, tests_path
from skillforge.library.project.bases import Bases, known_versions, wrong_hash
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lock import UNHASHED, Locked, choices_of, content_hash, portable
from skillforge.library.records import Bundle, encode
from skillforge.library.release import Original, release
from skillforge.library.revision import Revision
from skillforge.library.upstream import vendoring
from skillforge.library.upstream.trust import trust
from skillforge.library.versions import Link, Version, read_versions
from skillforge.skill.layout import MAIN, main_file
from skillforge.store.message import Message
from skillforge.store.store import DEFAULT_AGENT, VENDOR
from skillforge.store.transaction import Transaction


class Replica:
    """The skills with a base in `bases` follow their sources. The others only keep their names from use."""

    def __init__(self, person: Context, checkout: Checkout, bases: Bases, ref: str | None = None) -> None:
        """`ref` stays in the lock, whichever one the replica is moved to."""
        self._ref = ref
        self._checkout, self._bases, self._lock = checkout, bases, checkout.lock
        home = Home(Path(bases.scratch.name, "home"))
        home.cache.mkdir(parents=True)
        (person.home.cache / "sources").mkdir(parents=True, exist_ok=True)
        (home.cache / "sources").symlink_to(person.home.cache / "sources")
        triggers = Triggers(new_resolver=lambda _: person.triggers.new_resolver(person))
        self.context = Context(home, DEFAULT_AGENT, triggers, clock=person.clock)
        self.missing: list[str] = []
        self._names = {name for _, names in bases.versions for name in names}
        self.context.write_vendor(self._vendor_bases)
        transaction = self.context.store.at(VENDOR)
        transaction.commit(self._project_files(transaction), Message("The project's files", "edit"))
        self.context.store.move(self.context.branch, None, transaction.head)
        self.start = Revision.of(transaction)

    def _vendor_bases(self, transaction: Transaction) -> None:
        skills = self._lock.skills
        for fetched, names in self._bases.versions:
            trust(self.context.home, fetched.source)
            for name in names:
                if skills[name].path not in fetched.discovery.copies:
                    raise wrong_hash(name, skills[name])
            paths = [
                skills[name].path for name in sorted(names, key=lambda one: bool(skills[one].upstream_name))
            ]
            exact = replace(fetched, discovery=fetched.discovery.preferring(paths))
            aliases = {exact.discovery.copies[skills[name].path].name: name for name in names}
            vendoring.add(transaction, skills[names[0]].bundle, exact, list(aliases), aliases, {})
        vendor, changes = release(transaction.objects, transaction.head), Changes()
        for name in self._names:
            original, skill = vendor.original(name), skills[name]
            digest = content_hash(original.upstream_folder)
            if skill.hash not in (UNHASHED, digest) and (skill.commit or skill.installed != digest):
                raise wrong_hash(name, skill)
            changes[installed_path(name)] = self._installed_form(original) if skill.installed else None
        for name, found_bundle in vendor.bundles.items():
            changes[bundle_path(name)] = encode(self._as_locked(name, found_bundle))
        if changes:
            transaction.commit(changes, Message("The lock's choices", "vendor"))

    def _installed_form(self, original: Original) -> Folder:
        """It depends on which other skills there were at the time, so the project's own copy may be truer."""
        versions = chain([original.folder], known_versions(self._checkout, original.name))
        digest = self._lock.skills[original.name].installed
        return next((one for one in versions if content_hash(one) == digest), original.folder)

    def _as_locked(self, name: str, bundle: Bundle) -> Bundle:
        locked = {skill: self._lock.skills[skill] for skill in self._lock.of_bundle(name)}
        choices = self._lock.bundles.get(name, Bundle())
        absent = [one.upstream_name or skill for skill, one in locked.items() if skill not in self._names]
        return replace(
            choices,
            source=bundle.source,
            ref=locked[next(iter(bundle.skills))].ref,
            commit=bundle.commit,
            left_out=[*choices.left_out, *absent],
            others=bundle.others,
            skills={
                skill: replace(one, formerly=locked[skill].formerly, linked=bool(locked[skill].installed))
                for skill, one in bundle.skills.items()
            },
        )

    def _project_files(self, transaction: Transaction) -> Changes:
        checkout, changes = self._checkout, Changes()
        for name in checkout.names():
            base = release(transaction.objects, transaction.head).original(name).folder
            if name in self._names:
                checkout.check_links(name)
            folder = checkout.read(checkout.place_now(name), base)
            if name in self._names and not main_file(folder):
                self.missing.append(name)
                folder = (checkout.last_committed(name, base) or base) | folder
            changes[skill_path(name)] = folder if main_file(folder) else {MAIN: File(b"")}
            changes[tests_path(name)] = checkout.read(checkout.tests_place(name)) or None
        return changes

    def write_back(self) -> None:
        """Give the checkout what the replica has now."""
        checkout, skills, end = self._checkout, self._lock.skills, self.context.revision()
        versions = read_versions(end)
        live = {version.name: version for version in versions if version.entry}
        sources = {name: was for name, version in live.items() if (was := self._earlier_name(version, live))}
        before = {
            name: skills.pop(name) for name in self._names | {*sources.values()} - {*live} if name in skills
        }
        for name in self.start.names():
            if name not in sources.values():
                checkout.put(checkout.place(name), {})
                checkout.put(checkout.tests_place(name), {})
            if name not in live:
                checkout.unlink(name)
        for name, version in live.items():
            was = sources.get(name, name)
            if version.link is Link.OWN and was == name:
                continue
            checkout.check_links(name)
            checkout.put_skill(name, version.folder, was)
            checkout.put(
                checkout.tests_place(name), end.tree.folder(tests_path(name)), checkout.tests_place(was)
            )
            skills[name] = self._entry(version, end, before.get(was, Locked()))
        for name, bundle in end.merged.bundles.items():
            declined = {
                one.base.upstream_name
                for one in versions
                if one.base.bundle == name and not one.entry and (one.held is None or one.declined)
            }
            installed = {one.upstream_name or skill for skill, one in skills.items() if one.bundle == name}
            left_out = sorted({*bundle.left_out, *declined} - installed)
            self._lock.bundles[name] = replace(choices_of(bundle), left_out=left_out)

    def _earlier_name(self, version: Version, live: Collection[str]) -> str:
        """What the project called a skill. Empty for one that has just arrived."""
        if base := version.base.successor(self.start.merged):
            return base.name
        if version.link is not Link.OWN:  # the project's own skill may have turned out to be upstream's
            return version.name * (self.start.entry(version.name) == version.entry)
        twins = [name for name in self.start.names() if self.start.entry(name) == version.entry]
        return version.name if version.name in twins else next(iter(twins), "")

    def _entry(self, version: Version, end: Revision, old: Locked) -> Locked:
        if version.link is not Link.FOLLOWS:
            return old if version.link is Link.OWN and old.hash else Locked(hash=content_hash(version.folder))
        target = version.base.successor(end.merged)
        ref = target.record.ref if self._ref is None else self._ref
        entry = replace(entry_for(version.name, version.base, self._checkout.origin), ref=ref)
        if version.held is not None:
            return replace(entry, held=version.held, waiting=target.commit)
        # A hold stands until an update has got past it.
        is_unmoved = (entry.commit, entry.hash) == (old.commit, old.hash)
        return replace(entry, held=old.held, waiting=old.waiting) if is_unmoved else entry


def entry_for(name: str, base: Original, root: Path) -> Locked:
    """The lock's entry for a skill that stands on `base`."""
    return Locked(
        portable(base.record.source, root),
        base.record.ref,
        base.commit,
        base.path,
        content_hash(base.upstream_folder),
        base.bundle,
        "" if base.upstream_name == name else base.upstream_name,
        base.about.formerly,
        installed=content_hash(base.folder) if base.entry != base.upstream_entry else "",
    )
