"""Say so when a connected host is in use, and yet nothing can be learned from it."""

import os
from collections.abc import Iterator
from pathlib import Path

from skillforge.connect.live import Live
from skillforge.core.errors import SkillforgeError
from skillforge.hosts.connections import Connection, read_record
from skillforge.hosts.registry import host_named
from skillforge.library.context import Context, Note
from skillforge.observe.legibility import check_legible, conversation_logs

_WRITTEN_WITHIN = 600  # seconds before a turn's end


def status_notes(context: Context) -> list[Note]:
    """Name each host whose latest conversations cannot be read. This needs no earlier `observe`."""
    connections = sorted(read_record(context.home).of(context.agent), key=lambda one: -one.since)
    earliest = {(one.host, *one.transcripts): one for one in connections if one.transcripts}
    return [note for one in earliest.values() for note in _unreadable(one)]


def _unreadable(connection: Connection) -> Iterator[Note]:
    host, places, since = host_named(connection.host), connection.logs(), int(connection.since)
    logs = conversation_logs(host, filter(Path.is_dir, places))
    # A file that is named holds every conversation, so it must be readable however old it is.
    stores = [[place] for place in places if place.is_file()]
    for group in (*stores, [log for log, changed in logs.items() if changed >= since]):
        try:
            check_legible(host, group, since)
        except SkillforgeError as error:
            text = f"Nothing is learned from {host.title}'s new conversations. {error.message}"
            yield Note(host.name, text, error.hint, needs_person=True)


def unwritten(home: Path, connection: Connection) -> Iterator[Note]:
    """Say if the hook saw a turn end that no watched log shows. A host can be told to keep none."""
    host = host_named(connection.host)
    events = [event for event, moment in host.hooks.moments.items() if moment == "end"] if host.hooks else []
    marks = [Live(home).fired(host.name, event) for event in events]
    ended = max((os.path.getmtime(mark) for mark in marks if os.path.exists(mark)), default=0)
    written = max(conversation_logs(host, connection.logs()).values(), default=0)
    if ended > connection.since and written < ended - _WRITTEN_WITHIN:
        yield Note(
            host.name,
            f"{host.title} ended a turn that left no transcript in {', '.join(connection.transcripts)}.",
            "If it keeps them elsewhere now, connect it again or add that folder to observe.paths.",
        )
