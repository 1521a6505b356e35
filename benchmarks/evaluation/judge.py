"""Ask a model whether the lessons kept from a conversation are right, and carry what was taught."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel

from .calls import Call
from .conversations import Conversation
from .recording import Settings, post, read_reply, timeout
from .results import Row

# The first line keeps a library from learning from the judge's own transcript.
INSTRUCTIONS = "[skillforge-model-call]\n" + Path(__file__).with_name("judge.md").read_text("utf-8")

_TYPED_CHARACTERS, _AGENT_CHARACTERS = 1200, 400


class _Kept(BaseModel):
    number: int
    reason: str
    mark: Literal["right", "wrong", "useless"]


class _Expected(BaseModel):
    number: int
    reason: str
    carried_by: list[int]


class _Marks(BaseModel):
    kept: list[_Kept]
    expected: list[_Expected]


def question(conversation: Conversation, kept: list[Row]) -> str:
    said = [
        {"line": line, "agent": before[-_AGENT_CHARACTERS:], "person": _clipped(typed)}
        for line, before, typed in conversation.exchanges()
    ]
    expected = [{"line": label["line"], "lesson": label["lesson"]} for label in conversation.labels]
    asked = {"conversation": said, "expected": _numbered(expected), "kept": _numbered(kept)}
    return json.dumps(asked, ensure_ascii=False, indent=1).encode("utf-8", "replace").decode()


def judge(settings: Settings, asked: str, kept: int, expected: int) -> Row:
    """Return the marks for so many kept and expected lessons."""
    call = Call(f"{INSTRUCTIONS}\n{asked}")
    answer = _run(settings, call) if settings.get("model.command") else _request(settings, call, asked)
    row = {
        "incomplete": call.error and f"judge: {call.error}",
        "calls": [call.summary() | {"stage": "judge"}],
    }
    if call.error:
        return row
    answer = answer.rpartition("</think>")[2]
    try:
        marks = _Marks.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
    except ValueError:
        return row | {"incomplete": "judge: Its answer is not the JSON that was asked for."}
    numbers = list(range(1, kept + 1))
    if (
        [one.number for one in marks.kept] != numbers
        or [one.number for one in marks.expected] != list(range(1, expected + 1))
        or any(number not in numbers for one in marks.expected for number in one.carried_by)
    ):
        return row | {"incomplete": "judge: Its answer does not mark each lesson once."}
    return row | marks.model_dump()


def _request(settings: Settings, call: Call, asked: str) -> str:
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": asked}]
    body = json.dumps({"model": settings.get("model.name", ""), "messages": messages})
    return read_reply(call, *post(settings, body.encode()))


def _run(settings: Settings, call: Call) -> str:
    program, *arguments = shlex.split(settings["model.command"])
    try:
        with TemporaryDirectory() as empty:
            answer = subprocess.check_output(
                [os.path.expanduser(program), *arguments],
                input=call.prompt,
                encoding="utf-8",
                errors="replace",
                cwd=empty,
                env=os.environ | {"SKILLFORGE_MODEL_CALL": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},
                timeout=timeout(settings),
            )
    except (OSError, subprocess.SubprocessError) as error:
        call.error = str(error)
        return ""
    call.answered(answer)
    return answer


def _numbered(items: list[Row]) -> list[Row]:
    return [{"number": number} | item for number, item in enumerate(items, 1)]


def _clipped(text: str) -> str:
    half = _TYPED_CHARACTERS // 2
    return text if len(text) <= _TYPED_CHARACTERS else f"{text[:half]} … {text[-half:]}"
