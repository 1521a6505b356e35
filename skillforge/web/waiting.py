"""What waits for a person. The counts in the header and the cards in the views both come from here."""

from hashlib import sha256
from typing import NamedTuple

from skillforge import features
from skillforge.library import status
from skillforge.library.context import Context, Note
from skillforge.library.proposals import Queue
from skillforge.library.review import Proposal
from skillforge.library.upstream import holds, resolve
from skillforge.library.upstream.holds import QuarantinedCopy


class Waiting(NamedTuple):
    proposals: int
    held: dict[str, str]  # each with its cause
    declined: list[str]  # held too, but by a person's own decision
    copies: list[QuarantinedCopy]
    problems: list[Note]
    notes: list[Note]  # all of `status`

    @property
    def cards(self) -> int:
        """How many the Attention view has."""
        return len(self.held) + len(self.copies) + len(self.problems)


def waiting(context: Context) -> Waiting:
    if not context.store.exists():
        return Waiting(0, {}, [], [], [], [])
    notes, revision = status.status(context, features.STATUS).notes, context.revision()
    held = {name: revision.held_because(name) for name in revision.unsettled()}
    problems = [
        note
        for note in notes
        if (note.needs_person or note.topic == "worse") and note.topic not in ("held", "quarantine")
    ]
    declined = [name for name in revision.held() if name not in held]
    proposals = len(Queue(context, revision).waiting())
    return Waiting(proposals, held, declined, holds.quarantined(revision), problems, notes)


def fingerprint(shown: Proposal | QuarantinedCopy | resolve.Held) -> str:
    """A form carries this, so that its button applies only what the page showed."""
    return sha256(ascii(shown).encode()).hexdigest()[:16]
