"""Take one lesson, or one skill, from another agent's branch."""

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.paths import is_name
from skillforge.library import forks, layout, skills
from skillforge.library.agents import known_agent
from skillforge.library.context import Context
from skillforge.library.editing import Done
from skillforge.library.forks import Changes
from skillforge.library.history.revert import find_commit
from skillforge.library.history.timeline import Timeline
from skillforge.library.history.undo import is_update
from skillforge.library.proposed import Proposed
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import check_tests, merge_tests, tests_in
from skillforge.store.history import log, merge_bases
from skillforge.store.message import Message
from skillforge.store.objects import Entry
from skillforge.store.transaction import Transaction


def take(context: Context, what: str, agent: str, dry_run: bool = False) -> Done:
    """Take a skill, by its name, or one lesson, by its commit, from another agent."""
    agent = known_agent(context, agent)
    if agent == context.agent:
        raise SkillforgeError(f"{agent} is this agent.", "Name the one that receives with --agent.")
    other = Revision.of(context.store.draft(agent, keep=not dry_run))
    is_skill = is_name(what) and other.has(what)
    if not (is_skill or other.objects.resolve(what)):
        raise unknown(f"skill or commit in {agent}", what, other.names(), f"skillforge --agent {agent} log")

    def build(transaction: Transaction) -> str:
        return (_take_skill if is_skill else _take_lesson)(transaction, other, agent, what)

    return Done.of(context, what, context.write(build, dry_run))


def _take_lesson(transaction: Transaction, other: Revision, agent: str, ref: str) -> str:
    commit = find_commit(other, ref)
    if len(commit.parents) > 1 or is_update(other, commit):
        raise SkillforgeError(f"{commit.id[:10]} is a merge or an update, not a lesson.")
    change = Proposed(other.at(commit.parents[0]), other.at(commit.id))
    if any(layout.is_in(path, layout.WORKSPACE) for path in change.paths) or change.fault():
        raise SkillforgeError(f"{commit.id[:10]} is not a change to skills, tests or memory.")
    trailers = {key: value for key, value in commit.trailers.items() if key in ("Evidence", "Model")}
    why = f"Taken from the agent {agent}, where it is {commit.id[:10]}, by {commit.actor}."
    return change.apply(
        transaction, Message(commit.subject, "edit", why=why, quote=commit.quote, trailers=trailers)
    )


def _take_skill(transaction: Transaction, other: Revision, agent: str, name: str) -> str:
    """Copy the skill, or merge the other agent's changes into ours. Its tests come too."""
    revision, theirs = Revision.of(transaction), other.folder(name)
    why = f"As the agent {agent} has it at {other.commit[:10]}."
    if not revision.has(name):
        tests = _taken_tests(revision, other, name, None)
        skills.create(transaction, name, theirs, Message(f"Take {name} from {agent}", "create", why=why))
        return transaction.amend(tests)
    common = _common_commit(revision, other, name) if other.state(name) == "own" else None
    base = Timeline(other, name).folder_at(common) if common else other.base(name).folder
    paths = [side.base(name).path for side in (revision, other)]
    merge = forks.merge_versions(base, revision.folder(name), theirs, paths)
    if not merge.clean:
        raise SkillforgeError(
            f"The two agents' versions of {name} conflict ({forks.describe_conflicts(merge)}).",
            f"Take single lessons: `skillforge --agent {agent} log {name}` lists them.",
        )
    tests = _taken_tests(revision, other, name, common)
    message = Message(f"Take {agent}'s changes to {name}", "edit", (name,), why)
    if merge.files != revision.folder(name) and forks.differs_from(other.base(name), theirs):
        skills.write(transaction, name, merge.files, message)
        return transaction.amend(tests)
    if not tests:
        raise SkillforgeError(f"{agent} has no change to {name} that this agent lacks.")
    return transaction.commit(tests, message)


def _taken_tests(revision: Revision, other: Revision, name: str, common: str | None) -> Changes:
    """Merge the other agent's tests into ours. Of two versions, one that both have had is the older."""
    folder = layout.tests_path(name)
    ours, theirs = tests_in(revision.tree, name), tests_in(other.tree, name)
    base = tests_in(other.at(common).tree, name) if common else {}
    for path in ours.keys() & theirs.keys():
        for entry, side in ((theirs[path], revision), (ours[path], other)):
            if ours[path] != theirs[path] and _has_had(side, f"{folder}/{path}", entry):
                base[path] = entry
    merged = merge_tests(base, ours, theirs)
    changed = {
        f"{folder}/{path}": merged.get(path) for path in ours | merged if ours.get(path) != merged.get(path)
    }
    check_tests(revision.tree, {path: other.objects.read(entry) for path, entry in changed.items() if entry})
    return {**changed}


def _has_had(side: Revision, path: str, entry: Entry) -> bool:
    commits = log(side.objects.path, side.commit, paths=[path])
    return any(side.at(commit.id).tree.entry(path) == entry for commit in commits)


def _common_commit(revision: Revision, other: Revision, name: str) -> str:
    """Where `other` has the version of an own skill that either agent last took, or that both began with."""
    ours, theirs = (Timeline(side, name) for side in (revision, other))
    had = {revision.at(commit.id).entry(name) for commit in ours.changes()}
    shared = (commit.id for commit in theirs.changes() if other.at(commit.id).entry(name) in had)
    return next(shared, merge_bases(revision.objects.path, revision.commit, other.commit)[0])
