"""What can be wrong with a connection's links, and how to mend it."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillforge.connect.links import Links
from skillforge.connect.project import tracked_names
from skillforge.core.home import Home
from skillforge.core.text import count
from skillforge.hosts.connections import Connection, Record, read_record
from skillforge.hosts.registry import host_named, locate
from skillforge.library.context import Context, Note


class Problem(NamedTuple):
    text: str
    fix: str
    is_mendable: bool = False  # by `doctor --fix`

    @classmethod
    def mendable(cls, text: str) -> "Problem":
        return cls(text, "skillforge doctor --fix", is_mendable=True)

    def as_note(self) -> Note:
        return Note("link", self.text, self.fix, needs_person=True)


def status_notes(context: Context) -> list[Note]:
    """Name the agent's connections, and what is wrong with their links."""
    record = read_record(context.home)
    if not (connections := record.of(context.agent)):
        return []
    problems = [problem for one in record.folders(context.agent) for problem in link_problems(record, one)]
    problems += [problem for one in connections for problem in host_has_moved(one)]
    problems = problems if record.is_at(context.home) else [home_has_moved(record)]
    return [
        Note("connected", ", ".join(one.label for one in connections)),
        *(note for one in record.folders(context.agent) for note in _subset_notes(record, one)),
        *map(Problem.as_note, problems),
    ]


def _subset_notes(record: Record, connection: Connection) -> Iterator[Note]:
    if subset := record.subsets.get(connection.skills):
        links = Links(record, connection)
        yield Note("subset", f"{connection.label} gets only {subset}")
        if gone := [name for name in subset.skills if not links.live(name).is_dir()]:
            text = f"{connection.label} chose {', '.join(gone)}, which the library no longer has."
            yield Note("subset", text, command_for(connection, "connect", "--skill", "NAME"))


def command_for(connection: Connection, verb: str, *options: str) -> str:
    """Return the command that connects or disconnects this connection."""
    agent = ["--agent", connection.agent] * (connection.agent != "default")
    project = ["--project", connection.project] * bool(connection.project)
    host = ["--dir"] * os.path.isabs(connection.host) + [connection.host]
    return shlex.join(["skillforge", *agent, verb, *host, *project, *options])


def home_has_moved(record: Record) -> Problem:
    if Home(record.home).repository.exists():
        text = f"This library is a copy: the hosts still use the one in {record.home}."
        return Problem(text, "skillforge connect HOST moves them all to this one.")
    return Problem.mendable(f"The library has moved from {record.home}, where the hosts still look for it.")


def host_has_moved(connection: Connection) -> Iterator[Problem]:
    """Say if this process's variables put the host elsewhere. One that lacks them proves nothing."""
    host = host_named(connection.host)
    if not (variables := [name for name in host.variables if os.environ.get(name)]):
        return
    places = locate(host, host.project_skills if connection.project else host.skills, connection.project)
    expected = locate(
        host, [*([host.hooks.settings] if host.hooks and connection.hooks else []), *host.transcripts]
    )
    known = {os.path.realpath(path) for path in (*connection.transcripts, connection.hooks) if path}
    strays = [path for path in expected if os.path.realpath(path) not in known]
    strays += places[:1] * (connection.skills not in map(os.path.realpath, places))
    if strays:
        yield Problem(
            f"With {' and '.join(variables)} set, {host.title} uses {strays[0]}, which is not connected.",
            f"{command_for(connection, 'disconnect')} && {command_for(connection, 'connect')}",
        )


def link_problems(record: Record, connection: Connection) -> Iterator[Problem]:
    if connection.project and not os.path.isdir(connection.project):
        yield Problem(f"The project {connection.project} is gone.", command_for(connection, "disconnect"))
        return
    links = Links(record, connection)
    drift = links.drift()
    if foreign := uncommitted(connection, drift.foreign):
        are_skills = {place.name for place in links.others()}.issuperset(foreign)
        yield Problem(
            f"In {links.folder}, something else made or replaced what should be our link, "
            f"so {connection.host} does not get the library's {', '.join(foreign)}.",
            f"{command_for(connection, 'connect')} --adopt"
            if are_skills
            else "Move away what is not a skill.",
        )
    for names, fault in ((drift.missing, "missing"), (drift.surplus, "left over")):
        if names:
            text = f"{count(len(names), 'link')} {fault} in {links.folder}: {', '.join(names)}."
            yield Problem.mendable(text)
    for path in links.clashes():
        yield Problem(
            f"The copy {path} and the library's file were both edited.",
            f"Edit the one in {links.worktree}, and copy it over the other.",
        )


def uncommitted(connection: Connection, names: list[str]) -> list[str]:
    """Leave out the skills that the project has committed. They are the team's, and take no link's place."""
    if not (connection.project and names):
        return names
    tracked = tracked_names(Path(connection.project), Path(connection.skills))
    return [name for name in names if name not in tracked]


def shadows(record: Record, connection: Connection) -> Iterator[Problem]:
    """Find the skills elsewhere that the host loads in place of the agent's, or as well."""
    links, host = Links(record, connection), host_named(connection.host)
    places = locate(host, host.project_rivals if connection.project else host.rivals, connection.project)
    outcome = "lists {} beside" if host.lists_rivals else "loads {} in place of"
    ours = {Path(one.skills) for one in record.of(connection.agent)}
    for place in (place for place in places if place.resolve() not in ours):
        for name in links.wanted():
            if (place / name).is_dir() and (place / name).resolve() != links.live(name).resolve():
                yield Problem(
                    f"{name} is shadowed: {host.title} {outcome.format(place / name)} this agent's.",
                    "Remove that one or, if it is another agent's, disable it there.",
                )
