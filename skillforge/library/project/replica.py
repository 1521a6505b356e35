"""A project's skills as a library that lasts for one command, so that the library's own code does the work.

Its `vendor` has the locked versions, and its agent has the project's files. It has no settings and no model,
so the result depends only on the checkout and the sources.
"""

from collections import Counter
from dataclasses import replace

from skillforge.core.files import File
from skillforge.library.context import Context, Triggers
from skillforge.library.forks import Changes
from skillforge.library.layout import bundle_path, installed_path, skill_path, tests_path
from skillforge.library.project.bases import Bases, entry_for
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lock import Locked, checked_source, choices_of, content_hash
from skillforge.library.records import Bundle, Vendored, encode
from skillforge.library.revision import Revision
from skillforge.library.upstream.trust import trust
from skillforge.library.versions import Link, Version, read_versions
from skillforge.skill.layout import MAIN, main_file
from skillforge.store.message import Message
from skillforge.store.store import DEFAULT_AGENT, VENDOR


class Replica:
    """The skills with a base in `bases` follow their sources. The others only keep their names from use."""

    def __init__(self, person: Context, checkout: Checkout, bases: Bases) -> None:
        self._checkout, self._bases, self._lock = checkout, bases.found, checkout.lock
        triggers = Triggers(new_resolver=lambda _: person.triggers.new_resolver(person))
        self.context = Context(checkout.scratch, DEFAULT_AGENT, triggers, clock=person.clock)
        self.missing: list[str] = []
        self.context.write_vendor(
            lambda vendor: vendor.commit(self._locked_files(), Message("The lock", "vendor"))
        )
        transaction = self.context.store.at(VENDOR)
        transaction.commit(self._project_files(), Message("The project's files", "edit"))
        self.context.store.move(self.context.branch, None, transaction.head)
        self.start = Revision.of(transaction)

    def _locked_files(self) -> Changes:
        changes = Changes()
        for name, base in self._bases.items():
            changes[skill_path(name)] = base.upstream
            changes[installed_path(name)] = base.installed if base.installed != base.upstream else None
        for bundle in {self._lock.skills[name].bundle for name in self._bases}:
            changes[bundle_path(bundle)] = encode(self._record(bundle))
        return changes

    def _record(self, bundle: str) -> Bundle:
        """A bundle is at the commit that most of its skills are. One with no base must not arrive anew."""
        locked = {name: self._lock.skills[name] for name in self._lock.of_bundle(bundle)}
        found = {name: skill for name, skill in locked.items() if name in self._bases}
        absent = [skill.upstream_name or name for name, skill in locked.items() if name not in found]
        commit = Counter(skill.commit for skill in found.values()).most_common(1)[0][0]
        typical = next(name for name, skill in found.items() if skill.commit == commit)
        source = checked_source(found[typical].source, self._checkout.origin)
        trust(self.context.home, source)
        skills = {
            name: Vendored(
                skill.path,
                skill.upstream_name,
                skill.commit,  # so that an update looks again at what was not taken, or was held on arrival
                skill.formerly,
                linked=self._bases[name].installed != self._bases[name].upstream,
            )
            for name, skill in found.items()
        }
        choices = self._lock.bundles.get(bundle, Bundle())
        return replace(
            choices,
            source=source.address,
            ref=found[typical].ref,
            commit=commit,
            left_out=[*choices.left_out, *absent],
            others=sorted({*self._bases[typical].neighbours} - {skill.path for skill in found.values()}),
            skills=skills,
        )

    def _project_files(self) -> Changes:
        checkout, changes = self._checkout, Changes()
        for name in checkout.names():
            if base := self._bases.get(name):
                folder, is_missing = checkout.read_or_restore(name, base.installed)
                self.missing += [name] * is_missing
            else:
                folder = checkout.read(checkout.place_now(name))
            changes[skill_path(name)] = folder if main_file(folder) else {MAIN: File(b"")}
            changes[tests_path(name)] = checkout.read(checkout.tests_place(name)) or None
        return changes

    def write_back(self) -> None:
        """Give the checkout what the replica has now."""
        checkout, skills, end = self._checkout, self._lock.skills, self.context.revision()
        versions = read_versions(end)
        live = {version.name: version for version in versions if version.entry}
        sources = {name: was for name, version in live.items() if (was := self._earlier_name(version))}
        before = dict(skills)
        for name in {*self._bases, *sources.values()} - live.keys():
            skills.pop(name, None)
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

    def _earlier_name(self, version: Version) -> str:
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
        target, was = version.base.successor(end.merged), version.base.successor(self.start.merged)
        entry = entry_for(version.name, version.base, self._checkout.origin)
        # An entry, with any hold, stands until an update has got past it.
        if was and (was.entry, was.commit, was.path) == (version.base.entry, entry.commit, entry.path):
            entry = replace(
                old, source=entry.source, upstream_name=entry.upstream_name, formerly=entry.formerly
            )
        entry = replace(entry, ref=target.record.ref)
        return entry if version.held is None else replace(entry, held=version.held, waiting=target.commit)
