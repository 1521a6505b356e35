"""Let a person reword what a proposal adds, before approving it."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.text import newline_of, one_line
from skillforge.library import layout
from skillforge.library.proposed import Proposed
from skillforge.library.skills import lesson_subject
from skillforge.merge.endings import plain
from skillforge.merge.sequences import edits, split_lines
from skillforge.skill.layout import is_markdown
from skillforge.skill.relocate import relocate
from skillforge.store.message import Commit, Message
from skillforge.text.markdown import without_marker


class Passage(NamedTuple):
    """A file's lines from the first that a proposal adds to the last."""

    start: int
    end: int
    text: str


def passages(change: Proposed) -> dict[str, Passage]:
    """By path. A test that comes with a lesson has none."""
    found = {}
    for diff in change.main_diffs:
        if not diff.patch or not (file := change.after.tree.file(diff.path)):
            continue
        lines = split_lines(plain(file.text))
        old, new = (split_lines(plain(text)) for text in _compared(change, diff.path))
        added = [
            n for edit in edits(old, new) for n in range(edit.new_start, edit.new_end) if lines[n].strip()
        ]
        if old and is_markdown(diff.path):  # a heading that was made for the lesson is not its wording
            added = [n for n in added if not lines[n].startswith("#")] or added
        if added:
            start, end = added[0], added[-1] + 1
            found[diff.path] = Passage(start, end, "".join(lines[start:end]))
    return found


def reworded(change: Proposed, commit: Commit, texts: Mapping[str, str]) -> tuple[Proposed, Commit]:
    """The change with these texts for its passages, and a message that says so.

    The verdicts were on other words, so they go.
    """
    files: Folder = {}
    old = new = ""
    for path, passage in passages(change).items():
        text = plain(texts.get(path, passage.text)).strip("\n")
        if not text.strip():
            raise SkillforgeError(f"The new wording for {path} is empty.", "Reject the proposal instead.")
        if text != passage.text.strip("\n") and (file := change.after.tree.file(path)):
            lines, ending = split_lines(file.text), newline_of(file.text)
            lines[passage.start : passage.end] = [f"{text}\n".replace("\n", ending)]
            files[path] = File.of("".join(lines), file.mode)
            old, new = old or _words(passage.text), new or _words(text)
    if not files:
        return change, commit
    is_lesson = len(change.about) == 1 and not change.lines("-") and change.before.has(change.about[0])
    why = [line for line in commit.body.split("\n") if not line.startswith("> ")]
    message = Message(
        lesson_subject(change.about[0], new) if is_lesson else f"{commit.subject} (reworded)",
        commit.op,
        why="\n".join([*why, f'A person reworded it from "{one_line(old, 300)}"']).strip(),
        quote=commit.quote,
        trailers={key: value for key, value in commit.trailers.items() if key not in ("Verified", "Trial")},
    )
    after = change.after.with_changes(files | _tests_of(change, new))
    return replace(change, after=after), replace(commit, text=str(message))


def _compared(change: Proposed, path: str) -> list[str]:
    """A file before and after, without the references that forking rewrites."""
    if not (name := layout.skill_of(path)):
        return [side.tree.text(path) for side in (change.before, change.after)]
    folders = (
        relocate(side.folder(name), change.before.base(name).path) for side in (change.before, change.after)
    )
    return [folder.get(layout.inside_skill(path), File(b"")).text for folder in folders]


def _words(passage: str) -> str:
    return one_line(without_marker(passage))


def _tests_of(change: Proposed, lesson: str) -> Folder:
    """The lesson's tests, naming its new words, by which a trial finds what to leave out."""
    import tomli_w

    tests = {}
    for path in () if change.is_only_tests else change.tests:
        with suppress(ValueError):
            fields = tomllib.loads(change.after.tree.text(path))
            if fields.get("lesson") and not change.before.tree.entry(path):
                untagged = lesson.partition(" [project: ")[0].partition(" [skill: ")[0]
                tests[path] = File.of(tomli_w.dumps(fields | {"lesson": untagged}, multiline_strings=True))
    return tests
