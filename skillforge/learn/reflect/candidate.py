"""A lesson on its way through the checks, with all that a check may compare it with."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from skillforge.core.settings import Settings
from skillforge.learn.project import Project, find_project
from skillforge.learn.reflect.evidence import Evidence, find_evidence
from skillforge.learn.reflect.history import Declined
from skillforge.learn.reflect.plan import Lesson
from skillforge.learn.reflect.words import terms
from skillforge.learn.verifier import Verifier
from skillforge.library import layout
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_text
from skillforge.store.message import Commit
from skillforge.text.words import fold
from skillforge.transcripts.turn import Turn

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[。\n]")
_TRIGGER = re.compile(r"^\W*(?:\d+\W+)?(?:when(?:ever)?|if|unless)\b[^,]*,")


@dataclass(frozen=True)
class Candidate:
    lesson: Lesson
    settings: Settings
    revision: Revision
    verifier: Verifier | None = None
    declined: Sequence[Declined] = ()
    recorded: Sequence[Commit] = ()  # the lessons that the agent recorded itself
    turns: Sequence[Turn] = ()  # those that it may quote
    around: Sequence[Turn] = ()  # those and all others that the verifier may be shown, oldest first
    teaching: Collection[str] = ()  # the turns that the listener picked
    spent: Collection[str] = ()  # the turns that have given their lessons already
    kept: Sequence[Lesson] = ()  # those before it in its plan that passed
    other_skills: Mapping[str, str] = field(default_factory=dict)  # texts of those outside the library
    account: str = ""  # the agent's word on what happened, which stands in where there is no transcript
    account_folder: str = ""  # and where it was working

    @cached_property
    def evidence(self) -> Evidence:
        """Where the lesson's quotation stands in the turns. It refuses a lesson that has none."""
        return find_evidence(self.lesson.evidence, self.turns, may_be_short=self.verifier is not None)

    @property
    def folder(self) -> str:
        return self.account_folder if self.account else self.evidence.turn.cwd

    @cached_property
    def project(self) -> Project | None:
        return find_project(self.folder) if self.folder else None

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(f"{self.lesson.wording} {self.lesson.old} {self.lesson.evidence}")

    @cached_property
    def advice(self) -> list[str]:
        """The lesson's new sentences without their triggers, which may name an error or a missing tool."""
        sentences = map(fold, _SENTENCE_END.split(self.lesson.wording))
        return [_TRIGGER.sub("", sentence) for sentence in sentences if sentence not in fold(self.lesson.old)]

    @property
    def skill_text(self) -> str:
        """The text of the skill that the lesson joins, or nothing if there is no such skill."""
        if checkout := self.lesson.checkout:
            return main_text(checkout.read(checkout.place(self.lesson.skill)))
        return (
            self.revision.text(self.lesson.skill)
            if self.lesson.skill in self.revision.tree.children(layout.SKILLS)
            else ""
        )
