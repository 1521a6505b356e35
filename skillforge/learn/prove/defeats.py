"""Which tests were run since their skill's last update, and which an update defeated. `status` reads it."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from skillforge.core.state import read_state, write_state
from skillforge.core.text import one_line
from skillforge.library.context import Context

_SCHEMA = """
CREATE TABLE IF NOT EXISTS retests (
    agent TEXT, test TEXT, base TEXT, guidance TEXT, defeat TEXT, PRIMARY KEY (agent, test));
"""
_MOST_NAMED = 3


@dataclass(frozen=True)
class ChangedPassage:
    file: str
    old: str = ""  # both are empty for a file other than SKILL.md
    new: str = ""

    def __str__(self) -> str:
        old, new = (f'"{one_line(text, 200)}"' for text in (self.old, self.new))
        if self.old and self.new:
            return f"changed {old} to {new}"
        return f"added {new}" if self.new else f"removed {old}" if self.old else f"changed {self.file}"


@dataclass(frozen=True)
class Defeat:
    """A test that passed before an update, and fails after it."""

    skill: str
    test: str
    lesson: str
    project: str
    reason: str  # how it fails
    bundle: str
    old_version: str  # upstream's commits; empty for a plain folder
    new_version: str
    commit: str  # that brought the update to the agent
    undo: str
    passages: list[ChangedPassage] = field(default_factory=list)  # one, if trials could single it out

    @property
    def teach(self) -> str:
        """The command that teaches the lesson again. The skill may still say it, so its words differ."""
        rule = f"Whatever else this skill says: {one_line(self.lesson)}" if self.lesson else "RULE"
        return shlex.join(
            ["skillforge", "teach", self.skill, rule, *(["--project", "."] * bool(self.project))]
        )

    @property
    def advice(self) -> str:
        where = f" in {self.project}" * bool(self.project)
        return f"`{self.undo}` undoes the update, or teach it again{where}: `{self.teach}`"

    def __str__(self) -> str:
        versions = f" {self.old_version[:7]} → {self.new_version[:7]}" * bool(self.new_version)
        named = "; ".join(map(str, self.passages[:_MOST_NAMED]))
        more = f"; and {len(self.passages) - _MOST_NAMED} more" * (len(self.passages) > _MOST_NAMED)
        lesson = f' ("{one_line(self.lesson, 200)}")' * bool(self.lesson)
        return f"{self.test}{lesson} fails since {self.bundle}{versions}, which {named}{more}."


class Retest(NamedTuple):
    base: str = ""  # the tree of the upstream version that the skill followed
    guidance: str = ""  # its fingerprint
    defeat: Defeat | None = None


def read_retests(context: Context) -> dict[str, Retest]:
    query = "SELECT test, base, guidance, defeat FROM retests WHERE agent = ?"
    rows = read_state(context.home, _SCHEMA, query, context.agent)
    return {test: Retest(base, guidance, _decoded(defeat)) for test, base, guidance, defeat in rows}


def save_retest(context: Context, test: str, retest: Retest) -> None:
    defeat = json.dumps(asdict(retest.defeat)) if retest.defeat else ""
    row = (context.agent, test, retest.base, retest.guidance, defeat)
    write_state(context.home, _SCHEMA, "INSERT OR REPLACE INTO retests VALUES (?, ?, ?, ?, ?)", row)


def has_defeats(context: Context) -> bool:
    return any(retest.defeat for retest in read_retests(context).values())


def _decoded(text: str) -> Defeat | None:
    if not text:
        return None
    fields = json.loads(text)
    return Defeat(**fields | {"passages": [ChangedPassage(**one) for one in fields["passages"]]})
