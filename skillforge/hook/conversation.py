"""The hook's work at the start of a conversation and the end of a turn. It waits for no lock or model."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skillforge.connect.activity import gather, offer
from skillforge.connect.faults import log_fault
from skillforge.connect.links import folders_to_update, follow, linked_in
from skillforge.connect.live import Live
from skillforge.core.config import Config
from skillforge.core.errors import BusyError, unknown
from skillforge.core.home import Home
from skillforge.core.platform import start_in_new_session
from skillforge.hook.announcements import Announcements
from skillforge.hosts.connections import read_record
from skillforge.learn.outlook import claim_run
from skillforge.learn.start_context import build_context
from skillforge.library.hand_edits import RULES
from skillforge.store.store import Store

_CONTEXT_CHARACTERS = 9_900  # Claude Code and Codex cut a hook's context at 10,000


def begin(root: str, host: str, agent: str, conversation: str, cwd: str, is_seen: bool) -> tuple[str, bool]:
    """Start a conversation: record the skills on offer, gate any edits, and bring the links up to date.

    Returns what to tell the person, and whether skills may have changed since the host listed them.
    Unless that `is_seen`, it waits for a conversation in which it will be.
    """
    home = Home(root)
    store = Store(home, RULES, wait=0)
    branches, is_changed = store.branches(), False
    if (tip := branches.get(f"agent/{agent}")) is None:
        raise unknown("agent", agent, store.agents(), "skillforge agent list")
    Live(root).announce_from(agent, tip)
    with _carrying_on(root, host):
        is_changed = bool(folders_to_update(read_record(home), agent))
        offer(home, host, agent, conversation, time.time(), cwd or ".")
        gather(home, agent, wait=0)
    with _carrying_on(root, host):
        if _needs_gate(store, agent, tip):
            _gate(root, agent)
            branches, is_changed = store.branches(), True
        if is_changed:
            follow(home, agent, wait=0)
    return Announcements(store, agent).take(branches) if is_seen else "", is_changed


def briefing(root: str, host: str, agent: str, cwd: str, handover: str) -> str:
    """Return memory and notes for the model, after any hand-over note from the stall guard."""
    home, memory, handover = Home(root), "", handover[: _CONTEXT_CHARACTERS // 2]
    with _carrying_on(root, host):
        room = min(Config(home, agent).context.characters, _CONTEXT_CHARACTERS - len(handover) - 2)
        linked = linked_in(read_record(home), host, agent, cwd or ".")
        memory = build_context(home.worktree(agent), cwd or ".", room, linked=linked).text
    return "\n\n".join(filter(None, [handover, memory]))


def end_turn(root: str, agent: str) -> None:
    """Take in the turn's tool calls, and start `skillforge run` in the background if one is due."""
    home, now = Home(root), time.time()
    gather(home, agent, wait=0)
    if Config(home, agent).hosts.run_after_turn and claim_run(home, agent, now):
        command = [sys.executable, "-P", "-m", "skillforge", "--agent", agent, "run"]
        # In a session of its own and with none of our streams, so that the host does not wait for it.
        start_in_new_session(
            ["env", f"SKILLFORGE_HOME={root}", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=root,
        )
        Live(root).forget_old_conversations(now)


def _needs_gate(store: Store, agent: str, tip: str) -> bool:
    worktree, passed = store.worktree(agent), store.home.cache / f"{agent}.passed"
    if not (worktree.is_attached() and passed.exists() and passed.read_bytes() == tip.encode()):
        return True
    return any(path.partition("/")[0] in RULES.folders for path in worktree.status().changed)


def _gate(root: str, agent: str) -> None:
    """Commit and gate the edits, unless the library is locked: whoever holds the lock runs the gate."""
    from skillforge.features import open_context

    context = open_context(root, agent)
    context.store.wait = 0
    with suppress(BusyError):
        context.save_hand_edits()


@contextmanager
def _carrying_on(root: str, host: str) -> Iterator[None]:
    """Log a failure and go on, so that one part's failure does not cost the conversation the others."""
    try:
        yield
    except Exception as error:
        log_fault(root, host, error)
