"""The lessons in history, as `remember` needs them: which one to forget, and which not to learn twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.memory import entries
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.evidence import bare
from skillforge.learn.reflect.history import Declined, change_of
from skillforge.learn.reflect.words import terms
from skillforge.library.context import Context
from skillforge.library.history.revert import undone
from skillforge.library.proposals import Queue
from skillforge.library.revision import Revision
from skillforge.store.message import Commit
from skillforge.text.words import fold, mentions

_MOST_LISTED = 5
_SHORTEST_ID = 7


@dataclass(frozen=True)
class Learned:
    """A lesson's commit, on the agent's branch or in a proposal."""

    revision: Revision
    commit: Commit
    proposal: str = ""

    @cached_property
    def change(self) -> Declined:
        return change_of(self.revision, self.commit)

    @property
    def text(self) -> str:
        """What it added, without the tags of its project."""
        added = [entry.text for entry in entries(self.change.added)] or [self.change.added]
        return "\n".join([*added, *self.change.skills.values()]).strip()


def standing_lessons(revision: Revision, queue: Queue) -> list[Learned]:
    """List the lessons that are in force or wait for approval, newest first."""
    gone = undone(revision)
    found = [
        Learned(revision, one.commit, one.id) for one in queue.waiting()[::-1] if one.commit and one.change
    ]
    found += [
        Learned(revision, commit) for commit in revision.own_commits("^Op: reflect$") if commit.id not in gone
    ]
    return sorted((one for one in found if one.commit.op == "reflect"), key=lambda one: -one.commit.time)


def latest_recorded(lessons: Sequence[Learned], conversation: str) -> Learned:
    """Find the last lesson that the agent recorded: in this conversation, if it recorded any there."""
    recorded = [one for one in lessons if one.commit.actor == "agent"]
    if not recorded:
        raise SkillforgeError("The agent has recorded nothing to forget.", "Give a few of a lesson's words.")
    cited = f"conversation {conversation},"
    return next((one for one in recorded if cited in one.commit.trailers.get("Evidence", "")), recorded[0])


def lesson_with(lessons: Sequence[Learned], words: str) -> Learned:
    """Find the one lesson that has these words, or this id."""
    found = _having(lessons, words)
    replaced = {entry.text for one in found if not one.proposal for entry in entries(one.change.removed)}
    found = [one for one in found if one.text not in replaced] or found
    if not found:
        raise SkillforgeError(
            f"No lesson has the words '{one_line(words, 100)}'.",
            "`skillforge log` lists every change, and `skillforge revert ID` undoes any.",
        )
    if len(found) > 1:
        listed = "; ".join(f'{one.commit.id[:10]} "{one.commit.subject}"' for one in found[:_MOST_LISTED])
        raise SkillforgeError(f"Several lessons have those words: {listed}.", "Give more words, or an id.")
    return found[0]


def commit_with(context: Context, words: str) -> str:
    """Find the commit of the one lesson in force, learned or taught by hand, that has these words."""
    revision = context.revision()
    gone, lessons = undone(revision), standing_lessons(revision, Queue(context, revision))
    lessons += [Learned(revision, one) for one in revision.own_commits("^Op: edit$") if one.id not in gone]
    in_force = [one for one in lessons if not one.proposal]
    found = lesson_with(in_force if _having(in_force, words) else lessons, words)
    if found.proposal:
        raise SkillforgeError(
            f'"{found.commit.subject}" is only proposed, so there is nothing to revert.',
            f"`skillforge proposals reject {found.proposal}` closes it.",
        )
    return found.commit.id


def _having(lessons: Sequence[Learned], words: str) -> list[Learned]:
    phrase, topic = fold(words).strip("\"'.!? "), terms(words)
    return (
        [one for one in lessons if len(phrase) >= _SHORTEST_ID and one.commit.id.startswith(phrase)]
        or [one for one in lessons if phrase and mentions(fold(one.text), phrase)]
        or [one for one in lessons if topic and topic <= terms(f"{one.text} {one.commit.quote}")]
    )


def reverted_before(revision: Revision, moment: float) -> set[str]:
    """Return the commits whose last revert was before this moment."""
    reverts = reversed(revision.own_commits("^This reverts commit "))
    times = {revision.objects.resolve(target): commit.time for commit in reverts for target in commit.reverts}
    return {commit for commit, time in times.items() if commit and time < int(moment)}


def recorded_lessons(revision: Revision, queue: Queue) -> list[Commit]:
    """List the lessons that the agent recorded or proposed, whatever became of them."""
    proposed = [one.commit for one in (*queue.waiting(), *queue.rejected()) if one.commit and one.change]
    commits = [*revision.own_commits("^Actor: agent$"), *proposed]
    return [commit for commit in commits if (commit.actor, commit.op) == ("agent", "reflect")]


def already_recorded(candidate: Candidate) -> str | None:
    """Object to a second lesson from the words that the agent recorded one from, even if that was undone."""
    revision, evidence = candidate.revision, candidate.evidence
    for commit in candidate.recorded:
        if _has_same_source(candidate, commit):
            said = terms(f"{evidence.quote} {commit.quote}")
            if not _differ(terms(candidate.lesson.wording), terms(Learned(revision, commit).text), said):
                return f"The agent recorded a lesson from those words at the time ({commit.id[:7]})."
    return None


def _has_same_source(candidate: Candidate, commit: Commit) -> bool:
    """Whether a commit quotes the lesson's evidence. Words that are said again later are new evidence."""
    evidence = candidate.evidence
    ours, theirs = bare(evidence.quote), bare(commit.quote)
    overlaps = bool(theirs) and (ours in theirs or theirs in ours)
    if commit.turn:
        # A commit may hold only the start of its quotation, or none.
        is_unknown = commit.quote.endswith("…") or not (theirs or candidate.settings.reflect.quote_evidence)
        return commit.turn == evidence.turn.id and bool(overlaps or is_unknown or evidence.call)
    return overlaps and int(evidence.turn.time or 0) <= commit.time


def _differ(ours: frozenset[str], theirs: frozenset[str], said: frozenset[str]) -> bool:
    """Whether two lessons each take words of their own from one message, which then taught two things."""
    return bool(theirs & said - ours) and len(ours & said - theirs) > bool(ours & theirs)
