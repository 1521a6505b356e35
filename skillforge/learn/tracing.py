"""Trace a few words to the messages that had them, and each message to what came of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.learn.fate import Advice, Fate, State, how_to_teach
from skillforge.learn.heard import Hearings
from skillforge.learn.outcomes import Outcome, list_outcomes
from skillforge.learn.runs import ledger_for, observe_into
from skillforge.learn.watch.records import Records
from skillforge.learn.watch.report import Repeat, describe
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.observe.exclusion import excluder
from skillforge.observe.ledger import Ledger
from skillforge.observe.watch import watched
from skillforge.store.message import iso_time
from skillforge.text.recall import Recalled
from skillforge.text.words import vocabulary
from skillforge.transcripts.turn import Turn

_LEAST_SHARE = 0.5  # of the words; a match has more
_NEARLY_AS_GOOD = 0.85  # of the best match's share
_MOST_MESSAGES = 5
_SHOWN = 240  # characters of a message
_QUOTED = 0.8  # of a quotation's words are in its message; either may have been clipped


class Source(NamedTuple):
    """Where a message is in the ledger."""

    turn: Turn
    number: int  # its place in `Turn.said`
    is_reflected: bool


@dataclass
class Message:
    """Words to search: a message, or a lesson's quotation whose message is not in the ledger."""

    text: str
    time: float | None
    outcomes: list[Outcome] = field(default_factory=list)
    source: Source | None = None
    repeat: Repeat | None = None


def fates(context: Context, words: str, why_waiting: Callable[[Context, Ledger], Advice]) -> list[Fate]:
    """Say what became of the messages that best match the words. With no match, one fate says so."""
    if not (recalled := Recalled(words)):
        raise SkillforgeError("There are no words to look for.", "Give a few that you remember typing.")
    revision = context.revision() if context.store.exists() else None
    outcomes = list_outcomes(context, revision)
    # What has not been observed yet is read into a copy: the person may have typed it a minute ago.
    with ledger_for(context, dry_run=True) as ledger:
        observe_into(context, ledger, finish=True)
        explain = partial(
            _with_no_lesson, context, revision, ledger, cache(lambda: why_waiting(context, ledger))
        )
        records = Records(context, ledger.db).current()
        repeats = describe(context, revision, records) if revision else []
        found = [
            _placed(fate, message, recalled)
            for message in _best(recalled, _messages(context, ledger, outcomes, repeats))
            for fate in _fates_of(message, explain)
        ]
    return found or [_unknown(context)]


def _messages(
    context: Context, ledger: Ledger, outcomes: list[Outcome], repeats: list[Repeat]
) -> Iterator[Message]:
    """Yield every message with its outcomes, and then the outcomes and repeats that belong to none."""
    repeated = {(one.turn, one.message): one for one in repeats}
    patterns, by_turn = context.settings.learn.exclude, defaultdict(list)
    is_excluded, hearings = excluder(patterns), Hearings(ledger)
    for outcome in outcomes:
        by_turn[outcome.turn].append(outcome)
    for turn, is_reflected in ledger.kept():
        if patterns and any(map(is_excluded, turn.places)):
            continue
        messages = [
            Message(
                text,
                turn.time,
                source=Source(turn, number, is_reflected),
                repeat=repeated.pop((turn.id, number), None),
            )
            for number, text in enumerate(turn.said)
        ]
        for outcome in by_turn.pop(turn.id, ()):
            if outcome.quote:
                owners = _quoted(outcome.quote, messages)
            else:  # as with `reflect.quote_evidence` off
                picks = hearings.picks([turn]).get(turn.id, ())
                owners = [messages[number] for number in {pick.message for pick in picks}] or messages
            for message in owners:
                message.outcomes.append(outcome)
            if not owners:
                by_turn[""].append(outcome)
        yield from messages
    for others in by_turn.values():
        yield from (Message(outcome.quote, outcome.time, [outcome]) for outcome in others)
    for one in repeated.values():
        yield Message(one.said, datetime.fromisoformat(one.date).timestamp(), repeat=one)


def _quoted(quote: str, messages: list[Message]) -> list[Message]:
    """Of a turn's messages, the one that was quoted, or none if a tool call was."""
    words = vocabulary(quote)
    shared, _, best = max((len(words & vocabulary(one.text)), -n, one) for n, one in enumerate(messages))
    return [best] if shared >= _QUOTED * len(words) else []


def _best(recalled: Recalled, messages: Iterator[Message]) -> list[Message]:
    """Rank by the share of the words, and then the newest first."""
    matches = []
    for message in messages:
        share = recalled.share_in(message.text)
        if share > _LEAST_SHARE:
            # A pasted log has many words by chance, but seldom near each other.
            share = (share + recalled.share_in(recalled.passage_in(message.text, _SHOWN))) / 2
        share = max([share, *(recalled.share_in(outcome.lesson) for outcome in message.outcomes)])
        if share > _LEAST_SHARE:
            matches.append((share, message))
    matches.sort(key=lambda match: (match[0], match[1].time or 0), reverse=True)
    return [one for share, one in matches[:_MOST_MESSAGES] if share >= _NEARLY_AS_GOOD * matches[0][0]]


def _fates_of(message: Message, explain: Callable[[Source], Fate]) -> list[Fate]:
    """Leave out a refusal that a later try at the same words has overtaken."""
    found = [
        outcome.fate()
        for outcome in message.outcomes
        if not any(later.overtakes(outcome) for later in message.outcomes)
    ]
    if message.repeat:
        return [message.repeat.fate(), *found]
    return found if found or not message.source else [explain(message.source)]


def _placed(fate: Fate, message: Message, recalled: Recalled) -> Fate:
    fate = replace(
        fate,
        said=recalled.passage_in(message.text, _SHOWN),
        date=iso_time(message.time) if message.time else "",
    )
    if message.source:
        return replace(fate, turn=message.source.turn.id, project=message.source.turn.cwd)
    return fate


def _with_no_lesson(
    context: Context, revision: Revision | None, ledger: Ledger, waiting: Callable[[], Advice], source: Source
) -> Fate:
    """Say how far a message got, when nothing was kept or refused on its evidence."""
    settings, turn = context.settings, source.turn
    picks = Hearings(ledger).picks([turn]).get(turn.id)
    pick = next((pick for pick in picks or () if pick.message == source.number), None)
    has_scored = turn.score >= settings.signals.threshold
    skill = pick.skill if pick else next(iter(turn.skills), "")

    def settled(state: State, reason: str) -> Fate:
        return Fate(state, reason, how_to_teach(revision, skill))

    if picks is None and not has_scored and settings.reflect.listen == "scored":
        return settled("unsent", 'It did not score, and reflect.listen = "scored" sends only turns that do.')
    if not source.is_reflected:
        reason, hint = waiting()
        if pick:
            return Fate("picked", f"It seems to teach, and waits for a lesson to be drafted. {reason}", hint)
        if picks is None or has_scored:
            return Fate("unread", f"Reflection has not read it yet. {reason}", hint)
    if pick:
        return settled("undrafted", "It seemed to teach, but no lesson rests on it.")
    if picks is None and not has_scored:
        return settled("unsent", "It did not score, and was marked as read without the listener hearing it.")
    return settled("heard", "Reflection read it, and found nothing lasting.")


def _unknown(context: Context) -> Fate:
    reason = "No conversation that was read has those words, and no lesson does."
    if not (paths := watched(context)[0]):
        hint = "`skillforge connect HOST --past` watches a host's, the earlier ones too."
        return Fate("unknown", f"{reason} No transcripts are watched.", hint)
    left_out = ", or in learn.exclude" * bool(context.settings.learn.exclude)
    reason += (
        " They may be in one from over 30 days ago or before `connect`, with another host or agent"
        f"{left_out}. Transcripts are looked for in {', '.join(map(str, paths))}."
    )
    return Fate("unknown", reason, "`skillforge reflect PATH` reads a transcript that you name.")
