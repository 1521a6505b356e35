"""The list of an agent's skills. It is cached, so that listing an unchanged library loads no git library."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from skillforge.core.files import write_atomically
from skillforge.library import layout
from skillforge.library.context import Context

if TYPE_CHECKING:
    from skillforge.library.revision import Revision

_CACHE_FORMAT = 2


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    state: Literal["vendored", "fork", "own"]
    bundle: str | None
    held: bool
    quarantined: bool  # a copy of it waits in quarantine
    pinned: bool
    disabled: bool
    version: str  # the id of its folder's tree
    project: str | None  # that it belongs to; None if it is shared


def describe(revision: "Revision", name: str, description: str | None = None) -> Skill:
    if description is None:
        from skillforge.skill.header import read_header  # YAML is slow to import

        description = read_header(revision.text(name)).text("description")
    state, entry = revision.state(name), revision.entry(name)
    return Skill(
        name,
        description,
        state,
        None if state == "own" else revision.base(name).bundle,
        bool(revision.held_because(name)),
        revision.is_quarantined(name),
        revision.is_pinned(name),
        revision.is_disabled(name),
        entry.id if entry else "",
        layout.project_of(revision.tree, name) or None,
    )


def list_skills(context: Context) -> list[Skill]:
    """The skills as the worktree has them now: from the cache, if it is clean and no branch has moved."""
    if not context.store.exists():
        return []
    key, cached = _read_cache(context)
    if key and key == context.store.state_key(context.agent):
        return cached
    return skills_of(context, context.revision())


def skills_of(context: Context, revision: "Revision") -> list[Skill]:
    """The skills of a revision that is already read. Descriptions are parsed only for changed skills."""
    key, (cached_key, cached) = f"{revision.commit} {revision.vendor}", _read_cache(context)
    if key == cached_key:
        return cached
    descriptions = {skill.version: skill.description for skill in cached}
    skills = [
        describe(revision, name, descriptions.get(entry.id))
        for name, entry in sorted(revision.tree.children(layout.SKILLS).items())
        if entry.id in descriptions or revision.has(name)
    ]
    with suppress(OSError):
        rows = [list(vars(skill).values()) for skill in skills]
        write_atomically(_cache_path(context), json.dumps([_CACHE_FORMAT, key, rows]).encode())
    return skills


def _read_cache(context: Context) -> tuple[str | None, list[Skill]]:
    with suppress(OSError, ValueError, TypeError):
        version, key, rows = json.loads(_cache_path(context).read_bytes())
        if version == _CACHE_FORMAT:
            return key, [Skill(*row) for row in rows]
    return None, []


def _cache_path(context: Context) -> Path:
    return context.home.cache / f"{context.agent}.catalogue.json"
