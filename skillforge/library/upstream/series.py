"""Restate a fork's lessons as a series of changes to the upstream version that it last merged."""

from collections import defaultdict
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from skillforge.core.files import File, Folder
from skillforge.library.forks import merge_versions
from skillforge.library.history.blame import Blame, main_writer
from skillforge.library.history.timeline import Timeline
from skillforge.library.revision import Revision
from skillforge.merge import Prefer, merge_folders
from skillforge.skill.relocate import relocate
from skillforge.store.message import Commit
from skillforge.text.markdown import without_marker


class Step(NamedTuple):
    lesson: Commit
    before: Folder
    after: Folder


def series(revision: Revision, name: str, lessons: list[Commit], resolves: list[Commit]) -> list[Step]:
    """A step for each lesson, oldest first, in the words and the place that it has today.

    Each lesson is rebased on upstream's version, and then peeled off the fork. Where the two differ, a merge
    or a person has reworded or moved it, and the peeling takes that with it.
    """
    rest = relocate(revision.folder(name), revision.base(name).path)
    timeline, added, steps = Timeline(revision, name), _lines_by_lesson(revision, name), []
    for lesson in reversed(lessons):
        before, after = _rebased(timeline, lesson, resolves)
        peeled = merge_folders(after, rest, before, reverting=True, prefer=Prefer.THEIRS).files
        if moved := added[lesson.id] - _lines(before):
            peeled = {path: _without(moved, file) for path, file in peeled.items()}
        steps.append(Step(lesson, peeled, rest))
        rest = peeled
    return steps[::-1]


def _rebased(timeline: Timeline, lesson: Commit, resolves: list[Commit]) -> list[Folder]:
    """The fork before and after a lesson, each merged with today's upstream version.

    It stops at each later resolve, since what our side kept there depends on the versions in dispute.
    """
    revision = timeline.revision
    later = (one for one in resolves if revision.objects.is_ancestor(lesson.id, one.id))
    stops = [lesson.id, *(commit for one in later for commit in (one.parents[0], one.id)), revision.commit]
    sides = [timeline.folder_at(commit) for commit in (lesson.parents[0], lesson.id)]
    for old, new in pairwise(revision.at(commit).base(timeline.name_at(commit)) for commit in stops):
        merge = partial(merge_versions, upstream_paths=[old.path, new.path], prefer=Prefer.OURS)
        sides = [merge(old.folder, side, new.folder).files for side in sides]
    return sides


def _lines_by_lesson(revision: Revision, name: str) -> defaultdict[str, set[str]]:
    """The lines that upstream lacks, by the commit that wrote most of each."""
    blame, base, found = Blame(revision, name), revision.base(name).folder, defaultdict[str, set[str]](set)
    upstreams = _lines(base)
    for path, file in revision.folder(name).items():
        for _, line in blame.lines(path) if file != base.get(path) and not file.is_binary else ():
            if line.text not in upstreams and (commit := main_writer(line)):
                found[commit.id].add(line.text)
    return found


def _lines(folder: Folder) -> set[str]:
    texts = (file.text for file in folder.values() if not file.is_binary)
    return {without_marker(line) for text in texts for line in text.split("\n")}


def _without(unwanted: set[str], file: File) -> File:
    """Drop these lines, and the blank one that set each apart."""
    if file.is_binary:
        return file
    kept: list[str] = []
    has_dropped = False
    for line in file.text.split("\n"):
        is_spare = has_dropped and not line.strip() and bool(kept) and not kept[-1].strip()
        has_dropped = without_marker(line) in unwanted
        if not (has_dropped or is_spare):
            kept.append(line)
    return File.of("\n".join(kept), file.mode)


def has_same_lines(one: Folder, other: Folder) -> bool:
    """Whether they differ only in order, numbering and blank lines."""
    return _lines(one) - {""} == _lines(other) - {""}
