"""A model's draft of a lesson's test."""

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import MASK, redact
from skillforge.core.text import one_line, printable
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case, new_id
from skillforge.library import layout
from skillforge.library.revision import Revision
from skillforge.model import Model
from skillforge.skill.header import read_header

_LONGEST = 4000  # characters, of all of a test


class Drafted(BaseModel):
    prompt: str
    expect: list[str] = []
    contains: list[str] = []
    lacks: list[str] = []

    def as_case(self, skill: str, lesson: str, project: str) -> Case | None:
        """Make the test of a skill or, with none, of memory. A useless or unsafe draft makes none."""
        request = printable(self.prompt).strip()
        expect, contains, lacks = (
            tuple(filter(None, map(one_line, texts))) for texts in (self.expect, self.contains, self.lacks)
        )
        whole = "\n".join([request, *expect, *contains, *lacks])
        if not (request and (expect or contains or lacks)) or len(whole) > _LONGEST or MASK in redact(whole):
            return None
        lesson = one_line(lesson)
        return Case(
            skill or layout.MEMORY_TESTS,
            new_id(lesson, request),
            request,
            expect,
            contains,
            lacks,
            lesson,
            project,
        )


def draft_test(
    model: Model, revision: Revision, skill: str, lesson: str, project: str, hint: str = ""
) -> Case:
    """Ask for the test of a lesson that came with none."""
    place = "The lesson is in the agent's memory."
    if skill:
        description = one_line(read_header(revision.text(skill)).text("description"), 400)
        place = f"The lesson is in the skill {skill}: {description}"
    system = f"{prompt('prove/draft')}\n\n{prompt('prove/test')}"
    drafted = model.ask(system, f"{place}\nLesson: {one_line(lesson, 3000)}", Drafted)
    if not (case := drafted.as_case(skill, lesson, project)):
        raise SkillforgeError(f"{model.name} drafted no usable test.", hint)
    return case
