"""`doctor`: run every feature's checks, and check git, the repository and the skills."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from skillforge.core.errors import RepairableError, SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.text import count, one_line
from skillforge.hosts.registry import HOSTS
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.hand_edits import damaged_records, is_emptied
from skillforge.library.revision import Revision
from skillforge.library.status import Question
from skillforge.library.upstream.cautions import describe_dead, run_by_hosts
from skillforge.skill.layout import MAIN, main_text
from skillforge.skill.references import dead_references
from skillforge.skill.relocate import relocate_text
from skillforge.skill.validate import problems
from skillforge.store import damage
from skillforge.store.agents import mend_worktree
from skillforge.store.git import git

_OLDEST_GIT = (2, 34)
_HOST_FOLDERS = {re.escape(folder) for host in HOSTS.values() if host.hooks for folder in host.project_skills}
_HOST_FILE = re.compile(rf"(?:~|\$HOME)/((?:{'|'.join(_HOST_FOLDERS)})/[\w./-]+\.\w+)")


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Literal["ok", "fixed", "advice", "problem"]
    text: str
    fix: str = ""


@dataclass(frozen=True)
class Flaw(Finding):
    """A fault in how one skill is written. A large bundle brings many, so a report may leave some out."""


@dataclass(frozen=True)
class Repairable(Finding):
    """A finding that `doctor --fix` mends."""

    fix: str = "skillforge doctor --fix"


@dataclass
class Checkup:
    """What each check is given."""

    context: Context
    call_model: bool
    revision: Revision | None = None  # set by `check_library`, if the library can be read


Checks = Mapping[str, Callable[[Checkup], Iterable[Finding]]]  # by topic


def doctor(
    context: Context,
    checks: Checks,
    repairs: Sequence[Callable[[Context], None]],
    fix: bool = False,
    call_model: bool = True,
) -> list[Finding]:
    """Run the checks. With `fix`, make the repairs first, and list what they mended."""

    def repair() -> None:
        for step in repairs:
            step(context)

    mended: list[Finding] = []
    if fix and context.store.exists():
        before = _run(checks, Checkup(context, call_model=False))
        mended += _guarded("fix", repair)
        mended += [Finding(one.topic, "fixed", one.text) for one in before if isinstance(one, Repairable)]
    after = _run(checks, Checkup(context, call_model))
    return [one for one in mended if one.text not in {left.text for left in after}] + after


def _run(checks: Checks, checkup: Checkup) -> list[Finding]:
    found = _guarded("git", _check_git)
    if found[0].level == "ok":
        for topic, check in checks.items():
            found += _guarded(topic, partial(check, checkup))
    return found


def _guarded(topic: str, check: Callable[[], Iterable[Finding] | None]) -> list[Finding]:
    """Run a check, and turn its failure into a finding, so that the other checks still run."""
    found: list[Finding] = []
    try:
        found.extend(check() or ())
    except SkillforgeError as error:
        kind = Repairable if isinstance(error, RepairableError) else Finding
        found.append(kind(topic, "problem", error.message, error.hint or "Correct that, and try again."))
    except OSError as error:
        found.append(Finding(topic, "problem", f"{error}.", "Check that path and its permissions."))
    except Exception as error:  # a torn object can make a read fail in any way
        found.append(
            Finding(topic, "problem", f"It could not be checked: {error!r}.", "Mend the rest first.")
        )
    return found


def _check_git() -> Iterator[Finding]:
    version = one_line(git(Path(os.sep), "--version"))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise SkillforgeError(f"{version} is too old.", "Install git 2.34 or later.")
    yield Finding("git", "ok", version)


def repair_library(context: Context) -> None:
    """Make the home private, and rebuild git's indexes and each agent's worktree."""
    context.home.root.chmod(0o700)
    damage.rebuild(context.home)
    with context.store.locked():
        for agent in context.store.agents():
            with suppress(SkillforgeError):  # the findings name it, and the others are still mended
                mend_worktree(context.store, agent)


def check_library(checkup: Checkup, status: Sequence[Question]) -> Iterator[Finding]:
    """Check the repository and the worktrees, and report the lines of `status` that need a person."""
    context = checkup.context
    if not context.store.exists():
        yield Finding("library", "advice", f"There is none in {context.home.root} yet.", "skillforge init")
        return
    # First, since fsck would only say of these faults that something is wrong.
    faults = [
        finding
        for agent in context.store.agents()
        for finding in _guarded("library", partial(_check_worktree, context, agent))
    ]
    if damaged := _guarded("library", partial(damage.check, context.home)):
        yield from faults + damaged
        return
    context.store.vendor()
    if context.store.tip(f"agent/{context.agent}") is None and context.agent in context.store.agents():
        yield from faults
        return
    revision, draft = context.read()
    yield Finding("library", "ok", f"{count(len(revision.names()), 'skill')} in {context.home.root}")
    checkup.revision = revision
    yield from faults
    if context.home.root.stat().st_mode & 0o077:
        yield Repairable("library", "advice", "Other users can read it, conversations included.")
    for note in [note for ask in status for note in ask(context, revision, draft)]:
        if note.topic == "config" or (note.needs_person and note.topic != "link"):
            yield Finding(note.topic, "problem", note.text, note.hint)


def _check_worktree(context: Context, agent: str) -> Iterator[Finding]:
    worktree = context.store.worktree(agent)
    context.store.check_not_lost(agent)
    if not worktree.is_attached():
        yield Repairable("library", "problem", f"The worktree of {agent} is missing or detached.")
        worktree.check_place()
        return
    if worktree.mend_index():
        yield Finding("library", "fixed", f"{worktree.admin / 'index'} was damaged, and is rebuilt.")
    status = worktree.status()
    for path in [] if worktree.obstacle(status) else damaged_records(worktree, status):
        yield Repairable("library", "problem", f"{worktree.path / path} is damaged.")
    if is_emptied(worktree, status):
        yield Repairable("library", "problem", f"The worktree of {agent} has lost its files.")
    if worktree.has_moved():
        yield Repairable("library", "problem", f"Git has an old path for the worktree of {agent}.")


def check_skills(checkup: Checkup) -> Iterator[Finding]:
    """Find the skills that a host would not load, what a host would run, and paths that lead nowhere."""
    context, revision = checkup.context, checkup.revision
    if revision is None:
        return
    worktree = context.store.worktree(context.agent)
    for name in (name for name in revision.tree.children(layout.SKILLS) if not revision.is_disabled(name)):
        folder = worktree.path / layout.SKILLS / name
        fix = f"skillforge edit {name}" if revision.has(name) else f"Add one to {folder}, or delete that."
        for problem in problems(name, revision.main_only(name)):
            yield Flaw("skills", "problem", f"A host may not load {name}: {problem}.", fix)
        for runs in run_by_hosts(revision.folder(name), folder):
            stop = f"A host may run that unasked. `skillforge disable {name}` stops it."
            yield Finding("skills", "advice", f"{name} has {runs}", stop)
        if worktree.is_attached():
            yield from _stale_paths(name, folder, revision.folder(name), revision.base(name).path)


def _stale_paths(name: str, folder: Path, files: Folder, upstream_path: str) -> Iterator[Finding]:
    text = main_text(files)
    if relocate_text(text, upstream_path) != text:
        yield Flaw(
            "skills",
            "advice",
            f"{name} refers to its files by their place upstream ({upstream_path}/).",
            f"skillforge fork {shlex.quote(name)} rewrites those paths.",
        )
    gone = dead_references(name, files, lambda path: os.path.exists(folder.parent / path))
    in_home = dict.fromkeys(_HOST_FILE.findall(text))
    gone += [(MAIN, f"~/{path}") for path in in_home if not (Path.home() / path).exists()]
    if gone:
        yield Flaw(
            "skills", "advice", f"{name} {describe_dead(gone)}.", f"skillforge edit {shlex.quote(name)}"
        )
