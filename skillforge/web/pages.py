"""Each view, and each action. An action is a POST that ends on the page that shows its commit."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from flask import Blueprint, Flask, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from skillforge import features
from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import count, printable
from skillforge.library import catalogue, editing, layout, reading, status
from skillforge.library import proposals as review
from skillforge.library.context import Context, Note
from skillforge.library.history import commits
from skillforge.library.upstream import holds
from skillforge.model import Budget, Spending
from skillforge.observe import stalling, stats
from skillforge.web import charts, diffs

PAGE = 20
_FILES_IN_A_LIST, _FILES_ALONE = 4, 200
_LAST_PAGE = 100_000

pages = Blueprint("pages", __name__)


def add_pages(app: Flask, first_agent: str) -> None:
    notices: list[str] = []  # what a change left for a person, until the next page has shown it

    @app.before_request
    def open_for_agent() -> None:
        g.context, g.notices = features.open_context(agent=first_agent, on_notice=notices.append), notices
        g.agents = g.context.store.agents()
        if agent := request.args.get("agent"):
            if agent not in g.agents:
                abort(404, f"There is no agent named '{agent}'.")
            g.context, g.agent = g.context.for_agent(agent), agent

    @app.url_defaults
    def keep_agent(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint != "static":
            values.setdefault("agent", g.get("agent"))

    app.jinja_options = {"finalize": _visible, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= {"rows": diffs.rows, "counted": count, "when": charts.when}
    app.register_blueprint(pages)


def _visible(value: object) -> object:
    """Control characters and direction overrides could hide what a reviewer is approving."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


class Waiting(NamedTuple):
    """What waits for a person's decision."""

    proposals: int
    held: list[str]
    quarantined: list[str]


def _context() -> Context:
    context: Context = g.context
    return context


def _waiting() -> Waiting:
    if not _context().store.exists():
        return Waiting(0, [], [])
    revision = _context().revision()
    queue = review.Queue(_context(), revision)
    return Waiting(len(queue.waiting()), revision.held(), [*revision.tree.children(layout.QUARANTINE)])


def _spent(days: int = 30) -> list[Spending]:
    """One entry a day, ending with today. The caps are today's."""
    context = _context()
    if not context.home.state.exists():
        return []
    today = datetime.fromtimestamp(context.clock())
    clocks = [(today - timedelta(days=ago)).timestamp for ago in reversed(range(days))]
    return [Budget(context.home, context.agent, clock).spending() for clock in clocks]


def _notes() -> list[Note]:
    return status.status(_context(), features.STATUS).notes


def _show(template: str, **values: Any) -> str:
    done = request.args.get("done")
    values |= {
        "waiting": _waiting(),
        "done": done and commits.change(_context(), done),
        "notices": g.notices[:],
    }
    g.notices.clear()
    return render_template(f"{template}.html", **values)


def _page() -> tuple[int, int]:
    """The page's number, and how many entries come before it."""
    page = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
    return page, (page - 1) * PAGE


@pages.get("/")
def timeline() -> str:
    (page, skip), skill = _page(), request.args.get("skill") or None
    changes = commits.log(_context(), skill, PAGE + 1, skip)
    entries = [(change, commits.patch(_context(), change, _FILES_IN_A_LIST)) for change in changes[:PAGE]]
    return _show("timeline", entries=entries, skill=skill, page=page, has_more=len(changes) > PAGE)


@pages.get("/changes/<commit>")
def change(commit: str) -> str:
    found = commits.change(_context(), commit)
    return _show("change", change=found, patch=commits.patch(_context(), found, _FILES_ALONE))


@pages.get("/proposals")
def proposals() -> str:
    (page, skip), closed = _page(), request.args.get("closed")
    found = review.list_proposals(_context(), bool(closed))
    if closed:
        found = [proposal for proposal in reversed(found) if proposal.closed_by]
    shown = found[skip : skip + PAGE]
    return _show("proposals", proposals=shown, closed=closed, page=page, has_more=len(found) > skip + PAGE)


@pages.get("/skills")
def skills() -> str:
    return _show("skills", skills=catalogue.list_skills(_context()))


@pages.get("/skills/<name>")
def skill(name: str) -> str:
    details, rates = reading.show(_context(), _context().revision(), name), stats.stats(_context(), name)[0]
    lines = commits.origins(_context(), name, request.args.get("file"))
    return _show(
        "skill",
        skill=details,
        stats=rates,
        plot=charts.metrics_plot(rates),
        blocks=[list(block) for _, block in groupby(lines, lambda line: line.commit)],
        file=lines[0].path if lines else request.args.get("file"),
        diffs=commits.diff(_context(), name) if details.state == "fork" else [],
    )


@pages.get("/attention")
def attention() -> str:
    waiting = _waiting()
    return _show(
        "attention",
        holds=[holds.held(_context(), name) for name in waiting.held],
        quarantined={name: holds.quarantine_diff(_context(), name) for name in waiting.quarantined},
        notes=[
            note
            for note in _notes()
            if (note.needs_person or note.topic == "worse") and note.topic not in ("held", "quarantine")
        ],
    )


@pages.get("/stalls")
def stalls() -> str:
    (page, skip), found = _page(), stalling.recorded_stalls(_context())
    return _show("stalls", stalls=found[skip : skip + PAGE], page=page, has_more=len(found) > skip + PAGE)


@pages.get("/spending")
def spending() -> str:
    days = _spent()
    notes = [note for note in _notes() if note.topic in ("today", "observe", "reflect", "unkept")]
    return _show(
        "spending", days=[day for day in days if day.calls], plot=charts.spending_plot(days), notes=notes
    )


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    return _done("timeline", commits.revert(_context(), request.form["commit"])[0].commit)


@pages.post("/approve")
def approve() -> ResponseReturnValue:
    return _done(
        "proposals", review.approve(_context(), request.form["proposal"], "reopen" in request.form).closed_by
    )


@pages.post("/reject")
def reject() -> ResponseReturnValue:
    return _done(
        "proposals",
        review.reject(_context(), request.form["proposal"], request.form.get("why", "")).closed_by,
    )


@pages.post("/resolve/<any(ours, theirs):side>")
def resolve(side: Any) -> ResponseReturnValue:
    return _done("attention", holds.resolve(_context(), request.form["skill"], side).commit)


@pages.post("/restore")
def restore() -> ResponseReturnValue:
    return _done("attention", editing.restore(_context(), request.form["skill"]).commit)


@pages.post("/discard")
def discard() -> ResponseReturnValue:
    return _done("attention", editing.remove(_context(), request.form["skill"], quarantined=True).commit)


def _done(view: str, commit: str | None) -> ResponseReturnValue:
    return redirect(url_for(f"pages.{view}", done=commit), 303)


@pages.app_errorhandler(SkillforgeError)
def refusal(error: SkillforgeError) -> ResponseReturnValue:
    page = render_template("error.html", message=redact(error.message), hint=redact(error.hint))
    return page, 409 if request.method == "POST" else 404


@pages.app_errorhandler(HTTPException)
def bad_request(error: HTTPException) -> ResponseReturnValue:
    """Flask logs an unexpected error to the terminal, and then sends it here as a 500."""
    return render_template("error.html", message=error.name, hint=error.description), error.code or 500
