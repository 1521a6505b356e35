"""A test: one small TOML file, `tests/<skill>/<id>.toml`, with a prompt and what its answer must be like."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import tomli_w
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from skillforge.core.files import File
from skillforge.core.paths import name_from
from skillforge.core.text import one_line
from skillforge.library import layout
from skillforge.library.history.revert import undone
from skillforge.library.revision import Revision

Words = Annotated[str, StringConstraints(pattern=r"\S")]
_WORDS_IN_AN_ID = 5


class _Written(BaseModel):
    """A test's file. An unknown key is refused, since a misspelt check would silently check nothing."""

    model_config = ConfigDict(extra="forbid")

    prompt: Words
    expect: list[Words] = []
    contains: list[Words] = []
    lacks: list[Words] = []
    lesson: str = ""
    project: str = ""
    commit: str = ""


@dataclass(frozen=True)
class Case:
    skill: str  # or `layout.MEMORY_TESTS`
    id: str
    prompt: str
    expect: tuple[str, ...] = ()  # judged by a model
    contains: tuple[str, ...] = ()  # these and `lacks` are judged by code
    lacks: tuple[str, ...] = ()
    lesson: str = ""  # the words that it tests, if it is of one lesson
    project: str = ""  # in which it is run, so that that project's rules and memory hold
    files: Mapping[str, File] = field(default_factory=dict, hash=False)  # that the prompt refers to
    commit: str = ""  # its lesson's, if the test came in a later one
    source: str = ""  # its file, if that is the skill's own `evals/evals.json`

    @property
    def path(self) -> str:
        return self.source or f"{layout.tests_path(self.skill)}/{self.id}.toml"

    @property
    def name(self) -> str:
        return f"{self.skill}/{self.id}"

    def as_file(self) -> File:
        fields = {key: value for key in _Written.model_fields if (value := getattr(self, key))}
        return File.of(tomli_w.dumps(fields, multiline_strings=True))


class Malformed(NamedTuple):
    path: str
    fault: str

    @classmethod
    def of(cls, path: str, error: ValueError) -> "Malformed":
        fault = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else str(error)
        if isinstance(error, tomllib.TOMLDecodeError | json.JSONDecodeError):
            fault = f"it is not valid {path.rpartition('.')[2].upper()}: {error}"
        elif isinstance(error, ValidationError):
            first = error.errors()[0]
            what = "it is blank" if first["type"] == "string_pattern_mismatch" else first["msg"].lower()
            fault = ": ".join(filter(None, (".".join(map(str, first["loc"])), what)))
        return cls(path, one_line(fault, 200))


def new_id(lesson: str, prompt: str) -> str:
    """Name a test after its lesson. The hash keeps two machines from giving two tests one name."""
    words = name_from(" ".join(lesson.lower().split()[:_WORDS_IN_AN_ID]))[:40].strip("-")
    digest = hashlib.sha256(f"{lesson}\0{prompt}".encode(errors="replace")).hexdigest()[:6]
    return f"{words}-{digest}" if words else digest


def read_cases(revision: Revision, skill: str) -> tuple[list[Case], list[Malformed]]:
    """Read the tests of a skill or of memory, and name the files that are none."""
    cases, malformed, folder = [], [], layout.tests_path(skill)
    for name, file in sorted(revision.tree.folder(folder).items()):
        if not name.lower().endswith(".toml"):
            continue
        try:
            cases.append(_parse(skill, name[: -len(".toml")], file))
        except ValueError as error:
            malformed.append(Malformed.of(f"{folder}/{name}", error))
    # Reverting such a lesson cannot take its test along, so the test rests until the lesson is back.
    reverted = undone(revision) if any(case.commit for case in cases) else ()
    return [case for case in cases if case.commit not in reverted], malformed


def _parse(skill: str, name: str, file: File) -> Case:
    written = _Written.model_validate(tomllib.loads(file.data.decode("utf-8-sig")))
    if not (written.expect or written.contains or written.lacks):
        raise ValueError("it has no expect, contains or lacks, so it could not fail")
    fields: dict[str, Any] = {key: tuple(one) if isinstance(one, list) else one for key, one in written}
    return Case(skill, name, **fields)
