"""Which skills a folder of links gets, when a person has chosen some. The start hook imports this."""

from collections.abc import Iterator
from pathlib import Path

from skillforge.core.home import Home
from skillforge.hosts.connections import Connection, Record, Subset
from skillforge.learn.project import Project, find_project
from skillforge.learn.scope import WorktreeFiles


def members(subset: Subset, worktree: Path) -> set[str]:
    """The skills that were named, and those that the named bundles have now."""
    if not subset.bundles:
        return set(subset.skills)
    from skillforge.library.records import fork_names, parse_fork, read_bundles  # slow to import

    files = WorktreeFiles(worktree)
    owners = {skill: name for name, bundle in read_bundles(files).items() for skill in bundle.skills}
    for name in fork_names(files):
        # A fork may be held under a name that its bundle has dropped, or outlive its original.
        fork = parse_fork(files, name)
        owners[name] = "" if fork.own else owners.get(name, fork.bundle)
    return {*subset.skills, *(name for name, bundle in owners.items() if bundle in subset.bundles)}


def kept_from(record: Record, agent: str, project: Project | None) -> set[str]:
    """The skills that other projects keep to themselves, unless this one chose them too."""
    theirs, ours = set[str](), set[str]()
    for connection, subset in _of_projects(record, agent):
        is_here = project and project.owns(find_project(connection.project).name)
        if is_here or subset.exclusive:
            (ours if is_here else theirs).update(members(subset, Home(record.home).worktree(agent)))
    return theirs - ours


def _of_projects(record: Record, agent: str) -> Iterator[tuple[Connection, Subset]]:
    for connection in record.folders(agent):
        if connection.project and (subset := record.subsets.get(connection.skills)):
            yield connection, subset
