"""The three-way merge of two machines' versions of an agent, once both have the same `vendor`."""

from dataclasses import dataclass, field, replace
from functools import partial

from skillforge.library import forks, layout
from skillforge.library.combine import changed_one, combine, join_marks, merge_marks
from skillforge.library.forks import Changes
from skillforge.library.history.removals import last_version, up_to_date
from skillforge.library.identity import Row, align, attached
from skillforge.library.layout import skill_path
from skillforge.library.likeness import RELATED, likeness
from skillforge.library.revision import Revision
from skillforge.library.sync.files import merge_other_files
from skillforge.library.sync.shared_changes import with_shared_changes
from skillforge.library.upstream.catch_up import CatchUp, Policy, advance
from skillforge.library.versions import Link, Version, changes_to, free_name
from skillforge.merge import Prefer
from skillforge.skill.relocate import relocate
from skillforge.store.history import log


@dataclass
class TipMerge:
    base: Revision
    updated_base: Revision  # with `vendor` merged in, so that upstream's changes are not taken for a side's
    ours: Revision
    theirs: Revision
    policy: Policy
    skills: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _removed: dict[str, bool] = field(default_factory=dict)

    def run(self) -> Changes:
        upstream = self.ours.merged
        revisions = [self.base, self.ours, self.theirs, self.updated_base]
        rows = align(revisions, upstream)
        for index, heir in attached(rows, revisions, upstream).items():
            _carry_over(rows[index], rows[heir])
        versions = self._named(rows, [self._merge(*row) for row in rows])
        changes = changes_to(self.ours, CatchUp(upstream, self.policy, upstream).run(versions)[0], upstream)
        self.skills = sorted(set(map(layout.skill_named_by, changes)))
        return changes | merge_other_files(
            self.base, self.ours.with_changes(changes), self.theirs, self.notes
        )

    def _merge(self, base: Version, ours: Version, theirs: Version, updated: Version) -> Version:
        if not base.entry and layout.DISABLED in updated.marks:  # so that to enable a new skill is a change
            base = replace(base, marks={**base.marks, **updated.marks})
        if bool(ours.entry) != bool(theirs.entry):
            return self._with_one_absent(base, ours, theirs, updated)
        if theirs.state in (ours.state, updated.state):
            result = ours
        elif ours.state == updated.state:
            result = theirs
        elif not ours.entry:  # a removal outweighs a wait, and a decision outweighs none
            result = max(
                ours, theirs, key=lambda side: (side.link in (Link.FOLLOWS, Link.ORPHANED), side.hold)
            )
        else:
            return self._combine(base, ours, theirs)
        # Upstream's renames are in both sides already, and in the base only once it is updated.
        name = result.name if result.link is Link.FOLLOWS else changed_one(base.name, ours.name, theirs.name)
        forked_at = changed_one(updated.forked_at, ours.forked_at, theirs.forked_at) if result.entry else None
        return replace(result, name=name, forked_at=forked_at, marks=join_marks(base, ours, theirs))

    def _start(self, base: Version, one: Version, other: Version) -> Version:
        """The base, or its last version if both sides brought back a skill that it had removed."""
        last = None if base.entry else last_version(self.base, one, self.policy)
        if last and (
            (one.base and other.base)
            or all(likeness(last.version.folder, side.folder) >= RELATED for side in (one, other))
        ):
            return last.version
        return base

    def _has_removed_any(self, side: Revision) -> bool:
        """Whether a side has had, since the base, a skill that only the other has now."""
        if side.commit not in self._removed:
            names = {*self.ours.names(), *self.theirs.names()} - {*side.names(), *self.base.names()}
            paths = sorted(map(skill_path, names))
            refs = side.commit, f"^{self.base.commit}", f"^{side.vendor}"
            self._removed[side.commit] = bool(paths and log(side.objects.path, *refs, paths=paths, limit=1))
        return self._removed[side.commit]

    def _combine(self, base: Version, ours: Version, theirs: Version) -> Version:
        base = self._start(base, ours, theirs)
        merge = partial(
            combine, ours=ours, theirs=theirs, policy=self.policy, dispute=self.theirs.commit[:10]
        )
        result, notes = merge(base)
        if base.entry and set(result.disputes) - {*ours.disputes, *theirs.disputes}:
            sides = (self.ours, ours), (self.theirs, theirs)
            result, notes = merge(with_shared_changes(base, self.base.commit, *sides))
        self.notes += notes
        return result

    def _with_one_absent(self, base: Version, ours: Version, theirs: Version, updated: Version) -> Version:
        kept, absent, side = (ours, theirs, self.theirs) if ours.entry else (theirs, ours, self.ours)
        # An update keeps a deleted skill, unasked, if upstream has given its name to another.
        is_replaced = self.ours.merged.has_name(kept.name) and _is_unwanted(absent)
        if kept.state == updated.state or _gives_way(kept, absent, base, bool(updated.entry) or is_replaced):
            marks = merge_marks(base, ours, theirs)
            if kept.tests.items() - base.tests.items():
                self.notes.append(
                    f"{kept.name}: removed on one machine and given tests on the other; "
                    f"`skillforge restore {kept.name}` brings it back with them"
                )
            return replace(absent, marks=replace(absent, marks=marks).removed().marks)
        is_known = base.entry or absent.base or self._has_removed_any(side)
        last = last_version(side, kept, self.policy, self.base.commit) if is_known else None
        if last is None and base.entry and base.name != kept.name:
            last = last_version(side, base, self.policy, self.base.commit)
        if last is None and absent.base:  # upstream may have renamed it there, and the bundle gone here
            last = last_version(side, absent, self.policy, self.base.commit)
        if last is None or not (kept.base or self._start(base, kept, last.version).entry):
            return kept
        if updated.entry:
            self.notes.append(f"{kept.name}: removed on one machine and changed on the other, so it stays")
        removed = up_to_date(last.version, self.ours.merged, self.policy)
        return self._combine(base, *((kept, removed) if ours.entry else (removed, kept)))

    def _named(self, rows: list[Row], versions: list[Version]) -> list[Version]:
        """Where two skills want one name, upstream's keeps it, and else the one that has it here."""

        def precedence(index: int) -> tuple[bool, bool]:
            version, ours = versions[index], rows[index][1]
            is_upstreams = version.link is Link.FOLLOWS and version.name in self.ours.merged.skills
            return not is_upstreams, not (ours.entry and ours.name == version.name)

        live = [index for index, version in enumerate(versions) if version.entry]
        taken = {
            name.casefold() for name in (*self.ours.merged.skills, *(versions[index].name for index in live))
        }
        owners: dict[str, int] = {}
        for index in sorted(live, key=precedence):
            version, base = versions[index], rows[index][0]
            other = versions[owners.setdefault(version.name.casefold(), index)]
            if other is version or (
                other.name != version.name and self.base.has(other.name) and self.base.has(version.name)
            ):
                continue
            is_free = base.entry and base.name.casefold() not in taken
            # Not the name of a skill that this merge removes, or history would take the two for one.
            used = [*taken, *self.ours.names(), *self.theirs.names()]
            name = base.name if is_free else free_name(version.name, used)
            taken.add(name.casefold())
            versions[index] = replace(version, name=name)
            self.notes.append(
                f"{version.name}: another skill is named {other.name}, so this one is kept as {name}"
            )
        return versions


def _carry_over(row: Row, heir: Row) -> None:
    """One machine attached a skill to another, so the other machine's changes to it go there too."""
    updated, (kept, attacher) = row[3], (1, 2) if row[1].entry else (2, 1)
    if updated.entry and row[kept].entry and not row[attacher].entry and not row[kept].disputes:
        paths = [updated.base.path]
        merge = forks.merge_versions(updated.folder, row[kept].folder, heir[attacher].folder, paths)
        if merge.clean:
            marks = join_marks(updated, heir[attacher], row[kept])
            heir[attacher] = replace(heir[attacher], marks=marks).with_files(merge.files)
            row[kept] = updated


def _is_unwanted(version: Version) -> bool:
    return bool(version.declined) or version.link in (Link.FOLLOWS, Link.ORPHANED)


def _gives_way(kept: Version, absent: Version, base: Version, outlives_update: bool) -> bool:
    """Whether a person took the skill away on one side, and the other only took or declined updates."""
    if kept.disputes != base.disputes:
        return _is_unwanted(absent) and _only_disputes_an_update(kept, base)
    if not base.entry:
        return _is_unwanted(absent) and not _is_unwanted(base) and kept.entry == kept.base.entry
    if not outlives_update or (base.link is Link.FOLLOWS and not _is_unwanted(absent)):
        return False
    moved, _ = advance(replace(base, declined=""), kept.base, Policy())
    return kept.entry in (base.entry, moved.entry)


def _only_disputes_an_update(kept: Version, base: Version) -> bool:
    """Whether its new disputes have no words but the base's and upstream's."""
    if not (base.entry and base.base and kept.base and set(kept.disputes) > set(base.disputes)):
        return False
    known = [base.merge_upstream(kept.base, prefer=side).files for side in (Prefer.OURS, Prefer.THEIRS)]
    waiting = [kept.sides_of(key).get("theirs", {}) for key in set(kept.disputes) - set(base.disputes)]
    return all(
        relocate(folder, base.base.path, kept.base.path) in known for folder in (kept.folder, *waiting)
    )
