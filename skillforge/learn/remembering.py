"""The two calls that an agent of your own needs: what to know as it starts, and what happened."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count
from skillforge.hosts.connections import read_record
from skillforge.learn.memory import all_entries, entries
from skillforge.learn.project import find_project
from skillforge.learn.start_context import StartContext, build_context
from skillforge.learn.subsets import kept_from
from skillforge.library.catalogue import Skill, list_skills, skills_of
from skillforge.library.context import Context, Note
from skillforge.library.memos import ENTRY_FILES, RULES
from skillforge.library.revision import Revision
from skillforge.observe.ledger import open_ledger
from skillforge.observe.logs import turns_from_messages
from skillforge.observe.observer import ObservedTurn
from skillforge.observe.watch import make_observer


def context_text(
    context: Context, project: str | os.PathLike[str] | None, budget: int | None, index: bool
) -> str:
    """Return memory, the agent's notes and, with `index`, its skills, as text for a system prompt."""
    if budget is not None and budget < 0:
        raise SkillforgeError(f"The budget must be a number of characters, not {budget}.")
    if context.store.exists():
        context.revision(gated=True)
    return _build(context, project or ".", budget, list_skills(context) if index else []).text


def record_turn(
    context: Context,
    messages: Iterable[dict[str, Any]],
    conversation: str,
    project: str | os.PathLike[str] | None,
) -> list[ObservedTurn]:
    """Keep OpenAI chat messages for the next reflection, and return the turns that were new, scored."""
    turns = turns_from_messages(messages, conversation)
    for turn in turns:
        turn.cwd = str(Path(project).expanduser().absolute()) if project else ""
    with open_ledger(context.home, context.agent) as ledger:
        return make_observer(context, ledger).record(turns)


def status_notes(context: Context, revision: Revision) -> list[Note]:
    """Say what does not reach the agent: what its context has no room for, and rules without a skill."""
    parts = [
        f"{number} of {ENTRY_FILES.get(kind, 'the skills')}"
        for kind, number in _build(context, ".", None, skills_of(context, revision)).left_out.items()
    ]
    text = f"no room in the agent's context for {', '.join(parts)}"
    notes = [Note("context", text, "skillforge consolidate, or raise context.characters")] if parts else []
    given = sum(entry.kind == "rules" for entry in all_entries(revision.tree))
    if idle := len(entries(revision.tree.text(RULES.path))) - given:
        text = f"{RULES.path} has {count(idle, 'rule')} for no skill of this library"
        notes.append(
            Note("rules", text, "Restore the skill, or end the line in [skill: NAME] [project: NAME].")
        )
    return notes


def _build(
    context: Context, folder: str | os.PathLike[str], budget: int | None, listed: list[Skill]
) -> StartContext:
    kept = kept_from(read_record(context.home), context.agent, find_project(folder))
    skills = {
        one.name: one.description for one in listed if not (one.disabled or one.project or one.name in kept)
    }
    limit = context.settings.context.characters if budget is None else budget
    return build_context(context.home.worktree(context.agent), folder, limit, skills)
