"""The files of an agent's memory, and how long each may grow."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from skillforge.library import layout


class Files(Protocol):
    """An agent's files, at a commit or in its worktree."""

    def text(self, path: str) -> str: ...
    def children(self, path: str) -> Collection[str]: ...


class Memo(NamedTuple):
    path: str
    title: str
    limit: int | None = None  # characters


# By their keys in a plan.
MEMOS = {
    "facts": Memo(f"{layout.MEMORY}/MEMORY.md", "Memory"),
    "competence": Memo(f"{layout.MEMORY}/COMPETENCE.md", "Competence", 3000),
    "strategies": Memo(f"{layout.MEMORY}/STRATEGIES.md", "Strategies", 4000),
}
# Projects' rules for shared skills. They are kept out of the skills' folders, which every project loads.
RULES = Memo(f"{layout.MEMORY}/RULES.md", "This project's rules for skills (they override the skill's text)")
ENTRY_FILES = {kind: memo.path for kind, memo in (MEMOS | {"rules": RULES}).items()}
