"""A skill's rules: in its own text if they hold wherever it does, and in memory if only in one project."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.lazy import LazyModule
from skillforge.core.redact import new_secrets, redact
from skillforge.core.text import one_line, printable
from skillforge.learn import team
from skillforge.learn.memory import Entry, all_entries
from skillforge.learn.placing import Placement, place
from skillforge.learn.project import Project, existing_project, find_project
from skillforge.learn.scope import in_force, reaches, worded
from skillforge.library import editing, layout, reading, skills
from skillforge.library.context import Context
from skillforge.library.editing import Done
from skillforge.library.instructions import start_file
from skillforge.library.memos import RULES
from skillforge.library.project.checkout import Checkout, StrPath
from skillforge.library.project.lessons import begin_proposal
from skillforge.library.reading import Details
from skillforge.library.revision import Revision
from skillforge.skill.edit import has_rule, near_heading
from skillforge.skill.layout import body_of, main_text
from skillforge.skill.rules import Rule, one_with, rules_of, with_rule
from skillforge.store.message import HUMAN, Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import read_statements, without_marker
from skillforge.text.sameness import is_same

if TYPE_CHECKING:
    from skillforge.learn.prove import cases
else:  # pydantic is slow to import
    cases = LazyModule("skillforge.learn.prove.cases")


def new_rule(revision: Revision, name: str, text: str, project: Project | None) -> Entry:
    """Make a rule for one project, or for all. A project's own skill limits its rules already."""
    is_limited = project and not layout.project_of(revision.tree, name)
    return Entry(text, project.name if project and is_limited else "", skill=name, kind="rules")


def as_exception(rule: Entry, before: str, after: str) -> Entry | None:
    """Word a change to a skill's text as a rule that stands alone, in whole statements.

    None if one line cannot say it: the change is to the header, or to several lines of code.
    """
    old, new = (list(read_statements(body_of(text))) for text in (before, after))
    taken, added = (
        [block for block in ours if block.text not in {other.text for other in theirs}]
        for ours, theirs in ((old, new), (new, old))
    )
    if all(block.is_plain for block in (*taken, *added)):
        cut, said = ([block.text for block in blocks] for blocks in (taken, added))
    else:
        cut, said = (
            [
                without_marker(line)
                for line in ours.splitlines()
                if line.strip() and line not in theirs.splitlines()
            ]
            for ours, theirs in ((before, after), (after, before))
        )
        if len(cut) > 1 or len(said) > 1:
            return None
    instead_of, text = (one_line(" ".join(parts)) for parts in (cut, said))
    if not text:
        return rule._replace(text=f'Ignore this in the skill: "{instead_of}"') if instead_of else None
    return rule._replace(text=text, instead_of=instead_of)


def place_rule(
    revision: Revision,
    rule: Entry,
    section: str | None,
    project: Project | None,
    outdated: Entry | None = None,
) -> Placement | None:
    is_said = bool(rule.text) and has_rule(revision.text(rule.skill), rule.text, section)
    return place(revision.tree, all_entries(revision.tree), rule, project, outdated, is_said)


def commit_rule(
    transaction: Transaction,
    placement: Placement,
    section: str | None,
    message: Message,
    is_proposal: bool = False,
) -> str:
    """Commit a rule where it was placed, together with the removal of the entries that it replaces."""
    revision, (new, _, overruled) = Revision.of(transaction), placement
    changes, message = placement.changes(transaction.tree), placement.explained(message)
    if new.text and not new.project:
        text = revision.text(new.skill)
        if not (overruled and text.count(overruled) == 1):
            return skills.teach(transaction, new.skill, new.text, section, message, changes)
        folder = skills.with_text(revision.folder(new.skill), text.replace(overruled, new.text))
        return skills.write(transaction, new.skill, folder, message, changes)
    if message.actor != HUMAN:
        skills.check_not_pinned(revision, new.skill)
    if secrets := new_secrets("", new.text):
        raise SkillforgeError(
            f"{RULES.path} would hold a secret ({secrets[0].kind}), and history keeps everything.",
            "Name an environment variable in its place.",
        )
    if new.text and not (is_proposal or transaction.tree.entry(RULES.path)):
        start_file(transaction, RULES.path, message.actor)
    return transaction.commit(changes, message)


class Teaching(NamedTuple):
    """What a person asks of `teach`."""

    rule: str
    section: str | None = None
    why: str = ""
    folder: StrPath | None = None  # of the only project in which it holds
    replaces: str | None = None  # words of the rule whose place it takes
    drop: bool = False  # `rule` is then words of a rule to take away


def teach(context: Context, name: str, asked: Teaching) -> Done:
    """Add, replace or drop a person's rule for every project, or for one."""
    checkout = team.checkout_taught(context, name, asked.folder)
    commit = team.propose if checkout else editing.change_skill
    return commit(context, name, teaching(asked, checkout))


def near_section(context: Context, name: str, section: str, folder: StrPath | None) -> str | None:
    """Return the skill's heading that `section` nearly is, if it has none that it is."""
    if checkout := team.checkout_taught(context, name, folder):
        return near_heading(main_text(checkout.read(checkout.place(name))), section)
    revision = context.revision()
    return near_heading(revision.text(revision.existing(name)), section)


def teaching(asked: Teaching, checkout: Checkout | None) -> Callable[[Transaction, str], str]:
    """Return the function that commits a person's rule to a named skill: the `checkout`'s, if any."""
    project = None if asked.folder is None else existing_project(asked.folder)
    rule, section, why = without_marker(asked.rule.strip()), asked.section, asked.why
    if not any(char.isalnum() for char in rule):
        raise SkillforgeError("The rule is empty.")
    if asked.drop + (asked.replaces is not None) + (section is not None) > 1:
        raise SkillforgeError("A rule is added to a section, replaces another or is dropped: choose one.")
    if asked.drop or asked.replaces is not None:
        words, new_text = (rule, "") if asked.replaces is None else (asked.replaces, printable(rule))
        return partial(_change_rule, words=words, text=new_text, why=why, project=project, checkout=checkout)

    def build(transaction: Transaction, name: str) -> str:
        message = Message(skills.lesson_subject(name, rule), "edit", why=why or "Taught by hand.")
        if checkout:
            return team.commit_lesson(transaction, checkout, name, "", rule, section, message)
        revision = Revision.of(transaction)
        if project:
            check_reaches(revision, name, project)
        new = new_rule(revision, name, rule, project)
        if new.project and "\n" in rule:
            raise SkillforgeError("A project's rule is one line.", f"Add code under it in {RULES.path}.")
        new = new._replace(text=one_line(rule)) if new.project else new
        if not (placement := place_rule(revision, new, section, project)):
            raise SkillforgeError(f"{name} already has that rule.")
        return commit_rule(transaction, placement, section, message)

    return build


def _change_rule(
    transaction: Transaction,
    name: str,
    words: str,
    text: str,
    why: str,
    project: Project | None,
    checkout: Checkout | None,
) -> str:
    """Put `text` in the place of the rule with these words, or with no `text` drop it. Its tests go too."""
    if checkout:
        begin_proposal(transaction, checkout, name)
    elif project:
        check_reaches(Revision.of(transaction), name, project)
    revision = Revision.of(transaction)
    before, new = revision.text(name), new_rule(revision, name, one_line(text), None if checkout else project)
    entries = in_force(all_entries(revision.tree), project) if new.project else []
    held = [one for one in entries if one.skill == name]
    known: list[Entry | Rule] = [
        *held,
        *(one for one in rules_of(before) if not any(is_same(one.text, entry.instead_of) for entry in held)),
    ]
    old = known[one_with([one.text for one in known], words, name)]
    if old.text == new.text:
        raise SkillforgeError(f"{name} already has that rule.")
    subject = skills.lesson_subject(name, text) if text else f"Cut from {name}: {old.text}"
    message = Message(subject, "edit", why=why or "Taught by hand.")
    if isinstance(old, Rule) and not new.project:
        after = with_rule(before, old, text)
        told = f'It {"replaces" if text else "removes"} "{one_line(old.text, 200)}"'
        message = replace(message, why=f"{message.why}\n{told}")
        if checkout:
            return team.commit_text(transaction, name, after, message)
        commit = skills.write(transaction, name, skills.with_text(revision.folder(name), after), message)
    else:
        if isinstance(old, Rule):  # other projects keep it, so this one gets an exception
            new = new._replace(
                text=new.text or f'Ignore this in the skill: "{old.text}"', instead_of=old.text * bool(text)
            )
        if not (
            placement := place_rule(revision, new, None, project, old if isinstance(old, Entry) else None)
        ):
            raise SkillforgeError(f"{name} already has that rule.")
        commit = commit_rule(transaction, placement, None, message)
    tests = [case for case in cases.read_cases(revision, name)[0] if is_same(case.lesson, old.text)]
    is_gone = isinstance(old, Entry) or not new.project
    return transaction.amend({case.path: None for case in tests}) if tests and is_gone else commit


def show(context: Context, name: str, folder: StrPath | None) -> Details:
    """Describe a skill, with the rules that the project of `folder` has for it."""
    revision = context.revision()
    details = reading.show(context, revision, name)
    return replace(details, rules=rules_in(revision, details.name, find_project(folder or ".")))


def read(context: Context, name: str, file: str | None, folder: StrPath | None) -> str:
    """Return a skill's file for an agent in `folder`. The project's rules follow the text of SKILL.md."""
    revision, project = context.revision(gated=True), find_project(folder or ".")
    name = revision.existing(name)
    check_reaches(revision, name, project)
    text = reading.read(context, revision, name, file)
    if (file is None or file in revision.main_only(name)) and (rules := rules_in(revision, name, project)):
        return f"{text.rstrip()}\n\n## {RULES.title}\n\n" + "".join(f"- {rule}\n" for rule in rules)
    return text


def check_reaches(revision: Revision, name: str, project: Project) -> None:
    if not reaches(owner := layout.project_of(revision.tree, name), project):
        raise SkillforgeError(
            f"{name} belongs to another project, {owner}.",
            f"`skillforge edit {name} --global` shares it with every project.",
        )


def rules_in(revision: Revision, name: str, project: Project) -> list[str]:
    """Return the rules that a project has for a shared skill."""
    rules = (entry for entry in in_force(all_entries(revision.tree), project) if entry.skill == name)
    return [redact("\n".join(filter(None, (worded(rule), rule.block)))) for rule in rules]
