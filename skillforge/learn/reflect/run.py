"""One reflection: observe the transcripts, get a plan from the model or a file, and apply it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count
from skillforge.learn.journal import REFLECT, Journal
from skillforge.learn.memory import memory_lock
from skillforge.learn.reflect.applying import apply_lessons
from skillforge.learn.reflect.catalogue import host_skills, list_skills
from skillforge.learn.reflect.excerpts import choose_excerpts, memory_lines, stall_finder
from skillforge.learn.reflect.history import cited_turns
from skillforge.learn.reflect.plan import read_plan, reviewed_for, split_plan
from skillforge.learn.reflect.report import Reflection
from skillforge.learn.reflect.scout import Scout
from skillforge.learn.runs import check_learning_is_on, draft_revision, ledger_for, new_run_id, observe_into
from skillforge.library.context import Context
from skillforge.model import Model, require_model
from skillforge.observe.ledger import Ledger, scratch_ledger
from skillforge.observe.metrics import skill_stats
from skillforge.observe.watch import prune
from skillforge.transcripts.turn import Turn

StrPath = str | os.PathLike[str]


def reflect(
    context: Context,
    paths: StrPath | Sequence[StrPath] = (),
    plan: StrPath | Mapping[str, Any] | None = None,
    force: bool = False,
    dry_run: bool = False,
    scheduled: bool = False,
) -> Reflection:
    """Learn from the unread turns of these transcripts, or else of the watched ones.

    A `scheduled` reflection is entered in the journal by its cycle, so it is not entered again here.
    """
    check_learning_is_on(context)
    named = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    report = Reflection(new_run_id(context))
    if plan is None:
        learn = partial(_ask_scout, model=require_model(context), force=force, scheduled=scheduled)
    else:
        learn = partial(_follow_plan, plan=read_plan(plan))
    with (
        nullcontext() if dry_run else memory_lock(context.home, context.agent),
        ledger_for(context, dry_run) as ledger,
    ):
        report.warnings = observe_into(context, ledger, named)
        learn(context, ledger, named, report, dry_run)
        ledger.mark_reflected(report.reviewed)
        prune(context, ledger)
        report.left = len(_unread(ledger, named))
    return report


def _unread(ledger: Ledger, paths: list[Path]) -> list[Turn]:
    turns = ledger.turns_of(paths, reflected=False) if paths else ledger.unreflected()
    return sorted(turns, key=lambda turn: turn.time or 0)


def _follow_plan(
    context: Context,
    ledger: Ledger,
    paths: list[Path],
    report: Reflection,
    dry_run: bool,
    *,
    plan: Mapping[str, Any],
) -> None:
    if paths:
        # Afresh: the ledger drops old text, and files a copied turn under the first log that had it.
        with scratch_ledger() as scratch:
            observe_into(context, scratch, paths)
            turns = scratch.turns_of(paths)
    else:
        turns = _unread(ledger, paths)
    lessons, report.dropped = split_plan(plan)
    seen = reviewed_for(plan)
    report.reviewed = [turn.id for turn in turns if seen is None or turn.id in seen]
    apply_lessons(context, lessons, turns, report, dry_run)


def _ask_scout(
    context: Context,
    ledger: Ledger,
    paths: list[Path],
    report: Reflection,
    dry_run: bool,
    *,
    model: Model,
    force: bool,
    scheduled: bool,
) -> None:
    settings, revision = context.settings, draft_revision(context)
    # A run that died after its commit, or a lost state.db, leaves turns unread that history has used.
    spent = cited_turns(revision)
    ledger.mark_reflected(spent)
    ledger.db.commit()
    unread, threshold = _unread(ledger, paths), 0 if force else settings.signals.threshold
    if not any(turn.score >= threshold for turn in unread):
        scored = f"None of the {count(len(unread), 'unread turn')} scored; --force reads them anyway."
        report.skipped = scored if unread else "There are no unread turns."
        return
    if context.store.exists() and not dry_run:
        context.store.check_writable(context.agent)  # before anything is spent
    scout = Scout(model, settings)
    excerpts = choose_excerpts(
        unread,
        ledger.before,
        stall_finder(ledger, settings.stalls.limits()),
        model.count_tokens,
        budget=scout.turns_budget,
        conversations=settings.reflect.conversations,
        threshold=threshold,
    )
    if not excerpts.turns:
        raise SkillforgeError(
            f"The prompt leaves no room for a turn in the context of {model.name}, or in a day's budget.",
            "Raise model.context_tokens or budget.daily_tokens.",
        )
    stats = skill_stats(ledger, revision.names(), lambda _: (), context.clock())
    scout.skills = list_skills(revision, stats, host_skills(excerpts.turns, context.home.root))
    report.model = model.name
    report.reviewed = [turn.id for turn in unread if turn.id in excerpts.texts]
    journal = Journal(context)
    journal.check_daily_runs()
    with nullcontext() if scheduled else journal.recording(REFLECT):
        lessons, report.dropped = scout.ask(excerpts, memory_lines(revision, excerpts.turns))
    apply_lessons(context, lessons, excerpts.turns, report, dry_run, scout, spent)
