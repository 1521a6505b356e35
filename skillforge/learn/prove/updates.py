"""Find the update, and the passage in it, that makes a test fail. A merge can be clean and still wrong."""

from collections.abc import Iterator
from typing import NamedTuple

from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.defeats import ChangedPassage, Defeat
from skillforge.learn.prove.guidance import Guidance, guidance_for
from skillforge.learn.prove.passages import Difference
from skillforge.learn.prove.trials import Result, Trials
from skillforge.library.forks import merge_versions
from skillforge.library.history.timeline import Timeline
from skillforge.library.history.undo import is_update
from skillforge.library.layout import bundle_path, skill_path
from skillforge.library.release import Original
from skillforge.library.revision import Revision
from skillforge.merge import Prefer
from skillforge.model import ModelError
from skillforge.store.history import log


class Update(NamedTuple):
    """A commit at which a skill follows a later upstream version than at one of its parents."""

    before: Revision
    old_name: str
    after: Revision
    name: str

    @property
    def old(self) -> Original:
        return self.before.base(self.old_name)

    @property
    def new(self) -> Original:
        return self.after.base(self.name)


def updates_of(revision: Revision, name: str) -> Iterator[Update]:
    """Newest first. A sync's merge counts: there one machine's lessons meet the other's update."""
    timeline = Timeline(revision, name)
    # With the bundle's record, since an update that only repeats our words changes no file of the skill.
    paths = [*map(skill_path, timeline.aliases), bundle_path(revision.base(name).bundle)]
    for commit in revision.own_commits(paths=paths):
        if len(commit.parents) < 2 and not is_update(revision, commit):
            continue
        after, new_name = revision.at(commit.id), timeline.name_at(commit.id)
        for parent in commit.parents:
            if not revision.objects.is_ancestor(parent, revision.vendor):
                update = Update(revision.at(parent), timeline.name_at(parent), after, new_name)
                if update.old and update.new and update.old.precedes(update.new):
                    yield update
                    break


def defeat_by(trials: Trials, case: Case, update: Update) -> Defeat | None:
    """Say how an update makes a test fail, if it does. Raises `ModelError` if that cannot be told now."""
    after = guidance_for(update.after, case, update.name)
    before = _without_update(update, case)
    difference = Difference(before.folder, after.folder)
    if not difference.edits:
        return None
    both = trials.compare(case, before, after)
    if not (ran(both.before) and ran(both.after) and both.is_loss):
        return None
    old, new = update.old, update.new
    return Defeat(
        *(case.skill, case.name, case.lesson, case.project, both.after.reason),
        *(new.bundle, old.commit, new.commit, update.after.commit, _undo(update)),
        _narrowed(trials, case, after, difference),
    )


def ran(result: Result) -> Result:
    if result.status == "not run":
        raise ModelError(result.reason)
    return result


def _without_update(update: Update, case: Case) -> Guidance:
    """A sync's merge may bring lessons too, so there upstream's change alone is taken back."""
    if is_update(update.after, update.after.objects.commit(update.after.commit)):
        return guidance_for(update.before, case, update.old_name)
    after, old, new = update.after, update.old, update.new
    paths = [old.path, new.path] * after.has_fork_commit(update.name)
    merge = merge_versions(
        new.folder, after.folder(update.name), old.folder, paths, reverting=True, prefer=Prefer.THEIRS
    )
    return guidance_for(after.with_changes({skill_path(update.name): merge.files}), case, update.name)


def _narrowed(trials: Trials, case: Case, after: Guidance, difference: Difference) -> list[ChangedPassage]:
    """Halve the edits, to find the one with which the test starts to fail."""
    edits = difference.edits

    def with_first(number: int) -> Guidance:
        return after._replace(folder=difference.without(edits[number:]))

    passes, fails = 0, len(edits)
    while fails - passes > 1:
        middle = (passes + fails) // 2
        status = trials.repeat(case, with_first(middle), trials.majority).status
        if status == "not run":
            break
        passes, fails = (middle, fails) if status == "passed" else (passes, middle)
    return [
        ChangedPassage(edit.path, *(block.text if block else "" for block in (edit.old, edit.new)))
        for edit in edits[passes:fails]
    ]


def _undo(update: Update) -> str:
    """Revert the bundle's own commits, which leaves other bundles alone, and works after a sync too."""
    old, new = update.old, update.new
    paths = [skill_path(name) for name in {old.name, *new.names}]
    commits = log(update.after.objects.path, new.release.commit, f"^{old.release.commit}", paths=paths)
    return " && ".join(f"skillforge revert {one.id[:10]}" for one in commits if len(one.parents) == 1)
