"""What the server keeps between requests, and how an action finds its way back to its page."""

import secrets
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import g, request

from skillforge.library.context import Context
from skillforge.library.upstream.holds import Resolved

_OUTCOMES_KEPT = 200
_OF_ONE_VISIT = ("done", "outcome")


@dataclass(frozen=True)
class Outcome:
    """What came of pressing a button."""

    commit: str | None = None
    note: str = ""
    refusal: str = ""
    preview: Resolved | None = None  # not applied yet
    form: dict[str, str] = field(default_factory=dict)  # so that what was typed can be shown again

    @property
    def at(self) -> str:
        """The entry that has the button."""
        return self.form.get("at", "")


class Memory:
    def __init__(self) -> None:
        self.run = secrets.token_hex(8)
        self.notices: list[str] = []  # what a change left for a person, until the next page has shown it
        self.outcomes: dict[str, Outcome] = {}
        self.acting = Lock()

    def keep(self, key: str, outcome: Outcome) -> None:
        self.outcomes[key] = outcome
        if len(self.outcomes) > _OUTCOMES_KEPT:
            del self.outcomes[next(iter(self.outcomes))]


def context() -> Context:
    found: Context = g.context
    return found


def outcome() -> Outcome:
    """That of the action which led to this request, if any."""
    memory: Memory = g.memory
    return memory.outcomes.get(request.args.get("outcome", ""), Outcome(request.args.get("done")))


def here() -> str:
    return with_query(request.url)


def with_query(address: str, **more: str) -> str:
    """The address on this server alone, with `more` in the place of an earlier action's outcome."""
    parts = urlsplit(address)
    query = [(key, value) for key, value in parse_qsl(parts.query) if key not in _OF_ONE_VISIT]
    path = parts.path.lstrip("/\\")
    return f"/{path}?{urlencode([*query, *more.items()])}"
