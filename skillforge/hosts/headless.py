"""Use a host's login as a plain model, which is sent our prompt and nothing else.

Prompts quote untrusted text, and a host acts on what it reads: it attaches the file after an `@` and the
skill after a `$`. So its tools are off, and it is kept from the user's files, skills and instructions.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError

CLIENT_INSTRUCTIONS = "Follow the instructions in the message."  # replaces the host's system prompt

Run = Callable[[list[str]], str]  # runs the host with these arguments and gives its output


class UnusableError(SkillforgeError):
    """As it is installed or set up, the host cannot be kept to our prompt."""


class Preset(NamedTuple):
    """How to run one host headless. Both functions are given a scratch folder that lasts for one call."""

    product: str
    provider: str
    arguments: Callable[[Run, Path], list[str]]  # used unless the user gave arguments
    variables: Callable[[Path], AbstractContextManager[dict[str, str]]]  # always used
    added_tokens: int  # the host's own prompt, rounded up
    precautions: Mapping[str, str] = {}  # variables to set even when it runs inside another command
