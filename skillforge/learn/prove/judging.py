"""Mark one answer. The judge sees it and the expectations, and never which version made it."""

import json
import re
import unicodedata

from pydantic import BaseModel

from skillforge.core.text import one_line
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case
from skillforge.model import Model, ModelError
from skillforge.model.answer import RETRY_HINT


class Mark(BaseModel):
    reason: str
    met: bool


class Marks(BaseModel):
    marks: list[Mark]


def fault_in(answer: str, case: Case, judge: Model | None) -> str:
    """Say how an answer fails its test, or return nothing. Code's checks come first, since they are free."""
    faults = [f'It lacks "{text}".' for text in case.contains if not _has(answer, text)]
    faults += [f'It has "{text}".' for text in case.lacks if _has(answer, text)]
    if faults or not case.expect:
        return one_line(" ".join(faults), 300)
    assert judge, "a test with expectations is not run without a judge"
    request, reply = (json.dumps(text, ensure_ascii=False) for text in (case.prompt, answer))
    listed = "".join(f"{number}. {one_line(text)}\n" for number, text in enumerate(case.expect, 1))
    question = f"Request: {request}\nAnswer: {reply}\n\nExpectations:\n{listed}"
    marks = judge.ask(prompt("prove/judge"), question, Marks).marks
    if len(marks) != len(case.expect):
        raise ModelError(f"{judge.name} marked {len(marks)} of {len(case.expect)} expectations.", RETRY_HINT)
    unmet = (
        f"Not met: {text} ({mark.reason})"
        for text, mark in zip(case.expect, marks, strict=True)
        if not mark.met
    )
    return one_line(next(unmet, ""), 300)


def _has(answer: str, text: str) -> bool:
    """Ignore case and spacing, but not punctuation: a lesson may be about dashes or backticks."""
    said, wanted = (
        re.sub(r"\s+", " ", unicodedata.normalize("NFC", one).casefold()) for one in (answer, text)
    )
    return wanted in said or wanted in said.replace("’", "'")
