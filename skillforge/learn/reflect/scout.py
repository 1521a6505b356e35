"""The calls that draft lessons: the scout's, a look at each skill to edit, and a second try at its form."""

import json
from collections.abc import Sequence
from functools import partial

from skillforge.core.config import Config
from skillforge.core.text import fitting, one_line
from skillforge.learn.prompts import prompt
from skillforge.learn.reflect.catalogue import Listed, by_relevance, render_catalogue
from skillforge.learn.reflect.excerpts import Excerpts
from skillforge.learn.reflect.plan import Answer, Draft, Lesson, as_plan, shape_fault, split_plan
from skillforge.learn.reflect.report import Dropped
from skillforge.model import Model, ModelError
from skillforge.model.answer import RETRY_HINT
from skillforge.skill.edit import headings

_SKILLS_SHOWN = 3
_HEADINGS_TOKENS = 60
_ROOM_FOR_TESTS = 1500  # tokens; in less, the turns come first, and `test --draft` can add the tests
_REFUSALS_SHARE = 10  # one part in so many of the room is kept for telling the scout what was refused
_AGAIN = (
    "\n# Refused\nCode refused these items of your answer for their form. Answer with only these, mended, "
    "and leave out any that you cannot mend.\n"
)


class Scout:
    def __init__(self, model: Model, config: Config) -> None:
        self.model, self._within = model, partial(fitting, size=model.count_tokens)
        self.skills: Sequence[Listed] = ()
        self._system, self._question = prompt("reflect/scout"), ""
        if model.room(self._system, Answer) > _ROOM_FOR_TESTS:
            self._system += f'\n\nGive each item one lesson, and a "test" of it. {prompt("prove/test")}'
        room = model.room_today(self._system, Answer) - _HEADINGS_TOKENS
        self._refusals_budget = room // _REFUSALS_SHARE
        self._catalogue_budget: int = min(config.reflect.catalogue_tokens, room // 3)
        rest = min(config.reflect.packet_tokens, room - self._catalogue_budget - self._refusals_budget)
        self._memory_budget, self._texts_budget = rest // 8, rest // 4
        self.turns_budget = rest - self._memory_budget - self._texts_budget

    def ask(self, excerpts: Excerpts, memory: Sequence[str]) -> Draft:
        """Ask for a plan, and split it. `memory` has the entries to show, those that matter most first."""
        ranked = by_relevance(self.skills, excerpts.turns, excerpts.skills)
        likely = [skill for skill in ranked if skill.name in excerpts.skills and skill.is_editable]
        texts = {f"# Text of {skill.name}\n{skill.text.strip()}\n\n": skill.name for skill in likely}
        shown = self._within(texts, self._texts_budget)[:_SKILLS_SHOWN]
        catalogue = render_catalogue(ranked, self._catalogue_budget, self.model.count_tokens)
        # What changes least comes first, for the sake of the provider's prompt cache.
        self._question = (
            f"# Catalogue\n{catalogue}\n"
            f"# Memory\n{''.join(self._within(memory, self._memory_budget))}\n"
            f"{''.join(shown)}# Conversations\n{excerpts.render()}"
        )
        draft = self._plan(self._system, self._question)
        lessons, withdrawn, seen = draft.lessons, list[Lesson](), {texts[text] for text in shown}
        for skill in self.skills:
            edits = [lesson for lesson in lessons if _edits(lesson, skill)]
            if edits and skill.is_editable and skill.name not in seen:
                final = self._edit(skill, edits, excerpts)
                lessons = [lesson for lesson in lessons if lesson not in edits] + final
                withdrawn += [] if final else edits
        return draft._replace(lessons=lessons, withdrawn=withdrawn)

    def redraft(self, refused: Sequence[Dropped]) -> Draft:
        """Say why items were refused, and ask for them again. If that call fails, they stay refused."""
        lines = [f"- {one.target}: {one_line(one.summary, 160)}\n  {one.reason}\n" for one in refused]
        listed = "".join(self._within(lines, self._refusals_budget - self.model.count_tokens(_AGAIN)))
        try:
            return self._plan(self._system, f"{self._question}{_AGAIN}{listed}") if listed else Draft([])
        except ModelError:
            return Draft([])

    def _edit(self, skill: Listed, drafts: list[Lesson], excerpts: Excerpts) -> list[Lesson]:
        system, draft = prompt("reflect/edit"), json.dumps(as_plan(drafts)["skills"], ensure_ascii=False)
        turns = excerpts.behind(lesson.evidence for lesson in drafts)
        rest = f"\n\n# Conversations\n{excerpts.render(turns)}\n# Draft\n{draft}"
        text = f"# Text of {skill.name}\n{skill.text}"
        room = self.model.room_today(system, Answer) - self.model.count_tokens(rest)
        if self.model.count_tokens(text) > room:
            outline = one_line("; ".join(headings(skill.text)), 500)
            lines = [f"(Only its start fits. Its headings: {outline})\n", *text.splitlines(keepends=True)]
            text = "".join(self._within(lines, room, gaps=False))
        return [lesson for lesson in self._plan(system, text + rest).lessons if _edits(lesson, skill)]

    def _plan(self, system: str, question: str) -> Draft:
        answer = self.model.ask_json(system, question, Answer)
        if fault := shape_fault(answer):
            raise ModelError(f"The answer from {self.model.name} has the wrong shape: {fault}.", RETRY_HINT)
        return split_plan(answer)


def _edits(lesson: Lesson, skill: Listed) -> bool:
    return lesson.kind in ("rule", "rewording") and lesson.skill == skill.name
