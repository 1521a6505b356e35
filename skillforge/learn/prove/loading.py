"""Whether a skill loads: shown the names and descriptions that a host lists, does the model pick it?"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from skillforge.core.state import open_state, read_state
from skillforge.learn.project import Project
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.trials import Result
from skillforge.learn.scope import reaches
from skillforge.learn.start_context import skill_index
from skillforge.library import layout
from skillforge.library.catalogue import skills_of
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.model import ModelError, require_model

_SCHEMA = "CREATE TABLE IF NOT EXISTS picks (key TEXT PRIMARY KEY, time REAL, skills TEXT);"
_KEPT_SECONDS = 90 * 86400
_REQUEST_TOKENS = 500
_ANSWER_TOKENS = 80  # with its schema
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
    `fresh` ignores the answers of earlier runs.
    """

    def __init__(
        self, context: Context, revision: Revision, descriptions: Mapping[str, str] = {}, fresh: bool = False
    ) -> None:
        self._context, self._model = context, require_model(context, "testing")
        self._skills = [skill for skill in skills_of(context, revision) if not skill.disabled]
        self._descriptions, self._is_fresh = descriptions, fresh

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

    def cost(self, name: str, request: Request) -> tuple[int, int]:
        """Estimate the tokens of one call, and the most calls that a check still needs."""
        question = self._question(self.catalogue(request.project), request)
        if name in (self._cached(question, 0) or ()):
            return 0, 0
        attempts = range(self._context.settings.test.repeats // 2 * 2 + 1)
        calls = sum(self._cached(question, attempt) is None for attempt in attempts)
        return self._model.count_tokens(prompt("prove/pick") + question) + _ANSWER_TOKENS, calls

    def _question(self, catalogue: Mapping[str, str], request: Request) -> str:
        room = max(0, self._model.room(prompt("prove/pick"), Picks) - _REQUEST_TOKENS)
        listed = "".join(skill_index(catalogue, _MOST_CHARACTERS))
        if (tokens := self._model.count_tokens(listed)) > room:
            listed = "".join(skill_index(catalogue, len(listed) * room // tokens))
        asked = json.dumps(self._model.clip(request.prompt, _REQUEST_TOKENS), ensure_ascii=False)
        return f"Skills:\n{listed}\nRequest: {asked}"

    def _picks(self, question: str, attempt: int) -> list[str]:
        if (known := self._cached(question, attempt)) is not None:
            return known
        picked, now = self._model.ask(prompt("prove/pick"), question, Picks).skills, self._context.clock()
        with open_state(self._context.home, _SCHEMA) as state:
            state.execute("DELETE FROM picks WHERE time < ?", (now - _KEPT_SECONDS,))
            row = (self._key(question, attempt), now, json.dumps(picked))
            state.execute("INSERT OR REPLACE INTO picks VALUES (?, ?, ?)", row)
        return picked

    def _cached(self, question: str, attempt: int) -> list[str] | None:
        key = self._key(question, attempt)
        rows = read_state(self._context.home, _SCHEMA, "SELECT skills FROM picks WHERE key = ?", key)
        return json.loads(rows[0]["skills"]) if rows and not self._is_fresh else None

    def _key(self, question: str, attempt: int) -> str:
        model = self._context.settings.model
        identity = (model.command, model.base_url, self._model.name, question, attempt)
        return hashlib.sha256(ascii(identity).encode()).hexdigest()


class LoadChecks:
    """For `test --loading`. Memory is always given and a disabled skill never, so neither is checked."""

    def __init__(self, context: Context, revision: Revision, cases: Iterable[Case], fresh: bool) -> None:
        self._picker, self._failure = Picker(context, revision, fresh=fresh), Result("not run")
        requests = ((case, request_of(revision, case)) for case in cases)
        self._requests = {
            case: one for case, one in requests if case.skill in self._picker.catalogue(one.project)
        }

    def costs(self) -> list[tuple[int, int]]:
        return [self._picker.cost(case.skill, request) for case, request in self._requests.items()]

    def run(self, case: Case) -> Result | None:
        """After a failed call it makes no more, since each may wait for the whole timeout."""
        if case not in self._requests:
            return None
        if not self._failure.reason:
            try:
                return Result("passed" if self._picker.loads(case.skill, self._requests[case]) else "failed")
            except ModelError as error:
                self._failure = Result("not run", reason=error.message, hint=error.hint)
        return self._failure
