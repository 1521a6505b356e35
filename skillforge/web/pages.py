"""Each view. None changes the library."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from flask import Blueprint, g, render_template, request

from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.defeats import read_retests
from skillforge.learn.watch.lessons import Lessons
from skillforge.library import catalogue, layout, reading, review
from skillforge.library.history import commits, search
from skillforge.library.revision import Revision
from skillforge.library.upstream import holds
from skillforge.library.upstream.resolve import held
from skillforge.model import Budget, Spending
from skillforge.observe import stalling, stats
from skillforge.store.history import log
from skillforge.web import charts
from skillforge.web.memory import context, outcome
from skillforge.web.overview import overview
from skillforge.web.waiting import waiting

T = TypeVar("T")

PAGE = 20
_FILES_IN_A_LIST, _FILES_ALONE = 4, 200
_LAST_PAGE = 100_000
_FILTERS = ("q", "skill", "project", "kind", "who")
# The kinds of change that a person tells apart, each with its values of the `Op` trailer.
KINDS = {
    "lesson": ("reflect",),
    "edit": ("edit", "snapshot"),
    "new skill": ("create",),
    "update": ("merge", "vendor"),
    "fork": ("fork",),
    "tidying": ("curate", "consolidate"),
    "review": ("approve", "reject"),
    "quarantine": ("quarantine",),
    "removal": ("remove",),
    "undo": ("revert",),
}

pages = Blueprint("pages", __name__)


@pages.app_template_filter()
def kind(op: str) -> str:
    return next((name for name, ops in KINDS.items() if op in ops), op)


def _show(template: str, **values: Any) -> str:
    result, notices = outcome(), g.memory.notices
    done = commits.change(context(), result.commit) if result.commit else None
    values |= {
        "waiting": values.get("waiting") or waiting(context()),
        "outcome": result,
        "done": done,
        "can_undo": done and not done.reverted and commits.patch(context(), done, 0).revertible,
        "notices": notices[:],
    }
    notices.clear()
    return render_template(f"{template}.html", **values)


def _page() -> tuple[int, int]:
    """The page's number, and how many entries come before it."""
    page = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
    return page, (page - 1) * PAGE


def _one_page(entries: Sequence[T], name: Callable[[T], str]) -> Sequence[T]:
    """The page is longer if the entry that was just acted on has been pushed off its end."""
    names = [name(entry) for entry in entries[: 2 * PAGE]]
    return entries[: max(PAGE, names.index(outcome().at) + 1 if outcome().at in names else 0)]


def _aliases(skill: str) -> list[str]:
    return context().revision().aliases(skill) if skill else []


@pages.get("/")
def timeline() -> str:
    page, skip = _page()
    filters = {key: value for key in _FILTERS if (value := request.args.get(key, "").strip())}
    words, skill, project, chosen, who = (filters.get(key, "") for key in _FILTERS)
    query = search.Query(words, skill, project, KINDS.get(chosen, (chosen,)) if chosen else (), who)
    if chosen == "lesson" and context().store.exists():  # one that a person taught is stored as an edit
        origins = (lesson.origin for lesson in Lessons(context().revision()).live)
        query = query._replace(also={origin.commit.id for origin in origins if origin.is_addition})
    changes, total = commits.find(context(), query, 2 * PAGE, skip)
    exists, names = context().store.exists(), _aliases(skill) if total else []
    projects, people = search.choices(context().revision()) if exists else ([], [])
    return _show(
        "timeline",
        overview=overview(context(), g.memory.run) if exists and page == 1 and not filters else None,
        entries=[
            (change, commits.patch(context(), change, _FILES_IN_A_LIST, names))
            for change in _one_page(changes, lambda change: change.commit[:12])
        ],
        filters=filters,
        choices={
            "skill": [one.name for one in catalogue.list_skills(context())],
            "project": projects,
            "kind": list(KINDS),
            "who": people,
        },
        names=names,
        total=total,
        page=page,
        has_more=total > skip + PAGE,
    )


@pages.get("/changes/<commit>")
def change(commit: str) -> str:
    found, names = commits.change(context(), commit), _aliases(request.args.get("skill", ""))
    return _show(
        "change", change=found, names=names, patch=commits.patch(context(), found, _FILES_ALONE, names)
    )


@pages.get("/proposals")
def proposals() -> str:
    (page, skip), closed, acted_on = _page(), request.args.get("closed"), outcome().at
    found = [
        proposal
        for proposal in review.list_proposals(context(), bool(closed or acted_on))
        if (proposal.state in ("open", "stale", "damaged")) != bool(closed) or proposal.id == acted_on
    ]
    found = found[::-1] if closed else found
    shown = _one_page(found[skip:], lambda proposal: proposal.id)
    return _show("proposals", proposals=shown, closed=closed, page=page, has_more=len(found) > skip + PAGE)


@pages.get("/skills")
def skills() -> str:
    return _show("skills", skills=catalogue.list_skills(context()))


class SkillTest(NamedTuple):
    case: Case
    added: commits.Change | None  # its commit, which has the verdicts
    defeat: str  # how an update made it fail


def _tests(revision: Revision, name: str) -> dict[str, Any]:
    cases, malformed = read_cases(revision, name)
    defeats = {one.defeat.test: str(one.defeat) for one in read_retests(context()).values() if one.defeat}
    folders = [layout.tests_path(alias) for alias in revision.aliases(name)]
    added: dict[str, commits.Change] = {}
    for commit in (
        log(revision.objects.path, revision.commit, paths=folders, grep="^Trial: ") if cases else ()
    ):
        trees = revision.objects.tree(commit.parents[0]), revision.objects.tree(commit.id)
        for path in trees[0].changed_paths(trees[1]):
            added.setdefault(layout.inside_skill(path), commits.Change.of(commit, False))
    tests = [
        SkillTest(one, added.get(layout.inside_skill(one.path)), defeats.get(one.name, "")) for one in cases
    ]
    return {"tests": tests, "malformed": malformed}


@pages.get("/skills/<name>")
def skill(name: str) -> str:
    details, rates = reading.show(context(), context().revision(), name), stats.stats(context(), name)[0]
    lines = commits.origins(context(), name, request.args.get("file"))
    return _show(
        "skill",
        skill=details,
        stats=rates,
        plot=charts.metrics_plot(rates),
        blocks=[list(block) for _, block in groupby(lines, lambda line: line.commit)],
        file=lines[0].path if lines else request.args.get("file"),
        diffs=commits.diff(context(), name) if details.state == "fork" else [],
        **_tests(context().revision(), details.name),
    )


@pages.get("/attention")
def attention() -> str:
    found = waiting(context())
    shown = {
        name: (holds.held(context(), name), held(context().revision(), name))
        for name in (*found.held, *found.declined)
    }
    return _show("attention", waiting=found, holds=shown)


@pages.get("/stalls")
def stalls() -> str:
    (page, skip), found = _page(), stalling.recorded_stalls(context())
    return _show("stalls", stalls=found[skip : skip + PAGE], page=page, has_more=len(found) > skip + PAGE)


@pages.get("/stalls/<int:first>")
def stall(first: int) -> str:
    origin = request.args.get("conversation", ""), request.args.get("subagent", "")
    return _show("stall", story=stalling.story(context(), *origin, first))


def _spent(days: int = 30) -> list[Spending]:
    """One entry a day, ending with today. The caps are today's."""
    today = datetime.fromtimestamp(context().clock())
    clocks = [(today - timedelta(days=ago)).timestamp for ago in reversed(range(days))]
    return [Budget(context().home, context().agent, clock).spending() for clock in clocks]


@pages.get("/spending")
def spending() -> str:
    days, shares = (_spent(), Budget.of(context()).shares()) if context().home.state.exists() else ([], [])
    this_month = datetime.fromtimestamp(context().clock()).strftime("%Y-%m")
    months = sorted({this_month, *(share.month for share in shares)}, reverse=True)
    month = next((one for one in months if one == request.args.get("month")), this_month)
    return _show(
        "spending",
        days=[day for day in days if day.calls],
        plot=charts.spending_plot(days),
        months={one: datetime.strptime(one, "%Y-%m").strftime("%B %Y") for one in months} if shares else {},
        month=month,
        shares=[share for share in shares if share.month == month],
    )
