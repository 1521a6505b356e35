"""Propose dropping our copy of a lesson that upstream now has, so that a fork shrinks back to vendored."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.text import count, one_line
from skillforge.learn.consolidate.tidy_run import TidyRun, tidy_run
from skillforge.learn.consolidate.verifying import NOT_NEEDED, UNTRUSTED, Passage, Rewrite, Verdict, worst
from skillforge.learn.curate.merging import diff_files, diff_skill
from skillforge.learn.memory import Entry, all_entries
from skillforge.learn.placing import Placement
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.passages import Difference, Edit
from skillforge.learn.prove.tidy_gate import objection_to
from skillforge.learn.prove.trials import Trials
from skillforge.learn.prove.updates import ran
from skillforge.library import forks, skills
from skillforge.library.context import Context
from skillforge.library.layout import skill_path
from skillforge.library.proposals import Queue, QueueFullError
from skillforge.library.revision import Revision
from skillforge.model import ModelError
from skillforge.skill.edit import has_rule
from skillforge.skill.layout import body_of, main_text
from skillforge.skill.relocate import relocate
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.sameness import is_same
from skillforge.text.words import mentions

_MOST_ASKED = 8


class _Ours(NamedTuple):
    """A statement that the fork has and upstream lacks, or a project's rule for the skill."""

    text: str
    source: Edit | Entry


def drop_outgrown(context: Context, trials: Trials, name: str, cases: Sequence[Case]) -> list[str]:
    """Look at the lessons of these passing tests, and say what was done. The tests stay."""
    revision, learn = context.revision(), context.settings.learn
    if (
        not (cases and learn.enabled and learn.curate)
        or revision.is_pinned(name)
        or revision.held_because(name)
    ):
        return []
    base = revision.base(name)
    upstream = relocate(base.folder, base.path) if revision.state(name) == "fork" else base.folder
    alone = guidance_for(revision.with_changes({skill_path(name): upstream}), cases[0])._replace(notes="")
    difference = Difference(upstream, revision.folder(name))
    ours = _undecided(context, revision, name, difference)
    lessons = [case.lesson for case in read_cases(revision, name)[0]]
    if not ours and (difference.edits or not revision.has_fork_commit(name)):
        return []
    proved = [case for case in cases if ran(trials.run(case, alone)).status == "passed"]
    candidates = [one for one in ours if any(_is_tested_by(one, case, lessons) for case in proved)]
    if not candidates and (difference.edits or not proved):
        return []
    with tidy_run(context, "curate", dry_run=False) as run:
        verdicts = _said_upstream(run, name, main_text(upstream), candidates[:_MOST_ASKED])
        if verdicts and not run.model.failure:
            _propose(run, revision, name, difference, verdicts)
        elif not difference.edits and context.settings.autonomy != "review":
            _unfork(run, revision, name)
    done = [
        f"{one.subject}: {f'proposal {one.proposal}' if one.waits else 'done'}" for one in run.report.changes
    ]
    return done + run.report.left_alone


def _undecided(context: Context, revision: Revision, name: str, difference: Difference) -> list[_Ours]:
    """List what is ours, less what a proposal has already asked to drop, whatever became of that."""
    found = [_Ours(edit.new.text, edit) for edit in difference.edits if edit.new and not edit.new.level]
    found += [_Ours(entry.text, entry) for entry in all_entries(revision.tree) if entry.skill == name]
    asked = [
        one_line(" ".join(line for _, line in filed.change.lines("-")))
        for filed in Queue(context, revision).all()
        if filed.change and filed.commit and not filed.damage()
        if filed.commit.op == "curate" and set(filed.commit.skills) & set(revision.aliases(name))
    ]
    return [one for one in found if not any(mentions(removed, one_line(one.text)) for removed in asked)]


def _is_tested_by(ours: _Ours, case: Case, lessons: Sequence[str]) -> bool:
    """A test that names no lesson may be of any statement that no other test names."""

    def says(lesson: str) -> bool:
        return bool(lesson) and (
            is_same(ours.text, lesson) or mentions(one_line(ours.text), one_line(lesson))
        )

    if isinstance(ours.source, Entry) and not case.project:
        return False
    return says(case.lesson) if case.lesson else not any(map(says, lessons))


def _said_upstream(run: TidyRun, name: str, text: str, candidates: Sequence[_Ours]) -> dict[_Ours, Verdict]:
    upstream = Passage(f"upstream's {name}", body_of(text))
    rewrites = {
        one: Rewrite((Passage(f"our {name}", one.text), upstream), upstream)
        for one in candidates
        if not has_rule(text, one.text)
    }
    verdicts = run.model.verify(list(rewrites.values()))
    found = {one: verdicts[rewrites[one]] if one in rewrites else NOT_NEEDED for one in candidates}
    return {one: said for one, said in found.items() if said.word in ("", "follows") or said == UNTRUSTED}


def _propose(
    run: TidyRun, revision: Revision, name: str, difference: Difference, verdicts: dict[_Ours, Verdict]
) -> None:
    if Queue(run.context, revision).is_full():
        raise QueueFullError("The queue of proposals is full.", "`skillforge proposals list` shows it.")
    folder = difference.without([one.source for one in verdicts if isinstance(one.source, Edit)])
    rules = [one.source for one in verdicts if isinstance(one.source, Entry)]
    notes = Placement(Entry(""), rules).changes(revision.tree)
    base = revision.base(name)
    if not Difference(relocate(base.folder, base.path), folder).edits and folder != revision.folder(name):
        folder = relocate(base.folder, base.path)
    subject = f"Drop {count(len(verdicts), 'lesson')} of {name} that upstream now has"
    why = [
        f"{f'{base.bundle} {base.commit[:7]}'.strip()} says the same, and passes our tests alone. They stay.",
        *(f"- {one_line(one.text, 200)}" for one in verdicts),
    ]
    message = run.message(subject, "\n".join(why), verdict=worst(verdicts.values()), skills=(name,))
    build = partial(_commit, revision, name, folder, notes, message)
    objection = objection_to(run.context, build)
    if objection.word == "unproved":
        raise ModelError(objection.reason)
    if objection.word:
        run.report.left_alone.append(f"{name} keeps a lesson that upstream has. {objection.reason}")
        return
    run.make(subject, build, diff_skill(revision, name, folder) + diff_files(revision, notes), review=True)


def _commit(
    seen: Revision, name: str, folder: Folder, notes: Folder, message: Message, transaction: Transaction
) -> None:
    if any(transaction.tree.entry(path) != seen.tree.entry(path) for path in (skill_path(name), *notes)):
        raise SkillforgeError(f"{name} changed meanwhile.")
    if folder == seen.folder(name):
        transaction.commit(notes, message)
    else:
        skills.write(transaction, name, folder, message, notes)


def _unfork(run: TidyRun, revision: Revision, name: str) -> None:
    """The merge has already joined our words with upstream's same ones, so no text is left to approve."""
    why = "Upstream now has all that the fork added, and passes its tests alone. They stay."
    message = run.message(f"Make {name} vendored again", why, skills=(name,))

    def build(transaction: Transaction) -> None:
        if not (changes := forks.unfork_if_unchanged(Revision.of(transaction), name)):
            raise SkillforgeError(f"{name} changed meanwhile.")
        transaction.commit(changes, message)

    if forks.unfork_if_unchanged(revision, name):
        run.make(message.subject, build, [])
