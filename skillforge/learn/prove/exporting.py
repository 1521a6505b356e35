"""Write a skill's tests as its `evals/evals.json`, for `contribute`."""

import json
import re
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.learn.prove.cases import Case, Malformed, read_cases
from skillforge.learn.prove.evals import EVALS_FILE, listed_in
from skillforge.library.context import Context
from skillforge.library.revision import Revision


def with_evals(context: Context, revision: Revision, name: str, folder: Folder) -> Folder:
    """Add the skill's tests to the evals in `folder`, less those of one project and those that it has."""
    cases, malformed = read_cases(revision, name)
    for path, fault in malformed:
        context.notify(f"{path} is left out: {fault}.")
    old = folder.get(EVALS_FILE) or File.of(
        json.dumps({"skill_name": revision.base(name).upstream_name, "evals": []}, indent=2)
    )
    try:
        document = json.loads(old.data)
        listed = listed_in(document)
    except ValueError as error:
        raise SkillforgeError(
            f"No test can be added to {name}'s {EVALS_FILE}: {Malformed.of(EVALS_FILE, error).fault}.",
            "Leave out --evals.",
        ) from error
    theirs = [item for item in listed if isinstance(item, dict)]
    # Authors call the checks by either name.
    key = "expectations" if any("expectations" in item for item in theirs) else "assertions"
    prompts = [item.get("prompt") for item in theirs]
    last = max((int(item["id"]) for item in theirs if str(item.get("id")).isdecimal()), default=len(listed))
    new = [case for case in cases if not case.project and case.prompt not in prompts]
    listed += [_entry(case, number, key) for number, case in enumerate(new, last + 1)]
    return folder | {EVALS_FILE: _written_like(old, document)} if new else folder


def _entry(case: Case, number: int, key: str) -> dict[str, Any]:
    checks = [
        *case.expect,
        *(f'The answer contains "{text}".' for text in case.contains),
        *(f'The answer does not contain "{text}".' for text in case.lacks),
    ]
    return {
        "id": number,
        "prompt": case.prompt,
        "expected_output": " ".join(checks),
        "files": [],
        key: checks,
    }


def _written_like(old: File, document: Any) -> File:
    """Keep the file's indentation, escapes and line endings, so that the patch shows only what is new."""
    indent = re.search(r"\n([ \t]+)", old.text)
    is_escaped = old.data.isascii() and b"\\u" in old.data
    text = json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=is_escaped) + "\n"
    return File.of(text.replace("\n", "\r\n") if "\r\n" in old.text else text, old.mode)
