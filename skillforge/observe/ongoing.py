"""The conversations that are going on now, read straight from their transcripts. Nothing is kept."""

import os
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.connections import Record, read_record
from skillforge.hosts.routing import deepest, is_within
from skillforge.library.context import Context
from skillforge.observe import clipping
from skillforge.observe.logs import Log, Position, find_logs, last_changed
from skillforge.observe.signals import Scorer
from skillforge.transcripts.turn import Turn

_RECENT_SECONDS = 1800


@dataclass(frozen=True)
class Conversation:
    log: Path
    turns: list[Turn]  # the person's, unclipped and unredacted
    is_at_work: bool  # whether the agent is in the middle of a turn
    agent: str | None  # that a connection gives it to

    def as_observed(self, scorer: Scorer) -> list[Turn]:
        """Return the turns as a model may see them: redacted, clipped and scored."""
        turns = deepcopy(self.turns)
        for turn in turns:
            clipping.clip_whole(turn)
            scorer.score(turn, repeated=False)
            turn.log = str(self.log)
        return turns


def recent_conversations(context: Context) -> Iterator[Conversation]:
    """Yield the last half hour's conversations, of every connection and watched path, the latest first."""
    record, since = read_record(context.home), context.clock() - _RECENT_SECONDS
    places = [
        *map(Path, context.settings.observe.paths),
        *(path for one in record.connections for path in one.logs()),
    ]
    logs = find_logs(path for place in set(places) if (path := place.expanduser()).exists())
    changed = {log: time for log in logs if (time := last_changed(log)) >= since}
    for path in sorted(changed, key=lambda log: -changed[log]):
        with suppress(SkillforgeError):  # another host's damaged log says nothing of this conversation
            yield from _conversations_in(path, since, record)


def _conversations_in(path: Path, since: float, record: Record) -> Iterator[Conversation]:
    # A database is read from that time on, and a file of lines from its start.
    log = Log(path, Position(offset=int(since * 1000)))
    by_conversation: dict[str, list[Turn]] = {}
    for turn in [*log.turns(is_over=lambda modified: False), log.waiting]:
        if turn and turn.human:
            by_conversation.setdefault(turn.conversation, []).append(turn)
    routes = [
        (one.project, one.agent)
        for one in record.connections
        if any(is_within(str(path), os.path.realpath(place)) for place in one.transcripts)
    ]
    for name, turns in sorted(by_conversation.items(), key=lambda item: -(item[1][-1].ended or 0)):
        is_at_work = log.waiting is not None and log.waiting.conversation == name
        yield Conversation(path, turns, is_at_work, deepest(routes, turns[0].cwd))
