"""How well each skill works, by version, and which commit made it worse."""

import json
import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Literal, NamedTuple

from skillforge.observe import usage
from skillforge.observe.ledger import Ledger
from skillforge.observe.regression import Rate, worst_step

FEW_USES = 5
INEFFECTIVE_FROM = 0.3
REVIEW_FROM = 0.5
UNDERUSED_OFFERS, UNDERUSED_SECONDS = 50, 30 * 86400

Verdict = Literal["ok", "ineffective", "review", "underused", "too little data"]


class Version(NamedTuple):
    commit: str
    time: float  # when it went live
    subject: str
    reverts: str = ""  # the commit that this one takes back, if any


@dataclass(frozen=True)
class Rates:
    uses: int
    invocation: Rate  # conversations that used it, of those that offered it
    edited: Rate
    ineffective: Rate


@dataclass(frozen=True)
class Regression:
    version: Version
    measure: str  # "ineffective" or "edited"
    before: Rate
    after: Rate
    chance: float  # of so large a step by luck, allowing for every commit and measure tried
    # Commits just before it with no use between, which the evidence cannot tell from it.
    or_earlier: list[Version]


@dataclass(frozen=True)
class SkillStats:
    name: str
    verdict: Verdict
    last_used: float | None
    rates: Rates
    versions: list[tuple[Version, Rates]]  # oldest first
    regression: Regression | None


def skill_stats(ledger: Ledger, versions: Mapping[str, Sequence[Version]], now: float) -> list[SkillStats]:
    """For each skill in `versions`, whose own versions are given oldest first."""
    uses = defaultdict(list)
    for use in usage.distinct_uses(ledger.db, ledger.agent):
        uses[use["skill"]].append(use)
    offers, last_used = _offers(ledger), usage.last_used(ledger.db, ledger.agent)
    return [
        _stats(name, history, uses[name], offers[name], last_used.get(name), now)
        for name, history in sorted(versions.items())
    ]


def _offers(ledger: Ledger) -> defaultdict[str, dict[str, float]]:
    """When each conversation was first offered each skill. One that was never read may have used anything."""
    rows = ledger.db.execute("SELECT id, skills FROM listings WHERE agent = ?", (ledger.agent,))
    listings = {number: json.loads(skills) for number, skills in rows}
    offers: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for conversation, listing, time in ledger.db.execute(
        "SELECT conversation, listing, time FROM offers WHERE agent = ?1"
        " AND conversation IN (SELECT conversation FROM turns WHERE agent = ?1) ORDER BY time DESC",
        (ledger.agent,),
    ):
        for skill in listings[listing]:
            offers[skill][conversation] = time
    return offers


def _rates(uses: list[sqlite3.Row], offered: set[str], used_in: set[str]) -> Rates:
    read = [use for use in uses if use["turn"]]
    judged = [use["failed"] for use in read if use["failed"] is not None]
    return Rates(
        len(uses),
        Rate(len(offered & used_in), len(offered)),
        Rate(sum(use["edited"] for use in read), len(read)),
        Rate(sum(judged), len(judged)),
    )


def _stats(
    name: str,
    history: Sequence[Version],
    uses: list[sqlite3.Row],
    offers: dict[str, float],
    last_used: float | None,
    now: float,
) -> SkillStats:
    # Clocks can disagree, but a version never goes live before the one that it follows.
    starts = list(accumulate((version.time for version in history), max))
    # Slot 0 is for what happened before the library had the skill.
    uses_in: list[list[sqlite3.Row]] = [[] for _ in range(len(history) + 1)]
    offers_in: list[set[str]] = [set() for _ in uses_in]
    for use in uses:
        uses_in[bisect_right(starts, use["time"])].append(use)
    for conversation, time in offers.items():
        offers_in[bisect_right(starts, time)].add(conversation)
    used_in = {use["conversation"] for use in uses}
    by_version = [(v, _rates(uses_in[n], offers_in[n], used_in)) for n, v in enumerate(history, 1)]
    rates = _rates(uses, set(offers), used_in)
    # Once the present version has a record of its own, its predecessors' no longer counts for or against it.
    present = by_version[-1][1] if by_version and by_version[-1][1].uses >= FEW_USES else rates
    ignored = [time for time in offers.values() if time > (last_used or 0)]
    underused = len(ignored) >= UNDERUSED_OFFERS and now - (last_used or min(ignored)) >= UNDERUSED_SECONDS
    verdict = "underused" if underused else _verdict(present)
    return SkillStats(name, verdict, last_used, rates, by_version, _regression(history, uses_in[1:]))


def _verdict(rates: Rates) -> Verdict:
    if rates.ineffective.of >= FEW_USES and rates.ineffective.share >= INEFFECTIVE_FROM:
        return "ineffective"
    if rates.edited.of >= FEW_USES and rates.edited.share >= REVIEW_FROM:
        return "review"
    return "ok" if rates.ineffective.of >= FEW_USES else "too little data"


def _by_conversation(uses: list[sqlite3.Row], column: str) -> Rate:
    """One vote each, by its first use: retries in one bad afternoon are not independent evidence."""
    votes: dict[str, int] = {}
    for use in uses:
        if use["turn"] and use[column] is not None:
            votes.setdefault(use["conversation"], use[column])
    return Rate(sum(votes.values()), len(votes))


def _regression(history: Sequence[Version], uses: list[list[sqlite3.Row]]) -> Regression | None:
    columns = {"ineffective": "failed", "edited": "edited"}
    series = {name: [_by_conversation(own, column) for own in uses] for name, column in columns.items()}
    if not (step := worst_step(series)):
        return None
    if any(version.reverts == history[step.version].commit for version in history):
        return None
    unused = takewhile(lambda index: not uses[index], range(step.version - 1, 0, -1))
    suspects = [history[index] for index in unused]
    return Regression(history[step.version], step.measure, step.before, step.after, step.chance, suspects)
