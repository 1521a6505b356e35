"""The preservation gate: automatic changes may not hollow out a skill, at once or by degrees."""

from dataclasses import dataclass, replace

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library import layout
from skillforge.library.forks import Changes
from skillforge.library.history.timeline import Timeline
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.library.upstream.catch_up import Policy, advance
from skillforge.library.versions import Link, changes_to, read_version, read_versions
from skillforge.skill.damage import amount, damage
from skillforge.skill.relocate import relocate
from skillforge.store.history import log
from skillforge.store.message import AUTOMATIC_ACTORS, Commit, Message
from skillforge.store.transaction import Transaction

# Whole skills are removed automatically only in these ways, and `restore` undoes them.
_DELIBERATE_REMOVALS = ("remove", "curate")


@dataclass(frozen=True)
class Quarantined:
    name: str
    reasons: list[str]
    commit: str


def check_write(revision: Revision, name: str, folder: Folder) -> None:
    """Refuse an automatic change to a skill if it would fail."""
    current = revision.folder(name)
    if all(path in folder and _only_adds(file.data, folder[path].data) for path, file in current.items()):
        return
    history = _AutomaticEdits(revision, name)
    if reasons := _failures(history.reference(revision.commit), current, folder):
        raise SkillforgeError(
            f"The change would hollow out {name}: {reasons[0]}.",
            "A person can make it, with `skillforge edit`.",
        )


def enforce(transaction: Transaction, passed: str | None) -> list[Quarantined]:
    """Quarantine each skill that automatic changes have hollowed out since the commit `passed`."""
    quarantined = []
    for name in _suspects(Revision.of(transaction), passed):
        revision = Revision.of(transaction)
        if _has_blocked_file(transaction, name):
            continue
        history = _AutomaticEdits(revision, name)
        culprit, reasons = history.first_failure()
        if culprit:
            commit = transaction.commit(
                _restore_last_good(history, name, culprit), _message(name, culprit, reasons)
            )
            quarantined.append(Quarantined(name, reasons, commit))
    return quarantined


def _has_blocked_file(transaction: Transaction, name: str) -> bool:
    """Whether a tracked file of the skill has edits that can be neither committed nor overwritten."""
    return any(
        path.startswith(f"{skill_path(name)}/") and transaction.tree.entry(path)
        for path in transaction.left_alone
    )


def _suspects(revision: Revision, passed: str | None) -> list[str]:
    """The skills that were automatically cut since `passed`, or changed despite a pin."""
    if passed == revision.commit:
        return []
    known = [
        f"^{commit}" for commit in (revision.vendor, passed) if commit and revision.objects.resolve(commit)
    ]
    automatic = f"^Actor: *({'|'.join(AUTOMATIC_ACTORS)})"
    names: set[str] = set()
    for commit in log(revision.objects.path, revision.commit, *known, grep=automatic):
        if (
            commit.is_automatic
            and len(commit.parents) == 1
            and commit.op not in ("merge", "fork", "quarantine")
        ):
            before, after = revision.objects.tree(commit.parents[0]), revision.objects.tree(commit.id)
            for path in before.changed_paths(after):
                old, new = before.file(path), after.file(path)
                name = layout.skill_of(path)
                may_shrink = old and not (new and _only_adds(old.data, new.data))
                if name and (may_shrink or before.entry(f"{layout.PINNED}/{name}")):
                    names.add(revision.name_of(name, revision.at(commit.id)))
    return sorted(names)


def _only_adds(old: bytes, new: bytes) -> bool:
    """Whether every old line is still there, and no fence is new. It clears most lessons cheaply."""
    lines = iter(new.splitlines())
    same_fences = all(old.count(fence) == new.count(fence) for fence in (b"```", b"~~~"))
    return same_fences and all(line in lines for line in old.splitlines())


def _failures(reference: Folder, previous: Folder, folder: Folder) -> list[str]:
    """The limits that this step made worse. Others do not count, as an update may have broken them."""
    return [
        item.reason
        for item in damage(reference, folder)
        if amount(folder, item.measure) < amount(previous, item.measure)
    ]


class _AutomaticEdits:
    """A skill's automatic edits since its reference was set."""

    def __init__(self, revision: Revision, name: str) -> None:
        self.revision, self.name, self.timeline = revision, name, Timeline(revision, name)
        self.edits: list[Commit] = []  # oldest first
        self.anchor: str | None = None  # the commit that has the reference; None for the fork base
        judged = False
        for commit in self.timeline.changes():
            # Of merges, only one that a person settled is a person's change.
            if commit.op in ("merge", "fork") and (commit.is_automatic or "Resolved" not in commit.trailers):
                continue
            if not commit.is_automatic or not self.timeline.folder_at(commit.parents[0]):
                self.anchor = commit.id
                break
            judged = judged or commit.op == "quarantine"
            if not judged:
                self.edits.insert(0, commit)
        # After a sync, another machine's edits may be later than the anchor without building on it.
        if anchor := self.anchor:
            self.edits = [edit for edit in self.edits if revision.objects.is_ancestor(anchor, edit.id)]

    def reference(self, commit: str) -> Folder:
        """The reference, with upstream's changes up to `commit`."""
        then = self.revision.at(commit)
        name = self.timeline.name_at(commit)
        if self.anchor is None:
            return relocate(then.base(name).folder, then.base(name).path)
        anchored, old_name = self.revision.at(self.anchor), self.timeline.name_at(self.anchor)
        folder = anchored.folder(old_name)
        if anchored.state(old_name) == "own" or then.state(name) == "own":
            return folder
        merge = read_version(anchored, old_name).merge_upstream(then.base(name))
        # Where the two disagree, the smaller stands: nobody is blamed for what either removed.
        upstream, reference = then.base(name).folder, dict(merge.files)
        for path in merge.conflicts:
            if path in reference and path in upstream:
                reference[path] = min(reference[path], upstream[path], key=lambda file: len(file.data))
            else:
                reference.pop(path, None)
        return reference

    def first_failure(self) -> tuple[Commit | None, list[str]]:
        """The edit since which the skill has failed, if it fails now."""
        culprit = None
        reasons: list[str] = []
        if not self.edits or (
            not self.revision.entry(self.name) and self.edits[-1].op in _DELIBERATE_REMOVALS
        ):
            return None, []
        for commit in self.edits:
            if self.revision.is_pinned(self.name) and self.revision.at(commit.parents[0]).is_pinned(
                self.name
            ):
                return commit, ["it is pinned, and was changed automatically"]
        for commit in reversed(self.edits):
            reference, folder = self.reference(commit.id), self.timeline.folder_at(commit.id)
            if not damage(reference, folder):
                break
            if found := _failures(reference, self.timeline.folder_at(commit.parents[0]), folder):
                culprit, reasons = commit, reasons or found
        return culprit, reasons


def _restore_last_good(history: _AutomaticEdits, name: str, culprit: Commit) -> Changes:
    revision, parent = history.revision, culprit.parents[0]
    good, now = (
        read_version(revision.at(parent), history.timeline.name_at(parent)),
        read_version(revision, name),
    )
    version = replace(
        now, entry=good.entry, marks={**now.marks, **({layout.QUARANTINE: now.entry} if now.entry else {})}
    )
    if good.base and now.link is Link.FOLLOWS and good.base.entry != now.base.entry:
        merged, _ = advance(replace(good, declined=""), now.base, Policy())
        version = (
            replace(version, entry=merged.entry)
            if merged.held is None
            else replace(merged, name=name, marks=version.marks)
        )
    others = [one for one in read_versions(revision) if one.name != name or one.link is Link.AWAITED]
    return changes_to(revision, [*others, version], revision.merged)


def _message(name: str, culprit: Commit, reasons: list[str]) -> Message:
    why = [
        f"Since {culprit.id[:10]}, by {culprit.actor}, it has failed the preservation gate:",
        *(f"- {reason}" for reason in reasons),
        f"The last version that passed is back. `skillforge restore {name}` keeps the change after all.",
    ]
    return Message(
        f"Quarantine an automatic change to {name}", "quarantine", (name,), "\n".join(why), "curator"
    )
