"""What the person has not been told yet: automatic changes, and whatever waits for a decision."""

import tomllib
from collections.abc import Iterator

from skillforge.connect import live
from skillforge.core.text import count, one_line
from skillforge.learn.outlook import outlook
from skillforge.library import layout
from skillforge.library.layout import fork_path
from skillforge.store.errors import GitError
from skillforge.store.history import log
from skillforge.store.message import Commit
from skillforge.store.store import DEFAULT_AGENT, VENDOR, Store

_SHOWN = 8
_CLOSES_OR_UNDOES = "^Proposal: |^This reverts commit "
_FAILURES = 3  # in a row, before the model counts as failing


class Announcements:
    """One agent's announcements. The git program reads history, so that a quiet start loads no library."""

    def __init__(self, store: Store, agent: str) -> None:
        self._store, self._agent = store, agent
        self._path = live.Live(store.home.root).told(agent)
        self._told = live.read(self._path)
        self._program = "skillforge" if agent == DEFAULT_AGENT else f"skillforge --agent {agent}"

    def take(self, branches: dict[str, str]) -> str:
        """Return the message for the person, if there is anything new, and remember that it was given."""
        tip = branches[f"agent/{self._agent}"]
        matters = dict(self._open_matters(branches))
        lines = self._changes(tip, self._told.get("commit", tip))
        lines += dict.fromkeys(text for key, text in matters.items() if key not in self._told.get("keys", ()))
        told = {"commit": tip, "keys": sorted(matters)}
        if told != self._told:
            live.write(self._path, told)
        return "\n- ".join(["skillforge:", *lines]) if lines else ""

    def _changes(self, tip: str, since: str) -> list[str]:
        try:
            commits = [] if tip == since else log(self._store.home.repository, tip, f"^{since}", f"^{VENDOR}")
        except GitError:
            return []  # the library was replaced by one without that commit
        undone = tuple(reverted for commit in commits for reverted in commit.reverts)
        changes = [
            commit
            for commit in reversed(commits)
            if _is_announced(commit) and not commit.id.startswith(undone)
        ]
        lines = [
            self._line(commit) for commit in sorted(changes, key=lambda commit: commit.op != "quarantine")
        ]
        rest = len(lines) - _SHOWN
        return lines[:_SHOWN] + [f"And {count(rest, 'more change')}: {self._program} log"] * (rest > 0)

    def _line(self, commit: Commit) -> str:
        if commit.op == "quarantine":
            name = one_line(" ".join(commit.skills))
            return (
                f"Quarantined a hollowed-out {name}; the last good version is back. "
                f"Undo: {self._program} restore {name}"
            )
        kinds = {"curate": "Tidied", "consolidate": "Tidied", "remove": "Tidied", "snapshot": "Edited"}
        kind = kinds.get(commit.op, "Learned")
        return f"{kind}: {one_line(commit.subject, 100)}. Undo: {self._program} revert {commit.id[:10]}"

    def _open_matters(self, branches: dict[str, str]) -> Iterator[tuple[str, str]]:
        """Yield each thing that waits for the person, with a key that stays the same while it lasts."""
        home, prefix = self._store.home, f"proposal/{self._agent}/"
        if filed := {name.removeprefix(prefix) for name in branches if name.startswith(prefix)}:
            closings = log(home.repository, f"agent/{self._agent}", f"^{VENDOR}", grep=_CLOSES_OR_UNDOES)
            undone: set[str] = set()
            for commit in closings:
                undone.update(() if commit.id in undone else commit.reverts)
            closings = [one for one in closings if not (one.op == "reject" and one.id in undone)]
            waiting = filed - {commit.trailers.get("Proposal", "") for commit in closings}
            text = f"{count(len(waiting), 'proposal')} to review: {self._program} proposals list"
            yield from ((f"proposal {name}", text) for name in waiting)
        for path in sorted(home.worktree(self._agent).glob(fork_path("*"))):
            if "held_at" in (text := path.read_text("utf-8-sig", "replace")):
                record, name = tomllib.loads(text), one_line(path.stem)
                if record.get("held_at") and not record.get("declined"):
                    yield f"held {name}", f"An update to {name} is held: {self._program} resolve {name}"
        for path in sorted(home.worktree(self._agent).glob(f"{layout.CONFLICTS}/*")):
            name = one_line(path.name)
            yield f"held {name}", f"Another machine's {name} is held: {self._program} resolve {name}"
        if (last := outlook(home, self._agent)).failures >= _FAILURES:
            text = f"The model keeps failing, so nothing is being learned ({one_line(last.error, 200)})"
            yield "model", f"{text}: {self._program} doctor"


def _is_announced(commit: Commit) -> bool:
    is_approved = "Proposal" in commit.trailers
    is_mirror = commit.op == "snapshot" and commit.actor != "agent"
    return commit.is_automatic and not (is_approved or is_mirror or commit.op in ("fork", "merge", "reject"))
