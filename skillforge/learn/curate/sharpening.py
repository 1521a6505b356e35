"""Ask a model to sharpen a skill that the metrics single out, and check its wording."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.consolidate import wording
from skillforge.learn.consolidate.operations import RefusedError
from skillforge.learn.consolidate.outcome import diff_pages
from skillforge.learn.consolidate.tidy_run import TidyRun
from skillforge.learn.curate.merging import description_of, diff_files, keeps_triggers, skill_page
from skillforge.learn.project import Project, find_project
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.tidy_gate import objection_to
from skillforge.learn.rules import as_exception, commit_rule, new_rule, place_rule
from skillforge.learn.scope import reaches
from skillforge.library import layout, skills
from skillforge.library.context import Context
from skillforge.library.history.timeline import is_learned
from skillforge.library.revision import Revision
from skillforge.model import Model
from skillforge.observe.exclusion import excluder
from skillforge.observe.ledger import open_ledger
from skillforge.observe.metrics import SkillStats
from skillforge.skill.edit import replace_once
from skillforge.skill.layout import split_header
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import without_marker
from skillforge.text.words import split_words, vocabulary

_MOST = 3  # projects heard, corrections shown, and steps rewritten


class Rewrite(BaseModel):
    old: str
    new: str


class Sharpening(BaseModel):
    description: str
    rewrites: list[Rewrite]


def trouble_of(skill: SkillStats) -> str:
    rate, outcome = {
        "underused": (skill.invocation, "was chosen in only {} of the {} conversations that offered it"),
        "ineffective": (skill.ineffective, "ended in an error in {} of {} uses"),
        "review": (skill.edited, "had its work corrected in {} of {} uses"),
    }[skill.verdict]
    return f"{skill.name} {outcome.format(rate.hits, rate.of)}."


def suggest_sharpening(model: Model, text: str, trouble: str, remarks: Sequence[str]) -> Sharpening:
    system, known = prompt("curate/sharpen"), "\n".join([f"Trouble: {trouble}", *remarks])
    return model.ask(system, model.clip(f"{known}\n\n{text}", model.room(system, Sharpening)), Sharpening)


def checked_description(text: str, answer: Sharpening, said: Sequence[str]) -> str:
    """Return the model's description, or the skill's own if it gave none."""
    offered, known = one_line(answer.description), [text, *said]
    keeps = keeps_triggers(offered, [description_of(text)], known)
    if offered and (not keeps or _invents_a_name(offered, known)):
        raise RefusedError("the new description loses a trigger, or invents a detail")
    return offered or description_of(text)


def sharpen_steps(run: TidyRun, revision: Revision, name: str, trouble: str) -> None:
    """Propose sharper steps. Those that come of one project's corrections hold only in that project."""
    text, subject = revision.text(name), f"Sharpen the steps of {name}"
    for project, said in _corrections(run.context, revision, name):
        limit = [project.name] if project else []
        if not run.model.unseen([("sharpen", text, *limit)]):
            continue
        remarks = [f"The user said afterwards: {correction}" for correction in said]
        answer = run.model.ask(partial(suggest_sharpening, text=text, trouble=trouble, remarks=remarks))
        if answer is None:
            return
        new, refused = _with_steps(text, answer, [text, *said])
        run.report.refused += [f"Sharpen {name}: {reason}." for reason in refused]
        run.remember(("sharpen", one, *limit) for one in (text, new))
        if new != text and project:
            _propose_exception(run, revision, name, new, project, trouble)
        elif new != text:
            make_text(run, name, text, new, subject, trouble, review=True)


def make_text(run: TidyRun, name: str, old: str, new: str, subject: str, why: str, review: bool) -> None:
    """Commit or propose a skill's new SKILL.md, unless it has changed since the model saw it."""

    def build(message: Message, transaction: Transaction) -> None:
        revision = Revision.of(transaction)
        if revision.text(name) != old or not (review or is_editable(revision, name)):
            raise SkillforgeError(f"{name} changed meanwhile.")
        folder = skills.with_text(revision.folder(name), new)
        skills.write(transaction, name, folder, message)

    message = run.message(subject, why)
    objection = objection_to(run.context, partial(build, message))
    before, after = skill_page(name, old), skill_page(name, new)
    diffs = diff_pages({before.name: before}, {after.name: after})
    run.make(subject, partial(build, objection.noted_in(message)), diffs, review or bool(objection.word))


def is_editable(revision: Revision, name: str) -> bool:
    return revision.state(name) == "fork" or is_learned(revision, name)


def _corrections(context: Context, revision: Revision, name: str) -> list[tuple[Project | None, list[str]]]:
    """Group the latest corrections of the skill's work by the project to which they are confined, if any."""
    with open_ledger(context.home, context.agent) as ledger:
        corrections = ledger.corrections_of(name, excluder(context.settings.learn.exclude))
    owner, groups = layout.project_of(revision.tree, name), dict[str, tuple[Project | None, list[str]]]()
    for folder, said in reversed(corrections):
        project = find_project(folder) if folder else None
        if project is None or reaches(owner, project):
            limit = None if owner else project
            groups.setdefault(limit.name if limit else "", (limit, []))[1].insert(0, one_line(said, 300))
    return [(limit, said[-_MOST:]) for limit, said in groups.values()][:_MOST] or [(None, [])]


def _propose_exception(
    run: TidyRun, revision: Revision, name: str, text: str, project: Project, why: str
) -> None:
    subject = f"Sharpen the steps of {name} for {project.name}"
    rule = as_exception(new_rule(revision, name, "", project), revision.text(name), text)
    if not (rule and (placement := place_rule(revision, rule, None, project))):
        run.report.refused.append(f"{subject}: it makes no new rule of one line.")
        return

    def build(message: Message, transaction: Transaction) -> None:
        now = Revision.of(transaction)
        if now.text(name) != revision.text(name) or place_rule(now, rule, None, project) != placement:
            raise SkillforgeError(f"{name} changed meanwhile.")
        commit_rule(transaction, placement, None, message, is_proposal=True)

    message = run.message(subject, why)
    message = objection_to(run.context, partial(build, message)).noted_in(message)
    diffs = diff_files(revision, placement.changes(revision.tree))
    run.make(subject, partial(build, message), diffs, review=True)


def _with_steps(text: str, answer: Sharpening, known: Sequence[str]) -> tuple[str, list[str]]:
    """Apply a model's steps. Return the text, and why any was refused."""
    start, refused = split_header(text)[1], []
    for rewrite in answer.rewrites[:_MOST]:
        old, new = without_marker(rewrite.old), one_line(without_marker(rewrite.new))
        if fault := wording.fault_of(new, [old], known):
            refused.append(fault)
            continue
        try:
            text = text[:start] + replace_once(text[start:], old, new)
        except SkillforgeError as error:
            refused.append(error.message.rstrip("."))
    return text, refused


def _invents_a_name(offered: str, known: Sequence[str]) -> bool:
    names = " ".join(word for word in split_words(offered) if word != word.lower())
    return not vocabulary(names) <= vocabulary(" ".join(known))
