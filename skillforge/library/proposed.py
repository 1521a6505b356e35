"""What a proposal changes, and how that is applied to the branch as it is now."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import REGULAR, File, Folder
from skillforge.core.paths import is_name, path_fault
from skillforge.core.redact import new_secrets
from skillforge.library import forks, layout, skills
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.forks import Changes
from skillforge.library.instructions import start_file
from skillforge.library.layout import skill_path, tests_path
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import check_tests, move_tests
from skillforge.merge import merge_folders
from skillforge.skill.layout import is_markdown, main_text
from skillforge.skill.relocate import relocate
from skillforge.skill.similarity import same_skill
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import without_marker
from skillforge.text.outline import limit_of
from skillforge.text.sameness import claims

_NOTES = (layout.MEMORY, layout.WORKSPACE)


@dataclass(frozen=True)
class Proposed:
    before: Revision
    after: Revision

    @classmethod
    def between(cls, base: Revision, after: Revision) -> "Proposed":
        """For a project's skill the change is the last commit, since the one before it copies the skill."""
        is_for_a_project = after.tree.entry(layout.CHECKOUT)
        return cls(
            after.at(after.objects.commit(after.commit).parents[0]) if is_for_a_project else base, after
        )

    @property
    def checkouts(self) -> list[str]:
        """If it is for a project's skill: the folder that it was learned in, then the main worktree."""
        return self.after.tree.text(layout.CHECKOUT).splitlines()

    @cached_property
    def paths(self) -> list[str]:
        """Without the records, which approval works out afresh."""
        changed = self.before.tree.changed_paths(self.after.tree)
        return [path for path in changed if not layout.is_in(path, *layout.RECORDS)]

    @property
    def skills(self) -> list[str]:
        return sorted({layout.skill_of(path) for path in self.paths if layout.is_in(path, layout.SKILLS)})

    @property
    def notes(self) -> list[str]:
        """The memory and instruction files."""
        return [path for path in self.paths if layout.is_in(path, *_NOTES)]

    @property
    def tests(self) -> list[str]:
        return [path for path in self.paths if layout.is_in(path, layout.TESTS)]

    @property
    def is_only_tests(self) -> bool:
        return self.tests == self.paths

    @property
    def about(self) -> list[str]:
        """The skills that it changes or, if it has only tests, that they are of."""
        return (
            sorted(set(map(layout.skill_tested_by, self.tests)) - {""}) if self.is_only_tests else self.skills
        )

    def check_tests(self) -> None:
        """Refuse a test that holds a secret, unless it has only moved."""
        old, new = (_files(side, self.tests) for side in (self.before, self.after))
        check_tests(self.before.tree, {path: file for path, file in new.items() if file not in old.values()})

    def fault(self) -> str:
        """Why this is no change that could have been proposed automatically, if it is not."""
        for path in self.paths:
            parts, entry = path.split("/"), self.after.tree.entry(path)
            in_a_skill = parts[0] == layout.SKILLS and len(parts) > 2 and is_name(parts[1])
            is_test = parts[0] == layout.TESTS and len(parts) > 2
            if path_fault(path) or not (in_a_skill or is_test or layout.is_in(path, *_NOTES)):
                return f"it changes {path}, which no proposal may"
            if entry and not in_a_skill and not self.after.tree.file(path):
                return f"{path} is not a file"
            if entry and entry.mode & ~0o111 != REGULAR:
                return f"{path} is not an ordinary file"
        if self.checkouts and (self.notes or len(self.skills) != 1):
            return "it is for a project, and not about one skill"
        return "" if self.paths else "it changes nothing"

    @cached_property
    def diffs(self) -> list[FileDiff]:
        """The change as diffs, without the references that forking rewrites, which need no review."""
        found = diff_folders(_files(self.before, self.notes), _files(self.after, self.notes))
        for name in self.skills:
            upstream_path = self.before.base(name).path
            old, new = (relocate(side.folder(name), upstream_path) for side in (self.before, self.after))
            found += diff_folders(old, new, f"{skill_path(name)}/")
        return found + diff_folders(_files(self.before, self.tests), _files(self.after, self.tests))

    @property
    def main_diffs(self) -> list[FileDiff]:
        """Without the tests that come with a change, since a model words those anew each time."""
        return [one for one in self.diffs if self.is_only_tests or not layout.is_in(one.path, layout.TESTS)]

    def lines(self, sign: str) -> list[tuple[str, str]]:
        """The lines added ("+") or removed ("-"), each with its file, without list markers."""
        return [
            (diff.path, without_marker(line[1:]))
            for diff in self.main_diffs
            for line in diff.patch.split("\n")
            if line.startswith(sign) and line[1:].strip()
        ]

    @cached_property
    def gist(self) -> tuple[object, ...]:
        """A key that is equal for the same change, even to a version whose lists are numbered otherwise."""
        edits: list[object] = []
        for diff in self.main_diffs:
            old, new = (_lines_said(diff, signs) for signs in ((" ", "-"), (" ", "+")))
            for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
                if kind != "equal":
                    edits.append((diff.path, old[start:end], new[new_start:new_end]))
        paths = [path for path in self.paths if self.is_only_tests or path not in self.tests]
        return tuple(edits or ((path, self.after.tree.entry(path)) for path in paths))

    def apply(self, transaction: Transaction, message: Message) -> str:
        """Merge this into the branch as one commit, after any fork, checked as an automatic change."""
        folders = dict(self._merged_skill(Revision.of(transaction), name) for name in self.skills)
        for name, folder in folders.items():
            revision = Revision.of(transaction)
            if (
                folder
                and revision.has(name)
                and revision.state(name) != "own"
                and not revision.has_fork_commit(name)
            ):
                forks.fork(transaction, name, message.actor, message.trailers.get("Run", ""))
        for path in self.notes:
            if layout.is_in(path, layout.MEMORY) and not (
                transaction.tree.entry(path) or self.before.tree.entry(path)
            ):
                start_file(transaction, path, message.actor)
        trial = transaction.side_line()
        for name, folder in folders.items():
            _write_skill(trial, name, folder, message)
            if unforked := forks.unfork_if_unchanged(Revision.of(trial), name):
                trial.commit(unforked, message)
        changes: Changes = {
            path: trial.tree.entry(path) for path in transaction.tree.changed_paths(trial.tree)
        }
        changes |= self._merged_notes(Revision.of(transaction))
        tests = self._merged_tests(Revision.of(transaction), Revision.of(trial))
        if not transaction.changes_anything(tests if self.is_only_tests else changes):
            raise SkillforgeError("The library already has this change.")
        names = [*folders] or [Revision.of(transaction).name_of(name, self.before) for name in self.about]
        return transaction.commit(changes | tests, replace(message, skills=tuple(names)))

    def _merged_skill(self, now: Revision, old_name: str) -> tuple[str, Folder]:
        base, proposed = self.before.folder(old_name), self.after.folder(old_name)
        name = now.name_of(old_name, self.before)
        current = now.folder(name)
        if not base:
            if current:
                raise SkillforgeError(f"A skill named {name} has been made since.")
            newer = {other: now.text(other) for other in now.names() if not self.before.has(other)}
            if twin := same_skill(main_text(proposed), newer):
                raise SkillforgeError(f"{twin}, made since, is the same skill.")
            return name, proposed
        if not current and proposed:
            raise SkillforgeError(f"{name} has been removed since.")
        upstream_paths = [self.before.base(old_name).path, now.base(name).path]
        merge = forks.merge_versions(base, current, proposed, upstream_paths)
        if not merge.clean or (merge.files and not proposed):
            raise SkillforgeError(
                f"{name} has changed since ({forks.describe_conflicts(merge) or 'new files'})."
            )
        return name, merge.files

    def _merged_notes(self, now: Revision) -> Changes:
        base, current, proposed = (_files(side, self.notes) for side in (self.before, now, self.after))
        # Two proposals may each have begun the same file.
        base = dict.fromkeys(current.keys() & proposed.keys(), File(b"")) | base
        merge = merge_folders(base, current, proposed)
        if not merge.clean:
            raise SkillforgeError(f"{next(iter(merge.conflicts))} has changed in the same place since.")
        for path, file in merge.files.items():
            if secrets := new_secrets(now.tree.text(path), file.text):
                raise SkillforgeError(f"{path} would hold a secret ({secrets[0].kind}).")
        return {path: merge.files.get(path) for path in self.notes}

    def _merged_tests(self, now: Revision, result: Revision) -> Changes:
        """The tests under their skills' present names. `result` has the skills as this change leaves them."""
        self.check_tests()
        changes: Changes = {}
        for old_path in self.tests:
            _, old_name, inner = old_path.split("/", 2)
            name = now.name_of(old_name, self.before)
            path = f"{tests_path(name)}/{inner}"
            base, proposed = self.before.tree.entry(old_path), self.after.tree.entry(old_path)
            if proposed and name != layout.MEMORY_TESTS and not result.has(name):
                raise SkillforgeError(f"{name} has been removed since.")
            if now.tree.entry(path) not in (base, proposed):
                raise SkillforgeError(f"{path} has changed since.")
            changes[path] = proposed
        # A skill that is merged into another may have gained tests while the proposal waited.
        if keeper := self.after.objects.commit(self.after.commit).trailers.get("Into"):
            absorbed = [name for name in self.skills if not result.has(name)]
            changes |= move_tests(now.tree.with_changes(changes), absorbed, keeper)
        return changes


def _files(revision: Revision, paths: list[str]) -> Folder:
    return {path: file for path in paths if (file := revision.tree.file(path))}


def _lines_said(diff: FileDiff, signs: tuple[str, ...]) -> list[object]:
    """One side of a diff, without blank lines, or a heading such as "Lessons" that limits nothing."""
    lines = [line[1:] for line in diff.patch.split("\n") if line.startswith(signs) and line[1:].strip()]
    if not is_markdown(diff.path):
        return [*lines]
    return [claims(without_marker(line)) for line in lines if not line.startswith("#") or limit_of(line)]


def _write_skill(trial: Transaction, name: str, folder: Folder, message: Message) -> None:
    current = Revision.of(trial).folder(name)
    if folder == current:
        return
    if not folder:
        skills.remove(trial, name, message)
    elif current:
        skills.write(trial, name, folder, message)
    else:
        skills.create(trial, name, folder, message)
