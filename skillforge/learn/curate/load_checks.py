"""The cycle's check that each test's prompt loads its skill. A rule that is never loaded teaches nothing."""

import hashlib
from typing import NamedTuple

from skillforge.core.state import read_state, write_state
from skillforge.core.text import count
from skillforge.learn.curate.describing import propose_description
from skillforge.learn.journal import NothingToDoError
from skillforge.learn.prove.cases import read_cases
from skillforge.learn.prove.loading import Picker, Request, request_of
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.proposals import QueueFullError
from skillforge.model import Budget

_SCHEMA = """
CREATE TABLE IF NOT EXISTS load_checks (
    agent TEXT, test TEXT, catalogue TEXT, time REAL, PRIMARY KEY (agent, test));
"""
# Each prompt is sent with the whole catalogue, and one new skill makes every test due.
_MOST_IN_A_CYCLE = 10
_SHARE_OF_BUDGET = 0.5


class _Due(NamedTuple):
    last_checked: float
    skill: str
    request: Request
    catalogue: str  # its digest


def why_idle(context: Context) -> str:
    if not context.settings.learn.curate:
        return "learn.curate is off"
    if not _due(context):
        return "no test is new, and no description has changed"
    return "" if _can_afford(context) else "the rest of today's budget is kept for reflection"


def loading_pass(context: Context) -> str:
    """Check the tests that are new or whose catalogue has changed, those that have waited longest first."""
    due, checked, lines = _due(context)[:_MOST_IN_A_CYCLE], 0, []
    for skill in dict.fromkeys(one.skill for one in due):
        if not _can_afford(context):
            break
        own = [one for one in due if one.skill == skill]
        try:
            done = propose_description(context, skill, [one.request for one in own])
        except QueueFullError as error:
            raise NothingToDoError(error.message, error.hint) from error
        if done.missed:
            outcome = f"proposal {done.proposal}" if done.proposal else done.reason.rstrip(".")
            lines.append(f"{skill} is not loaded for {len(done.missed)} ({outcome})")
        rows = [(context.agent, _digest((skill, one.request)), one.catalogue, context.clock()) for one in own]
        write_state(context.home, _SCHEMA, "INSERT OR REPLACE INTO load_checks VALUES (?, ?, ?, ?)", *rows)
        checked += len(own)
    return "; ".join([f"{count(checked, 'prompt')} checked", *lines])


def _due(context: Context) -> list[_Due]:
    revision, due = context.revision(), []
    rows = read_state(context.home, _SCHEMA, "SELECT * FROM load_checks WHERE agent = ?", context.agent)
    known = {row["test"]: (row["catalogue"], row["time"]) for row in rows}
    picker = Picker(context, revision)
    for skill in filter(revision.has, revision.tree.children(layout.TESTS)):
        for request in {request_of(revision, case) for case in read_cases(revision, skill)[0]}:
            catalogue = picker.catalogue(request.project)
            seen, time = known.get(_digest((skill, request)), ("", 0))
            if skill in catalogue and seen != _digest(catalogue):
                due.append(_Due(time, skill, request, _digest(catalogue)))
    return sorted(due)


def _can_afford(context: Context) -> bool:
    spent = Budget.of(context).spending()
    caps = [(spent.tokens, spent.token_cap), *([(spent.cost, spent.cost_cap)] if spent.cost_cap else [])]
    return all(used < cap * _SHARE_OF_BUDGET for used, cap in caps)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
