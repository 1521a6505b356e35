"""Look at skills without changing them: `show`, `read`, `path`, `check` and `search`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.state import open_state
from skillforge.library import layout, usage
from skillforge.library.catalogue import Skill, describe, list_skills
from skillforge.library.context import Context
from skillforge.library.history.timeline import Timeline
from skillforge.library.revision import Revision
from skillforge.skill.validate import problems
from skillforge.store.message import iso_time


@dataclass(frozen=True)
class Details(Skill):
    path: str
    source: str | None
    held_because: str | None
    files: list[str]
    problems: list[str]
    createdAt: str | None
    updatedAt: str | None
    patchCount: int
    lastUsedAt: str | None
    text: str
    rules: list[str] = field(default_factory=list)  # that one project has for it


@dataclass(frozen=True)
class Problem:
    skill: str
    problem: str


def show(context: Context, revision: Revision, name: str) -> Details:
    name = revision.existing(name)
    skill, folder = describe(revision, name), revision.folder(name)
    commits = Timeline(revision, name).changes(with_upstream=True)
    patches = [commit for commit in commits[:-1] if commit.op not in ("vendor", "merge", "fork")]
    with open_state(context.home, usage.SCHEMA) as state:
        last_used = usage.last_used(state, context.agent).get(name)
    return Details(
        **vars(skill),
        path=str(context.home.worktree(context.agent) / layout.SKILLS / name),
        source=revision.base(name).record.source if skill.bundle else None,
        held_because=revision.held_because(name) or None,
        files=list(folder),
        problems=problems(name, folder),
        createdAt=iso_time(commits[-1].time),
        updatedAt=iso_time(commits[0].time),
        patchCount=len(patches),
        lastUsedAt=iso_time(last_used) if last_used else None,
        text=revision.text(name),
    )


def read(context: Context, revision: Revision, name: str, file: str | None = None) -> str:
    """A skill's SKILL.md, or another of its files, for an agent to follow. It counts as a use."""
    text = revision.text(name)
    if file is not None:
        folder = revision.folder(name)
        if file not in folder:
            raise unknown(f"file in {name}", file, list(folder), f"skillforge show {name}")
        if folder[file].is_binary:
            raise SkillforgeError(f"{file} is not text.", f"`skillforge path {name}` prints its folder.")
        text = folder[file].text
    with open_state(context.home, usage.SCHEMA) as state:
        usage.record_use(state, context.agent, name, context.clock())
    return text


def path(context: Context, name: str | None = None) -> Path:
    """The agent's worktree, or one skill's folder in it."""
    worktree = context.store.worktree(context.agent)
    if not worktree.is_attached():
        context.store.ready(context.agent)
    return (
        worktree.path if name is None else worktree.path / layout.SKILLS / context.revision().existing(name)
    )


def check(context: Context, test_problems: Callable[[Revision], Iterable[Problem]]) -> list[Problem]:
    """Commit hand edits, run the preservation gate, and say what a host might not load, or no trial run."""
    if not context.store.exists():
        return []
    revision = context.write(Revision.of)
    context.name_left_alone()
    found = [
        Problem(name, problem)
        for name in revision.tree.children(layout.SKILLS)
        for problem in problems(name, revision.main_only(name))
    ]
    return [*found, *test_problems(revision)] if revision.tree.entry(layout.TESTS) else found


def search(context: Context, query: str) -> list[Skill]:
    """The enabled skills that share words with the query. Names and descriptions count the most."""
    from skillforge.skill.similarity import nearest_skill  # YAML is slow to import

    def likeness(text: str) -> float:
        nearest = nearest_skill(query, {"": text})
        return nearest.score if nearest else 0

    skills = [skill for skill in list_skills(context) if not skill.disabled]
    if not skills:
        return []
    revision = context.revision()
    scores = {
        one: 2 * likeness(f"{one.name.replace('-', ' ')} {one.description}")
        + likeness(revision.text(one.name))
        for one in skills
    }
    return sorted(filter(scores.get, skills), key=lambda skill: -scores[skill])
