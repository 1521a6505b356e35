"""Work out what each skill becomes when one commit is undone, and all that came later is kept."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from skillforge.core.errors import SkillforgeError
from skillforge.library import forks, layout
from skillforge.library.combine import changed_one, merge_marks
from skillforge.library.identity import align, attached
from skillforge.library.release import Original, Release
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import may_decline_deletion, revived
from skillforge.library.versions import Link, Version
from skillforge.merge.results import noteworthy
from skillforge.skill.relocate import relocate
from skillforge.store.message import Commit


class OverlapError(SkillforgeError):
    """Later changes stand on what the commit changed."""

    def __init__(self, commit: Commit, place: str, listing: str) -> None:
        super().__init__(
            f"Cannot revert {commit.id[:10]}: later changes overlap it in {place}.",
            f"Revert those first (`{listing}` lists them), or edit the file by hand.",
        )


class StillForkedError(SkillforgeError):
    """The commit is a fork, and later changes need it."""


def is_update(revision: Revision, commit: Commit) -> bool:
    """Whether a commit took in upstream's changes: on `vendor`, a merge of it, a retry or a `resolve`."""
    if len(commit.parents) == 1:
        return commit.op in ("merge", "vendor")
    return revision.objects.is_ancestor(commit.parents[1], revision.vendor)


@dataclass
class Undo:
    commit: Commit
    upstream: Release
    # Finds the last version of a skill that the commit removed. Plain git has already put files back.
    last_version: Callable[[Version], Version] | None = None
    skills: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)

    def run(self, before: Revision, after: Revision, now: Revision) -> list[Version]:
        """The versions, some of which may still have to catch up with `upstream`."""
        self._before, self._after = before, after
        self._is_update = is_update(now, self.commit)
        rows = align([after, before, now], self.upstream)
        for index, heir in attached(rows, [after, before, now], self.upstream).items():
            new, old, _ = rows[index]
            if old.entry and new.entry and _facts(old) != _facts(new) and not self._is_update:
                rows[index][1] = new  # what the commit did is in the other skill now
                rows[heir][2] = self._undo(old, new, rows[heir][2])
                self.skills.append(rows[heir][2].name)
        versions = []
        for new, old, current in rows:
            result = current if _facts(old) == _facts(new) else self._undo(old, new, current)
            if _facts(result) != _facts(current):
                self.skills.append(result.name)
            versions.append(result)
        return versions

    def _refuse(self, error: SkillforgeError) -> None:
        if self.last_version:
            raise error

    def _overlap(self, version: Version, detail: str) -> None:
        self._refuse(
            OverlapError(self.commit, f"{version.name} ({detail})", f"skillforge log {version.name}")
        )

    def _undo(self, old: Version, new: Version, current: Version) -> Version:
        target = next((side.base for side in (current, new, old) if side.base), old.base).successor(
            self.upstream
        )
        # Upstream's changes that this takes away must wait, or the next update would bring them back.
        by_person = "Resolved" in self.commit.trailers and not self.commit.is_automatic
        declines = (self._is_update and not by_person) or bool(old.declined and old.state != new.state)
        if old.entry and new.entry:
            result = self._undo_change(old, new, current, declines)
        elif old.entry:
            result = self._undo_removal(old, new, current, declines)
        elif new.entry and declines and current.link is Link.AWAITED and not current.declined:
            result = old  # it still waits for its name
        elif new.entry:
            result = self._undo_arrival(old, new, current, bool(target) or not declines)
        else:
            result = old if current.state == new.state else current
        if result is not current:
            result = self._settled(result, target, declines)
        if declines and result.link is Link.ORPHANED and current.entry and result.base.precedes(current.base):
            result = replace(result, declined=current.declined or current.via or current.position)
        if old.entry and not new.entry and result.entry:
            return result
        if (copy := new.marks.get(layout.QUARANTINE)) != old.marks.get(
            layout.QUARANTINE
        ) and current.marks.get(layout.QUARANTINE) not in (copy, old.marks.get(layout.QUARANTINE)):
            self._overlap(current, "another copy was quarantined")
        for key, entry in current.tests.items() if result.entry and old.entry else ():
            if old.marks.get(key) != new.marks.get(key) and entry not in (
                old.marks.get(key),
                new.marks.get(key),
            ):
                self._overlap(current, f"its test {key.partition('/')[2]} has been edited")
        result = replace(result, marks=merge_marks(new, current, old))
        return result if result.entry else replace(result, marks=result.removed().marks)

    def _settled(self, version: Version, target: Original, declines: bool) -> Version:
        because = f"the update {self.commit.id[:10]} was reverted"
        if version.entry:
            if version.link is not Link.FOLLOWS or version.is_at(target):
                return version
            if target and version.via == target.tree and _has_all_of(version, target):
                return version.following(target).with_files(version.folder)
            if declines and (target or may_decline_deletion(version, self.upstream)):
                return version.declining(target, because)
            return revived(version, self.upstream)
        if not target or version.link in (Link.FOLLOWS, Link.ORPHANED):
            return version.orphaned() if not target and version.link is Link.FOLLOWS else version
        # What a person added, and plain git took away, was removed by a person and waits for nothing.
        if declines and not self._was_chosen(target):
            return replace(version, name=target.name, base=target).declining(target, because)
        return version if version.link is Link.AWAITED else version.following(target)

    def _was_chosen(self, target: Original) -> bool:
        before, after = self._before.merged, self._after.merged
        is_new_bundle = target.bundle not in before.bundles
        return is_new_bundle or target.successor(after).name in after.chosen_since(before)

    def _undo_removal(self, old: Version, new: Version, current: Version, declines: bool) -> Version:
        if current.entry:
            is_kept = declines and current.link is Link.ORPHANED
            return replace(current, link=Link.FOLLOWS) if is_kept else current
        if declines and current.state != new.state and self.last_version:
            return current
        last = self.last_version(old) if self.last_version else old
        marks = {key: entry for key, entry in last.marks.items() if key != layout.QUARANTINE}
        return replace(last, marks={**marks, **merge_marks(new, current, old.removed())})

    def _undo_arrival(self, old: Version, new: Version, current: Version, must_go: bool) -> Version:
        if not current.entry:
            return current
        expected = new.folder
        if new.base and current.base and new.position != current.position:
            expected = new.merge_upstream(current.base).files
        paths = new.base.path, current.base.path
        is_plain = current.base and not current.is_changed
        if current.disputes != new.disputes or (
            not is_plain and relocate(expected, *paths) != relocate(current.folder, *paths)
        ):
            if not must_go:
                return current  # its bundle goes, and so it becomes the agent's own
            self._overlap(current, "it has been changed since it was added")
        return old

    def _undo_change(self, old: Version, new: Version, current: Version, declines: bool) -> Version:
        if not current.entry:
            if old.entry != new.entry and not declines and not self._is_update:
                self._refuse(
                    SkillforgeError(
                        f"Cannot revert {self.commit.id[:10]}: {new.name} has been removed since.",
                        f"`skillforge restore {new.name}` brings it back.",
                    )
                )
            return current
        has_moved_on = current.position != new.position
        took_update = old.position != new.position and not new.base.precedes(old.base)
        if has_moved_on and old.position != new.position:
            if took_update and current.base.precedes(new.base) and not current.via:
                return replace(current)  # it never took that update, or has given it back
            if not took_update and not current.base.precedes(old.base):
                return current  # a later update brought those changes again
        result = replace(
            self._with_files_undone(old, new, current), name=changed_one(new.name, current.name, old.name)
        )
        if has_moved_on:
            if result == current:
                return current
            if old.position != new.position:
                earlier = old.base if took_update and old.base.precedes(current.base) else current.base
                via = current.via or (current.position if took_update else old.position)
                result = replace(result, base=earlier, via="" if via == earlier.tree else via)
                if old.held is not None and current.held is None:
                    result = replace(result, held=old.held, declined=old.declined)
            return result
        hold = old if current.hold == new.hold else current
        return replace(
            result,
            base=old.base if (old.position, old.name) != (new.position, new.name) else current.base,
            link=changed_one(new.link, current.link, old.link),
            held=hold.held,
            declined=hold.declined,
            via=changed_one(new.via, current.via, old.via),
        )

    def _with_files_undone(self, old: Version, new: Version, current: Version) -> Version:
        result = replace(current, forked_at=changed_one(new.forked_at, current.forked_at, old.forked_at))
        if current.entry == new.entry:
            result = replace(result, entry=old.entry)
        elif old.entry != new.entry:
            is_fork = current.entry != current.base.entry or current.forked_at is not None
            paths = [new.base.path, current.base.path] * is_fork
            merge = forks.merge_versions(new.folder, current.folder, old.folder, paths, reverting=True)
            if not merge.clean:
                self._overlap(current, forks.describe_conflicts(merge))
            self.review += [f"{current.name}/{place}" for place in noteworthy(merge.review)]
            result = result.with_files(merge.files)
        if old.position != new.position or result.link is not Link.FOLLOWS:
            return result
        if result.entry != result.base.entry and forks.differs_from(result.base, result.folder):
            if self.commit.op == "fork" and current.forked_at is not None:
                self._refuse(StillForkedError(current.name))
            return replace(result, forked_at=current.forked_at) if result.forked_at is None else result
        if old.entry != new.entry and new.forked_at is not None:
            return replace(result, entry=result.base.entry, forked_at=None)  # that was its last change
        return result


def _facts(version: Version) -> tuple[object, ...]:
    name = version.name if version.entry else ""
    return version.state, name, version.forked_at is None, dict(version.marks)


def _has_all_of(version: Version, target: Original) -> bool:
    merge = version.merge_upstream(target)
    return merge.clean and merge.files == relocate(version.folder, version.base.path, target.path)
