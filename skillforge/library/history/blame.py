"""Find the commits that wrote a line of a skill, through moves, renumbering and merges within a line."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.library.history.timeline import Timeline
from skillforge.library.layout import skill_path
from skillforge.library.records import ATTACHED
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_file
from skillforge.store.message import Commit
from skillforge.text.markdown import without_marker
from skillforge.text.words import overlap_of, words_of

# These move, join or bring back words, and the commit that first wrote them says more.
_SECOND_HAND = ("revert", "quarantine", "merge")
_MOST_LINES = 10
_ALIKE = 0.5  # the share of words that two versions of a line have in common
_PHRASE = 5  # words that are no coincidence even in lines that are not alike
_MOST_SOURCES = 5


@dataclass(frozen=True)
class Origin:
    path: str
    line: int
    text: str
    commit: Commit


@dataclass(eq=False)
class Line:
    """One wording of a line, and the commit that first had it."""

    text: str
    commit: Commit
    replaced: Sequence["Line"] = ()  # all that its commit took away
    earlier: Sequence["Line"] = ()  # for a merge, all that its file has had, which includes the other side

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    def sources(self, places: set[int]) -> Iterator[tuple["Line", dict[int, int]]]:
        """Yield each line that some of these words came from, with their places here and there."""
        left, vocabulary = set(places), set(self.words)
        for lines in (self.replaced, self.earlier[::-1]):
            nearest = sorted(lines, key=lambda line: -overlap_of(vocabulary, set(line.words)))
            for source in nearest[:_MOST_SOURCES]:
                matcher = SequenceMatcher(None, self.words, source.words)
                shortest = 1 if matcher.ratio() >= _ALIKE else _PHRASE
                found = {
                    here + step: there + step
                    for here, there, size in matcher.get_matching_blocks()
                    for step in range(size)
                    if size >= shortest and here + step in left
                }
                if found:
                    left -= found.keys()
                    yield source, found


class _Passage(NamedTuple):
    writer: Commit
    size: int  # in words
    editor: Commit | None  # our last change to a line that held them


def _trace(line: Line, places: set[int]) -> Iterator[_Passage]:
    """Follow these words of a line back to the commits that wrote them."""
    waiting: list[tuple[Line, set[int], Commit | None]] = [(line, places, None)]
    while waiting:
        line, places, editor = waiting.pop()
        editor = editor or (None if line.commit.op in (*_SECOND_HAND, "vendor") else line.commit)
        for source, found in line.sources(places):
            places = places - found.keys()
            waiting.append((source, set(found.values()), editor))
        if places:
            yield _Passage(line.commit, len(places), editor)


def main_writer(line: Line) -> Commit | None:
    """The commit that wrote most of a line's words, if one did."""
    passages = _trace(line, _places(line, ""))
    return next((one.writer for one in passages if 2 * one.size > len(line.words)), None)


class Blame:
    """Every wording that a skill's lines have had, from one walk through its history.

    It counts each line's copies in a file, which unlike `git blame` sees through renumbered lists and moves.
    """

    def __init__(self, revision: Revision, name: str) -> None:
        self._revision, self._name, self._timeline = revision, name, Timeline(revision, name)
        commits = [one for one in reversed(self._timeline.changes(with_upstream=True)) if one.parents]
        self._first, self._age = commits[0], {commit.id: number for number, commit in enumerate(commits)}
        self._copies: dict[tuple[str, str, int], Line] = {}  # by path, text and which copy it is
        self._latest: dict[str, Line] = {}  # by text
        self._by_file: dict[str, list[Line]] = defaultdict(list)
        for commit in commits:
            self._take(commit)

    def lines(self, path: str) -> Iterator[tuple[str, Line]]:
        """Yield each line of a file as it stands, with its history."""
        seen: Counter[str] = Counter()
        text = self._revision.tree.text(f"{skill_path(self._name)}/{path}")
        for written in text.removesuffix("\n").split("\n"):
            bare = without_marker(written)
            yield written, self._line(path, bare, seen[bare])
            seen[bare] += 1

    def authors(self, line: Line, text: str = "") -> list[Commit]:
        """The commits behind a line, or behind the part that has `text`. The one that says most is first."""
        passages = list(_trace(line, _places(line, text)))
        ours = self._newest_first(one.writer for one in passages if one.writer.op != "vendor")
        if line.commit.op not in _SECOND_HAND:
            return list(dict.fromkeys([line.commit, *ours]))
        # All the words are upstream's. Those that never passed through our edit are upstream's own change.
        upstreams = self._newest_first(one.writer for one in passages if not one.editor)[:1]
        editors = self._newest_first(one.editor for one in passages if one.editor)[:1]
        return ours or (upstreams if text else editors) or editors or upstreams or [line.commit]

    def author(self, line: Line) -> Commit:
        return self.authors(line)[0] if line.commit.op in _SECOND_HAND else line.commit

    def _newest_first(self, commits: Iterable[Commit]) -> list[Commit]:
        return sorted(set(commits), key=lambda commit: -self._age[commit.id])

    def _line(self, path: str, text: str, copy: int) -> Line:
        return self._copies.get((path, text, copy)) or self._latest.get(text) or Line(text, self._first)

    def _take(self, commit: Commit) -> None:
        if former := commit.trailers.get(ATTACHED):  # its lines come with their history
            other = Blame(self._revision.at(commit.parents[0]), former)
            self._latest, self._age = other._latest | self._latest, other._age | self._age
        old, new = (self._timeline.tree_at(one) for one in (commit.parents[0], commit.id))
        counts = {
            path: (_counted(old.file(path)), _counted(new.file(path))) for path in old.changed_paths(new)
        }
        gone = {
            text: self._line(path, text, after[text])
            for path, (before, after) in counts.items()
            for text in before - after
        }
        replaced, is_second_hand = list(gone.values()), commit.op in _SECOND_HAND
        for path, (before, after) in counts.items():
            earlier = self._by_file[path][:] if is_second_hand else ()
            for text in after - before:
                for copy in range(before[text], after[text]):
                    line = gone.get(text)
                    if is_second_hand:
                        line = line or self._copies.get((path, text, copy)) or self._latest.get(text)
                    line = line or Line(text, commit, replaced, earlier)
                    self._copies[path, text, copy] = self._latest[text] = line
                    self._by_file[path].append(line)


def matching_lines(revision: Revision, name: str, text: str) -> list[Origin]:
    """The origins of each line that contains `text`, ignoring case and spacing."""
    folder = revision.folder(name)
    wanted = _folded(text.strip().partition("\n")[0])
    paths = [
        path
        for path in sorted(folder, key=lambda path: path != main_file(folder))
        if wanted and not folder[path].is_binary
        if any(wanted in _folded(line) for line in folder[path].text.split("\n"))
    ]
    if not paths:
        raise SkillforgeError(
            f"No line of {name} contains '{text}'.",
            f"If you told your agent that, `skillforge why {shlex.quote(text)}` says what became of it.",
        )
    blame = Blame(revision, name)
    lines = [
        (path, number, written, line)
        for path in paths[:_MOST_LINES]
        for number, (written, line) in enumerate(blame.lines(path), 1)
        if wanted in _folded(written)
    ]
    return [
        Origin(path, number, written.strip(), commit)
        for path, number, written, line in lines[:_MOST_LINES]
        for commit in blame.authors(line, wanted)
    ]


def every_line(revision: Revision, name: str, path: str) -> list[Origin]:
    """The origin of every line of one file. A blank line goes with the one above."""
    blame, found = Blame(revision, name), list[Origin]()
    for number, (written, line) in enumerate(blame.lines(path), 1):
        author = blame.author(line) if line.text or not found else found[-1].commit
        found.append(Origin(path, number, written.removesuffix("\r"), author))
    return found


@lru_cache(maxsize=16)
def _counted(file: File | None) -> Counter[str]:
    return Counter(map(without_marker, file.text.split("\n")) if file and not file.is_binary else ())


def _places(line: Line, text: str) -> set[int]:
    """Which of a line's words `text` touches: all, if it is not there."""
    before, found, after = _folded(line.text).partition(text) if text else ("", "", "")
    size = len(line.words)
    places = range(size - len(words_of(found + after)), len(words_of(before + found))) if found else ()
    return set(places or range(size))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
