"""One skill's history on an agent's branch, across upstream's renames."""

from typing import TYPE_CHECKING

from skillforge.core.files import Folder
from skillforge.library import layout
from skillforge.library.layout import fork_path, skill_path
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.store.history import log
from skillforge.store.message import Commit

if TYPE_CHECKING:
    from skillforge.store.objects import Tree


class Timeline:
    def __init__(self, revision: Revision, name: str) -> None:
        self.revision = revision
        self.aliases = revision.aliases(name)

    def name_at(self, commit: str) -> str:
        then = self.revision.at(commit)
        names = [name for name in self.aliases if then.entry(name)] or self.aliases[:1]
        if len(names) == 1:
            return names[0]
        # Another skill had one of its names at the time.
        return next(
            (name for name in names if self.revision.name_of(name, then) == self.aliases[0]), names[0]
        )

    def folder_at(self, commit: str) -> Folder:
        return self.revision.objects.tree(commit).folder(skill_path(self.name_at(commit)))

    def tree_at(self, commit: str) -> "Tree":
        """The same, without reading its files."""
        objects, entry = self.revision.objects, self.revision.at(commit).entry(self.name_at(commit))
        return objects.tree(entry.id) if entry and entry.is_folder else objects.empty_tree()

    def changes(self, with_upstream: bool = False) -> list[Commit]:
        """The commits that changed the skill's files, newest first."""
        refs = [self.revision.commit] if with_upstream else [self.revision.commit, f"^{self.revision.vendor}"]
        return self._log(refs, list(map(skill_path, self.aliases)))

    def everything(self) -> list[Commit]:
        """Also upstream's commits, and forking, holding, pinning, tests, projects' rules and the like."""
        folders = (layout.SKILLS, layout.PINNED, layout.DISABLED, layout.QUARANTINE, layout.TESTS)
        paths = [f"{folder}/{name}" for name in self.aliases for folder in folders]
        paths += map(fork_path, self.aliases)
        own = self._log([self.revision.commit], paths)
        if not self.revision.tree.entry(RULES.path):
            return own
        ids, commits = {commit.id for commit in own}, self._log([self.revision.commit], [*paths, RULES.path])
        return [
            one
            for one in commits
            if one.id in ids or self._rules_at(one.id) != self._rules_at(one.parents[0])
        ]

    def _rules_at(self, commit: str) -> list[str]:
        lines = self.revision.objects.tree(commit).text(RULES.path).splitlines()
        return [line for line in lines if any(f"[skill: {name}]" in line for name in self.aliases)]

    def _log(self, refs: list[str], paths: list[str]) -> list[Commit]:
        objects = self.revision.objects

        def changed_here(commit: Commit) -> bool:
            if len(commit.parents) < 2:
                return True
            before, after = objects.tree(commit.parents[0]), objects.tree(commit.id)
            return any(before.entry(path) != after.entry(path) for path in paths)

        return list(filter(changed_here, log(objects.path, *refs, paths=paths)))


def is_learned(revision: Revision, name: str) -> bool:
    """Whether a skill was written automatically. Once a person has changed or restored it, it is theirs."""
    if not revision.has(name) or revision.state(name) != "own":
        return False
    commits = Timeline(revision, name).changes(with_upstream=True)
    return all(commit.is_automatic or len(commit.parents) > 1 for commit in commits)
