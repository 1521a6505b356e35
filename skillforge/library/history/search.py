"""Find changes by their words, skill, project, kind and maker."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from skillforge.core.paths import checked_name
from skillforge.library import layout
from skillforge.library.history.timeline import Timeline
from skillforge.library.revision import Revision
from skillforge.store.history import log
from skillforge.store.message import Commit

PERSON, AUTOMATIC = "person", "automatic"
_MOST_WORDS = 8


class Query(NamedTuple):
    """Each part that is given must hold."""

    words: str = ""
    skill: str = ""
    project: str = ""
    ops: tuple[str, ...] = ()
    who: str = ""  # `PERSON`, `AUTOMATIC`, or a person's or a machine's name
    also: Collection[str] = ()  # commits that count as having one of `ops`


def matching(revision: Revision, query: Query) -> list[Commit]:
    """Newest first. A word may be in the message, or in text that the change added or took away."""
    if query.skill:
        commits = Timeline(revision, checked_name(query.skill)).everything()
    else:
        commits = log(revision.objects.path, revision.commit)
    owned = {name for name in revision.names() if query.project == layout.project_of(revision.tree, name)}
    commits = [
        commit
        for commit in commits
        if (not query.ops or commit.op in query.ops or commit.id in query.also)
        and (not query.who or query.who in _makers(commit))
        and (not query.project or commit.trailers.get("Project") == query.project or owned & {*commit.skills})
    ]
    for word in query.words.replace("\0", " ").split()[:_MOST_WORDS]:
        edited = log(revision.objects.path, revision.commit, f"^{revision.vendor}", changing=word)
        ids, folded = {commit.id for commit in edited}, word.casefold()
        commits = [
            one
            for one in commits
            if one.id in ids or folded in f"{one.subject}\n{one.body}".casefold() or one.id[:7] == word[:7]
        ]
    return commits


def choices(revision: Revision) -> tuple[list[str], list[str]]:
    """The projects, and the people and machines, that a query could name."""
    commits = log(revision.objects.path, revision.commit, f"^{revision.vendor}")
    projects = [layout.project_of(revision.tree, name) for name in revision.names()]
    projects += [commit.trailers.get("Project", "") for commit in commits]
    return _distinct(projects), _distinct(name for commit in commits for name in _makers(commit)[1:])


def _makers(commit: Commit) -> tuple[str, str, str]:
    return AUTOMATIC if commit.is_automatic else PERSON, commit.person, commit.trailers.get("Machine", "")


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(names) - {""})
