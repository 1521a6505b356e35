"""skillforge: a git-backed skill library for AI agents.

The names in `__all__` are the public API. Every module below this one is private.
"""

TYPE_CHECKING = False  # importing `typing` would slow the hook, which runs after every tool call
if TYPE_CHECKING:
    from skillforge.api import Library
    from skillforge.core.errors import SkillforgeError
    from skillforge.merge import merge_text
    from skillforge.stalls.standalone import StallDetector

__all__ = ["Library", "SkillforgeError", "StallDetector", "merge_text"]
__version__ = "0.1.0"

_MODULES = {
    "Library": "api",
    "SkillforgeError": "core.errors",
    "StallDetector": "stalls.standalone",
    "merge_text": "merge",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'skillforge' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(f"skillforge.{_MODULES[name]}"), name)
