"""Whether a skill loads: shown the names and descriptions that a host lists, does the model pick it?"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from skillforge.core.state import open_state
from skillforge.learn.project import Project
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case
from skillforge.learn.scope import reaches
from skillforge.learn.start_context import skill_index
from skillforge.library import layout
from skillforge.library.catalogue import skills_of
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.model import require_model

_SCHEMA = "CREATE TABLE IF NOT EXISTS picks (key TEXT PRIMARY KEY, time REAL, skills TEXT);"
_KEPT_SECONDS = 90 * 86400
_REQUEST_TOKENS = 500
_MOST_CHARACTERS = 32_000  # of a catalogue; hosts too shorten descriptions when there are many


class Request(NamedTuple):
    prompt: str
    project: str = ""  # the name of the one that it was made in


class Picks(BaseModel):
    skills: list[str]


def request_of(revision: Revision, case: Case) -> Request:
    return Request(case.prompt, case.project or layout.project_of(revision.tree, case.skill))


class Picker:
    """Answers are cached by the catalogue, the request and the model. A failed call raises `ModelError`.

    `descriptions` stand in for those of some skills, to try them before they are written.
    """

    def __init__(self, context: Context, revision: Revision, descriptions: Mapping[str, str] = {}) -> None:
        self._context, self._model = context, require_model(context)
        self._skills = [skill for skill in skills_of(context, revision) if not skill.disabled]
        self._descriptions = descriptions

    def catalogue(self, project: str) -> dict[str, str]:
        """Return the description of each skill that is offered in a project."""
        here = Project(project, Path(project), True) if project else None
        return {
            skill.name: self._descriptions.get(skill.name, skill.description)
            for skill in self._skills
            if reaches(skill.project, here)
        }

    def loads(self, name: str, request: Request, expected: bool = True) -> bool:
        """Take the `expected` answer at once, but repeat any other until one has a majority."""
        if name not in (catalogue := self.catalogue(request.project)):
            return False
        question, majority = self._question(catalogue, request), self._context.settings.test.repeats // 2 + 1
        votes = [name in self._picks(question, 0)]
        while votes[0] != expected and votes.count(votes[-1]) < majority:
            votes.append(name in self._picks(question, len(votes)))
        return votes[-1]

    def _question(self, catalogue: Mapping[str, str], request: Request) -> str:
        room = max(0, self._model.room(prompt("prove/pick"), Picks) - _REQUEST_TOKENS)
        listed = "".join(skill_index(catalogue, _MOST_CHARACTERS))
        if (tokens := self._model.count_tokens(listed)) > room:
            listed = "".join(skill_index(catalogue, len(listed) * room // tokens))
        asked = json.dumps(self._model.clip(request.prompt, _REQUEST_TOKENS), ensure_ascii=False)
        return f"Skills:\n{listed}\nRequest: {asked}"

    def _picks(self, question: str, attempt: int) -> list[str]:
        home, model, now = self._context.home, self._context.settings.model, self._context.clock()
        identity = (model.command, model.base_url, self._model.name, question, attempt)
        key = hashlib.sha256(ascii(identity).encode()).hexdigest()
        with open_state(home, _SCHEMA) as state:
            if row := state.execute("SELECT skills FROM picks WHERE key = ?", (key,)).fetchone():
                return list(json.loads(row["skills"]))
        picked = self._model.ask(prompt("prove/pick"), question, Picks).skills
        with open_state(home, _SCHEMA) as state:
            state.execute("DELETE FROM picks WHERE time < ?", (now - _KEPT_SECONDS,))
            state.execute("INSERT OR REPLACE INTO picks VALUES (?, ?, ?)", (key, now, json.dumps(picked)))
        return picked
