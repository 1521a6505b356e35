"""What history says of earlier lessons: the turns that they came from, and the ones that a person refused."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.learn.memory import entries
from skillforge.learn.reflection.plan import Lesson
from skillforge.learn.reflection.words import fold, terms
from skillforge.library.proposals import Queue
from skillforge.library.revert import undone
from skillforge.library.shelf import Shelf
from skillforge.skill.layout import is_markdown
from skillforge.skill.sameness import same_rule
from skillforge.skill.similarity import nearest_skill
from skillforge.store.history import log
from skillforge.store.message import Commit

_CITED_TURN = re.compile(r"turn (\w+)$")


class Refusal(NamedTuple):
    how: str  # as in "reverted (1a2b3c4)"
    quote: str
    lines: list[str]  # that it added
    removed: str
    skills: dict[str, str]  # that it created: texts by name


def cited_turns(shelf: Shelf) -> set[str]:
    citations = (commit.trailers.get("Evidence", "") for commit in _commits(shelf, "reflect"))
    return {found[1] for citation in citations if (found := _CITED_TURN.search(citation))}


def refusals(shelf: Shelf, queue: Queue) -> list[Refusal]:
    """Changes that stand reverted, rejected or proposed, and learned skills that a person removed."""
    gone = {name for commit in _commits(shelf, "remove") if not commit.by_machine for name in commit.skills}
    gone -= set(shelf.names())
    removed = [commit for commit in _commits(shelf, "reflect") if gone.intersection(commit.skills)]
    found = [("reverted", commit[:7], shelf.objects.commit(commit)) for commit in sorted(undone(shelf))]
    found += [("removed", commit.skills[0], commit) for commit in removed]
    for how, proposals in (("rejected", queue.rejected()), ("already proposed", queue.waiting())):
        found += [(how, filed.id, filed.commit) for filed in proposals if filed.commit and not filed.damage()]
    return [
        _refusal(shelf, commit, f"{how} ({label})")
        for how, label, commit in found
        if len(commit.parents) == 1 and commit.op in ("reflect", "edit", "create", "snapshot")
    ]


def _commits(shelf: Shelf, op: str) -> list[Commit]:
    return log(shelf.objects.path, shelf.commit, f"^{shelf.vendor}", grep=f"^Op: {op}$")


def _refusal(shelf: Shelf, commit: Commit, how: str) -> Refusal:
    before, after = shelf.at(commit.parents[0]), shelf.at(commit.id)
    created = {name: after.text(name) for name in commit.skills if after.has(name) and not before.has(name)}
    added, removed = [], []
    for path in filter(is_markdown, [] if created else before.tree.changed_paths(after.tree)):
        old, new = (set(side.tree.text(path).splitlines()) for side in (before, after))
        added += [entry.text for line in new - old for entry in entries(line)]
        removed += sorted(old - new)
    return Refusal(how, fold(commit.quote), added, fold("\n".join(removed)), created)


def check_not_refused(lesson: Lesson, refused: Iterable[Refusal]) -> None:
    """Wherever it would go, and however it is worded: a miss costs more here than a false match."""
    for refusal in refused:
        if _repeats(lesson, refusal):
            raise SkillforgeError(f"The same lesson was {refusal.how}.")


def _repeats(lesson: Lesson, refusal: Refusal) -> bool:
    if lesson.kind == "skill" and refusal.skills:
        near = nearest_skill(lesson.wording, refusal.skills)
        return lesson.skill in refusal.skills or bool(near and near.duplicate)
    if lesson.kind == "rewording" and (old := fold(lesson.old)) and old in refusal.removed:
        new = fold(lesson.text)
        if any(new in fold(line) for line in refusal.lines) if new else not refusal.lines:
            return True
    quote = fold(lesson.evidence)
    has_same_source = bool(quote and refusal.quote) and (quote in refusal.quote or refusal.quote in quote)
    lines = [
        entry.text for line in lesson.text.splitlines() if line not in lesson.old for entry in entries(line)
    ]
    return any(
        same_rule(ours, theirs, loosely=True) or (has_same_source and _share_words(ours, theirs))
        for ours in lines
        for theirs in refusal.lines
    )


def _share_words(a: str, b: str) -> bool:
    first, second = terms(a), terms(b)
    return len(first & second) >= max(2, min(len(first), len(second)) / 2)
