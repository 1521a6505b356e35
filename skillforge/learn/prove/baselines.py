"""What today's guidance is compared with: itself less one lesson, another commit's, or upstream's."""

import re
from functools import lru_cache
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import NO_GUIDANCE, Guidance, guidance_for, with_change, without_evals
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.identity import align
from skillforge.library.revision import Revision
from skillforge.skill.layout import body_of, main_file, main_text, split_body
from skillforge.store.history import log
from skillforge.store.message import Commit
from skillforge.text.markdown import read_statements
from skillforge.text.sameness import is_same

UPSTREAM = "upstream"
WITHOUT_LESSON = "without its lesson"


class Baseline(NamedTuple):
    guidance: Guidance
    label: str  # what it is, for a person


class Addition(NamedTuple):
    commit: Commit
    skill: str  # under whose name the test was added


def without_lesson(revision: Revision, case: Case) -> Baseline:
    """Return today's guidance less the test's lesson. A rule that it replaced is back, and later ones stay.

    A test of no one lesson is compared with upstream's version, or if that is the same, with nothing.
    """
    now = guidance_for(revision, case)
    unsaid, added = _unsaid(revision, case), find_addition(revision, case)
    if added and added.commit.parents:
        then = revision.at(added.commit.id)
        before, after = (
            guidance_for(one, case, added.skill) for one in (then.at(added.commit.parents[0]), then)
        )
        undone, is_clean = with_change(now, after, before)
        # A commit may bring more than the lesson, as when a whole skill is taken from another agent.
        is_exact = is_clean and _statements(_unsaid(then, case, added.skill)) <= _statements(before)
        if _statements(undone) != _statements(now) and (is_exact or unsaid == now):
            if now.folder and not main_file(undone.folder):
                return _nothing(case)
            return Baseline(undone, WITHOUT_LESSON if case.lesson else "without the edit that came with it")
    if unsaid != now:
        return Baseline(unsaid, WITHOUT_LESSON)
    upstream = upstream_alone(revision, case)
    return upstream if upstream.guidance != now else _nothing(case)


def upstream_alone(revision: Revision, case: Case) -> Baseline:
    """Return the version that the skill follows, without projects' rules. An own skill has none."""
    folder = {} if case.skill == layout.MEMORY_TESTS else without_evals(revision.origin(case.skill).folder)
    return Baseline(Guidance(case.skill, folder, ""), UPSTREAM) if folder else _nothing(case)


def at_commit(revision: Revision, case: Case, commit: str) -> Baseline:
    then = revision.at(commit)
    if name := name_at(revision, case.skill, then):
        return Baseline(guidance_for(then, case, name), f"at {commit[:7]}")
    return Baseline(NO_GUIDANCE, f"no skill at {commit[:7]}")


def resolve_commit(context: Context, revision: Revision, ref: str) -> str:
    """Find any commit of the library. HEAD is the agent's last one, without the worktree's edits."""
    tip = context.store.tip(context.branch) or revision.vendor
    if found := revision.objects.resolve(re.sub(r"^(HEAD|@)(?![\w{])", tip, ref)):
        return found
    raise SkillforgeError(
        f"'{ref}' is not a commit of this library's.", f"Give one from `skillforge log`, or `{UPSTREAM}`."
    )


def name_at(revision: Revision, skill: str, then: Revision) -> str:
    """Return what a skill is called at another revision, or nothing if it is not there."""
    if skill == layout.MEMORY_TESTS or (then.has(skill) and revision.name_of(skill, then) == skill):
        return skill
    rows = align([then, revision], revision.merged)
    return next((old.name for old, new in rows if old.entry and new.entry and new.name == skill), "")


def find_addition(revision: Revision, case: Case) -> Addition | None:
    """Find the commit that first added a test, following it back through its skill's renames."""
    path, found = case.path, None
    for commit, arrivals in _arrivals(revision):
        if arrivals.get(path):
            path, found = arrivals[path], None
        elif path in arrivals:
            found = Addition(commit, path.split("/")[1])
    return found


@lru_cache(maxsize=1)
def _arrivals(revision: Revision) -> list[tuple[Commit, dict[str, str]]]:
    """List the commits to tests, newest first, with each file that one added and where it moved from."""
    objects, found = revision.objects, []
    for commit in log(objects.path, revision.commit, paths=[layout.TESTS]):
        tree, parents = objects.tree(commit.id), list(map(objects.tree, commit.parents))
        changed = [path for old in parents for path in old.changed_paths(tree, layout.TESTS)]
        gone = {layout.inside_skill(path): path for path in changed if not tree.entry(path)}
        added = [path for path in changed if not any(old.entry(path) for old in parents)]
        found.append((commit, {path: gone.get(layout.inside_skill(path), "") for path in added}))
    return found


def _unsaid(revision: Revision, case: Case, skill: str = "") -> Guidance:
    """Return the guidance without the statements that have the lesson's words, unless upstream has them."""
    parts = [case.lesson, *(block.text for block in read_statements(case.lesson, by_line=True))]
    upstream = _statements(Guidance("", revision.base(skill or case.skill).folder, ""))

    def is_lesson(text: str) -> bool:
        return any(is_same(text, part) for part in parts) and text not in upstream

    guidance = guidance_for(revision, case, skill, omit=lambda entry: is_lesson(entry.text))
    if not (main := main_file(guidance.folder)):
        return guidance
    header, body = split_body(guidance.folder[main].text)
    blocks = [block for block in read_statements(body) if not block.level and is_lesson(block.text)]
    for block in reversed(blocks):
        body = body[: block.start] + body[block.end :]
    if not blocks and case.lesson.strip() and not any(case.lesson in text for text in upstream):
        # It may be a nested item, or one sentence of a paragraph.
        body = re.sub(rf"(?m)(^[ \t]*[-*+] |(?<=[.!?]) |^){re.escape(case.lesson)}(?<=[.!?])(?!\S)", "", body)
    file = File.of(header + body, guidance.folder[main].mode)
    return guidance._replace(folder=guidance.folder | {main: file})


def _statements(guidance: Guidance) -> set[str]:
    """Return all that a guidance says, less headings: a lesson's heading can outlive it."""
    texts = (body_of(main_text(guidance.folder)), guidance.notes)
    said = {block.text for text in texts for block in read_statements(text) if not block.level}
    return said | {file.text for path, file in guidance.folder.items() if path != main_file(guidance.folder)}


def _nothing(case: Case) -> Baseline:
    return Baseline(NO_GUIDANCE, "no memory" if case.skill == layout.MEMORY_TESTS else "no skill")
