"""Bring versions up to a release of `vendor`: the table of what an update does with each skill."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from skillforge.core.files import Folder
from skillforge.library import forks
from skillforge.library.identity import with_targets
from skillforge.library.records import ABSENT
from skillforge.library.release import Original, Release
from skillforge.library.upstream.cautions import new_powers, upstream_cautions
from skillforge.library.versions import Link, Version, free_name
from skillforge.merge import Resolver
from skillforge.store.message import HUMAN

Result = Literal[
    "added", "taken", "merged", "renamed", "held", "declined", "removed", "kept", "stays deleted", "attached"
]


@dataclass(frozen=True)
class Outcome:
    """What an update did with one skill."""

    name: str
    result: Result
    detail: str = ""
    renamed_from: str = ""
    review: list[str] = field(default_factory=list)  # where more than a line merge was needed
    warnings: list[str] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)  # upstream's skills that a deleted one may live on in
    bundle: str = ""  # that deleted it, if it is kept
    disabled: bool = False  # it arrived so, by `update.new_skills`

    @property
    def summary(self) -> str:
        return f"{self.result} ({self.detail})" if self.detail else self.result


@dataclass(frozen=True)
class Policy:
    resolver: Resolver | None = None
    hold_scripts: bool = False
    actor: str = HUMAN
    trailers: dict[str, str] = field(default_factory=dict)
    disable_new: bool = False


Step = tuple[Version, Outcome | None]


def advance(version: Version, target: Original, policy: Policy) -> Step:
    """One version's step to `target`, which is false if upstream has no such skill."""
    if version.link is Link.OWN:
        return version, None
    if not target:
        return _deleted(version, target.release)
    if version.link is Link.AWAITED:
        version = replace(version, name=target.name, base=target)
    if version.declined == target.tree:
        return version.declining(target, version.held or "an update was reverted"), _declined(version)
    if not version.entry and version.link is not Link.AWAITED:
        is_news = version.base.entry != target.entry or version.link is Link.ORPHANED
        outcome = Outcome(target.name, "stays deleted", "upstream changed it; `restore` brings it back")
        return version.removed().following(target), outcome if is_news else None
    if version.link is Link.FOLLOWS and version.is_at(target):
        return version.following(target), None
    old = version.base.folder if version.entry else {}
    new, outcome = _take(version, target, old, policy)
    base = version.base if version.entry else target.release.nothing
    return new, replace(outcome, warnings=upstream_cautions(base, target))


def revived(version: Version, upstream: Release) -> Version:
    """A past version that a person wants back, which upstream's deletion must not take away again."""
    is_gone = version.base and not version.base.successor(upstream)
    is_declined = version.declined == ABSENT and may_decline_deletion(version, upstream)
    return version.orphaned() if is_gone and not is_declined else version


def may_decline_deletion(version: Version, upstream: Release) -> bool:
    """Not if the whole bundle has gone, or a different skill wants the name. It is the agent's own then."""
    return version.base.bundle in upstream.bundles and not upstream.has_name(version.name)


def _declined(version: Version) -> Outcome:
    return Outcome(version.name, "declined", "this version was reverted; `resolve` takes it after all")


def _held(version: Version, because: str) -> tuple[Version, Outcome]:
    return version.holding(because), Outcome(version.name, "held", because)


def _deleted(version: Version, upstream: Release) -> Step:
    has_bundle = version.base.bundle in upstream.bundles
    if version.link is Link.ORPHANED:
        return version, None
    if not version.entry:
        return version.removed().orphaned() if version.link is Link.FOLLOWS else version.forgotten(), None
    # It is never swapped for a different skill that has taken its name.
    is_replaced = has_bundle and upstream.has_name(version.name)
    if version.declined == ABSENT and may_decline_deletion(version, upstream):
        return version, _declined(version)
    why = "upstream deleted it" if has_bundle else "its bundle was removed"
    gone = upstream.bundles[version.base.bundle].gone.values() if has_bundle else ()
    likely = next((one.likely for one in gone if one.identity == version.base.about.identity), [])
    if is_replaced or version.disputes or version.is_changed:
        kept = Outcome(
            version.name,
            "kept",
            f"{why}; it is now your own",
            successors=likely,
            bundle=version.base.bundle * has_bundle,
        )
        return version.orphaned(), kept
    return version.forgotten(), Outcome(version.name, "removed", why, successors=likely)


def _take(version: Version, target: Original, old: Folder, policy: Policy) -> tuple[Version, Outcome]:
    if policy.hold_scripts and (powers := new_powers(old, target.folder)):
        return _held(version, f"update.hold_scripts is on, and upstream {powers[0]}")
    new = replace(version.following(target), entry=target.entry)
    outcome = Outcome(target.name, "taken" if version.entry else "added")
    if version.entry and (version.entry != version.base.entry or version.forked_at is not None):
        merge = version.merge_upstream(target, policy.resolver)
        if not merge.clean:
            return _held(version, forks.describe_conflicts(merge))
        new, outcome = new.with_files(merge.files), Outcome(target.name, "merged", review=merge.review)
    if target.name != version.name:
        detail = f"was {version.name}" + ("; your changes followed" if outcome.result == "merged" else "")
        outcome = replace(outcome, result="renamed", detail=detail, renamed_from=version.name)
    return new, outcome


@dataclass
class CatchUp:
    """Every version's step to `upstream`, with no two skills under one name."""

    upstream: Release
    policy: Policy
    merged: Release  # the release that the versions had merged before
    retries: Callable[[Version], bool] = lambda _: False  # which holds to try again, if `upstream` is no news
    obstacle: Callable[[Version, Version], str] = lambda *_: ""  # why one version cannot replace another

    def run(self, versions: list[Version]) -> tuple[list[Version], list[Outcome]]:
        paired = with_targets(versions, self.upstream)
        claimed = {target.name for _, target in paired}
        paired += [
            (Version(name, None, target, Link.AWAITED), target)
            for name, target in self.upstream.skills.items()
            if name not in claimed
        ]
        paired = _without_twins(paired)
        steps = [self._step(version, target, set()) for version, target in paired if not target]
        # A skill with no upstream keeps its name, and one from upstream that wants it waits.
        fixed = {version.name.casefold() for version, _ in steps if version.entry}
        steps += [self._step(version, target, fixed) for version, target in paired if target]
        steps = self._with_held_named(steps)
        outcomes = sorted((outcome for _, outcome in steps if outcome), key=lambda outcome: outcome.name)
        return [version for version, _ in steps], outcomes

    def _step(self, version: Version, target: Original, fixed: set[str]) -> Step:
        if version.held and self.upstream == self.merged and not self.retries(version):
            is_awaited = version.link is Link.AWAITED
            if is_awaited and target:
                return replace(version, name=target.name, base=target), None
            if version.entry and (not version.is_at(target) if target else version.declined == ABSENT):
                return version, None
        new, outcome = advance(version, target, self.policy)
        if not outcome or (not new.entry and new.held is None and target.name.casefold() in fixed):
            return new, None
        if new.entry and new.held is None and new.name.casefold() in fixed:
            if not version.entry:
                awaited = replace(version, name=target.name, base=target)
                return _held(awaited, "upstream added a different skill of this name")
            if new.name != version.name:
                return _held(version, f"upstream renamed it to {new.name}, and you have a skill of that name")
        if new.entry != version.entry and (why := self.obstacle(version, new)):
            return _held(version, why)
        return new, outcome

    def _with_held_named(self, steps: list[Step]) -> list[Step]:
        """A held skill keeps its name, unless a person chose another or a different skill needs it."""
        held = {
            index: version.base.successor(self.upstream)
            for index, (version, _) in enumerate(steps)
            if version.entry and version.held is not None
        }
        chosen = {index for index, target in held.items() if self._is_newly_named(steps[index][0], target)}
        needed = {held[index].name.casefold() for index in chosen} | {
            version.name.casefold()
            for index, (version, _) in enumerate(steps)
            if version.link is Link.AWAITED
            or (version.link is Link.FOLLOWS and version.entry and index not in held)
        }
        for index in sorted(held, key=lambda index: index in chosen):
            (version, outcome), target = steps[index], held[index]
            must_move = version.name.casefold() in needed
            if target.name == version.name or not (must_move or index in chosen):
                continue
            taken = {one.name.casefold() for one, _ in steps if one.entry and one is not version}
            if target and target.name.casefold() not in taken:
                name = target.name
            elif must_move:
                name = free_name(version.name, [*taken, *self.upstream.skills])
            else:
                continue
            outcome = outcome or Outcome(name, "held", version.held or "")
            steps[index] = replace(version, name=name), replace(outcome, name=name, renamed_from=version.name)
        return steps

    def _is_newly_named(self, version: Version, target: Original) -> bool:
        """Whether a person has just given it a name, with `add --as`."""
        seen = version.base.successor(self.merged)
        return bool(target) and seen.upstream_name == target.upstream_name and seen.name != target.name


def _without_twins(paired: list[tuple[Version, Original]]) -> list[tuple[Version, Original]]:
    """An own skill that upstream now ships, byte for byte, becomes upstream's."""
    own = {(one.name, one.entry): one for one, _ in paired if one.link is Link.OWN}
    twins = {
        target.name: twin
        for one, target in paired
        if one.link is Link.AWAITED and not one.declined and (twin := own.get((target.name, target.entry)))
    }
    return [
        (twins[target.name].following(target) if target.name in twins else one, target)
        for one, target in paired
        if one is not twins.get(one.name)
    ]
