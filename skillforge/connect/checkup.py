"""What `doctor` checks and repairs in the hosts' links and hooks."""

import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from skillforge.connect import wiring
from skillforge.connect.faults import fault_log
from skillforge.connect.hook_settings import HookSettings, hook_command
from skillforge.connect.links import Links
from skillforge.connect.live import Live
from skillforge.connect.overlaps import overlaps
from skillforge.connect.problems import (
    Problem,
    command_for,
    home_has_moved,
    host_has_moved,
    link_problems,
    shadows,
)
from skillforge.connect.silence import unwritten
from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count, one_line
from skillforge.hosts import Hooks, Host
from skillforge.hosts.connections import Connection, Record, changing, read_record
from skillforge.hosts.registry import host_named
from skillforge.library.catalogue import list_skills
from skillforge.library.context import Context
from skillforge.library.doctor import Checkup, Finding, Repairable


def repair_hosts(context: Context) -> None:
    """Put back missing links and hooks, follow a home that has moved, and clear the hook's faults."""
    with changing(context.home) as record:
        if record.is_at(context.home):
            wiring.mend(record, record.connections)
        elif home_has_moved(record).is_mendable:
            wiring.move_here(record, context.home)
    fault_log(context.home.root).unlink(missing_ok=True)


def check_hosts(checkup: Checkup) -> Iterator[Finding]:
    """Check each of the agent's connections, and report the hook's faults."""
    context = checkup.context
    record = read_record(context.home)
    if not record.of(context.agent):
        yield Finding("hosts", "advice", "None is connected to this agent.", "skillforge connect HOST")
    elif not record.is_at(context.home):
        yield _finding("hosts", home_has_moved(record))
    else:
        for connection in record.of(context.agent):
            yield from _check_host(context, record, connection)
    log = fault_log(context.home.root)
    if log.exists() and (faults := log.read_text("utf-8", "replace").splitlines()):
        text = f"{count(len(faults), 'fault')} in {log}. The last: {faults[-1]}"
        yield Finding("hook", "problem", text, f"Remove its cause; then `{Repairable.fix}` clears the log.")


def _check_host(context: Context, record: Record, connection: Connection) -> Iterator[Finding]:
    host, links = host_named(connection.host), Links(record, connection)
    problems = [*link_problems(record, connection), *host_has_moved(connection), *shadows(record, connection)]
    if not problems and links.worktree.is_dir():
        yield Finding(host.name, "ok", f"{count(len(links.ours()), 'skill')} in {links.folder}")
    if blocked := [str(path) for parts in links.parts() for path in parts.blocked(links.ours())]:
        text = f"Your own {', '.join(blocked)} is used in place of the subagent or command that a skill has."
        yield Finding(host.name, "advice", text, "Move it away, if you want the skill's.")
    problems += _hook_problems(record, connection) if connection.hooks else []
    yield from (_finding(host.name, problem) for problem in problems)
    notes = [*overlaps(record, connection), *unwritten(context.home.root, connection)]
    yield from (Finding(host.name, "advice", note.text, note.hint) for note in notes)
    if links.folder.is_dir() and wiring.lacks_remember_skill(links, record.home):
        text = f'The skill for "remember this" is missing from {links.folder}, or out of date.'
        yield Finding(host.name, "advice", text, Repairable.fix)
    if host.hooks and not connection.hooks:
        text = "It was connected without hooks, so it gets no memory and no stall guard."
        yield Finding(host.name, "advice", text, command_for(connection, "connect"))
    elif host.hooks:
        if fired := _last_fired(context.home.root, host.name, host.hooks):
            yield Finding(host.name, "ok", f"Hooks last fired: {', '.join(fired)}")
        else:
            yield Finding(host.name, "advice", "Its hooks have never fired.", host.hooks.first_run)
        yield from (Finding(host.name, "advice", *advice) for advice in host.hooks.advice(connection.hooks))
    yield from _check_listing(context, host)


def _finding(topic: str, problem: Problem) -> Finding:
    return (Repairable if problem.is_mendable else Finding)(topic, "problem", problem.text, problem.fix)


def _hook_problems(record: Record, connection: Connection) -> Iterator[Problem]:
    try:
        settings = wiring.hooked(record, connection, record.home)
    except SkillforgeError as error:
        yield Problem(error.message, error.hint)
        return
    if settings.is_changed:
        yield Problem.mendable(f"The hooks in {connection.hooks} are missing or out of date.")
    values = settings.settings if isinstance(settings, HookSettings) else {}
    switches = values.get("hooksConfig")
    if values.get("disableAllHooks") or (isinstance(switches, dict) and switches.get("enabled") is False):
        yield Problem(
            f"{connection.hooks} turns all hooks off.", "Remove disableAllHooks or hooksConfig.enabled."
        )
    program = shlex.split(hook_command(connection.host, record.home))[0]
    try:
        fault = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stderr
    except OSError as error:
        fault = str(error)
    if fault:
        yield Problem(
            f"{program} does not run: {one_line(fault.splitlines()[-1])}", "Install skillforge again."
        )


def _last_fired(home: Path, host: str, hooks: Hooks) -> list[str]:
    """Say how long ago each hook ran, for those that ever have."""
    paths = {event: Live(home).fired(host, event) for event in hooks.moments}
    return [
        f"{event} {_ago(os.path.getmtime(path))}" for event, path in paths.items() if os.path.exists(path)
    ]


def _check_listing(context: Context, host: Host) -> Iterator[Finding]:
    if not context.store.exists():
        return
    skills = list_skills(context)
    size = sum(len(skill.name) + len(skill.description) for skill in skills if not skill.disabled)
    if 0 < host.listing_characters < size:
        text = (
            f"Names and descriptions come to {size:,} characters. {host.title} has room for about "
            f"{host.listing_characters:,}, and drops or shortens the rest."
        )
        fix = "`skillforge stats` shows what goes unused; `skillforge disable NAME` hides it."
        yield Finding(host.name, "advice", text, fix)


def _ago(then: float) -> str:
    minutes = max(0, int(time.time() - then) // 60)
    if minutes < 120:
        return f"{minutes} min ago"
    return f"{minutes // 60} h ago" if minutes < 2880 else f"{minutes // 1440} days ago"
