"""The lessons that a library holds now, each traced through its rewordings to the commit that taught it."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillforge.core.text import one_line
from skillforge.learn.memory import Entry, all_entries
from skillforge.library import layout
from skillforge.library.memos import ENTRY_FILES
from skillforge.library.proposals import Queue
from skillforge.library.revision import Revision
from skillforge.skill.layout import body_of, main_file
from skillforge.store.message import Commit
from skillforge.text.markdown import read_statements, title_of, without_marker
from skillforge.text.words import vocabulary

REMEDY = "Remedy"  # a trailer: the kind of remedy, and its lesson's key
_TEACHING = ("reflect", "edit", "snapshot")
_REWORDING = ("curate", "consolidate", "fork")
_LEAST_SHARE = 1 / 3


class Origin(NamedTuple):
    """Where a line came from."""

    key: str  # names its lesson, in every wording and on every machine
    commit: Commit  # that taught it
    since: int  # when it last went live, as a revert may take it away and bring it back
    worded: int  # when it got these words and this place
    is_addition: bool  # it neither replaced a skill's text nor came with a new skill


class Taught(NamedTuple):
    """A statement of a skill, or an entry of memory, that is there because someone taught it."""

    origin: Origin
    text: str
    skill: str
    project: str
    heading: str
    span: tuple[int, int]  # in its file
    is_plain: bool  # one run of prose, with no code or list under it
    entry: Entry | None = None  # None if it is in the skill's own text
    proposal: str = ""  # in which it waits

    @property
    def target(self) -> str:
        return self.skill or (self.entry.kind if self.entry else "")


Origins = dict[str, dict[str, Origin]]  # by a line's words, and then by its file


class Lessons:
    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self._commits = revision.own_commits()
        origins: Origins = {}
        for commit in reversed(self._commits):
            _trace(revision, commit, origins)
        changed = [name for name in revision.names() if origins and revision.state(name) != "vendored"]
        found = list(_find(revision, changed, origins))
        # A lesson that was copied to memory reaches the agent from there.
        remembered = {one.origin.key for one in found if one.entry}
        self.live = [one for one in found if one.entry or one.origin.key not in remembered]

    def proposed(self, queue: Queue) -> Iterator[Taught]:
        """Yield the lessons that wait for approval."""
        for filed in queue.waiting():
            if filed.commit and filed.change and filed.commit.op == "reflect" and not filed.damage():
                origins: Origins = {}
                _trace(self.revision, filed.commit, origins)
                for lesson in _find(filed.change.after, filed.change.skills, origins):
                    yield lesson._replace(proposal=filed.id)

    def as_of(self, moment: float) -> Revision:
        """Return the library as it was at a time when it had a lesson."""
        return self.revision.at(next(one.id for one in self._commits if one.time <= moment))


def _trace(revision: Revision, commit: Commit, origins: Origins) -> None:
    """Note the origin of each line that a commit adds."""
    if len(commit.parents) != 1 or commit.op not in (*_TEACHING, *_REWORDING, "revert"):
        return
    before, after = revision.objects.tree(commit.parents[0]), revision.objects.tree(commit.id)
    texts = {
        path: (_lines(before.text(path)), _lines(after.text(path)))
        for path in before.changed_paths(after)
        if path in ENTRY_FILES.values() or main_file([layout.inside_skill(path)])
        if layout.is_in(path, layout.SKILLS, layout.MEMORY)
    }
    removed = {
        line: known
        for path, (old, new) in texts.items()
        for line in sorted(old - new)
        if (known := _origin(origins, line, path))
    }
    # One line in the place of another is its rewording, whatever words they share.
    least = -1 if sum(len(old ^ new) for old, new in texts.values()) == 2 else _LEAST_SHARE
    for path, (old, new) in texts.items():
        for line in new - old:
            if key := commit.trailers.get(REMEDY, "").partition(" ")[2]:
                traced = (one for by_file in origins.values() for one in by_file.values())
                origin = next((one for one in traced if one.key == key), None)
            elif commit.op in _TEACHING:
                key = hashlib.sha256(f"{commit.id}{line}".encode(errors="replace")).hexdigest()[:12]
                origin = Origin(key, commit, commit.time, commit.time, bool(old) and old <= new)
            elif commit.op in _REWORDING:
                origin = _origin(origins, line, path) or _likest(line, removed, least)
            elif (origin := _origin(origins, line, path)) and not removed:
                origin = origin._replace(since=commit.time)
            if origin:
                origins.setdefault(line, {})[path] = origin._replace(worded=commit.time)


def _lines(text: str) -> set[str]:
    lines = map(without_marker, body_of(text).splitlines())
    return {line for line in lines if any(map(str.isalnum, line)) and not line.startswith(("#", "```"))}


def _origin(origins: Origins, line: str, path: str) -> Origin | None:
    """A line keeps its origin when its skill is renamed, or merged into another."""
    known = origins.get(line, {})
    return known.get(path) or next(iter(known.values()), None)


def _likest(line: str, removed: dict[str, Origin], least: float) -> Origin | None:
    """Find the lesson that a new line rewords. It must have more than this share of that lesson's words."""
    words = vocabulary(line)
    shares = {old: len(words & vocabulary(old)) / (len(vocabulary(old)) or 1) for old in removed}
    best = max(shares, key=shares.__getitem__, default=None)
    return removed[best] if best and shares[best] > least else None


def _find(revision: Revision, skills: Iterable[str], origins: Origins) -> Iterator[Taught]:
    """Yield the statements of these skills and of memory that have a line of known origin."""

    def origin_of(text: str, path: str) -> Origin | None:
        found = (_origin(origins, without_marker(line), path) for line in text.splitlines())
        return next(filter(None, found), None)

    for name in skills:
        text, heading = revision.text(name), ""
        if _lines(text).isdisjoint(origins):  # parsing is slow
            continue
        path = f"{layout.skill_path(name)}/{main_file(revision.main_only(name))}"
        start, project = len(text) - len(body_of(text)), layout.project_of(revision.tree, name)
        for block in read_statements(text[start:]):
            if block.level:
                heading = title_of(block.text) if block.level > 1 else ""
            elif origin := origin_of(block.body, path):
                span = (start + block.start, start + block.end)
                yield Taught(origin, one_line(block.text), name, project, heading, span, block.is_plain)
    files = {kind: revision.tree.text(path) for kind, path in ENTRY_FILES.items()}
    for entry in all_entries(revision.tree):
        if origin := origin_of(files[entry.kind][slice(*entry.span)], ENTRY_FILES[entry.kind]):
            text = one_line(f"{entry.text} {entry.block}")
            yield Taught(
                origin, text, entry.skill, entry.project, entry.heading, entry.span, not entry.block, entry
            )
