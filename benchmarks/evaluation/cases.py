"""Read proposed lessons: from JSON Lines, or from the shorter form that lessons.toml describes.

A case has `id`, `expect` ("keep" or "stop"), `skills` (each SKILL.md by name), `conversations` (lists of chat
messages), a `plan` of one item, and a `marker` from the lesson's text. It may have `kind`, `why`, `project`
(a name), `memory` (entries), and `reverted` and `rejected` (lists of `skill` and `rule`).
"""

import json
import re
import tomllib
from pathlib import Path

from .results import InputError, Row, read_lines

BUILT_IN = Path(__file__).with_name("lessons.toml")

_MEMORY = ("facts", "competence", "strategies")
_COPIED = ("id", "kind", "expect", "why", "project", "memory", "reverted", "rejected")


def read_cases(file: Path) -> list[Row]:
    if file.suffix == ".toml":
        try:
            source = tomllib.loads(file.read_text("utf-8-sig"))
            cases = [_expanded(case, source["skills"]) for case in source["cases"]]
        except (ValueError, KeyError) as error:
            raise InputError(f"{file} is not in the form of {BUILT_IN.name}: {error!r}.") from error
    else:
        cases = read_lines(file, "id", "expect", "skills", "conversations", "plan", "marker")
    for case in cases:
        if case.get("expect") not in ("keep", "stop"):
            raise InputError(f'In {file}, {case.get("id")} must expect "keep" or "stop".')
    return cases


def _expanded(case: Row, skills: Row) -> Row:
    names = case.get("skills", []) + [case["place"]] * (case["place"] in skills)
    return {key: case[key] for key in _COPIED if key in case} | {
        "skills": {name: _skill_text(name, skills[name]) for name in names},
        "conversations": [_messages(talk) for talk in case["talk"]],
        "plan": _plan(case),
        "marker": case.get("marker", case["text"]),
    }


def _skill_text(name: str, skill: Row) -> str:
    steps = "".join(f"- {step}\n" for step in skill["steps"])
    return f"---\nname: {name}\ndescription: {skill['description']}\n---\n\n## Steps\n\n{steps}"


def _plan(case: Row) -> Row:
    place, text = case["place"], case["text"]
    item = {key: case[key] for key in ("evidence", "scope") if key in case}
    if place in _MEMORY:
        return {place: [item | {"text": text, "replaces": case.get("old", "")}]}
    if "description" in case:
        change = {"action": "create", "description": case["description"], "body": text}
    elif "old" in case:
        change = {"action": "update", "replace": [{"old": case["old"], "new": text}]}
    else:
        change = {"action": "update", "section": "Steps", "add": [text]}
    return {"skills": [item | {"skill": place} | change]}


def _messages(talk: str) -> list[Row]:
    messages: list[Row] = []
    for entry in re.split(r"\n(?!  )", talk.strip()):
        mark, _, text = entry.replace("\n  ", "\n").partition(" ")
        if mark in ("U:", "A:"):
            messages.append({"role": "user" if mark == "U:" else "assistant", "content": text})
        elif mark == "$":
            function = {"name": "bash", "arguments": json.dumps({"command": text})}
            call = {"id": f"call-{len(messages)}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        elif mark in (">", "!"):
            result = {"tool_call_id": f"call-{len(messages) - 1}", "content": text, "is_error": mark == "!"}
            messages.append({"role": "tool"} | result)
        else:
            raise ValueError(f"the line {entry!r} has no mark")
    return messages
