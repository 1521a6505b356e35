"""The tools. Their docstrings are what the model reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from skillforge import __version__
from skillforge.api import Library
from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.library.catalogue import Skill
from skillforge.library.proposals import Submitted

_INSTRUCTIONS = (
    "The user's library of skills: tested instructions for recurring tasks. Before such a task, search for "
    "a skill and read it. When the user corrects how a skill did something, record the lesson. "
    "When they ask you to remember or forget something, do it at once, and tell them the result."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_UNDOES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


class Tools:
    def __init__(self, agent: str, project: Path, host: str) -> None:
        self._agent, self._project, self._host = agent, project, host

    @contextmanager
    def _library(self) -> Iterator[Library]:
        """A new one for each call, as calls run in threads and other processes write in between."""
        try:
            yield Library(agent=self._agent)
        except SkillforgeError as error:
            raise ToolError(redact(f"{error.message} {error.hint}".strip())) from error

    def list_skills(self) -> list[dict[str, str]]:
        """List every skill, with a description of when to use it."""
        with self._library() as library:
            return [_listed(skill) for skill in library.list(self._project) if not skill.disabled]

    def search_skills(self, query: str, limit: int = 5) -> list[dict[str, str]]:
        """Find the skills for a task, best first. `query` is a few words about the task."""
        with self._library() as library:
            return [_listed(skill) for skill in library.search(query, self._project)[: max(limit, 0)]]

    def read_skill(self, name: str, file: str | None = None) -> str:
        """Read a skill's instructions, or with `file` another file that they name, such as scripts/run.sh."""
        with self._library() as library:
            if any(skill.disabled and skill.name == name for skill in library.list(self._project)):
                raise SkillforgeError(f"The skill {name} is disabled.")
            return library.read(name, file, self._project).encode("utf-8", "replace").decode()

    def remember(
        self,
        text: str,
        said: str,
        scope: Literal["project", "global"] = "project",
        skill: str = "",
        replaces: str = "",
        description: str = "",
        scripts: tuple[str, ...] = (),
    ) -> str:
        """Keep one thing that the user asked you to remember, and tell them what this returns.

        `said` is their exact words. `text` is a fact or preference that stands alone, or an order for
        `skill`. `replaces` is the old text, if they changed their mind. With a `description`, `skill` is a
        new one, `text` its numbered steps, and `scripts` the paths of any scripts that worked.
        """
        with self._library() as library:
            done = library.remember(
                text,
                said,
                skill=skill,
                replaces=replaces,
                description=description,
                scripts=scripts,
                scope=scope,
                project=self._project,
            )
            return str(done)

    def forget(self, said: str, words: str = "") -> str:
        """Undo the lesson with these `words`, or else your latest. `said` is the user's exact request."""
        with self._library() as library:
            return str(library.forget(words, said, project=self._project))

    def record_lesson(self, skill: str, rule: str, reason: str = "", section: str | None = None) -> str:
        """Add one lasting rule to a skill, after the user corrected you or an approach proved to work.

        `rule` is one imperative sentence that holds beyond today's task. `reason` says what showed it.
        """
        with self._library() as library:
            return _outcome(library.record_lesson(skill, rule, section, reason))

    def propose_instruction(self, rule: str, reason: str = "") -> str:
        """Propose a rule for this project's instruction file, for work that no one skill covers."""
        with self._library() as library:
            return _outcome(library.propose_instruction(rule, reason, self._project, self._host))


def serve(tools: Tools) -> None:
    server = MCPServer("skillforge", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    for reading in (tools.list_skills, tools.search_skills, tools.read_skill):
        server.add_tool(reading, annotations=_READS)
    for writing in (tools.remember, tools.record_lesson, tools.propose_instruction):
        server.add_tool(writing, annotations=_ADDS)
    server.add_tool(tools.forget, annotations=_UNDOES)
    server.run("stdio")


def _listed(skill: Skill) -> dict[str, str]:
    return {"name": skill.name, "description": skill.description}


def _outcome(done: Submitted) -> str:
    if done.proposal:
        return f"Filed as proposal {done.proposal}. It applies once the user approves it."
    commit = str(done.commit)[:10]
    return f"Committed: {done.subject}. `skillforge revert {commit}` undoes it."
