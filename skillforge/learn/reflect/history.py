"""What history says of earlier lessons: the turns that they came from, and which a person declined."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from skillforge.library.history.revert import undone
from skillforge.library.proposals import Queue
from skillforge.library.revision import Revision
from skillforge.skill.layout import is_markdown
from skillforge.store.message import Commit
from skillforge.text.markdown import without_marker
from skillforge.text.words import fold
from skillforge.transcripts.turn import Turn

NO_MODEL = "none (a saved plan)"


class Declined(NamedTuple):
    """A change that must not be learned again."""

    how: str  # as in "reverted"
    label: str  # of its commit, proposal or skill
    quote: str
    added: str  # lines
    removed: str
    skills: dict[str, str]  # that it created: texts by name
    commit: str = ""


def spent_turns(revision: Revision, turns: Sequence[Turn]) -> set[str]:
    """Return the ids of the turns that a model has drawn a lesson from, and that have not gone on since."""
    cited = {
        commit.turn: commit.time
        for commit in reversed(revision.own_commits("^Op: reflect$"))
        if commit.actor == "reflection" and commit.trailers.get("Model") != NO_MODEL
    }
    return {turn.id for turn in turns if turn.id in cited and int(turn.ended or 0) <= cited[turn.id]}


def declined_changes(revision: Revision, queue: Queue) -> list[Declined]:
    """List the changes that stand reverted, rejected or proposed, and the learned skills a person removed."""
    by_people = (commit for commit in revision.own_commits("^Op: remove$") if not commit.is_automatic)
    gone = {name for commit in by_people for name in commit.skills} - set(revision.names())
    removed = [commit for commit in revision.own_commits("^Op: reflect$") if gone.intersection(commit.skills)]
    found = [("reverted", commit[:7], revision.objects.commit(commit)) for commit in sorted(undone(revision))]
    found += [("removed", commit.skills[0], commit) for commit in removed]
    for how, proposals in (("rejected", queue.rejected()), ("already proposed", queue.waiting())):
        found += [(how, filed.id, filed.commit) for filed in proposals if filed.commit and not filed.damage()]
    return [
        change_of(revision, commit, how, label)
        for how, label, commit in found
        if len(commit.parents) == 1 and commit.op in ("reflect", "edit", "create", "snapshot")
    ]


def change_of(revision: Revision, commit: Commit, how: str = "", label: str = "") -> Declined:
    before, after = revision.at(commit.parents[0]), revision.at(commit.id)
    created = {name: after.text(name) for name in commit.skills if after.has(name) and not before.has(name)}
    added, removed = [], []
    for path in filter(is_markdown, [] if created else before.tree.changed_paths(after.tree)):
        old, new = (side.tree.text(path).splitlines() for side in (before, after))
        added += new_lines(new, old)
        removed += new_lines(old, new)
    return Declined(how, label, fold(commit.quote), "\n".join(added), "\n".join(removed), created, commit.id)


def new_lines(lines: list[str], others: list[str]) -> list[str]:
    """Return the lines that the others lack. One that was only renumbered is not among them."""
    fresh = Counter(map(without_marker, lines)) - Counter(map(without_marker, others))
    return [line for line in lines if without_marker(line) in fresh]
