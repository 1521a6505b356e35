"""Run a host in a test: read-only, in a scratch folder, with the user's login.

Unlike a plain model (`headless.py`), it keeps its own prompt, and finds and reads a skill as it always does.
The user's skills, instructions, hooks and MCP servers stay out, so that only the skill under test counts.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from skillforge.hosts.headless import Run, UnusableError
from skillforge.text.jsonc import Document

WORD_JOINER = "\u2060"  # invisible, and no space

Event = dict[str, Any]


class Reply(NamedTuple):
    text: str = ""
    read: int = 0  # tokens, over all of its requests
    written: int = 0
    error: str = ""


class TrialClient(ABC):
    """Its program has the host's name. `scratch` lasts for one trial, and it starts in a folder inside."""

    added_tokens: int  # its own prompt and tools in one request, rounded up
    escapes: Mapping[str, str]  # each sign that would attach a file or a skill, and a harmless spelling
    own_names: Collection[str]  # of the files and folders that it takes settings or instructions from

    @abstractmethod
    def model(self) -> str:
        """Return the model that the user has chosen for it, if any."""

    @abstractmethod
    def variables(self, scratch: Path) -> AbstractContextManager[dict[str, str]]: ...

    @abstractmethod
    def arguments(self, run: Run, scratch: Path) -> list[str]:
        """Have it read a prompt from standard input, and print an event of JSON on each line."""

    @abstractmethod
    def reply(self, events: list[Event]) -> Reply: ...


def read_settings(path: Path) -> dict[str, Any]:
    """Read a host's settings in JSON. They may hold the login, so damaged ones are not passed over."""
    try:
        return dict(Document(path.read_text("utf-8").strip() or "{}").value)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise UnusableError(f"Cannot read {path}: {error}", "Correct it, and try again.") from error
