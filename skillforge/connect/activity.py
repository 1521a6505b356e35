"""Take in what happened in the hosts: edits to copies, the skills used, and who wrote which file.

Every command and each conversation's start runs this, mostly with nothing to do, so some imports wait.
"""

import os
import time
from contextlib import suppress
from typing import Any

from skillforge.connect import live
from skillforge.connect.links import follow, offered_in
from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.hosts.connections import read_record
from skillforge.library import layout
from skillforge.store.claims import claim
from skillforge.store.worktree import Worktree

Entry = dict[str, Any]

_DATABASE_WAIT = 0.1
_ABANDONED_SECONDS = 3600  # a call that was refused or interrupted never reports its end


def gather(home: Home, agent: str, wait: float = 60) -> None:
    """Bring back edits to copies, claim the files that the agent wrote, and count the skills that it used.

    This runs before every snapshot. It is safe to repeat, so the spool needs no lock.
    """
    brought = follow(home, agent, wait, copies_only=True)
    spool = {path: live.read(path) for path in live.entries(live.Live(home.root).spool(agent))}
    unhooked = [path for one in read_record(home).of(agent) if not one.hooks for path in one.logs()]
    calls = [entry for entry in spool.values() if "start" in entry]
    worktree = Worktree(home, agent)
    if (calls or unhooked) and worktree.is_attached():
        changed = {path: worktree.path / path for path in worktree.status().changed}
        if changed:
            from skillforge.connect.authorship import written_by_agent

            claim(home, agent, written_by_agent(changed | brought, calls, unhooked))
    stale = time.time() - _ABANDONED_SECONDS
    done = {path: one for path, one in spool.items() if "end" in one or one.get("start", 0) < stale}
    with suppress(SkillforgeError):  # state.db is busy, so they wait for the next time
        _record_usage(home, agent, [entry for entry in done.values() if "end" in entry])
        for path in done:
            live.discard(path)


def _record_usage(home: Home, agent: str, entries: list[Entry]) -> None:
    offers = [entry for entry in entries if "offered" in entry]
    uses = [(name, entry) for entry in entries if entry.get("input") for name in _used(home, agent, entry)]
    if not (offers or uses):
        return
    from skillforge.core.state import open_state
    from skillforge.library import usage

    with open_state(home, usage.SCHEMA, wait=_DATABASE_WAIT) as db:
        for entry in offers:
            usage.record_offers(db, agent, entry["conversation"], entry["offered"], entry["end"])
        for name, entry in uses:
            usage.record_use(db, agent, name, entry["end"], entry["conversation"])


def _used(home: Home, agent: str, entry: Entry) -> list[str]:
    from skillforge.transcripts.calls import skills_loaded
    from skillforge.transcripts.turn import Call

    call = Call(entry["tool"], entry["input"])
    # Our own command and MCP tool count their uses themselves.
    if entry["failed"] or "skillforge" in call.name or "skillforge read" in call.command:
        return []
    return [
        name for name in skills_loaded(call) if os.path.isdir(home.worktree(agent) / layout.SKILLS / name)
    ]


def offer(home: Home, host: str, agent: str, conversation: str, now: float, cwd: str = ".") -> None:
    """Note in the spool which skills a new conversation is offered."""
    offered = offered_in(home, host, agent, cwd)
    entry = {"conversation": conversation, "offered": offered, "end": now}
    live.write(f"{live.Live(home.root).spool(agent)}/{now}-{os.getpid()}", entry)
