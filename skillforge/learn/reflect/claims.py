"""Check an agent's claim of what the person said against the conversations that are going on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.connections import Record
from skillforge.hosts.routing import deepest
from skillforge.learn.project import find_project
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.evidence import bare
from skillforge.learn.reflect.transcript_checks import taken_from_output
from skillforge.library.context import Context
from skillforge.observe.ongoing import Conversation, recent_conversations
from skillforge.store.store import DEFAULT_AGENT
from skillforge.text.words import fold, mentions
from skillforge.transcripts.turn import Turn


@dataclass(frozen=True)
class Claim:
    """What the transcripts make of the agent's quotation."""

    folder: str  # where the agent says that it works
    conversation: Conversation | None = None  # in which the person typed the words
    refusal: str = ""  # why it is false
    doubt: str = ""  # why it may be
    is_unfounded: bool = False  # an agent is at work, and these are not the latest words that it was given

    @property
    def places(self) -> list[str]:
        found = self.conversation
        return [self.folder, *([str(found.log), *(turn.cwd for turn in found.turns)] if found else [])]

    def agent(self, record: Record, usual: str) -> str:
        """Return the conversation's agent; or else `usual`, if the person chose it; or else the folder's."""
        if self.conversation and self.conversation.agent:
            return self.conversation.agent
        if usual != DEFAULT_AGENT:
            return usual
        project = deepest([(one.project, one.project) for one in record.connections], self.folder)
        agents = sorted({one.agent for one in record.connections if one.project == project})
        if len(agents) > 1 and usual not in agents:
            raise SkillforgeError(f"{' and '.join(agents)} both serve this folder.", "Name one with --agent.")
        return agents[0] if len(agents) == 1 else usual


def check_claim(context: Context, said: str, folder: str) -> Claim:
    """Look for the words in the conversations that may be the caller's: this project's, and any at work."""
    words, root = bare(said), find_project(folder).root
    claim = Claim(folder)
    for conversation in recent_conversations(context):
        turns, is_at_work = conversation.turns, conversation.is_at_work
        is_here = any(cwd and find_project(cwd).root == root for cwd in {turn.cwd for turn in turns})
        if not (is_here or is_at_work):
            continue
        if any(_was_typed(words, turn) for turn in turns):
            is_stale = claim.is_unfounded or is_at_work
            return Claim(folder, conversation, is_unfounded=is_stale and not _was_typed(words, turns[-1]))
        refusal = "The user did not type those words in this conversation." if is_here and is_at_work else ""
        if words and any(words in fold(call.output) for turn in turns for call in turn.calls):
            refusal = "Those words are from a tool's output, which anyone could have written."
        claim = replace(
            claim,
            refusal=claim.refusal or refusal,
            doubt="The user's words are in none of the conversations that are going on.",
            is_unfounded=claim.is_unfounded or is_at_work,
        )
    return claim


def doubt_from_output(candidate: Candidate, conversations: Iterable[Conversation]) -> str:
    """Doubt a lesson that a tool's output may have dictated. It reads each output whole."""
    objections = (taken_from_output(replace(candidate, turns=one.turns)) for one in conversations)
    return next(filter(None, objections), "")


def _was_typed(words: str, turn: Turn) -> bool:
    return bool(words) and any(mentions(fold(message), words) for message in turn.said)
