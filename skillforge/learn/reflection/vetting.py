"""The checks that a lesson passes before any file is touched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from skillforge.core.config import Config
from skillforge.core.errors import SkillforgeError
from skillforge.learn.memory import MEMOS
from skillforge.learn.reflection.evidence import Evidence, find_evidence
from skillforge.learn.reflection.form import check_form
from skillforge.learn.reflection.grounds import check_grounds
from skillforge.learn.reflection.past import Refusal, check_not_refused
from skillforge.learn.reflection.plan import Lesson
from skillforge.library.shelf import Shelf
from skillforge.observe.turn import Turn


@dataclass(frozen=True)
class Vetting:
    config: Config
    shelf: Shelf
    refused: Sequence[Refusal]
    turns: Sequence[Turn] = ()
    spent: Collection[str] = ()  # turns that have given their lessons already

    def check_words(self, lesson: Lesson) -> None:
        """All that can be checked without a transcript."""
        switch = "learn.facts" if lesson.kind in MEMOS else "learn.skills"
        if lesson.kind != "instructions" and not self.config[switch]:
            raise SkillforgeError(f"{switch} is switched off.")
        check_form(lesson)
        check_not_refused(lesson, self.refused)

    def check(self, lesson: Lesson) -> Evidence:
        self.check_words(lesson)
        evidence = find_evidence(lesson.evidence, self.turns)
        if evidence.turn.id in self.spent:
            raise SkillforgeError("An earlier run has learned from the turn that it quotes.")
        known = self.shelf.text(lesson.skill) if lesson.skill in self.shelf.tree.children("skills") else ""
        check_grounds(lesson, evidence, self.turns, f"{known}\n{lesson.old}")
        return evidence
