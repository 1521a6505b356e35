"""Make, move and remove connections in the record, and find what is wrong with one."""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.text import count
from skillforge.hosts.hook_settings import HookSettings, hook_command
from skillforge.hosts.known import Host, host_named
from skillforge.hosts.links import Links, enabled_skills
from skillforge.hosts.record import Connection, Record
from skillforge.hosts.routing import deepest, is_within


class Trouble(NamedTuple):
    text: str
    fix: str
    is_mendable: bool = False  # by `doctor --fix`


def command_for(connection: Connection, verb: str) -> str:
    agent = ["--agent", connection.agent] * (connection.agent != "default")
    project = ["--project", connection.project] * bool(connection.project)
    return shlex.join(["skillforge", *agent, verb, connection.host, *project])


def find(record: Record, host: str, project: str) -> Connection | None:
    return next((one for one in record.connections if (one.host, one.project) == (host, project)), None)


def planned(record: Record, host: Host, agent: str, project: str, since: float) -> Connection:
    """The connection that there is, or else the one to make."""
    transcripts = list(map(str, host.transcripts))
    if known := find(record, host.name, project):
        if known.agent != agent:
            raise SkillforgeError(
                f"{known.label} is connected to the agent {known.agent}.",
                f"Run `{command_for(known, 'disconnect')}` first, or name a folder with --project.",
            )
        return replace(known, since=min(known.since, since), transcripts=known.transcripts or transcripts)
    taken = {one.skills: one.agent for one in record.connections if one.agent != agent}
    places = [os.path.realpath(place) for place in host.places(Path(project) if project else None)]
    folder = next((place for place in places if place not in taken), None)
    if folder is None:
        raise SkillforgeError(f"{places[0]} holds the links of the agent {taken[places[0]]}.")
    if is_within(folder, os.path.realpath(record.home)):
        raise SkillforgeError(
            f"The skills folder of {host.title} leads into the library ({folder}).",
            "Remove that link. skillforge links each skill, so that it can hide a disabled one.",
        )
    for path in (Path(folder), *([host.hooks.resolve().parent] if host.hooks else [])):
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise SkillforgeError(f"{nearest} is not a folder that you can write to.")
    return Connection(host.name, agent, project, folder, str(host.hooks or ""), transcripts, since)


def hooked(record: Record, connection: Connection, home: str) -> HookSettings:
    settings = HookSettings(Path(connection.hooks), record)
    settings.install(connection.host, hook_command(connection.host, home))
    return settings


def move_here(record: Record, home: Home) -> None:
    """After the library's home has moved, alone or with the user's, point links and hooks at it again."""
    if record.is_at(home):
        return
    if not os.path.isdir(record.user):
        _follow_user(record)
    for connection in record.connections:
        Links(record, connection).unlink()
    record.home = str(home.root)
    mend(record, record.connections)


def attach(record: Record, connection: Connection, copy: bool) -> Links:
    """Record a connection. `mend` then makes it real."""
    known = find(record, connection.host, connection.project)
    record.connections = [*(one for one in record.connections if one is not known), connection]
    links = Links(record, connection)
    # OpenClaw refuses a link that leads out of a project.
    if copy or (connection.host == "openclaw" and connection.project):
        links.served.copying = True
        links.unlink()
    return links


def mend(record: Record, connections: list[Connection]) -> None:
    for connection in connections:
        if not connection.project or os.path.isdir(connection.project):
            Links(record, connection).update()
        if connection.hooks:
            hooked(record, connection, record.home).save()


def detach(record: Record, connection: Connection, kept: list[str], dry_run: bool) -> list[str]:
    """Remove what no other connection needs, and say what that is."""
    others = [one for one in record.connections if one != connection]
    links, settings = Links(record, connection), None
    changes = [f"stop reading {path}" for path in connection.transcripts]
    if connection.hooks and all(one.hooks != connection.hooks for one in others):
        settings = HookSettings(Path(connection.hooks), record)
        settings.uninstall()
        changes += [f"remove skillforge's hooks from {connection.hooks}"] * settings.is_changed
    sharing = [one.host for one in others if one.skills == connection.skills]
    if sharing:
        changes.append(f"keep the links in {links.folder} for {', '.join(sharing)}")
    else:
        changes.append(f"remove {count(len(links.ours()), 'link')} from {links.folder}")
        changes += [f"leave {links.folder / name} as a real folder" for name in kept]
    if not dry_run:
        if settings:
            settings.save()
        if not sharing:
            links.take_down(kept if links.folder.is_dir() else ())
            del record.served[connection.skills]
        record.connections = others
        record.remove_unused()
    return changes


def belongs(record: Record, agent: str, named: list[Path]) -> Callable[[Path, str, float | None], bool]:
    """Whether a conversation is the agent's, and begun since it was connected. All in `named` are."""
    places = [(os.path.realpath(path), one) for one in record.connections for path in one.transcripts]
    exempt = [os.path.realpath(path) for path in named]

    @cache
    def connection_for(log: Path, cwd: str) -> Connection | None:
        return deepest([(one.project, one) for place, one in places if is_within(str(log), place)], cwd)

    def is_ours(log: Path, cwd: str, started: float | None) -> bool:
        if any(is_within(str(log), path) for path in exempt):
            return True
        connection = connection_for(log, cwd)
        if connection is None or connection.agent != agent:
            return False
        # Some logs give their times in whole seconds.
        return (log.stat().st_mtime if started is None else started) >= int(connection.since)

    return is_ours


def _follow_user(record: Record) -> None:
    old, record.user = record.user, str(Path.home())

    def moved(path: str) -> str:
        return record.user + path.removeprefix(old) if is_within(path, old) else path

    for one in record.connections:
        one.project, one.skills, one.hooks = map(moved, (one.project, one.skills, one.hooks))
        one.transcripts = list(map(moved, one.transcripts))
    record.served = {moved(path): served for path, served in record.served.items()}
    record.commands = {moved(path): command for path, command in record.commands.items()}
    record.keys = {moved(path): keys for path, keys in record.keys.items()}
    record.made = list(map(moved, record.made))


def home_has_moved(record: Record) -> Trouble:
    if Home(record.home).repository.exists():
        text = f"This library is a copy: the hosts still use the one in {record.home}."
        return Trouble(text, "skillforge connect HOST moves them all to this one.")
    text = f"The library has moved from {record.home}, where the hosts still look for it."
    return Trouble(text, "skillforge doctor --fix", is_mendable=True)


def descriptions_are_off(connection: Connection) -> Trouble:
    config = Path(connection.hooks).with_name("config.toml")
    return Trouble(
        "Codex lists skills without their descriptions, so it must guess when to use one.",
        f"Put omit_skill_descriptions = false under [features] in {config}.",
    )


def link_troubles(record: Record, connection: Connection) -> Iterator[Trouble]:
    if connection.project and not os.path.isdir(connection.project):
        yield Trouble(f"The project {connection.project} is gone.", command_for(connection, "disconnect"))
        return
    links = Links(record, connection)
    drift = links.drift()
    if drift.foreign:
        are_skills = {place.name for place in links.others()}.issuperset(drift.foreign)
        yield Trouble(
            f"In {links.folder}, something else made or replaced what should be our link, "
            f"so {connection.host} does not get the library's {', '.join(drift.foreign)}.",
            f"{command_for(connection, 'connect')} --adopt"
            if are_skills
            else "Move away what is not a skill.",
        )
    for names, fault in ((drift.missing, "missing"), (drift.surplus, "left over")):
        if names:
            text = f"{count(len(names), 'link')} {fault} in {links.folder}: {', '.join(names)}."
            yield Trouble(text, "skillforge doctor --fix", is_mendable=True)
    for path in links.clashes():
        yield Trouble(
            f"The copy {path} and the library's file were both edited.",
            f"Edit the one in {links.worktree}, and copy it over the other.",
        )


def shadows(record: Record, connection: Connection) -> Iterator[Trouble]:
    links, host = Links(record, connection), host_named(connection.host)
    places = host.rival_places(Path(connection.project) if connection.project else None)
    outcome = "lists {} beside" if host.name == "codex" else "loads {} in place of"
    ours = {Path(one.skills) for one in record.of(connection.agent)}
    for place in (place for place in places if place.resolve() not in ours):
        for name in enabled_skills(links.worktree):
            if (place / name).is_dir() and (place / name).resolve() != links.live(name).resolve():
                yield Trouble(
                    f"{name} is shadowed: {host.title} {outcome.format(place / name)} this agent's.",
                    "Remove that one or, if it is another agent's, disable it there.",
                )
