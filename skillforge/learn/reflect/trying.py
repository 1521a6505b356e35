"""Take one verified lesson through the gate. If it fails its own test, it gets one rewording."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.gate import Trial, try_lesson
from skillforge.learn.prove.trials import Result, Trials
from skillforge.learn.reflect.plan import Lesson
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.model import require_model
from skillforge.store.transaction import Transaction

Write = Callable[[Transaction, Lesson], str]


class Reworded(BaseModel):
    text: str


@dataclass
class Gate:
    context: Context
    trials: Trials | None
    draft: Transaction  # has the lessons of this plan that are going live

    def admit(self, lesson: Lesson, write: Write, recheck: Callable[[Lesson], Lesson]) -> Lesson:
        """Return the lesson with its trial, and with a doubt if it harms. `recheck` verifies a rewording."""
        lesson = replace(lesson, trial=self._try(lesson, write))
        if (failure := lesson.trial.own_failure) and lesson.kind != "skill" and not lesson.doubt:
            with suppress(SkillforgeError):  # the person's lesson stands, whatever becomes of its rewording
                other = recheck(replace(lesson, text=self._reword(lesson, failure), trial=Trial()))
                if not other.doubt and (trial := self._try(other, write)).word == "helps":
                    reason = f"It was reworded, since its first wording failed. {trial.reason}"
                    lesson = replace(other, trial=trial._replace(reason=reason))
        if lesson.trial.word == "harms":
            lesson = lesson.doubted("The gate found that it harms.")
        if not lesson.needs_review:
            with suppress(SkillforgeError):
                write(self.draft, lesson)
        return lesson

    def _try(self, lesson: Lesson, write: Write) -> Trial:
        line = self.draft.side_line()
        try:
            commit = line.objects.commit(write(line, lesson))
        except SkillforgeError:
            return Trial()  # its real write will say why
        skill = commit.skills[0] if lesson.skill and commit.skills else ""
        words = lesson.description or lesson.text
        own = (
            lesson.test.as_case(skill, words, commit.trailers.get("Project", ""))
            if lesson.test and words
            else None
        )
        before, after, most = Revision.of(self.draft), Revision.of(line), self.context.settings.test.earlier
        before = after.at(commit.parents[0]) if lesson.checkout else before
        return try_lesson(self.trials, before, after, skill or layout.MEMORY_TESTS, own, most)

    def _reword(self, lesson: Lesson, failure: Result) -> str:
        facts = {
            "lesson": lesson.text,
            "the person said": lesson.evidence,
            "test": lesson.test.prompt if lesson.test else "",
            "the agent's answer": one_line(failure.answer, 1500),
            "fault": failure.reason,
        }
        question = json.dumps(facts, ensure_ascii=False, indent=1)
        return one_line(require_model(self.context).ask(prompt("reflect/reword"), question, Reworded).text)
