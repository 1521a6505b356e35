"""Lessons that an agent records on its own account, with no words of the person's to show for them."""

import os
from dataclasses import replace
from functools import partial

from skillforge.learn.reflect.checks import candidates, check_recorded
from skillforge.learn.reflect.claims import doubt_from_output
from skillforge.learn.reflect.plan import Lesson, rule_lesson
from skillforge.learn.reflect.writing import Writer, instruction_file
from skillforge.learn.runs import check_learning_is_on
from skillforge.library.context import Context
from skillforge.library.proposals import Submitted, submit, submit_instructions
from skillforge.observe.ongoing import recent_conversations
from skillforge.store.message import Message


def record_lesson(context: Context, skill: str, rule: str, section: str | None, reason: str) -> Submitted:
    """Add a rule to a skill, in the agent's own name."""
    check_learning_is_on(context)
    lesson = rule_lesson(skill, rule, section or "", "").taught_in(context.home, ".")
    lesson = lesson if lesson.checkout else replace(lesson, skill=context.revision().existing(skill))
    lesson = _checked(context, lesson, reason, "")
    writer = Writer(signature(reason or "The agent recorded this."))
    return submit(context, partial(writer.write, lesson=lesson, evidence=None), review=bool(lesson.doubt))


def propose_instruction(
    context: Context, rule: str, reason: str, project: str | os.PathLike[str], host: str
) -> Submitted:
    """Propose a rule for the instruction file that the host reads in the project."""
    check_learning_is_on(context)
    lesson = replace(rule_lesson("", rule, "", ""), kind="instructions")
    folder = os.path.abspath(project)
    lesson = _checked(context, lesson, reason, folder)
    file = instruction_file(folder, host)
    writer = Writer(signature(reason or "The agent proposed this."))
    message = writer.message(f"Add to {file.name}: {lesson.text}", lesson, None)
    return submit_instructions(context, file, [lesson.text], message, review=bool(lesson.doubt))


def _checked(context: Context, lesson: Lesson, reason: str, folder: str) -> Lesson:
    candidate = candidates(context)(lesson, account=reason or "It gave no reason.", account_folder=folder)
    at_work = (one for one in recent_conversations(context) if one.is_at_work)
    return check_recorded(candidate).doubted(doubt_from_output(candidate, at_work))


def signature(reason: str) -> Message:
    """Return the message that the commit of an agent's own lesson starts from."""
    return Message("", "reflect", why=reason[:1000], actor="agent")
