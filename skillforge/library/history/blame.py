"""Find the commit that first wrote a line of a skill."""

import shlex
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from skillforge.core.errors import SkillforgeError
from skillforge.library.history.timeline import Timeline
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_file
from skillforge.store.message import Commit
from skillforge.text.markdown import without_marker

# These move or bring back a line, and the commit that first wrote it says more.
_SECOND_HAND = ("revert", "quarantine", "merge")
_MOST_LINES = 10


@dataclass(frozen=True)
class Origin:
    path: str
    line: int
    text: str
    commit: Commit


def matching_lines(revision: Revision, name: str, text: str) -> list[Origin]:
    """The origin of each line that contains `text`, ignoring case and spacing."""
    folder = revision.folder(name)
    wanted = _folded(text.strip().partition("\n")[0])
    lines = [
        (path, number, line)
        for path in sorted(folder, key=lambda path: path != main_file(folder))
        if not folder[path].is_binary
        for number, line in enumerate(folder[path].text.split("\n"), 1)
        if wanted and wanted in _folded(line)
    ]
    if not lines:
        raise SkillforgeError(
            f"No line of {name} contains '{text}'.",
            f"If you told your agent that, `skillforge why {shlex.quote(text)}` says what became of it.",
        )
    timeline = Timeline(revision, name)
    commits = timeline.changes(with_upstream=True)
    return [
        Origin(path, number, line.strip(), _author(timeline, commits, line))
        for path, number, line in lines[:_MOST_LINES]
    ]


def every_line(revision: Revision, name: str, path: str) -> list[Origin]:
    """The origin of every line of one file, found in a single walk through its history.

    A line's nth copy belongs to the commit that brought the count to n, wherever it has moved since.
    """
    timeline = Timeline(revision, name)

    @lru_cache(maxsize=4)
    def counts(commit: str) -> Counter[str]:
        text = revision.objects.tree(commit).text(f"{skill_path(timeline.name_at(commit))}/{path}")
        return Counter(map(without_marker, text.split("\n")))

    commits = [commit for commit in timeline.changes(with_upstream=True) if commit.parents]
    authors: dict[tuple[str, int], Commit] = {}
    for commit in commits:
        after, before = counts(commit.id), counts(commit.parents[0])
        for words in after - before:
            for copy in range(before[words], after[words]):
                if (words, copy) not in authors or authors[words, copy].op in _SECOND_HAND:
                    authors[words, copy] = commit

    found: list[Origin] = []
    seen: Counter[str] = Counter()
    for number, line in enumerate(
        revision.tree.text(f"{skill_path(name)}/{path}").removesuffix("\n").split("\n"), 1
    ):
        words = without_marker(line)
        author = authors.get((words, seen[words]), commits[-1]) if words or not found else found[-1].commit
        found.append(Origin(path, number, line.removesuffix("\r"), author))
        seen[words] += 1
    return found


def _author(timeline: Timeline, commits: list[Commit], line: str) -> Commit:
    """The last commit that added the line.

    It counts the line's occurrences, which unlike `git blame` sees through renumbered lists and moves.
    """
    needle = without_marker(line).encode("utf-8", "surrogateescape")

    def occurrences(commit: str) -> int:
        return sum(file.data.count(needle) for file in timeline.folder_at(commit).values())

    adders = (c for c in commits if c.parents and occurrences(c.id) > occurrences(c.parents[0]))
    fallback = None
    for commit in adders:
        if commit.op not in _SECOND_HAND:
            return commit
        fallback = commit
    return fallback or commits[-1]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
