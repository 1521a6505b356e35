"""Every lesson that was committed, proposed or refused, with the words that it rests on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from skillforge.learn.fate import Fate
from skillforge.learn.unkept import fate_of, read_unkept
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.history.revert import undone
from skillforge.library.memos import MEMOS
from skillforge.library.proposals import Filed, Queue
from skillforge.library.revision import Revision
from skillforge.store.message import Commit
from skillforge.text.markdown import without_marker
from skillforge.text.words import fold


class Outcome(NamedTuple):
    turn: str  # empty if it cites none
    quote: str
    lesson: str
    time: float
    run: str
    is_refusal: bool
    fate: Callable[[], Fate]  # it reads history, so it is called only for what is shown

    def overtakes(self, other: "Outcome") -> bool:
        """Whether a later run made something of words that were passed over, or kept a refused lesson."""
        if not other.is_refusal or self.run == other.run or self.time < int(other.time):  # git has seconds
            return False
        if not other.lesson:
            return bool(self.lesson)
        # A subject is a label, a colon and as much of the lesson as fits.
        start = fold(self.lesson.partition(": ")[2]).rstrip(".…")
        return not self.is_refusal and bool(start) and fold(other.lesson).startswith(start)


def list_outcomes(context: Context, revision: Revision | None) -> list[Outcome]:
    """The commits, then the proposals, then the refusals. Git has the first two, on every machine."""
    found = []
    if revision:
        commits = revision.own_commits("^Op: (reflect|edit)$")
        found += [_outcome(commit, partial(_committed, revision, commit)) for commit in commits]
        found += [
            _outcome(filed.commit, partial(_proposed, filed, filed.commit))
            for filed in Queue(context, revision).all()
            if filed.commit and (filed.verdict != "approved" or (filed.change and filed.change.checkouts))
        ]
    return found + [
        Outcome(one.turn, one.said, one.lesson, one.time, one.run, True, partial(fate_of, one, revision))
        for one in read_unkept(context)
    ]


def _outcome(commit: Commit, fate: Callable[[], Fate]) -> Outcome:
    run = commit.trailers.get("Run", "")
    return Outcome(commit.turn, commit.quote, commit.subject, commit.time, run, False, fate)


def _described(commit: Commit, paths: list[str]) -> Fate:
    targets = [*commit.skills, *(kind for kind, memo in MEMOS.items() if memo.path in paths)]
    targets += ["instructions" for path in paths if layout.is_in(path, layout.WORKSPACE)]
    return Fate(
        "learned",
        " ".join(commit.reasons.split()),
        "",
        turn=commit.turn,
        target=next(iter(targets), ""),
        lesson=commit.subject,
        run=commit.trailers.get("Run"),
        verified=commit.trailers.get("Verified"),
        trial=commit.trailers.get("Trial"),
    )


def _proposed(filed: Filed, commit: Commit) -> Fate:
    fate = replace(_described(commit, filed.change.paths if filed.change else []), proposal=filed.id)
    if not filed.closing:
        hint = f"`skillforge proposals show {filed.id}` shows it, for you to approve or reject."
        return replace(fate, state="proposed", reason=f"It waits for your approval. {fate.reason}", hint=hint)
    if filed.verdict == "approved":  # for a project, so the library has no commit with the lesson
        hint = f"`skillforge proposals show {filed.id}` shows it."
        return replace(fate, reason=f"{fate.reason} {filed.closing.reasons}", hint=hint)
    hint = f"`skillforge proposals approve --reopen {filed.id}` applies it after all."
    if filed.verdict == "expired":
        return replace(fate, state="expired", reason="Nobody approved it in time.", hint=hint)
    reason = f"It was proposed, and rejected in {filed.closing.id[:7]}. {filed.closing.reasons}"
    return replace(fate, state="rejected", reason=reason.strip(), hint=hint)


def _committed(revision: Revision, commit: Commit) -> Fate:
    then = revision.at(commit.id)
    paths = revision.at(commit.parents[0]).tree.changed_paths(then.tree)
    fate, gone = replace(_described(commit, paths), commit=commit.id), undone(revision)
    if commit.id in gone:
        revert = next(
            one
            for one in revision.own_commits("^This reverts commit ")
            if one.id not in gone and any(map(commit.id.startswith, one.reverts))
        )
        reason = f"It was learned, and then undone by {revert.id[:7]}. {revert.reasons}"
        hint = f"`skillforge revert {revert.id[:7]}` brings it back."
        return replace(fate, state="reverted", reason=" ".join(reason.split()), hint=hint)
    renames = {name: revision.name_of(name, then) for name in commit.skills}
    since, hint = "", f"`skillforge revert {commit.id[:7]}` undoes it."
    name = next(iter(renames.values()), "")
    if name and not revision.has(name):
        since, hint = f"But {name} has been removed since.", f"`skillforge restore {name}` brings it back."
    elif name and revision.is_disabled(name):
        since, hint = f"But {name} is disabled.", f"`skillforge enable {name}` shows it to hosts again."
    elif not _still_stands(revision, commit, paths, renames):
        since = "But a later change has reworded or removed it."
        hint = f"`{f'skillforge log {name}'.rstrip()}` lists the later changes."
    return replace(fate, reason=f"{fate.reason} {since}".strip(), hint=hint)


def _still_stands(revision: Revision, commit: Commit, paths: list[str], renames: dict[str, str]) -> bool:
    """Whether any line that the commit added, other than a heading, is still there."""
    added, now = set(), set()
    for path in (path for path in paths if not layout.is_in(path, *layout.RECORDS, layout.TESTS)):
        added |= _lines(revision.at(commit.id), path) - _lines(revision.at(commit.parents[0]), path)
        for old, new in renames.items():
            path = path.replace(f"{layout.skill_path(old)}/", f"{layout.skill_path(new)}/", 1)
        now |= _lines(revision, path)
    return not added or not added.isdisjoint(now)


def _lines(revision: Revision, path: str) -> set[str]:
    lines = revision.tree.text(path).splitlines()
    return {without_marker(line) for line in lines if line.strip() and not line.startswith("#")}
