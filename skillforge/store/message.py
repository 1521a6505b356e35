"""Commit messages: what skillforge writes, and what it reads back from anyone's commit."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from skillforge.core.redact import redact
from skillforge.core.text import one_line

HUMAN = "human"
AUTOMATIC_ACTORS = ("agent", "reflection", "curator")
COMMITTER = "skillforge"
MAX_SUBJECT = 100
MAX_QUOTE = 200
_TRAILER = re.compile(r"([A-Za-z][\w-]*): *(.*)")
_CITED_TURN = re.compile(r"turn (\w+)$")
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,40})\b", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    """A commit message to write. `str()` gives its text, with secrets masked and trailers last."""

    subject: str
    op: str
    skills: tuple[str, ...] = ()
    why: str = ""
    actor: str = HUMAN
    quote: str = ""  # the evidence
    reverts: str = ""
    trailers: dict[str, str] = field(default_factory=dict)  # Run, Evidence, Model and others

    def __str__(self) -> str:
        trailers = {"Op": self.op, "Actor": self.actor, "Skills": ", ".join(self.skills), **self.trailers}
        paragraphs = [
            one_line(redact(self.subject), MAX_SUBJECT),
            f"This reverts commit {self.reverts}." if self.reverts else "",
            "\n".join(map(_inert, redact(self.why).splitlines())),
            f"> {one_line(redact(self.quote), MAX_QUOTE)}" if self.quote.strip() else "",
            _trailer_lines(trailers),
        ]
        return "\n\n".join(filter(None, paragraphs)) + "\n"


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _trailer_lines(trailers: Mapping[str, str]) -> str:
    return "\n".join(f"{key}: {one_line(redact(value))}" for key, value in trailers.items() if value)


def _inert(line: str) -> str:
    """Indent a line that git, or we, would take for a trailer, a patch, evidence or a revert."""
    line = one_line(line)
    is_active = _TRAILER.fullmatch(line) or line.startswith(("---", "diff -", ">", "This reverts"))
    return f"  {line}" if is_active else line


@dataclass(frozen=True)
class Commit:
    """A commit as it was read, whether skillforge or plain git made it."""

    id: str
    parents: tuple[str, ...]
    time: int
    committer: str
    text: str
    author: str = ""

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]

    @cached_property
    def trailers(self) -> dict[str, str]:
        paragraphs = self.text.strip().split("\n\n")
        lines = paragraphs[-1].split("\n") if len(paragraphs) > 1 else []
        return {match[1]: match[2].strip() for line in lines if (match := _TRAILER.fullmatch(line))}

    def text_with(self, trailers: Mapping[str, str]) -> str:
        """The message of one of our own commits, with these trailers added or replaced."""
        prose = self.text.strip().rpartition("\n\n")[0]
        return f"{prose}\n\n{_trailer_lines({**self.trailers, **trailers})}\n"

    @property
    def body(self) -> str:
        paragraphs = self.text.strip().split("\n\n")[1:]
        return "\n\n".join(paragraphs[:-1] if "Op" in self.trailers else paragraphs)

    @property
    def op(self) -> str:
        """The `Op` trailer, or the nearest one for a commit made with plain git, which has none."""
        guess = "revert" if self.reverts else "merge" if len(self.parents) > 1 else "edit"
        return self.trailers.get("Op", guess)

    @property
    def actor(self) -> str:
        return self.trailers.get("Actor", HUMAN)

    @property
    def person(self) -> str:
        """Who made it, or whose agent did. Empty if git knew no name."""
        return self.trailers.get("Person", "" if self.author.startswith(COMMITTER) else self.author)

    @property
    def is_automatic(self) -> bool:
        return self.actor in AUTOMATIC_ACTORS

    @property
    def skills(self) -> list[str]:
        return [name.strip() for name in self.trailers.get("Skills", "").split(",") if name.strip()]

    @property
    def quote(self) -> str:
        return next((line[2:] for line in self.body.split("\n") if line.startswith("> ")), "")

    @property
    def reasons(self) -> str:
        """The body without its quotation."""
        return "\n".join(line for line in self.body.split("\n") if not line.startswith("> ")).strip()

    @property
    def turn(self) -> str:
        """The id of the turn that it cites as evidence, if any."""
        return found[1] if (found := _CITED_TURN.search(self.trailers.get("Evidence", ""))) else ""

    @property
    def reverts(self) -> list[str]:
        """The ids, perhaps abbreviated, that this commit undoes."""
        return _REVERTS.findall(self.text)
