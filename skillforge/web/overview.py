"""The first view's answers: what was learned since the last look, and whether lessons hold."""

import json
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from skillforge.core.files import write_atomically
from skillforge.learn.watch.lessons import Lessons, Taught
from skillforge.learn.watch.report import Learning, learning
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.store.history import log
from skillforge.store.message import iso_time
from skillforge.text.markdown import without_marker
from skillforge.web import charts

_LOOK_SECONDS = 30 * 60  # a longer pause ends one look


class Lesson(NamedTuple):
    commit: str
    text: str
    skill: str  # empty for memory
    project: str
    verified: str | None
    trial: str | None
    came_back: int
    by_person: bool


class Overview(NamedTuple):
    looked: str  # when the last look ended; empty if this is the first
    lessons: list[Lesson]  # since then, newest first
    proved: int  # of all lessons in force, those whose trial showed that they help
    learning: Learning
    weeks: list[charts.Week]


class _Seen(NamedTuple):
    commit: str = ""
    time: float = 0


def overview(context: Context, run: str) -> Overview:
    """`run` names this run of the server. Asking counts as a look."""
    revision = context.revision()
    last, live = _last_look(context, run), Lessons(revision).live
    report = learning(context, live=live)
    repeats = [repeat for repeat in report.repeats if repeat.counts]
    came_back = Counter(repeat.commit for repeat in repeats)
    by_commit: dict[str, Taught] = {}
    for lesson in live:
        by_commit.setdefault(lesson.origin.commit.id, lesson)
    return Overview(
        iso_time(last.time) if last.time else "",
        [_lesson(by_commit[one], came_back[one]) for one in _since(revision, last) if one in by_commit],
        sum(lesson.origin.commit.trailers.get("Trial") == "helps" for lesson in by_commit.values()),
        report,
        charts.weeks_plot(
            (lesson.origin.commit.time for lesson in by_commit.values()),
            (datetime.fromisoformat(repeat.date).timestamp() for repeat in repeats),
            context.clock(),
        ),
    )


def _lesson(taught: Taught, came_back: int) -> Lesson:
    commit = taught.origin.commit
    # No one statement stands for a new skill or a rewriting.
    is_one_rule = taught.is_plain and (taught.origin.is_addition or taught.entry)
    text = without_marker(taught.text) if is_one_rule else commit.subject
    verdicts = commit.trailers.get("Verified"), commit.trailers.get("Trial")
    return Lesson(
        commit.id, text, taught.skill, taught.project, *verdicts, came_back, not commit.is_automatic
    )


def _since(revision: Revision, last: _Seen) -> list[str]:
    """By history and not by date, since a sync brings old commits."""
    known = [f"^{one}" for one in (revision.vendor, last.commit) if one and revision.objects.resolve(one)]
    return [commit.id for commit in log(revision.objects.path, revision.commit, *known)]


def _last_look(context: Context, run: str) -> _Seen:
    """Return where the look before this one ended, and note how far this one has got."""
    path, now = context.home.cache / f"{context.agent}.looked.json", context.clock()
    earlier = latest = _Seen()
    with suppress(OSError, ValueError, TypeError, KeyError):
        saved = json.loads(path.read_bytes())
        earlier, latest = (_Seen(str(saved[key][0]), float(saved[key][1])) for key in ("earlier", "latest"))
        if saved["run"] != run or now - latest.time > _LOOK_SECONDS:
            earlier = latest
    with suppress(OSError):
        latest = _Seen(context.store.tip(context.branch) or "", now)
        write_atomically(path, json.dumps({"run": run, "earlier": earlier, "latest": latest}).encode())
    return earlier
