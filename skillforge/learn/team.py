"""Lessons about a skill that lives in a project's repository. Each is a proposal, since a team shares it."""

from collections.abc import Callable
from dataclasses import replace

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import printable
from skillforge.library import proposals, skills
from skillforge.library.context import Context
from skillforge.library.editing import Done
from skillforge.library.layout import skill_path
from skillforge.library.project.checkout import Checkout, StrPath
from skillforge.library.project.lessons import AlreadyThereError, begin_proposal, checkout_with
from skillforge.library.revision import Revision
from skillforge.library.upstream.cautions import new_powers
from skillforge.skill.edit import add_rule, has_rule, replace_once
from skillforge.skill.layout import main_text
from skillforge.skill.validate import problems
from skillforge.store.message import HUMAN, Message
from skillforge.store.transaction import Transaction
from skillforge.text.words import mentions

FOR_REVIEW = "The skill belongs to the project's repository, so a person decides what its team gets."


def commit_lesson(
    transaction: Transaction,
    checkout: Checkout,
    name: str,
    old: str,
    new: str,
    section: str | None,
    message: Message,
) -> str:
    """Make a proposal's two commits. The lesson is a rule, or takes the place of the text `old`."""
    begin_proposal(transaction, checkout, name)
    folder, new = Revision.of(transaction).folder(name), printable(new).strip()
    text = main_text(folder)
    is_said = (
        new not in old and mentions(text, new) and (old in new or old not in text)
        if old
        else has_rule(text, new, section)
    )
    if is_said:
        raise AlreadyThereError(f"The project's {name} already says that.")
    text = replace_once(text, old, new) if old else add_rule(text, new, section)
    return commit_text(transaction, name, text, message)


def commit_text(transaction: Transaction, name: str, text: str, message: Message) -> str:
    """Commit a new SKILL.md to a proposal that has been begun."""
    folder = Revision.of(transaction).folder(name)
    changed = skills.with_text(folder, text)
    skills.check_files(name, folder, changed)
    if faults := [fault for fault in problems(name, changed) if fault not in problems(name, folder)]:
        raise SkillforgeError(f"It would break {name}: {faults[0]}.")
    if message.actor != HUMAN and (powers := new_powers(folder, changed)):
        raise SkillforgeError(f"Only a person may change what {name} can run, and this {powers[0]}.")
    return transaction.commit({skill_path(name): changed}, replace(message, skills=(name,)))


def checkout_taught(context: Context, name: str, folder: StrPath | None) -> Checkout | None:
    """The project whose skill a person means. The library's skill of that name wins, unless they name one."""
    checkout = checkout_with(context.home, folder or ".", name)
    return (
        None
        if checkout and folder is None and context.store.exists() and context.revision().has(name)
        else checkout
    )


def propose(context: Context, name: str, build: Callable[[Transaction, str], str]) -> Done:
    done = proposals.submit(context, lambda transaction: build(transaction, name))
    subject = f"Proposed for the project's {name}: `skillforge proposals approve {done.proposal}` edits it"
    return Done(name, None, subject, done.proposal)
