"""Merge the vendor branch into an agent's, skill by skill. What cannot be merged is held."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from skillforge.core.files import File
from skillforge.core.text import count
from skillforge.library import layout
from skillforge.library.forks import Changes
from skillforge.library.history.removals import last_version
from skillforge.library.identity import with_targets
from skillforge.library.layout import bundle_path, skill_path
from skillforge.library.likeness import RELATED, likeness
from skillforge.library.release import Original, Release, release
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import CatchUp, Outcome, Policy, revived
from skillforge.library.versions import Link, Version, changes_to, check_names, read_versions
from skillforge.store.history import log
from skillforge.store.message import Message
from skillforge.store.setup import FORMAT_FILE
from skillforge.store.transaction import Transaction


def merge_vendor(transaction: Transaction, policy: Policy, wanted: Collection[str] = ()) -> list[Outcome]:
    """Merge the tip of `vendor` and retry every hold. Skills in `wanted` come even if they were removed."""
    revision, upstream = Revision.of(transaction), release(transaction.objects, transaction.vendor)
    is_new = revision.merged != upstream
    if not is_new and not wanted and not revision.holds():
        return []
    paired = with_targets(read_versions(revision), upstream)
    missing = set(wanted) - {target.name for version, target in paired if version.entry}
    versions = [_brought_back(revision, one, to, policy) if to.name in missing else one for one, to in paired]
    versions = _with_old_forks_linked(revision, versions, upstream)
    changes, outcomes = caught_up(transaction, versions, upstream, policy, lambda _: True)
    reported = {outcome.name for outcome in outcomes}
    outcomes += [
        Outcome(name, "added") for name in sorted(missing - reported) if changes.get(skill_path(name))
    ]
    if policy.disable_new:
        unasked = _unasked(revision, upstream, outcomes) - set(wanted)
        changes |= {f"{layout.DISABLED}/{name}": File(b"") for name in unasked}
        outcomes = [replace(outcome, disabled=outcome.name in unasked) for outcome in outcomes]
    if is_new or transaction.changes_anything(changes):
        message = _message(revision.merged, upstream, outcomes, policy)
        transaction.commit(changes, message, merge=upstream.commit if is_new else None)
    return outcomes


def retry_hold(transaction: Transaction, name: str, policy: Policy, message: Message) -> str | None:
    """Try one held skill again. Returns its name once merged, or None if it stays held."""
    revision = Revision.of(transaction)
    changes, outcomes = caught_up(
        transaction, read_versions(revision), revision.merged, policy, lambda version: version.name == name
    )
    outcome = next((one for one in outcomes if name in (one.name, one.renamed_from)), None)
    if outcome is None or outcome.result in ("held", "declined"):
        return None
    why = [f"It was held because {message.why}.", *(f"- review {place}" for place in outcome.review)]
    transaction.commit(changes, replace(message, why="\n".join(why), skills=(outcome.name,)))
    return outcome.name


def caught_up(
    transaction: Transaction,
    versions: list[Version],
    upstream: Release,
    policy: Policy,
    retries: Callable[[Version], bool] = lambda _: False,
    seen: Release | None = None,
) -> tuple[Changes, list[Outcome]]:
    """The changes that give the branch these versions, each brought up to `upstream` or held.

    `seen` is the release that they already answer to, if it is not the one last merged.
    """
    revision = Revision.of(transaction)
    catch_up = CatchUp(
        upstream, policy, seen or revision.merged, retries, partial(_stray_in_the_way, transaction)
    )
    versions, outcomes = catch_up.run(versions)
    check_names(revision, versions)
    changes: Changes = {path: upstream.tree.entry(path) for path in (layout.BUNDLES, FORMAT_FILE)}
    return changes | changes_to(revision, versions, upstream), outcomes


def dead_links(revision: Revision, outcomes: list[Outcome]) -> Iterator[str]:
    """Name each file in which a line of the agent's own leads into a skill that was renamed or removed."""
    left = {one.renamed_from: f"is now {one.name}" for one in outcomes if one.renamed_from}
    left |= {one.name: "was removed" for one in outcomes if one.result == "removed"}
    for name in revision.names() if left else ():
        if revision.state(name) == "vendored":
            continue
        base = revision.base(name).folder
        for path, file in revision.folder(name).items():
            for old, fate in left.items():
                link = f"../{old}/"
                is_ours = file.data.count(link.encode()) > base.get(path, File(b"")).data.count(link.encode())
                if is_ours and not revision.has(old):
                    yield f"{name}/{path} links to {link}, and {old} {fate}"


def _unasked(revision: Revision, upstream: Release, outcomes: list[Outcome]) -> set[str]:
    """The skills that arrive because upstream added them, and not because a person chose them."""
    if added := {outcome.name for outcome in outcomes if outcome.result == "added"}:
        added -= upstream.chosen_since(revision.merged)
    return {name for name in added if upstream.original(name).bundle in revision.merged.bundles}


def _stray_in_the_way(transaction: Transaction, old: Version, new: Version) -> str:
    folders = (f"{skill_path(old.name)}/", f"{skill_path(new.name)}/")
    if not any(f"{path}/".startswith(folders) for path in transaction.left_alone):
        return ""
    tree = transaction.tree.with_changes({skill_path(old.name): None} | {skill_path(new.name): new.entry})
    stray = transaction.in_the_way(transaction.tree.changed_paths(tree))
    return f"{stray} is uncommitted ({transaction.left_alone[stray]})" if stray else ""


def _brought_back(revision: Revision, absent: Version, target: Original, policy: Policy) -> Version:
    last = last_version(revision, absent, policy) if absent.link is not Link.AWAITED else None
    if last is None or revision.entry(last.version.name) or revision.entry(target.name):
        return Version(target.name, None, target, Link.AWAITED, marks=absent.marks)
    return revived(last.version, target.release)


def _with_old_forks_linked(revision: Revision, versions: list[Version], upstream: Release) -> list[Version]:
    """Find the base of an own skill that upstream once deleted, if it returns and no record says so."""
    settled = {one.base.successor(upstream).name for one in versions if one.link is not Link.AWAITED}
    return [
        replace(one, base=base, link=Link.ORPHANED)
        if one.link is Link.OWN
        and one.entry
        and one.name in upstream.skills
        and one.name not in settled
        and (base := _last_base(revision, one.name)).successor(upstream).name == one.name
        else one
        for one in versions
    ]


def _last_base(revision: Revision, name: str) -> Original:
    """The version that the skill followed until upstream deleted it, if it has been here ever since."""
    if not log(revision.objects.path, revision.merged.commit, paths=[skill_path(name)], limit=1):
        return revision.merged.nothing
    after = revision
    while after.entry(name) and (parents := revision.objects.commit(after.commit).parents):
        before = revision.at(parents[0])
        if base := before.base(name):
            was_kept = before.entry(name) == after.entry(name) and not base.successor(after.merged)
            return (
                base
                if was_kept and likeness(base.folder, revision.folder(name)) >= RELATED
                else revision.merged.nothing
            )
        after = before
    return revision.merged.nothing


def _message(before: Release, after: Release, outcomes: list[Outcome], policy: Policy) -> Message:
    names = sorted(before.bundles.keys() | after.bundles.keys())
    moved = [
        name for name in names if before.tree.entry(bundle_path(name)) != after.tree.entry(bundle_path(name))
    ]
    moved = moved or sorted({after.original(outcome.name).bundle for outcome in outcomes} - {""})
    versions = [
        f"{name} {after.bundles[name].commit[:7]}".strip()
        if name in after.bundles
        else f"the removal of {name}"
        for name in moved
    ]
    changed = [outcome for outcome in outcomes if outcome.result != "declined"]
    held = sum(outcome.result == "held" for outcome in outcomes)
    subject = f"Merge {', '.join(versions) or 'vendor'}" + (
        f", holding {count(held, 'skill')}" if held else ""
    )
    lines = []
    for outcome in outcomes:
        lines.append(f"- {outcome.name}: {outcome.summary}")
        lines += [f"- {outcome.name}: disabled, since update.new_skills is off"] * outcome.disabled
        lines += [f"- {outcome.name}: review {place}" for place in outcome.review]
        lines += [f"- {outcome.name}: warning, upstream {warning}" for warning in outcome.warnings]
    skills = tuple(outcome.name for outcome in changed)
    why = "\n".join(lines) or "No skill changed."
    return Message(subject, "merge", skills, why, policy.actor, trailers=policy.trailers)
