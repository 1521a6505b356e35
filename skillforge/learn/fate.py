"""What became of something that a person typed."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from skillforge.library.memos import MEMOS
from skillforge.library.revision import Revision

State = Literal[
    "unknown",  # no such words
    "unread",
    "unsent",
    "heard",  # and nothing lasting was found
    "picked",  # and waits for the scout
    "undrafted",
    "dropped",
    "proposed",
    "rejected",
    "expired",
    "learned",
    "reverted",
    "repeated",  # a lesson that the library had
]


class Advice(NamedTuple):
    reason: str
    hint: str


@dataclass(frozen=True)
class Fate:
    """One thing that came of a message. A message with two lessons has two."""

    state: State
    reason: str
    hint: str  # the one thing to do about it
    said: str = ""  # part of the message, or a lesson's quotation once the message is gone
    date: str = ""
    project: str = ""  # the folder that it was said in
    turn: str = ""
    target: str = ""  # a skill, or facts, competence, strategies or instructions
    lesson: str = ""
    stage: str | None = None  # who did not keep it: scout, check or verifier
    run: str | None = None
    commit: str | None = None
    proposal: str | None = None
    verified: str | None = None
    trial: str | None = None


def how_to_teach(revision: Revision | None, target: str) -> str:
    """Say how a person keeps a lesson themselves. It never offers the draft, which may be what was wrong."""
    if target in MEMOS:
        return f"To keep it, add a line to {MEMOS[target].path} in the folder that `skillforge path` prints."
    if target == "instructions":
        return "To keep it, add a line to the project's instruction file."
    if target and revision and revision.has(target):
        return f'To keep it: `skillforge teach {target} "RULE"`'
    return 'To keep it: `skillforge teach SKILL "RULE"`, after `skillforge new` if no skill fits.'
