"""Settle a held skill: show its three versions, and commit the one that a person or the model makes."""

from dataclasses import dataclass, replace

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library import forks, skills
from skillforge.library.identity import with_targets
from skillforge.library.release import Original
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import Policy, advance
from skillforge.library.versions import Link, Version, changes_to, free_name, read_version, read_versions
from skillforge.merge import Conflict, FolderMerge, Prefer, Resolver, merge_text
from skillforge.skill.relocate import relocate
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class Held:
    name: str
    successor: str
    because: str
    base: Folder  # empty if the two sides are different skills
    ours: Folder
    theirs: Folder
    conflict: str = ""  # its mark under conflicts/, when `theirs` is another machine's and not upstream's

    def merge(self, resolver: Resolver | None = None, prefer: Prefer | None = None) -> FolderMerge:
        return forks.merge_versions(self.base, self.ours, self.theirs, [], resolver, prefer=prefer)

    def conflicts(self, path: str) -> list[Conflict]:
        sides = [side.get(path) for side in (self.base, self.ours, self.theirs)]
        if any(file and file.is_binary for file in sides):
            return []
        base, ours, theirs = (file.text if file else "" for file in sides)
        return merge_text(base, ours, theirs, path).conflicts

    def preferring(self, side: str) -> Folder:
        """Everything that merges, and `ours` or `theirs` wherever the two conflict."""
        winner = self.ours if side == "ours" else self.theirs
        return self.merge(prefer=Prefer(side)).files if self.base and self.theirs else winner


def held(revision: Revision, name: str) -> Held:
    version = read_version(revision, name)
    if version.disputes:
        return _disputed(revision, version, version.disputes[0])
    record = revision.record(name)
    if record is None or not record.held_at:
        revision.existing(name)
        raise SkillforgeError(f"{name} is not held.", "`skillforge status` lists the skills that are.")
    target = revision.waiting(name)
    if version.link is not Link.FOLLOWS:
        return Held(name, name, revision.held_because(name), {}, version.folder, target.folder)
    is_past_via = version.via != target.tree
    sides = version.starting_point() if is_past_via else (version.base.folder, version.folder)
    base, ours, theirs = (relocate(side, version.base.path, target.path) for side in (*sides, target.folder))
    return Held(name, target.name or name, revision.held_because(name), base, ours, theirs)


def _disputed(revision: Revision, version: Version, mark: str) -> Held:
    tree, live = revision.objects.tree(version.marks[mark].id), version.folder
    base, ours, theirs = (tree.folder(side) for side in ("base", "ours", "theirs"))
    if not ours:  # only the files that conflict were stored
        agreed = {path: file for path, file in live.items() if path not in base and path not in theirs}
        base, theirs = agreed | base, agreed | theirs
    elif base:
        # What was taught, updated or reverted since belongs to both choices.
        theirs = forks.merge_versions(ours, live, theirs, [], prefer=Prefer.THEIRS).files
    return Held(version.name, version.name, revision.held_because(version.name), base, live, theirs, mark)


def settle(
    transaction: Transaction,
    seen: Held,
    folder: Folder,
    how: str,
    review: list[str],
    trailers: dict[str, str],
    keep_both: bool = False,
) -> tuple[str, list[str]]:
    """Commit `folder` as the merge of the versions in `seen`, and release the hold.

    With `keep_both`, whichever skill has the name that is wanted moves to a free one, and a note says which.
    """
    revision, name = Revision.of(transaction), seen.name
    if held(revision, name) != seen:
        raise SkillforgeError(f"{name} changed while it was being resolved.", "Resolve it again.")
    if folder not in (seen.ours, seen.theirs):
        skills.check_files(name, _known_files(seen, folder), folder)
    paired = with_targets(read_versions(revision), revision.merged)
    version, target = next(
        (one, target)
        for one, target in paired
        if one.name == name and (seen.conflict in one.marks if seen.conflict else one.held is not None)
    )
    others = [one for one, _ in paired if one is not version]
    result = _settled(version, target, seen, folder, keep_both)
    rivals = [one for one in others if one.entry and one.name.casefold() == result.name.casefold()]
    if seen.conflict and not seen.base:
        rivals = [Version(name, None, revision.merged.nothing).with_files(seen.theirs)] * keep_both
    elif not result.entry or (version.entry and version.name == result.name):
        rivals = []
    if keep_both and not rivals:
        raise SkillforgeError(
            f"{name} is one skill, and not two that want one name.", "Use --ours, --theirs or --edit."
        )
    others = [one for one in others if not any(one is rival for rival in rivals)]
    moved: dict[str, str] = {}
    for rival in rivals:
        if keep_both:
            free = free_name(rival.name, [*revision.merged.skills, *(one.name for one, _ in paired), *moved])
            others.append(replace(rival, name=free))
            moved[free] = (
                f"{'the other machine' if seen.conflict else 'this library'}'s {rival.name} is now {free}"
            )
        elif rival.name == name:
            # A pin or a switch is on the name. A test is of the skill, and goes with it.
            marks = {key: entry for key, entry in rival.marks.items() if key not in rival.tests}
            result = replace(result, marks=marks)
        else:
            raise SkillforgeError(
                f"Upstream calls it {result.name}, and you have a skill named {rival.name}.",
                f"`skillforge resolve {name} --both` moves yours to a free name.",
            )
    why = [f"It was held because {seen.because}.", *(f"- review {place}" for place in review)]
    why += [f"- {note}" for note in moved.values()]
    trailers = {"Resolved": name, **trailers}
    message = Message(
        f"Resolve {name} {how}", "merge", (result.name, *moved), "\n".join(why), trailers=trailers
    )
    return transaction.commit(changes_to(revision, [*others, result], revision.merged), message), [
        *moved.values()
    ]


def _settled(version: Version, target: Original, seen: Held, folder: Folder, keep_both: bool) -> Version:
    if seen.conflict:
        marks = {key: entry for key, entry in version.marks.items() if key != seen.conflict}
        return replace(version, marks=marks).with_files(folder)
    if not target:  # a deletion that was declined
        return version.orphaned() if folder else advance(replace(version, declined=""), target, Policy())[0]
    if keep_both and version.link is Link.AWAITED:
        folder = seen.theirs
    if folder == seen.theirs:
        return replace(version.following(target), entry=target.entry, forked_at=None)
    if version.link is Link.AWAITED and folder == seen.ours:
        return version.removed()
    return version.following(target).with_files(folder)


def _known_files(seen: Held, folder: Folder) -> Folder:
    """Both sides' text together: what either already held is not new."""
    return {
        path: file._replace(
            data=b"\n".join(side[path].data for side in (seen.ours, seen.theirs) if path in side)
        )
        for path, file in folder.items()
    }
