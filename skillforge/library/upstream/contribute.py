"""Turn a fork's lessons into patches for upstream: its layout, its paths, and nothing of ours."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.paths import name_from
from skillforge.library.context import Context
from skillforge.library.history.revert import find_commit, undone
from skillforge.library.history.timeline import Timeline
from skillforge.library.layout import PROJECT_FILE, TESTS, inside_skill, is_in, tests_path
from skillforge.library.release import Original
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import tests_in
from skillforge.library.upstream.linking import upstream_path
from skillforge.library.upstream.series import Step, has_same_lines, series
from skillforge.merge import Prefer, merge_folders
from skillforge.skill.relocate import relocate
from skillforge.store.history import format_patch
from skillforge.store.message import Commit

_NOT_LESSONS = ("merge", "fork", "revert", "quarantine", "remove")

# Puts the named skill's tests into a folder, in a form that upstream can run.
Export = Callable[[Context, Revision, str, Folder], Folder]


@dataclass(frozen=True)
class Patch:
    file_name: str
    commit: str  # the lesson; for the tests, the agent's latest
    subject: str
    text: str


def contribute(
    context: Context, name: str, refs: Sequence[str] = (), export: Export | None = None
) -> list[Patch]:
    """One patch for each lesson, oldest first, on the upstream version that was last merged.

    With `export`, a last one has the tests: all of them, or those that came with `refs`.
    """
    revision, now = context.revision(), context.clock()
    name = revision.existing(name)
    if revision.state(name) == "own":
        raise SkillforgeError(f"{name} is your own skill, so it has no upstream.")
    if name in revision.holds():
        raise SkillforgeError(
            f"{name} is held, so its patches would not apply.", f"`skillforge resolve {name}`."
        )
    gone = undone(revision)
    commits = [one for one in reversed(Timeline(revision, name).changes()) if one.id not in gone]
    lessons = [one for one in commits if one.op not in _NOT_LESSONS]
    resolves = [one for one in commits if "Resolved" in one.trailers]
    wanted = {find_commit(revision, ref).id for ref in refs}
    if strange := wanted - {lesson.id for lesson in lessons}:
        raise SkillforgeError(
            f"{min(strange)[:10]} is not a lesson of {name}.", f"See `skillforge log {name}`."
        )

    base = revision.base(name)
    upstream, place = base.folder | base.upstream_folder, base.path
    chosen = [lesson for lesson in lessons if not wanted or lesson.id in wanted]
    original, stages = relocate(base.folder, place), []
    folders = _stages(series(revision, name, lessons, resolves), wanted, original)
    if not wanted:
        folders = _completed(folders, resolves, original, relocate(revision.folder(name), place))
    for lesson, folder in folders:
        folder = {path: file for path, file in folder.items() if path != PROJECT_FILE or path in upstream}
        stages.append((lesson.id, _subject(lesson, name), _with_upstream_paths(folder, base)))
    if export:
        tested = _with_only_tests_of(chosen, revision, name) if wanted else revision
        folder = export(context, tested, name, stages[-1][2] if stages else upstream)
        stages.append((revision.commit, f"{name}: add evals", folder))
    objects, previous = revision.objects, upstream
    patches: list[Patch] = []
    for commit, subject, folder in stages:
        if folder != previous:
            parents: list[str] = []
            for stage in (previous, folder):
                files = {upstream_path(place, path): file for path, file in stage.items()}
                parents = [
                    objects.write_commit(objects.empty_tree().with_changes(files), parents, subject, now)
                ]
            file_name = f"{len(patches) + 1:04}-{name_from(subject.lower() + ' ')[:50].rstrip('-')}.patch"
            patches.append(Patch(file_name, commit, subject, format_patch(objects.path, parents[0])))
        previous = folder
    if not patches:
        raise SkillforgeError(
            f"{name} has no {'lesson or test' if export else 'lesson'} that upstream lacks."
        )
    return patches


def _with_only_tests_of(lessons: list[Commit], revision: Revision, name: str) -> Revision:
    theirs = {
        inside_skill(path)
        for lesson in lessons
        for path in revision.at(lesson.parents[0]).tree.changed_paths(revision.at(lesson.id).tree)
        if is_in(path, TESTS)
    }
    others = tests_in(revision.tree, name).keys() - theirs
    return revision.with_changes({f"{tests_path(name)}/{path}": None for path in others})


def _stages(steps: list[Step], wanted: set[str], original: Folder) -> list[tuple[Commit, Folder]]:
    """Upstream's version after each wanted lesson that changes it. With none wanted, all are."""
    stages, state = [], original
    for lesson, before, after in steps:
        if wanted and lesson.id not in wanted:
            continue
        # What else `before` has is the other lessons, which this takes out again.
        merge = merge_folders(before, after, state, reverting=True, prefer=Prefer.OURS)
        if wanted and merge.conflicts and len(wanted) < len(steps):
            raise _entangled(lesson)
        if merge.files != state:
            stages.append((lesson, state := merge.files))
    return stages


def _completed(
    stages: list[tuple[Commit, Folder]], resolves: list[Commit], original: Folder, current: Folder
) -> list[tuple[Commit, Folder]]:
    """End the stages at the fork as it is. What a person wrote while resolving it is a stage of its own."""
    last = stages[-1][1] if stages else original
    if stages and has_same_lines(last, current):
        return [*stages[:-1], (stages[-1][0], current)]
    return [*stages, (resolves[-1], current)] if resolves else stages


def _entangled(lesson: Commit) -> SkillforgeError:
    return SkillforgeError(
        f'{lesson.id[:10]} ("{lesson.subject}") cannot be told apart from other changes to the same words.',
        "Choose those too, or leave this one out, with --commit.",
    )


def _with_upstream_paths(folder: Folder, base: Original) -> Folder:
    """Undo the rewriting of references: whole lines exactly, and edited lines word by word."""
    restored, installed = dict(folder), relocate(base.folder, base.path)
    for path, shipped in base.upstream_folder.items():
        if path in folder and shipped != installed[path]:
            # Rewriting adds no line, and no word.
            lines = dict(zip(installed[path].text.split("\n"), shipped.text.split("\n"), strict=False))
            words = {
                new: old
                for line, was in lines.items()
                for new, old in zip(line.split(), was.split(), strict=False)
                if new != old
            }
            text = "\n".join(
                lines[line]
                if line in lines
                else "".join(words.get(word, word) for word in re.split(r"(\s+)", line))
                for line in folder[path].text.split("\n")
            )
            restored[path] = File.of(text, folder[path].mode)
    return restored


def _subject(lesson: Commit, name: str) -> str:
    if lesson.op in ("snapshot", "merge") or lesson.subject.startswith("Import local edits"):
        return f"Improve {name}"
    return re.sub(r"^Teach (\S+?)(?::| to) ", r"\1: ", lesson.subject)
