"""The turns that the scout reads: the picked and the best scored, in time order, clipped to fit."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.heard import Pick
from skillforge.learn.memory import all_entries
from skillforge.learn.project import find_project
from skillforge.learn.reflect.dialogue import GAP, Detail, day_of, render_turn, whereabouts
from skillforge.learn.reflect.words import terms
from skillforge.library.revision import Revision
from skillforge.observe.ledger import Ledger
from skillforge.observe.logs import read_turns
from skillforge.observe.stalling import diagnose
from skillforge.stalls.standalone import Stall
from skillforge.text.words import fold
from skillforge.transcripts.turn import Turn

_HEADING_TOKENS = 40
_GAP_TOKENS = 8
_FEWEST_CALLS = 3  # that can make a stall
_MISFITS = 20  # in a row, after which the budget counts as spent
_TURNS_OF_A_PROCEDURE = 5
_SHARED_TERMS = 2  # that make another project's entry worth showing

# Each is tried in turn until one fits.
_WHOLE = (Detail(4000, 600, 60, 3), Detail(2000, 250, 24, 2), Detail(800, 120, 10, 1), Detail(240, 60, 2))
_FOR_ITS_FAILURE = (Detail(400, 250, 8, 2), _WHOLE[-1])
_FOR_ITS_WORDS = (Detail(800, 240, 2, 2), _WHOLE[-1])
_FOR_ITS_TOOLS = (Detail(200, 200, 0, 2), _WHOLE[-1])
_BACKGROUND = (Detail(200, 300, 1), _WHOLE[-1])


@dataclass
class Excerpts:
    turns: list[Turn] = field(default_factory=list)  # under review, or shown for what the next one is about
    texts: dict[str, str] = field(default_factory=dict)  # by turn
    skills: list[str] = field(default_factory=list)  # that the turns are about or used, the likeliest first

    def behind(self, quotes: Iterable[str]) -> list[Turn]:
        """Return the turns that hold these quotations."""
        words = [fold(quote) for quote in quotes]
        return [turn for turn in self.turns if any(quote in fold(self.texts[turn.id]) for quote in words)]

    def render(self, only: Iterable[Turn] | None = None) -> str:
        conversations: dict[str, list[Turn]] = {}
        for turn in self.turns if only is None else only:
            conversations.setdefault(turn.conversation, []).append(turn)
        return "\n".join(
            f"## Conversation {number} ({whereabouts(turns[0])})\n{''.join(self._in_order(turns))}"
            for number, turns in enumerate(conversations.values(), 1)
        )

    def _in_order(self, turns: Sequence[Turn]) -> Iterator[str]:
        """Yield the turns of one conversation, marking each gap, and each change of day or project."""
        last = None
        for turn in turns:
            if turn.previous != (last.id if last else ""):
                yield GAP
            if last and (last.cwd, day_of(last)) != (turn.cwd, day_of(turn)):
                yield f"({whereabouts(turn)})\n" * (whereabouts(turn) != whereabouts(last))
            yield self.texts[turn.id]
            last = turn


@dataclass
class Chooser:
    """Fits turns into a budget of tokens. With no `picks` there was no listener, so each is shown whole."""

    before: Callable[[Turn], Turn | None]
    stalls: Callable[[Turn], list[Stall]]
    count: Callable[[str], int]
    picks: Mapping[str, Sequence[Pick]] | None

    def choose(self, pending: Sequence[Turn], budget: int, conversations: int, threshold: float) -> Excerpts:
        """Take the best of the `pending` turns, given oldest first.

        Only a turn that was picked, or reaches the threshold, brings its conversation in.
        """
        excerpts, misfits, waiting = Excerpts(), 0, {turn.id for turn in pending}
        # No one turn takes the whole budget, and even the largest gets in once it comes first.
        longest = min(budget - _HEADING_TOKENS - _GAP_TOKENS, max(1000, budget // 4))
        for turn in sorted(pending, key=lambda turn: (not self._picked(turn), -turn.score)):
            opened = {taken.conversation for taken in excerpts.turns}
            is_new, is_quiet = (
                turn.conversation not in opened,
                not self._picked(turn) and turn.score < threshold,
            )
            if is_new and (len(opened) == conversations or is_quiet):
                continue
            for shown, details in self._with_background(turn, waiting):
                if shown.id in excerpts.texts:
                    continue
                text = self._fitted(shown, details, longest)
                cost = self.count(text) + _GAP_TOKENS + _HEADING_TOKENS * (is_new and shown is turn)
                misfits = misfits + 1 if cost > budget else 0
                if misfits:
                    break
                excerpts.turns.append(shown)
                excerpts.texts[shown.id], budget = text, budget - cost
            if misfits == _MISFITS:
                break
        about = [pick.skill for turn in excerpts.turns for pick in self._picked(turn) if pick.skill]
        excerpts.skills = list(
            dict.fromkeys([*about, *(name for one in excerpts.turns for name in one.skills)])
        )
        order = {turn.id: number for number, turn in enumerate(pending)}
        excerpts.turns = _in_time_order(excerpts.turns, order)
        return excerpts

    def _picked(self, turn: Turn) -> Sequence[Pick]:
        return (self.picks or {}).get(turn.id, ())

    def _with_background(self, turn: Turn, waiting: set[str]) -> Iterator[tuple[Turn, Sequence[Detail]]]:
        """Yield a turn, and then the earlier ones that it is about, each with how much of it to show."""
        yield turn, self._details(turn)
        picks = self._picked(turn)
        is_procedure = any(pick.procedure for pick in picks)
        looks_back = turn.correction or any(pick.message == 0 for pick in picks)
        for _ in range(_TURNS_OF_A_PROCEDURE if is_procedure else int(looks_back)):
            if (earlier := self.before(turn)) is None:
                return
            own = self._details(earlier) if earlier.id in waiting else _BACKGROUND
            # Its last words are what the message answers.
            yield earlier, _WHOLE if is_procedure else [one._replace(steps=one.steps or 1) for one in own]
            turn = earlier

    def _details(self, turn: Turn) -> Sequence[Detail]:
        if (
            self.picks is None
            or "repeated_task" in turn.signals
            or any(p.procedure for p in self._picked(turn))
        ):
            return _WHOLE
        if {"skill_ineffective", "known_weakness"} & {*turn.signals}:
            return _FOR_ITS_FAILURE
        is_for_words = self._picked(turn) or turn.teaches
        return _FOR_ITS_WORDS if is_for_words or "error_recovered" not in turn.signals else _FOR_ITS_TOOLS

    def _fitted(self, turn: Turn, details: Sequence[Detail], budget: int) -> str:
        picked, stalls = [pick.message for pick in self._picked(turn)], self.stalls(turn)
        for detail, whole in [*((detail, picked) for detail in details), (_WHOLE[-2], []), (_WHOLE[-1], [])]:
            if self.count(text := render_turn(turn, detail, stalls, marked=picked, whole=whole)) <= budget:
                break
        return text


def _in_time_order(turns: Sequence[Turn], order: Mapping[str, int]) -> list[Turn]:
    """Sort turns. One with no time that was read long ago comes just before the turn that brought it in."""
    places = {turn.id: float(order[turn.id]) for turn in turns if turn.id in order}
    for turn in turns:
        if turn.id in places and turn.previous:
            places.setdefault(turn.previous, places[turn.id] - 0.01)
    return sorted(turns, key=lambda turn: (turn.time or 0, places.get(turn.id, -1)))


def memory_lines(revision: Revision, turns: Sequence[Turn]) -> list[str]:
    """List the entries that hold in the turns' projects, and others' that the turns may teach again.

    The likeliest to matter come first, and then the newest.
    """
    projects = [find_project(folder) for folder in {turn.cwd for turn in turns} if folder]
    asked, ranked = terms(" ".join(words for turn in turns for words in turn.said)), []
    for entry in reversed(all_entries(revision.tree)):
        text = one_line(f"{entry.text} {entry.block}")
        shared, holds = len(terms(text) & asked), any(map(entry.holds_in, [None, *projects]))
        if holds or shared >= max(_SHARED_TERMS, len(terms(text)) / 2):
            tag = f" [project: {one_line(entry.project)}]" if entry.project else ""
            place = f"rule for {entry.skill}" if entry.skill else entry.kind
            ranked.append((-shared, f"- ({place}) {text}{tag}\n"))
    return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]


def stall_finder(ledger: Ledger, limits: dict[str, int]) -> Callable[[Turn], list[Stall]]:
    """Return a function that finds a turn's stalls. It rereads the log, as clipping makes outputs alike."""

    @lru_cache(maxsize=8)
    def of_log(log: bytes) -> dict[str, list[Stall]]:
        with suppress(SkillforgeError, OSError, sqlite3.Error):  # hosts delete old transcripts
            turns = [turn for turn in read_turns(Path(os.fsdecode(log))) if len(turn.calls) >= _FEWEST_CALLS]
            return {turn.id: diagnose([turn], limits)[0].stalls for turn in turns}
        return {}

    def stalls(turn: Turn) -> list[Stall]:
        row = ledger.find(turn) if len(turn.calls) >= _FEWEST_CALLS else None
        return of_log(row["log"]).get(turn.id, []) if row else []

    return stalls
