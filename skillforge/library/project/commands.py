"""`project add`, `update`, `install` and `remove`. Each is the library's own, run in a replica."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.paths import checked_name, folded, is_name
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.project.bases import Bases, entry_for, fetch_bases
from skillforge.library.project.change import ProjectChange, Target, change_project, described
from skillforge.library.project.checkout import Checkout, find_root
from skillforge.library.project.lessons import for_the_team
from skillforge.library.project.lock import LOCK, Locked, content_hash, portable
from skillforge.library.project.moving_in import move_all_in, move_in_from
from skillforge.library.project.replica import Replica
from skillforge.library.records import Bundle
from skillforge.library.revision import Revision
from skillforge.library.skills import with_text
from skillforge.library.upstream import bundles
from skillforge.library.upstream.catch_up import Outcome
from skillforge.library.upstream.installed import PROJECT_LOCK
from skillforge.library.upstream.trust import trust
from skillforge.skill.edit import add_rule
from skillforge.skill.layout import main_file, main_text
from skillforge.store.addresses import read_request
from skillforge.store.sources import Source

__all__ = ["Target", "add", "install", "remove", "update"]

RulesFor = Callable[[Revision, str], list[str]]  # a skill's rules for this project alone


def add(
    context: Context,
    target: Target,
    source: str | None,
    name: str | None,
    ref: str | None,
    skills: Sequence[str],
    aliases: Mapping[str, str],
    rules_for: RulesFor,
) -> ProjectChange:
    """Add a source's skills, or one of the library's. With no source, take over what the project has."""
    if source is None or Path(source).resolve() in (
        find_root(target.project),
        Path(target.project).resolve(),
    ):
        if name or ref or skills or aliases:
            raise SkillforgeError("--name, --ref, --skill and --as need a SOURCE.")
        return change_project(context, target, _move_in)
    if (
        is_name(source)
        and context.store.exists()
        and (context.revision().has(source) or not os.path.exists(source))
    ):
        if name or ref or skills or aliases.keys() - {source}:
            raise SkillforgeError(
                f"{source} is a skill of the library's, so only --as {source}=NEW applies to it."
            )
        return change_project(
            context,
            target,
            lambda checkout: _copy_in(context, checkout, source, aliases.get(source), rules_for),
        )
    request = read_request(source)
    origin, ref = request.source, request.ref if ref is None else ref

    def build(checkout: Checkout) -> ProjectChange:
        lock = checkout.lock
        trust(context.home, origin)
        bundle = name or lock.bundle_from(origin, checkout.origin)
        if origin.is_local and not (origin.folder and origin.folder.is_relative_to(checkout.origin)):
            checkout.notes.append(
                f"{LOCK} names the source as {portable(origin.address, checkout.origin)}, so only those "
                "who have it there can update. A hosted URL works for everyone."
            )
        known = lock.of_bundle(bundle) if bundle else []
        wanted_ref = lock.skills[known[0]].ref if known and ref is None else ref
        bases = fetch_bases(checkout, known)
        if known and not bases.found and bundle != lock.bundle_from(origin, checkout.origin):
            raise SkillforgeError(
                f"The bundle '{bundle}' already comes from {lock.skills[known[0]].source}.",
                "Give this one another name with --name.",
            )
        lost = {one: lock.skills.pop(one) for one in bases.lost}
        moved = move_in_from(checkout, replace(request, ref=wanted_ref), bundle, skills, aliases)
        lock.skills |= {one: old for one, old in lost.items() if one not in moved}
        if moved:
            bundle = lock.skills[moved[0]].bundle
            bases = fetch_bases(checkout, lock.of_bundle(bundle))
        replica = Replica(context, checkout, bases)
        owners = dict.fromkeys(checkout.names(), "the project's own skill") | {
            one: f"the bundle {skill.bundle}" for one, skill in lock.skills.items() if skill.source
        }
        bundle = bundle or lock.free_bundle_name(origin)
        report = bundles.add(replica.context, source, bundle, wanted_ref, skills, aliases, owners=owners)
        replica.write_back()
        return described(
            checkout, "Add", [*_restored(replica.missing), *_taken_over(checkout, moved)], bases, report
        )

    return change_project(context, target, build)


def update(context: Context, target: Target, name: str | None, ref: str | None, diff: bool) -> ProjectChange:
    """Merge upstream's changes into the project's files. `name` is a bundle or a skill."""

    def build(checkout: Checkout) -> ProjectChange:
        checkout.require_lock()
        lock = checkout.lock
        wanted = {lock.skills[one].bundle for one in _named(checkout, name)} if name else None
        if wanted == {""}:
            raise SkillforgeError(f"{name} is the project's own skill, so it has no updates.")
        bases = fetch_bases(
            checkout, [one for one in lock.skills if not wanted or lock.skills[one].bundle in wanted]
        )
        if bases.unreachable and not bases.found:
            raise next(iter(bases.unreachable.values()))
        for one in set(_named(checkout, name) if name else lock.skills) - bases.problems.keys():
            lock.skills[one] = replace(lock.skills[one], held="", waiting="")  # each is tried again
        replica = Replica(context, checkout, bases)
        is_possible = bases.found and name not in bases.problems
        report = bundles.update(replica.context, name, ref, diff=diff) if is_possible else None
        # Upstream's other commits are not worth a change to the lock, and so a pull request.
        if (
            replica.missing
            or ref is not None
            or (report and (report.needs_person or report.agents[0].skills))
        ):
            replica.write_back()
        return described(checkout, "Update", _restored(replica.missing), bases, report)

    return change_project(context, target, build)


def install(context: Context, target: Target) -> ProjectChange:
    """Restore missing skills and links, and verify the hash of each skill that is not as the lock has it."""

    def build(checkout: Checkout) -> ProjectChange:
        if not checkout.has_lock and (checkout.root / PROJECT_LOCK).is_file():
            return _move_in(checkout)
        checkout.require_lock()
        doubtful = []
        for name, skill in checkout.lock.skills.items():
            checkout.check_links(name)
            doubtful += [name] * (content_hash(checkout.read(checkout.place(name))) != skill.unedited)
        bases, restored = _restore(checkout, doubtful)
        return described(checkout, "Install", restored, bases)

    return change_project(context, target, build)


def remove(context: Context, target: Target, names: Sequence[str]) -> ProjectChange:
    """Remove skills, or a bundle's, with their tests. No update brings them back."""

    def build(checkout: Checkout) -> ProjectChange:
        checkout.require_lock()
        lock, outcomes = checkout.lock, []
        for name in dict.fromkeys(one for typed in names for one in _named(checkout, typed)):
            checkout.check_links(name)
            skill = lock.skills.pop(name)
            for place in (checkout.place(name), checkout.tests_place(name)):
                folder = checkout.read(place)
                if (
                    folder
                    and (not skill.source or content_hash(folder) != skill.unedited)
                    and checkout.uncommitted(place)
                ):
                    raise SkillforgeError(
                        f"{place} has uncommitted changes, which would be lost.",
                        "Commit them first, or delete that folder yourself.",
                    )
                checkout.put(place, {})
                if left := checkout.installed(name, place).unread:
                    checkout.notes.append(f"{place}/{left[0]} is this machine's own, and stays.")
            checkout.unlink(name)
            bundle = lock.bundles.get(skill.bundle, Bundle())
            if skill.source and not bundle.chosen_only:
                left_out = sorted({*bundle.left_out, skill.upstream_name or name})
                lock.bundles[skill.bundle] = replace(bundle, left_out=left_out)
            outcomes.append(Outcome(name, "removed"))
        return described(checkout, "Remove", outcomes)

    return change_project(context, target, build)


def _named(checkout: Checkout, name: str) -> list[str]:
    if not (names := checkout.lock.named(name)):
        raise unknown(
            f"skill or bundle in {LOCK}", name, list(checkout.lock.skills), "skillforge project status"
        )
    return names


def _move_in(checkout: Checkout) -> ProjectChange:
    names = move_all_in(checkout)
    if not checkout.lock.skills:
        raise SkillforgeError(
            f"{checkout.origin} has no skills to take over.",
            "Name a source: `skillforge project add SOURCE`.",
        )
    bases, restored = _restore(checkout, names)
    if names and (checkout.root / PROJECT_LOCK).exists():
        checkout.notes.append(
            f"You can delete {PROJECT_LOCK}. `npx skills update` would overwrite your edits."
        )
    if own := [name for name in names if not checkout.lock.skills[name].source]:
        checkout.notes.append(
            f"If {own[0]} was copied from somewhere, "
            f"`skillforge project add SOURCE --skill {own[0]}` gives it updates."
        )
    return described(checkout, "Take over", [*restored, *_taken_over(checkout, names)], bases)


def _restore(checkout: Checkout, names: Sequence[str]) -> tuple[Bases, list[Outcome]]:
    """Verify these skills' locked versions, put back those that are missing, and link every skill."""
    bases, restored = fetch_bases(checkout, names), []
    for name in checkout.lock.skills:
        base = bases.found.get(name)
        folder, was_missing = checkout.read_or_restore(name, base.installed if base else {})
        if main_file(folder):
            checkout.put_skill(name, folder, name)
            restored += [name] * was_missing
        elif name in bases.unreachable:
            raise bases.unreachable[name]
        else:
            bases.lost.setdefault(
                name, f"{name} is missing, and neither a source nor the last commit has it."
            )
    return bases, _restored(restored)


def _copy_in(
    context: Context, checkout: Checkout, typed: str, alias: str | None, rules_for: RulesFor
) -> ProjectChange:
    """Copy a library's skill, with its lessons and tests. It goes on from the same upstream version."""
    revision, lock = context.revision(), checkout.lock
    original = revision.existing(typed)
    name, base = alias or original, revision.base(original)
    folder = {path: file for path, file in revision.folder(original).items() if path != layout.PROJECT_FILE}
    if folded(checked_name(name)) in map(folded, checkout.names()):
        raise SkillforgeError(
            f"The project already has a skill named '{name}'.",
            f"Add it with --as {original}=NEW.",
        )
    for rule in rules_for(revision, original):
        folder = with_text(folder, add_rule(main_text(folder), rule))
    entry = Locked(hash=content_hash(folder))
    if base:
        source = Source.parse(base.record.source)
        bundle = lock.bundle_from(source, checkout.origin, base.record.ref) or lock.free_bundle_name(source)
        entry = replace(entry_for(name, base, checkout.origin), bundle=bundle)
        choices = lock.bundles.get(bundle, Bundle()) if lock.of_bundle(bundle) else Bundle(chosen_only=True)
        lock.bundles[bundle] = replace(
            choices, left_out=[one for one in choices.left_out if one != base.upstream_name]
        )
    checkout.check_links(name)
    lock.skills[name] = entry
    checkout.put_skill(name, folder, name)
    checkout.put(checkout.tests_place(name), for_the_team(revision.tree.folder(layout.tests_path(original))))
    return described(checkout, "Add", [Outcome(name, "added", "from a library, with its lessons")])


def _restored(names: Sequence[str]) -> list[Outcome]:
    return [Outcome(name, "added", "it was missing") for name in names]


def _taken_over(checkout: Checkout, names: Sequence[str]) -> list[Outcome]:
    """Leaves out those that the same command has since renamed or removed."""
    skills = {name: checkout.lock.skills[name] for name in names if name in checkout.lock.skills}
    return [
        Outcome(name, "kept", f"it now follows {skill.source}" if skill.source else "it is the project's own")
        for name, skill in skills.items()
    ]
