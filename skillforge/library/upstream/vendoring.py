"""Put a source's skills on the vendor branch, byte for byte."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import Folder
from skillforge.core.paths import checked_name, name_from
from skillforge.core.text import count
from skillforge.library.forks import Changes
from skillforge.library.layout import bundle_path, installed_path, skill_path
from skillforge.library.records import CHOICE, Bundle, Vendored, encode
from skillforge.library.release import Release, release
from skillforge.library.upstream.choosing import not_taken
from skillforge.library.upstream.contents import without_secrets
from skillforge.library.upstream.discover import Aside, Discovery, Found
from skillforge.library.upstream.fetching import Fetched
from skillforge.library.upstream.linking import Linker
from skillforge.library.upstream.parts import find_parts
from skillforge.library.upstream.renames import likely_successors, locate
from skillforge.skill.layout import is_part
from skillforge.skill.references import relinked
from skillforge.store.message import Message
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction

YOURS = "your own skill"  # the owner of a name that `attach` can give to a bundle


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


def bundle_name(vendor: Release, source: Source, wanted: str | None) -> str:
    """The name asked for, else the one under which the source was added, else one made from it."""
    known = next((name for name, bundle in vendor.bundles.items() if source.is_same(bundle.source)), None)
    name = checked_name(wanted or known or name_from(source.title), "bundle")
    if name in vendor.bundles and not source.is_same(vendor.bundles[name].source):
        former = Source.parse(vendor.bundles[name].source)
        if wanted and (former.is_missing or (former.is_archive and source.is_archive)):
            # A folder that has moved or is elsewhere on this machine, or the next release's archive.
            return name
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
    known = release(transaction.objects, transaction.head).bundles.get(name)
    report = _report(name, known or Bundle(), fetched)
    # Two commits, so that the person's choice can be undone apart from upstream's changes.
    if known and (chosen or not aliases):
        refresh = _Import(transaction, name, fetched, own, report)
        installed = [one for one, found in refresh.located.items() if found.name in chosen]
        # Upstream may have deleted or renamed one of ours, and given its name to the skill that is asked for.
        names = set(chosen) - aliases.keys()
        installed += [one for one, skill in known.skills.items() if (skill.upstream_name or one) in names]
        refresh.refresh(installed if chosen else None)
        refresh.commit_update()
    choice = _Import(transaction, name, fetched, own, report)
    asked = [*(chosen or _ordinary(fetched.discovery)), *aliases]
    if not asked:
        raise SkillforgeError(f"{fetched.source.address} has only internal skills.", "Name one with --skill.")
    choice.choose({one: aliases.get(one, one) for one in asked}, bool(chosen))
    if fetched.source.typed not in ("", fetched.source.address):
        report.notes.append(
            "the URL's credentials were not kept, so `update` needs git's credential helper"
            if not fetched.source.is_download
            else "the URL's credentials and query were not kept, so `update` does without them"
        )
    if not report.changed and report.collisions:
        raise SkillforgeError(report.collisions[0], "Nothing was replaced.")
    if name not in release(transaction.objects, transaction.head).bundles:
        raise SkillforgeError(f"{fetched.source.address} has no usable skill: {'; '.join(report.notes)}.")
    return report


def update(transaction: Transaction, name: str, fetched: Fetched, skill: str = "") -> Vendoring:
    """Update a bundle, or only one `skill` of it."""
    bundle = release(transaction.objects, transaction.head).bundles[name]
    change = _Import(transaction, name, fetched, {}, _report(name, bundle, fetched))
    change.refresh([skill] if skill else None)
    if not (bundle.chosen_only or skill):
        change.take_new({one: one for one in _ordinary(fetched.discovery) if one not in bundle.left_out})
        known = {*bundle.others, *(one.path for one in change.skills.values())}
        change.report.notes += [
            f"passed over {found.path}: {found.aside}, which `add --skill` takes with `--as`"
            for found in fetched.discovery.skills.values()
            if found.aside is Aside.NAMESAKE and found.path not in known
        ]
    change.commit_update()
    return change.report


def remove(transaction: Transaction, name: str) -> Vendoring:
    bundle = release(transaction.objects, transaction.head).bundle(name)
    skills = tuple(bundle.skills)
    changes: Changes = dict.fromkeys(
        [bundle_path(name), *map(skill_path, skills), *map(installed_path, skills)]
    )
    message = Message(f"Remove the bundle {name}", "vendor", skills, trailers={CHOICE: "remove"})
    transaction.commit(changes, message)
    return Vendoring(name, bundle.source, bundle.commit, changed=list(skills))


def _ordinary(discovery: Discovery) -> list[str]:
    return [found.name for found in discovery.ordinary()]


def _report(name: str, bundle: Bundle, fetched: Fetched) -> Vendoring:
    notes = [f"{path or '.'}: refused, {why}" for path, why in fetched.discovery.refused.items()]
    return Vendoring(name, fetched.source.address, bundle.commit, fetched.commit, notes=notes)


class _Import:
    """One commit's changes to a bundle."""

    def __init__(
        self, transaction: Transaction, name: str, fetched: Fetched, own: Mapping[str, str], report: Vendoring
    ) -> None:
        self.transaction, self.name, self.fetched, self.own = transaction, name, fetched, own
        self.report = report
        self.vendor = release(transaction.objects, transaction.head)
        self.before = self.vendor.bundles.get(name, Bundle())
        self.bundle = replace(self.before, source=fetched.source.address, ref=fetched.ref)
        self.is_whole = name not in self.vendor.bundles  # whether every skill is now at the fetched commit
        self.located = locate(self.before, self.vendor, fetched.discovery, fetched.contents, fetched.moves)
        self.skills, self.gone = dict(self.before.skills), dict(self.before.gone)
        self.folders: dict[str, Folder] = {}
        self.fresh: set[str] = set()  # the skills that were read from the fetched version
        self.left_out = set(self.before.left_out)
        self.size = 0
        self._elsewhere = {
            skill.casefold(): f"the bundle {owner} ({self.vendor.bundles[owner].source})"
            for skill, owner in self.vendor.owners.items()
            if owner != name
        }

    def refresh(self, only: Collection[str] | None) -> None:
        """Take the fetched version of each installed skill, or only of these."""
        self.is_whole = only is None
        due = {name: found for name, found in self.located.items() if only is None or name in only}
        self._delete([name for name in self.skills if name not in due and (only is None or name in only)])
        folders = {
            name: read for name in due if name in self.skills and (read := self._read(name, due[name]))
        }
        names = self._new_names({name: due[name].name for name in folders})
        moved = {name: self.skills.pop(name) for name in folders}
        for name, (folder, notes) in folders.items():
            self._put(names[name], due[name], folder, notes, moved[name], name)
        for name, found in due.items():
            if name not in self.before.skills:
                *_, last_name = self.gone[name].formerly or [found.name]
                self._take(
                    found.name if last_name == self.gone[name].upstream_name else last_name, found, name
                )

    def _delete(self, names: list[str]) -> None:
        """One that is broken upstream keeps its last good version."""
        discovery = self.fetched.discovery
        deleted = {
            name: self.vendor.original(name).folder
            for name in names
            if self.skills[name].path not in discovery.refused
        }
        known = {*self.before.others, *(found.path for found in self.located.values())}
        for name, likely in likely_successors(deleted, discovery, self.fetched.contents, known).items():
            skill = replace(self.skills.pop(name), likely=likely)
            self.gone |= skill.deleted(name, self.vendor.original(name).tree)

    def _new_names(self, upstream_names: dict[str, str]) -> dict[str, str]:
        """A name that the user chose stays, and so does ours when the new one is taken."""
        moves = {
            old: new
            for old, new in upstream_names.items()
            if new != old and not self.skills[old].upstream_name and new.casefold() not in self._elsewhere
        }
        while moves:
            names = Counter(moves.get(name, name).casefold() for name in self.skills)
            blocked = [old for old, new in moves.items() if names[new.casefold()] > 1]
            if not blocked:
                break
            del moves[blocked[-1]]
        return {name: moves.get(name, name) for name in upstream_names}

    def choose(self, wanted: dict[str, str], is_partial: bool) -> None:
        """Add or rename the skills that a person asked for: local names by upstream name."""
        is_new = self.name not in self.vendor.bundles
        self.bundle = replace(self.bundle, chosen_only=is_partial and (is_new or self.before.chosen_only))
        self.left_out -= wanted.keys()
        for name, found in self.located.items():
            new = wanted.get(found.name, found.name)
            if name in self.skills and new not in (name, found.name) and not self._collides(new, found, name):
                self.skills[new] = self.skills.pop(name).renamed(name, new)
                self.folders[new] = self.vendor.original(name).upstream_folder
        self.take_new(wanted)
        if not is_partial:
            taken = {*wanted, *(found.name for found in self.located.values())}
            self.report.notes += not_taken(self.fetched.discovery, self.fetched.source, taken)
        changed = sorted(self.skills.keys() - self.before.skills.keys())
        more = (
            f"Add {', '.join(changed)} from {self.name}" if changed else f"Change how {self.name} is followed"
        )
        self._commit(f"Add {self.name} with {count(len(self.skills), 'skill')}" if is_new else more, "add")

    def take_new(self, wanted: dict[str, str]) -> None:
        """Add those that are not yet installed: local names by upstream name."""
        returned = {found.name: name for name, found in self.located.items() if name in self.gone}
        installed = {found.name for name, found in self.located.items() if name not in self.gone}
        for name, skill in self.skills.items():
            # One that upstream has replaced keeps its successor out, unless that is given another name.
            theirs = skill.upstream_name or name
            if wanted.get(theirs) in (theirs, name):
                installed.add(theirs)
        for name in sorted(wanted.keys() - installed):
            self._take(wanted[name], self.fetched.discovery.skills[name], returned.get(name, ""))

    def _collides(self, name: str, found: Found, itself: str = "") -> bool:
        """Whether another skill has this name, or one that a case-blind disk could not tell from it."""
        key = name.casefold()
        owner = self._elsewhere.get(key) or next(
            (
                f"{self.skills[one].path} in the same bundle"
                for one in self.skills
                if one != itself and one.casefold() == key
            ),
            "",
        )
        owner = owner or next((whose for one, whose in self.own.items() if one.casefold() == key), "")
        if owner:
            self.left_out |= set() if itself else {found.name}
            other = ["--skill", found.name] * (name != found.name)
            attach = shlex.join(["skillforge", "attach", name, self.fetched.source.address, *other])
            offer = f" If yours is a copy of it, run `{attach}`." * (
                name in self.own and owner.startswith(YOURS)
            )
            self.report.collisions.append(
                f"'{found.name}' from {self.fetched.source.address} was not added, because '{name}' is taken "
                f"by {owner}: add it with --as {found.name}={found.name}-{self.name}.{offer}"
            )
        return bool(owner)

    def _take(self, name: str, found: Found, returned: str) -> None:
        """Add a skill. `returned` is its key in `gone`, if upstream once deleted it."""
        if (
            found.name in self.left_out
            or self._collides(name, found)
            or not (read := self._read(name, found))
        ):
            return
        if returned:
            self._put(name, found, *read, self.gone.pop(returned), name)
            return
        used = {skill.identity for skill in (*self.before.skills.values(), *self.gone.values())}
        ids = chain([found.path or "."], (f"{found.path}#{number}" for number in range(2, len(used) + 3)))
        self._put(name, found, *read, Vendored(id=next(one for one in ids if one not in used)), name)

    def _read(self, name: str, found: Found) -> tuple[Folder, list[str]] | None:
        try:
            folder, notes = self.fetched.contents.folder(found.path)
            if not self.fetched.commit:  # a plain folder, which nobody has published
                folder = without_secrets(
                    folder, self.vendor.original(name).upstream_folder, notes, in_bundle=True
                )
        except UnusableFolderError as error:
            self.report.notes.append(f"{found.name}: refused, {error.message}")
            return None
        self.size += sum(len(file.data) for file in folder.values())
        if self.size > limits.BUNDLE_BYTES:
            raise SkillforgeError(
                f"{self.fetched.source.address} is over the limit of "
                f"{limits.in_mb(limits.BUNDLE_BYTES)} for a bundle.",
                "Choose some of its skills with --skill.",
            )
        return folder, notes

    def _put(
        self, name: str, found: Found, folder: Folder, notes: list[str], old: Vendored, old_name: str
    ) -> None:
        is_current = self.is_whole or self.fetched.commit == self.before.commit
        self.skills[name] = Vendored(
            found.path,
            "" if name == found.name else found.name,
            "" if is_current else self.fetched.commit,
            old.renamed(old_name, name).formerly,
            "" if old.identity == (found.path or ".") else old.identity,
        )
        is_changed = folder != self.vendor.original(name).upstream_folder
        self.fresh.add(name)
        if not self.is_whole:
            updated = float(self.transaction.clock()) if is_changed else old.updated
            self.skills[name] = replace(self.skills[name], updated=updated)
        if found.passed_over and (
            old_name not in self.before.skills or not set(self.before.others).issuperset(found.passed_over)
        ):
            notes.append(f"took {found.path or '.'}, and passed over {', '.join(found.passed_over)}")
        elif not is_changed:
            return
        if is_changed:
            self.folders[name] = folder
        if found.fault:
            notes.append(f"taken, but hosts may not load it, as {found.fault}")
        self.report.notes += [f"{name}: {note}" for note in notes]

    def _install(self, tells_all: bool) -> dict[str, Folder | None]:
        """Return the installed forms that change. None stands for upstream's own bytes."""
        contents, discovery, commit = self.fetched.contents, self.fetched.discovery, self.fetched.commit
        was = {skill.identity: self.vendor.original(name) for name, skill in self.before.skills.items()}
        old = {name: was.get(skill.identity, self.vendor.nothing) for name, skill in self.skills.items()}
        before = {name: original.folder for name, original in old.items()}
        names = {skill.path: name for name, skill in self.skills.items()}
        shipped = {name: self.folders.get(name) or self.vendor.original(name).upstream_folder for name in old}
        own = {
            path: {one: file for one, file in before[name].items() if is_part(one)} | shipped[name]
            for path, name in names.items()
        }
        parts = find_parts(contents, discovery, own, not self.bundle.chosen_only)
        linker = Linker(contents, discovery, names, is_published=bool(commit))
        renames = {original.name: name for name, original in old.items() if original.name not in ("", name)}
        forms: dict[str, Folder | None] = {}
        for name, skill in self.skills.items():
            notes: list[str] = []
            if name in self.fresh or (commit and commit == (skill.commit or self.before.commit)):
                folder, notes = linker.install(skill.path, shipped[name], parts.carried[skill.path])
            else:  # it stays at another version, of which only its own files are at hand
                folder = relinked(before[name], renames) if renames else before[name]
            self.skills[name] = replace(skill, linked=folder != shipped[name])
            present = self.vendor.original(name)
            if folder != present.folder or present.stale_form or name in self.folders:
                forms[name] = folder if self.skills[name].linked else None
                self.report.notes += [f"{name}: {note}" for note in notes]
                parts.take(before[name], folder)
                if not self.is_whole and name in self.fresh:
                    self.skills[name] = replace(self.skills[name], updated=float(self.transaction.clock()))
        self.report.notes += [note for note in parts.notes(tells_all) if note not in self.report.notes]
        return forms

    @property
    def _version(self) -> str:
        return (
            " ".join(filter(None, (self.fetched.ref, self.fetched.commit[:7])))
            or "its folder's present state"
        )

    def commit_update(self) -> None:
        self._commit(f"Update {self.name} to {self._version}", "")

    def _commit(self, subject: str, choice: str) -> None:
        taken = {skill.path for skill in self.skills.values()}
        for name, skill in self.before.skills.items() if self.is_whole else ():
            if self.skills.get(name) is skill:  # it was refused, so the next update tries it again
                self.skills[name] = replace(skill, commit=skill.commit or self.before.commit)
        installed = self._install(tells_all=bool(choice))
        bundle = replace(
            self.bundle,
            commit=self.fetched.commit if self.is_whole else self.before.commit,
            left_out=sorted(self.left_out),
            others=sorted(
                set(self.fetched.discovery.copies if self.is_whole else self.before.others) - taken
            ),
            skills=dict(sorted(self.skills.items())),
            gone=dict(sorted(self.gone.items())),
        )
        deleted = self.before.skills.keys() - self.skills.keys()
        changed = sorted({*self.folders, *installed, *deleted})
        self.report.changed = sorted({*self.report.changed, *changed})
        if not changed and (self.name not in self.vendor.bundles or bundle == self.before):
            return
        if self.is_whole:
            bundle = replace(bundle, updated=float(self.transaction.clock()))
        changes: Changes = {skill_path(name): self.folders.get(name) for name in (*self.folders, *deleted)}
        changes |= {installed_path(name): installed.get(name) for name in (*installed, *deleted)}
        changes[bundle_path(self.name)] = encode(bundle)
        why = [f"From {bundle.source} at {self._version}.", *(f"- {note}" for note in self.report.notes)]
        message = Message(subject, "vendor", tuple(changed), "\n".join(why), trailers={CHOICE: choice})
        self.transaction.commit(changes, message)
