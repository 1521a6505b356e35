"""One reflection: observe the transcripts, get a plan from the models or a file, and apply it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import count, one_line
from skillforge.learn.heard import Hearings, Pick, Stage, Unkept
from skillforge.learn.journal import REFLECT, Journal
from skillforge.learn.memory import memory_lock
from skillforge.learn.reflect.applying import Applying, Reading, apply_plan
from skillforge.learn.reflect.catalogue import host_skills, list_skills, projects_skills
from skillforge.learn.reflect.excerpts import Chooser, Excerpts, memory_lines, stall_finder
from skillforge.learn.reflect.history import spent_turns
from skillforge.learn.reflect.listener import Listener
from skillforge.learn.reflect.plan import Draft, read_plan, reviewed_for, split_plan
from skillforge.learn.reflect.report import Reflection
from skillforge.learn.reflect.scout import Scout
from skillforge.learn.runs import check_learning_is_on, draft_revision, ledger_for, new_run_id, observe_into
from skillforge.learn.watch.run import watch
from skillforge.library.context import Context
from skillforge.library.project.checkout import StrPath
from skillforge.model import Model, require_model
from skillforge.observe.exclusion import excluder
from skillforge.observe.ledger import Ledger, scratch_ledger
from skillforge.observe.metrics import skill_stats
from skillforge.observe.recovery import workarounds
from skillforge.observe.watch import prune
from skillforge.text.words import fold
from skillforge.transcripts.turn import Turn

Picks = dict[str, list[Pick]]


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
    if plan is None:
        learn = partial(_Run.ask_models, model=require_model(context), force=force, scheduled=scheduled)
    else:
        learn = partial(_Run.follow_plan, plan=read_plan(plan))
    with (
        nullcontext() if dry_run else memory_lock(context.home, context.agent),
        ledger_for(context, dry_run) as ledger,
    ):
        run = _Run(context, ledger, named, dry_run)
        run.report.warnings = observe_into(context, ledger, named)
        learn(run)
        ledger.mark_reflected(run.report.reviewed)
        if plan is None and not dry_run:
            watch(context, ledger, run.report, force)
        prune(context, ledger)
        run.report.left = len(run.turns(unread=True))
    return run.report


class _Run:
    def __init__(self, context: Context, ledger: Ledger, paths: list[Path], dry_run: bool) -> None:
        self._context, self._ledger, self._paths, self._dry_run = context, ledger, paths, dry_run
        self._hearings, self._settings = Hearings(ledger), context.settings
        self.report = Reflection(new_run_id(context))

    def turns(self, unread: bool) -> list[Turn]:
        """List the turns of the named transcripts, or else of all, oldest first."""
        if self._paths:
            turns = self._ledger.turns_of(self._paths, reflected=not unread)
        else:
            turns = self._ledger.unreflected() if unread else self._ledger.all()
        # Turns that were read before their project was excluded are still in the ledger.
        is_excluded = excluder(self._settings.learn.exclude)
        allowed = (turn for turn in turns if not any(map(is_excluded, turn.places)))
        return sorted(allowed, key=lambda turn: turn.time or 0)

    def follow_plan(self, plan: Mapping[str, Any]) -> None:
        if self._paths:
            # Afresh: the ledger drops old text, and files a copied turn under the first log that had it.
            with scratch_ledger() as scratch:
                observe_into(self._context, scratch, self._paths)
                turns = around = sorted(scratch.turns_of(self._paths), key=lambda turn: turn.time or 0)
        else:
            turns, around = self.turns(unread=True), self.turns(unread=False)
        seen = reviewed_for(plan)
        if seen is None and self._settings.has_model and self._settings.reflect.listen == "all":
            seen = []  # no model has heard them yet
        self.report.reviewed = [turn.id for turn in turns if seen is None or turn.id in seen]
        done = apply_plan(self._context, split_plan(plan), Reading(turns, around), self.report, self._dry_run)
        self._hearings.record_unkept(done.unkept)

    def ask_models(self, model: Model, force: bool, scheduled: bool) -> None:
        context, report, unread = self._context, self.report, self.turns(unread=True)
        # A run that died after its commit, or a lost state.db, leaves turns unread that history has used.
        spent = spent_turns(draft_revision(context), unread) - self._hearings.left_for_later(unread)
        self._ledger.mark_reflected(spent)
        self._ledger.db.commit()
        unread = [turn for turn in unread if turn.id not in spent]
        listens = self._settings.reflect.listen == "all" and not force
        threshold = 0 if force else self._settings.signals.threshold
        if not any(listens or turn.score >= threshold for turn in unread):
            scored = f"None of the {count(len(unread), 'unread turn')} scored; --force reads them anyway."
            report.skipped = scored if unread else "There are no unread turns."
            return
        if context.store.exists() and not self._dry_run:
            context.store.check_writable(context.agent)  # before anything is spent
        report.model, journal = model.name, Journal(context)
        journal.check_daily_runs()
        with nullcontext() if scheduled else journal.recording(REFLECT):
            picks = self._listen(model, unread) if listens else None
            if picks is not None:
                unread = self._pass_over_the_quiet(unread, picks)
            if not unread:
                return
            scout = Scout(model, self._settings)
            excerpts = self._choose(scout, unread, picks, threshold)
            draft = self._draft(scout, excerpts)
        report.reviewed += [turn.id for turn in unread if turn.id in excerpts.texts]
        around = self.turns(unread=False) if draft.lessons or draft.unreadable else []
        teaching = [turn for turn, picked in self._hearings.picks(around).items() if picked]
        reading = Reading(excerpts.turns, around, teaching, spent)
        done = apply_plan(
            context, draft, reading, report, self._dry_run, scout.redraft, self._ledger.for_review()
        )
        self._hearings.record_unkept([*done.unkept, *self._passed_over(excerpts, picks or {}, draft, done)])
        if picks is None:  # no listener ran, but `why` must know that these were sent
            sent = [turn for turn in unread if turn.id in report.reviewed]
            self._hearings.record(sent, self._hearings.picks(sent))

    def _listen(self, model: Model, unread: Sequence[Turn]) -> Picks:
        """Have turns heard until there are enough for the scout. Return those heard, with their picks."""
        picks, reflect = self._hearings.picks(unread), self._settings.reflect
        skills = sorted(
            {*draft_revision(self._context).names(), *projects_skills(unread, self._context.home)}
        )
        while unheard := [turn for turn in unread if turn.id not in picks]:
            waiting = {turn.conversation for turn in unread if self._may_teach(turn, picks)}
            if len(waiting) >= reflect.conversations:
                break
            self._context.progress(f"Listening, with {count(len(unheard), 'turn')} to go")
            heard, found = Listener(model, skills, reflect.packet_tokens).hear(unheard, self._ledger.before)
            self._hearings.record(heard, found)
            picks |= {turn.id: found.get(turn.id, []) for turn in heard}
        return picks

    def _may_teach(self, turn: Turn, picks: Picks) -> bool:
        if turn.id not in picks:
            return False
        signals, routine = self._settings.signals, set() if any(workarounds(turn)) else {"error_recovered"}
        weights = (signals.weights().get(name, 0) for name in {*turn.signals} - routine)
        return bool(picks[turn.id]) or max(weights, default=0) >= signals.threshold

    def _pass_over_the_quiet(self, unread: Sequence[Turn], picks: Picks) -> list[Turn]:
        """Count as read the turns in which no listener or signal found anything. Return the rest."""
        wanted = [turn for turn in unread if self._may_teach(turn, picks)]
        quiet = picks.keys() - {turn.id for turn in wanted}
        self.report.reviewed = [turn.id for turn in unread if turn.id in quiet]
        self._ledger.mark_reflected(self.report.reviewed)
        self._ledger.db.commit()
        return wanted

    def _choose(self, scout: Scout, turns: Sequence[Turn], picks: Picks | None, threshold: float) -> Excerpts:
        ledger, settings, model = self._ledger, self._settings, scout.model
        chooser = Chooser(
            ledger.before, stall_finder(ledger, settings.stalls.limits()), model.count_tokens, picks
        )
        excerpts = chooser.choose(turns, scout.turns_budget, settings.reflect.conversations, threshold)
        if not excerpts.turns:
            raise SkillforgeError(
                f"The prompt leaves no room for a turn in the context of {model.name}, or in a day's budget.",
                "Raise model.context_tokens or budget.daily_tokens.",
            )
        return excerpts

    def _draft(self, scout: Scout, excerpts: Excerpts) -> Draft:
        context, revision = self._context, draft_revision(self._context)
        stats = skill_stats(self._ledger, revision.names(), lambda _: (), context.clock())
        others = host_skills(excerpts.turns, context.home.root), projects_skills(excerpts.turns, context.home)
        scout.skills = list_skills(revision, stats, *others)
        context.progress(f"Drafting lessons from {count(len(excerpts.turns), 'turn')}")
        return scout.ask(excerpts, memory_lines(revision, excerpts.turns))

    def _passed_over(
        self, excerpts: Excerpts, picks: Picks, draft: Draft, done: Applying
    ) -> Iterator[Unkept]:
        """Yield each picked message that the scout drew no lesson from, with its reason if it gave one."""
        quoted = {(one.turn.id, one.message) for one in done.quoted if one.call is None}
        for turn in excerpts.turns:
            for message in sorted({pick.message for pick in picks.get(turn.id, ())}):
                if (turn.id, message) not in quoted:
                    said = turn.said[message]
                    given = (why for quote, why in draft.passed_over if fold(quote).strip(". ") in fold(said))
                    reason = (
                        one_line(redact(next(given, "")), 300) or "The scout found no lasting lesson in it."
                    )
                    facts = (turn.id, one_line(said, 300), "", "", Stage.SCOUT, reason)
                    yield Unkept(self._context.clock(), self.report.run, *facts)
