"""A turn: one prompt and all that the agent did about it, the same whichever host wrote it down.

Times are seconds since the epoch, or None where the transcript gives none.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeGuard

# A prompt that holds this is skillforge's own call to a model, and its conversation is never observed.
MODEL_CALL_MARKER = "[skillforge-model-call]"

ErrorClass = Literal["transient", "setup", "real"]
# "denied" (by the user, a rule or a hook) and "unfinished" (no result came) are not errors.
Outcome = Literal["ok", "transient", "setup", "real", "denied", "unfinished"]
NoteKind = Literal["text", "typed", "compaction", "interrupt", "model_error"]


@dataclass(slots=True)
class Call:
    """A tool call with its result."""

    name: str
    arguments: dict[str, Any]
    output: str = ""
    outcome: Outcome = "unfinished"
    exit_code: int | None = None
    time: float | None = None

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"

    @property
    def error(self) -> ErrorClass | None:
        return self.outcome if self.outcome in ("transient", "setup", "real") else None

    @property
    def command(self) -> str:
        """The command line, if this is a shell call."""
        command = self.arguments.get("command") or self.arguments.get("cmd")
        if isinstance(command, list):
            words = [str(word) for word in command]
            return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
        return command if isinstance(command, str) else ""


@dataclass(slots=True)
class Note:
    """Anything in a turn but a tool call.

    `text` is the assistant's words, and `model_error` its API failing. `typed` is what the person typed
    during the turn, and comes straight after the call or question that it answers.
    """

    kind: NoteKind
    text: str = ""
    time: float | None = None


Event = Call | Note


def is_typed(event: Event) -> TypeGuard[Note]:
    return isinstance(event, Note) and event.kind == "typed"


@dataclass(slots=True)
class Turn:
    id: str  # the same in every copy that a fork, resume or compaction makes
    conversation: str
    host: str
    prompt: str  # the human's words; empty when `human` is false
    time: float | None = None
    cwd: str = ""
    human: bool = True  # false for a subagent's or scheduled job's work, and for work before any prompt
    events: list[Event] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)  # skills that the host listed to the model, if it says
    signals: list[str] = field(default_factory=list)
    score: float = 0.0
    previous: str = ""  # the id of the human turn before this one
    started: float | None = None  # when the conversation began
    ended: float | None = None
    log: str = ""  # the transcript that has it unclipped, if the ledger knows of one
    # Files that its tools wrote, each with the digest of its content where the transcript shows all of it.
    written: dict[str, str] = field(default_factory=dict)
    has_results: bool = True  # false if the host does not log what its tools gave

    @property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]

    @property
    def said(self) -> list[str]:
        """All that the person typed: the prompt, and then any words during the turn."""
        return [self.prompt, *(event.text for event in self.events if is_typed(event))]

    @property
    def places(self) -> tuple[str, str]:
        """Its folder and its transcript. `learn.exclude` may name either."""
        return self.cwd, self.log

    @property
    def has_person(self) -> bool:
        """Whether a person began the turn, or typed during it, as at a subagent's permission prompt."""
        return self.human or any(map(is_typed, self.events))

    @property
    def errors(self) -> list[ErrorClass]:
        """The class of each failed call, in order."""
        return [error for call in self.calls if (error := call.error)]

    @property
    def interrupted(self) -> bool:
        return any(isinstance(event, Note) and event.kind == "interrupt" for event in self.events)

    @property
    def correction(self) -> bool:
        return "user_correction" in self.signals

    @property
    def teaches(self) -> bool:
        """Whether the person's words scored, as a correction or as an instruction."""
        return self.correction or "explicit_instruction" in self.signals
