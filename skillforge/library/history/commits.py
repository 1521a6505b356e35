"""Read the agent's history, and undo part of it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.paths import checked_name
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.history import blame, search
from skillforge.library.history import revert as reverting
from skillforge.library.history.revert import Reverted, find_commit, is_refusal, revert_run, undone
from skillforge.library.history.timeline import Timeline
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.library.upstream.selection import choices_in, undo_choice
from skillforge.skill.layout import MAIN, main_file
from skillforge.store import history
from skillforge.store.message import Commit, iso_time
from skillforge.store.remote import Seen
from skillforge.store.transaction import Transaction

# What is meant as a commit, even if it names none.
_REVISION = re.compile(r"(?:[0-9a-f]{7,40}|HEAD|@)(?:[~^].*)?$")


@dataclass(frozen=True)
class Change:
    commit: str
    date: str
    subject: str
    op: str
    actor: str
    skills: list[str]
    body: str
    quote: str  # the evidence's words
    evidence: str | None  # its conversation and turn
    run: str | None
    model: str | None
    reverted: bool
    verified: str | None  # the verifier's verdict: follows, doubtful or unanswered
    trial: str | None  # what its test showed: helps, unproved or harms
    person: str | None  # who made it, or whose agent did; only in a synced library
    machine: str | None  # and where
    project: str | None  # if it holds only there

    @property
    def who(self) -> str:
        """The person and the machine, as in "Ana on laptop"."""
        return " ".join(filter(None, [self.person, self.machine and f"on {self.machine}"]))

    @classmethod
    def of(cls, commit: Commit, is_synced: bool, reverted: bool = False) -> Self:
        return cls(
            commit=commit.id,
            date=iso_time(commit.time),
            subject=commit.subject,
            op=commit.op,
            actor=commit.actor,
            skills=commit.skills,
            body=commit.body,
            quote=commit.quote,
            evidence=commit.trailers.get("Evidence"),
            run=commit.trailers.get("Run"),
            model=commit.trailers.get("Model"),
            reverted=reverted,
            verified=commit.trailers.get("Verified"),
            trial=commit.trailers.get("Trial"),
            person=commit.person or None if is_synced else None,
            machine=commit.trailers.get("Machine") if is_synced else None,
            project=commit.trailers.get("Project"),
        )


@dataclass(frozen=True)
class LineOrigin(Change):
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class CommitDiff:
    diffs: list[FileDiff]
    omitted: int  # files past the limit
    revertible: bool  # false for the first commit, and for most that changed no file
    skills: int  # how many it changed, shown or not


def log(context: Context, name: str | None = None, limit: int | None = None, skip: int = 0) -> list[Change]:
    """The agent's commits, newest first. `name` may also be a skill that was removed."""
    if not context.store.exists() and name is None:
        return []
    revision = context.revision()
    committed = revision.at(_tip(context))
    if name is None:
        commits = history.log(revision.objects.path, committed.commit, limit=limit, skip=skip)
    else:
        commits = Timeline(committed, checked_name(name)).everything()[skip:][:limit]
        if not commits:
            revision.existing(name)
    gone, is_synced = undone(committed), _is_synced(context)
    return [Change.of(commit, is_synced, commit.id in gone) for commit in commits]


def find(context: Context, query: search.Query, limit: int, skip: int = 0) -> tuple[list[Change], int]:
    """Some of the commits that match, newest first, and how many do."""
    if not context.store.exists():
        return [], 0
    revision = context.revision()
    committed = revision.at(_tip(context))
    commits = search.matching(committed, query)
    if query.skill and not (commits or search.matching(committed, search.Query(skill=query.skill))):
        revision.existing(query.skill)
    gone, is_synced = undone(committed), _is_synced(context)
    return [Change.of(one, is_synced, one.id in gone) for one in commits[skip:][:limit]], len(commits)


def diff(context: Context, name: str) -> list[FileDiff]:
    """A fork against its base, or an own skill against its first version."""
    revision = context.revision()
    name = revision.existing(name)
    base = revision.base(name).folder
    if revision.state(name) == "own":
        timeline = Timeline(revision, name)
        base = timeline.folder_at(timeline.changes(with_upstream=True)[-1].id)
    return diff_folders(base, revision.folder(name))


def why(context: Context, name: str, text: str) -> list[LineOrigin]:
    """The commit and evidence behind each line that contains `text`. `commit` is empty if none yet."""
    revision = context.revision()
    return _line_origins(context, blame.matching_lines(revision, revision.existing(name), text))


def change(context: Context, commit: str) -> Change:
    """One entry of the log."""
    revision = context.revision()
    found = find_commit(revision, commit, may_be_first=True)
    return Change.of(found, _is_synced(context), found.id in undone(revision))


def patch(
    context: Context, change: Change, most_files: int | None = None, names: Collection[str] = ()
) -> CommitDiff:
    """What a commit changed, from its first parent. Skills come before the records, and tests last.

    With `names`, only in the skill that has or had them.
    """
    objects = context.store.drafts
    parents = objects.commit(change.commit).parents
    trees = objects.tree(parents[0]) if parents else objects.empty_tree(), objects.tree(change.commit)
    paths = sorted(
        trees[0].changed_paths(trees[1]),
        key=lambda path: (not layout.is_in(path, layout.SKILLS), layout.is_in(path, layout.TESTS)),
    )
    revertible = bool(parents and paths) or is_refusal(objects, objects.commit(change.commit))
    skills = len(set(map(layout.skill_of, paths)) - {""})
    if names:
        paths = [path for path in paths if layout.skill_named_by(path) in names or path == RULES.path]
    shown = paths[:most_files]
    old, new = ({path: file for path in shown if (file := tree.file(path))} for tree in trees)
    diffs = sorted(diff_folders(old, new), key=lambda diff: shown.index(diff.path))
    return CommitDiff(diffs, len(paths) - len(shown), revertible, skills)


def origins(context: Context, name: str, file: str | None = None) -> list[LineOrigin]:
    """Every line of SKILL.md, or of `file`, with its commit. `commit` is empty if there is none yet."""
    revision = context.revision()
    name = revision.existing(name)
    folder = revision.folder(name)
    path = file or main_file(folder) or MAIN
    if path not in folder:
        raise unknown(f"file in {name}", path, list(folder), f"skillforge show {name}")
    return [] if folder[path].is_binary else _line_origins(context, blame.every_line(revision, name, path))


def _line_origins(context: Context, origins: list[blame.Origin]) -> list[LineOrigin]:
    tip, is_synced = _tip(context), _is_synced(context)

    @cache
    def change_of(commit: Commit) -> Change:
        if commit.op == "snapshot" and not context.store.objects.is_ancestor(commit.id, tip):
            return replace(Change.of(commit, is_synced), commit="", subject="Not yet committed", body="")
        return Change.of(commit, is_synced)

    return [
        LineOrigin(**vars(change_of(one.commit)), path=one.path, line=one.line, text=one.text)
        for one in origins
    ]


def revert(
    context: Context,
    commit: str | None = None,
    run: str | None = None,
    why: str = "",
    dry_run: bool = False,
    find_by_words: Callable[[str], str] | None = None,
) -> list[Reverted]:
    """Undo one commit, or every commit of a run, and keep all that came later.

    `find_by_words` gives the commit for a text that names none.
    """
    if (commit is None) == (run is None):
        raise SkillforgeError("Give either a commit or a run to revert.")
    context.store.vendor()
    policy = context.policy()
    if commit is None:
        return context.write(lambda tx: revert_run(tx, run or "", policy, why), dry_run)

    # HEAD means the last commit that the user has seen, not a snapshot made just now.
    seen = Revision(context.store.objects, _tip(context), context.store.vendor())
    if find_by_words and not (_REVISION.match(commit) or seen.objects.resolve(commit)):
        commit = find_by_words(commit)
    target = find_commit(seen, commit)
    if choices := choices_in(seen, target):
        return [_revert_choices(context, target, choices, why, dry_run)]
    return context.write(lambda tx: [reverting.revert(tx, target, policy, why)], dry_run)


def _revert_choices(
    context: Context, target: Commit, choices: list[Commit], why: str, dry_run: bool
) -> Reverted:
    """Revert an `add` or a `bundle remove`. It changed `vendor` and every agent, and so does this."""
    from skillforge.library.upstream import bundles  # slow to import, and `log` does without it

    def on_vendor(transaction: Transaction) -> None:
        for choice in choices:
            undo_choice(transaction, choice)

    def on_agent(transaction: Transaction, old_vendor: str, vendor: str) -> Reverted:
        if Revision.of(transaction).merged.commit != old_vendor:
            raise SkillforgeError(
                "The vendor branch has changes that this agent has not merged.",
                "Run `skillforge update` first.",
            )
        transaction.vendor = vendor
        return reverting.revert(
            transaction, target, context.policy(), why, vendor=vendor * (vendor != old_vendor)
        )

    return bundles.write_together(context, on_vendor, on_agent, dry_run)[1]


def _is_synced(context: Context) -> bool:
    return bool(Seen.read(context.home).address)


def _tip(context: Context) -> str:
    """The agent's last commit, without the worktree's edits."""
    return context.store.tip(context.branch) or context.store.vendor()
