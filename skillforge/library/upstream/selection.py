"""Three-way merges of which bundles and skills `vendor` has, and under what names.

A sync joins two machines' selections with them, and a revert takes back one `add` or `bundle remove`.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skillforge.core.errors import SkillforgeError
from skillforge.library import layout
from skillforge.library.combine import changed_one
from skillforge.library.forks import Changes
from skillforge.library.history.revert import joins_machines
from skillforge.library.layout import bundle_path, installed_path, skill_path
from skillforge.library.records import CHOICE, Bundle, Vendored, encode
from skillforge.library.release import Original, Release, release
from skillforge.library.revision import Revision
from skillforge.skill.references import relinked
from skillforge.store.history import log
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class Pick:
    """One skill of the merged selection."""

    name: str
    bundle: str
    about: Vendored
    original: Original  # where its files come from
    installed: Original | None = None  # and its installed form, if that is another release's

    @classmethod
    def of(cls, original: Original, bundle: str, record: Bundle) -> "Pick":
        """It stays at its own version until the next update."""
        commit = "" if original.commit == record.commit else original.commit
        return cls(original.name, bundle, replace(original.about, commit=commit), original)

    @property
    def upstream_name(self) -> str:
        return self.about.upstream_name or self.name

    def renamed(self, name: str) -> "Pick":
        return (
            self if name == self.name else replace(self, name=name, about=self.about.renamed(self.name, name))
        )


def skills_of(vendor: Release, bundle: str) -> list[Original]:
    return [
        vendor.skills[name]
        for name, owner in vendor.owners.items()
        if owner == bundle and name in vendor.skills
    ]


def counterpart(skill: Original, other: Release) -> Original:
    """The same skill in the same bundle of another release."""
    found = skill.successor(other)
    return found if found.bundle == skill.bundle else other.nothing


def selection_changes(bundles: dict[str, Bundle], picks: list[Pick]) -> Changes:
    changes: Changes = {layout.SKILLS: None, layout.BUNDLES: None}
    names = {(pick.bundle, pick.about.identity): pick.name for pick in picks}
    linked = set()
    for pick in picks:
        original = pick.installed or pick.original
        renames = {
            old: new
            for old, about in original.record.skills.items()
            if (new := names.get((pick.bundle, about.identity), old)) != old
        }
        changes[skill_path(pick.name)] = original.upstream_entry
        folder = relinked(original.folder, renames) if renames else None
        if folder != original.upstream_folder if folder else original.entry != original.upstream_entry:
            changes[installed_path(pick.name)] = folder or original.entry
            linked.add(pick.name)
    for name, bundle in bundles.items():
        skills = {
            pick.name: replace(pick.about, linked=pick.name in linked)
            for pick in picks
            if pick.bundle == name
        }
        paths, ids = {one.path for one in skills.values()}, {one.identity for one in skills.values()}
        record = replace(
            bundle,
            skills=dict(sorted(skills.items())),
            left_out=sorted(set(bundle.left_out) - {skills[one].upstream_name or one for one in skills}),
            others=sorted(set(bundle.others) - paths),
            gone={key: one for key, one in sorted(bundle.gone.items()) if one.identity not in ids},
        )
        changes[bundle_path(name)] = encode(record)
    return changes


def leave_out(transaction: Transaction, skill: Original) -> None:
    """On `vendor`: a person's choice to stop following one skill of a bundle."""
    old = skill.record
    bundle = replace(
        old,
        skills={name: one for name, one in old.skills.items() if name != skill.name},
        left_out=sorted([*old.left_out, skill.upstream_name]),
        others=sorted([*old.others, skill.path]),
    )
    changes: Changes = dict.fromkeys([skill_path(skill.name), installed_path(skill.name)])
    changes[bundle_path(skill.bundle)] = encode(bundle)
    subject = f"Leave {skill.name} out of {skill.bundle}"
    transaction.commit(changes, Message(subject, "vendor", (skill.name,), trailers={CHOICE: "attach"}))


def choices_in(revision: Revision, commit: Commit) -> list[Commit]:
    """The `vendor` commits in which a person chose skills, among those that `commit` is or merges."""
    objects = revision.objects
    if len(commit.parents) > 1 and objects.is_ancestor(commit.parents[1], revision.vendor):
        commits = log(objects.path, commit.parents[1], f"^{commit.parents[0]}")
    else:
        commits = [commit] if objects.is_ancestor(commit.id, revision.vendor) else []

    def is_choice(one: Commit) -> bool:
        before, after = (
            objects.tree(side).children(layout.BUNDLES).keys() for side in (one.parents[0], one.id)
        )
        return len(one.parents) == 1 and (CHOICE in one.trailers or before != after)

    choices = list(filter(is_choice, commits))
    if choices and any(len(one.parents) > 1 for one in commits):
        raise joins_machines(commit, commits)
    return choices


def undo_choice(transaction: Transaction, choice: Commit) -> None:
    """On `vendor`. It commits nothing if what was chosen is already gone."""
    now, after, before = (
        release(transaction.objects, commit) for commit in (transaction.head, choice.id, choice.parents[0])
    )
    bundles, picks = {}, []
    for name in sorted(now.bundles.keys() | (before.bundles.keys() - after.bundles.keys())):
        old, new = before.bundles.get(name), after.bundles.get(name)
        record = now.bundles.get(name) or before.bundles[name]
        kept = list(_without_choice(name, record, now, after, before))
        dropped = set(skills_of(now, name)) - {pick.original for pick in kept}
        if new and not old and not (kept and new.chosen_only):
            continue
        chosen_only = (
            changed_one(new.chosen_only, record.chosen_only, old.chosen_only)
            if old and new
            else record.chosen_only
        )
        bundles[name] = replace(
            record,
            chosen_only=chosen_only,
            left_out=[*record.left_out, *(one.upstream_name for one in dropped)],
            others=[*record.others, *(one.path for one in dropped)],
        )
        picks += kept
    names = Counter(pick.name.casefold() for pick in picks)
    for pick in picks:
        if names[pick.name.casefold()] > 1 and now.original(pick.name) != pick.original:
            raise SkillforgeError(
                f"Cannot revert {choice.id[:10]}: the name '{pick.name}' now belongs to another skill.",
                "Give that one another name first, with `skillforge add SOURCE --as`.",
            )
    changes = selection_changes(bundles, picks)
    if transaction.changes_anything(changes):
        trailers = {CHOICE: "revert"}
        subject = f'Revert "{choice.subject}"'
        transaction.commit(changes, Message(subject, "vendor", tuple(choice.skills), trailers=trailers))


def _without_choice(
    name: str, record: Bundle, now: Release, after: Release, before: Release
) -> Iterator[Pick]:
    for skill in skills_of(now, name):
        new = counterpart(skill, after)
        old = counterpart(new, before)
        if new and old:
            pick = Pick.of(skill, name, record).renamed(changed_one(new.name, skill.name, old.name))
            # The choice may have turned its copy of a sibling's file into a path to that sibling.
            yield replace(pick, installed=old) if skill.entry == new.entry else pick
        elif not new:
            yield Pick.of(skill, name, record)
    for old in skills_of(before, name):
        if not counterpart(old, after) and not counterpart(old, now):
            yield Pick.of(old, name, record)
