"""What a host loads in a project besides, or in place of, what the project was given."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skillforge.connect.links import Links, skills_at
from skillforge.connect.problems import command_for
from skillforge.connect.project import other_worktrees
from skillforge.hosts import Host
from skillforge.hosts.connections import Connection, Record, read_record
from skillforge.hosts.registry import HOSTS, host_named, locate
from skillforge.learn.project import find_project
from skillforge.library.context import Context, Note
from skillforge.library.project.checkout import find_root

_SHARED_FOLDER = ".agents/skills"  # where a project commits its skills, whichever hosts read it


def status_notes(context: Context) -> list[Note]:
    """Name the shadowed skills of the current folder's project, and of those that are connected."""
    record = read_record(context.home)
    notes = [
        note
        for one in record.of(context.agent)
        if one.project
        for _, note in _shadowed_in(Path(one.project), record, host_named(one.host))
    ]
    with suppress(FileNotFoundError):  # the current folder may have been deleted
        for root in dict.fromkeys([find_root("."), find_project(".").root]):
            notes += shadows_in(context, root)
    return [note for at, note in enumerate(notes) if note not in notes[:at]]


def shadows_in(context: Context, project: Path) -> list[Note]:
    """Speak of each connected host and, for any other personal folder, of the first that uses it."""
    record, notes, covered = read_record(context.home), [], set[Path]()
    connected = [host_named(one.host) for one in record.of(context.agent)]
    for host in {one.name: one for one in (*connected, *HOSTS.values())}.values():
        folders = {one.resolve() for one in locate(host, host.skills)} - covered
        found = _shadowed_in(project, record, host)
        notes += [note for place, note in found if host in connected or place.parent in folders]
        covered |= folders
    return notes


def overlaps(record: Record, connection: Connection) -> Iterator[Note]:
    """Say where a project's connection does less than it seems to. None of it is a fault."""
    if not os.path.isdir(connection.project):
        return
    yield from _loaded_anyway(record, connection)
    for folder in other_worktrees(Path(connection.project)):
        if not record.find(connection.host, folder):
            subset = record.subsets.get(connection.skills)
            options = subset.options() if subset else []
            yield Note(
                "worktree",
                f"{folder} is another worktree of {connection.project}, and has no links of its own.",
                command_for(replace(connection, project=folder), "connect", *options),
            )


def _loaded_anyway(record: Record, connection: Connection) -> Iterator[Note]:
    host, given = host_named(connection.host), set(Links(record, connection).wanted())
    folders = set(map(str, _read_by(host, connection.project))) - {connection.skills}
    for other in {one.skills: one for one in record.connections if one.skills in folders}.values():
        if extra := [name for name in Links(record, other).wanted() if name not in given]:
            yield Note(
                "subset",
                f"In {connection.project}, {host.title} also loads {', '.join(extra)} from {other.skills}.",
                f"Choose fewer there with --skill or --bundle, or run `{command_for(other, 'disconnect')}`.",
            )


def _shadowed_in(project: Path, record: Record, host: Host) -> Iterator[tuple[Path, Note]]:
    """Name each personal skill that has the name of one that the project itself holds."""
    everywhere, personal = _read_by(host, str(project)), _read_by(host)
    served = {
        links.folder / name
        for links in (Links(record, one) for one in record.connections)
        for name in links.ours()
    }
    own = {
        place.name: place
        for folder in (*everywhere, project / _SHARED_FOLDER)
        for place in skills_at(folder)
        if folder not in personal and place not in served and place.resolve().is_relative_to(project)
    }
    winners = [folder.resolve() for folder in locate(host, host.project_rivals, str(project))]
    for name, theirs in sorted(own.items()):
        found = [folder / name for folder in everywhere if (folder / name).is_dir()]
        yours = [
            place
            for place in found
            if (place.parent in personal or place in served) and place.resolve() != theirs.resolve()
        ]
        for place in yours:
            if yours == found or (place.parent in winners and not host.lists_rivals):
                outcome = "loads yours"
            else:
                outcome = "lists both" if host.lists_rivals else "loads only one of them"
            yield (
                place,
                Note(
                    "shadow",
                    f"Your {name} ({place}) shadows the project's ({theirs}): {host.title} {outcome}.",
                    f"skillforge disable {name}" if place in served else "Rename or remove yours.",
                ),
            )


def _read_by(host: Host, project: str = "") -> list[Path]:
    """The personal folders in which the host looks for skills, and a project's."""
    paths = [*host.skills, *host.project_skills, *host.borrowed_skills]
    paths = [path for path in paths if project or path.startswith(("~", "$"))]
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in locate(host, paths, project)))
