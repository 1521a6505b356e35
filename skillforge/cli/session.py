"""What commands share: the library that they act on, common options, and the exit status."""

from __future__ import annotations

import os
import re

import click

import skillforge
from skillforge.cli.output import progress, warn

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")

_FOR_ONE_AGENT = (
    "attach|connect|consolidate|disable|edit|fork|list|log|path|proposals|reflect|remove|resolve|restore|revert"
    "|check|diff|enable|new|search|show|stalls|stats|status|teach|test|unpin|why"
)


class Session:
    def __init__(self) -> None:
        self.agent: str | None = None  # only if named with --agent
        self.needs_person = False
        self.changes: dict[str, str] = {}  # as `Store.changes`


def session() -> Session:
    return click.get_current_context().ensure_object(Session)


def library() -> skillforge.Library:
    """The library that the command acts on. `skillforge.Library` is imported at this first use."""
    opened = skillforge.Library(
        agent=session().agent, on_notice=notice, on_remark=_remark, on_progress=progress
    )
    opened._context.store.changes = session().changes
    return opened


def addressed(advice: str, agent: str | None = None) -> str:
    """Advice whose commands act for the agent that it is about, by default the one named with --agent."""
    agent = agent or session().agent
    if agent in (None, os.environ.get("SKILLFORGE_AGENT") or "default"):
        return advice
    return re.sub(
        rf"\bskillforge (?=(?:{_FOR_ONE_AGENT})\b)", lambda _: f"skillforge --agent {agent} ", advice
    )


def needs_person(flag: bool = True) -> None:
    """End with exit status 3."""
    session().needs_person |= flag


def notice(text: str) -> None:
    needs_person()
    _remark(text)


def _remark(text: str) -> None:
    warn(addressed(text))
