"""Put the views and the actions together, and give each request its agent."""

import secrets
from typing import Any

from flask import Flask, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from skillforge import features
from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import count, printable
from skillforge.web import charts, diffs
from skillforge.web.actions import actions
from skillforge.web.memory import Memory, here
from skillforge.web.pages import pages
from skillforge.web.waiting import fingerprint


def add_pages(app: Flask, first_agent: str) -> None:
    memory = Memory()

    @app.before_request
    def open_for_agent() -> None:
        g.memory, g.once, tell = memory, secrets.token_hex(8), memory.notices.append
        g.context = features.open_context(agent=first_agent, on_notice=tell, on_remark=tell)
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
    app.jinja_env.filters |= {
        "rows": diffs.rows,
        "marked": diffs.marked,
        "added_text": diffs.added_text,
        "counted": count,
        "when": charts.when,
        "fingerprint": fingerprint,
    }
    app.jinja_env.globals["here"] = here
    app.register_blueprint(pages)
    app.register_blueprint(actions)
    app.register_error_handler(SkillforgeError, _refusal)
    app.register_error_handler(HTTPException, _bad_request)


def _visible(value: object) -> object:
    """Control characters and direction overrides could hide what a reviewer is approving."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _refusal(error: SkillforgeError) -> ResponseReturnValue:
    page = render_template("error.html", message=redact(error.message), hint=redact(error.hint))
    return page, 409 if request.method == "POST" else 404


def _bad_request(error: HTTPException) -> ResponseReturnValue:
    """Flask logs an unexpected error to the terminal, and then sends it here as a 500."""
    return render_template("error.html", message=error.name, hint=error.description), error.code or 500
