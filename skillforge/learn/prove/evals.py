"""A skill's own tests, `evals/evals.json`, in the form that Agent Skills authors publish."""

import json
import posixpath
from typing import Any

from pydantic import BaseModel

from skillforge.core.files import SYMLINK, Folder
from skillforge.learn.prove.cases import Case, Malformed, Words, read_cases
from skillforge.learn.prove.guidance import EVALS
from skillforge.library import layout
from skillforge.library.revision import Revision

EVALS_FILE = f"{EVALS}/evals.json"


class _Eval(BaseModel):
    """Unknown keys are ignored, since other tools add their own."""

    id: int | str | None = None
    prompt: Words
    expected_output: str | None = None
    expectations: list[Words] | None = None
    assertions: list[Words] | None = None
    files: list[Words] | None = None


def all_cases(revision: Revision, skill: str) -> tuple[list[Case], list[Malformed]]:
    """Read every test of a skill or of memory: ours, then the skill's own. Name those that are malformed."""
    ours, theirs = read_cases(revision, skill), read_evals(revision, skill)
    return ours[0] + theirs[0], ours[1] + theirs[1]


def read_evals(revision: Revision, skill: str) -> tuple[list[Case], list[Malformed]]:
    """Read a skill's own tests. One that is malformed does not stop the others."""
    path = f"{layout.skill_path(skill)}/{EVALS_FILE}"
    if not (file := revision.tree.file(path)):
        return [], []
    try:
        listed = listed_in(json.loads(file.data))
    except ValueError as error:
        return [], [Malformed.of(path, error)]
    folder, cases, malformed = revision.folder(skill), dict[str, Case](), []
    for number, item in enumerate(listed, 1):
        try:
            written = _Eval.model_validate(item)
            name = f"eval-{number if written.id is None else written.id}"
            name += f"-{number}" * (name in cases)
            files = _files(folder, written.files or [])
            cases[name] = Case(skill, name, written.prompt, _expected(written), files=files, source=path)
        except ValueError as error:
            malformed.append(Malformed.of(f"{path}, entry {number}", error))
    return list(cases.values()), malformed


def listed_in(document: Any) -> list[Any]:
    listed = document.get("evals") if isinstance(document, dict) else document
    if not isinstance(listed, list):
        raise ValueError('it has no list named "evals"')
    return listed


def _expected(written: _Eval) -> tuple[str, ...]:
    if checks := [*(written.expectations or ()), *(written.assertions or ())]:
        return tuple(dict.fromkeys(checks))
    if not (wanted := (written.expected_output or "").strip()):
        raise ValueError("it has no expectations, assertions or expected_output, so it could not fail")
    return (f"The answer fits this description: {wanted}",)


def _files(folder: Folder, paths: list[str]) -> Folder:
    """Take each file or folder from the skill's committed files, so that no path can lead outside it."""
    allowed = {path: file for path, file in folder.items() if file.mode != SYMLINK and path != EVALS_FILE}
    files: Folder = {}
    for typed in paths:
        wanted = posixpath.normpath(typed.replace("\\", "/"))
        found = {path: file for path, file in allowed.items() if f"{path}/".startswith(f"{wanted}/")}
        if not found:
            raise ValueError(f"files: '{typed}' is not an input file inside the skill")
        files |= found
    return files
