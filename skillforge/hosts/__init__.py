"""The programs that load the library. Each has a module here, whose `HOST` says all that is particular to it.

The hook loads its host's module around every tool call, so this module and those import next to nothing.
A host with a transcript reader or a headless command is a package, and loads them only when asked.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from skillforge.hosts.headless import Preset
    from skillforge.hosts.trial import TrialClient
    from skillforge.hosts.workspace import Place
    from skillforge.transcripts.reader import Reader

NAMES = ("claude", "codex", "gemini", "copilot", "qwen", "cursor", "opencode", "pi", "openclaw")


class Hooks:
    """A host's dialect of hooks, as most speak it. The entries to install are in `hooks/hosts/NAME.json`."""

    settings: str  # the file that holds them
    is_plugin = False  # then that file is ours alone: `hooks/hosts/NAME.js`, which speaks this dialect
    # The moment of a conversation that each event marks. `hook.events.Event` has a method for each moment.
    moments: "Mapping[str, str]" = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "Stop": "end",
    }
    takes_context_at_start = True  # else the model gets its memory with the first prompt
    can_stop = True  # else nothing is asked of it, and each further call is refused
    trust: tuple[str, str] | None = None  # why new hooks do not run yet, and what the person must do
    first_run = "Start a new conversation."

    def translated(self, fields: "dict[str, Any]") -> "dict[str, Any] | None":
        """Return an event's fields under their usual names, or None for one that should be passed over.

        Two are ours: `exit_code`, and `is_unseen` where the person would not see a message.
        """
        return fields

    def messages(self, answer: "dict[str, Any]") -> "list[dict[str, Any]]":
        """Return the JSON objects to print for an answer, one a line."""
        return [answer]

    def context(self, event: str, text: str) -> "dict[str, Any]":
        """Return the answer that gives the model this text."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}

    def refusal(self, event: str, reason: str) -> "dict[str, Any]":
        """Return the answer that refuses a tool call."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event} | decision}

    def stop(self, reason: str) -> "dict[str, Any]":
        """Return the answer that ends the agent's work."""
        return {"continue": False, "stopReason": reason} if self.can_stop else {}

    def reloading_skills(self, event: str, answer: "dict[str, Any]") -> "dict[str, Any]":
        """Add to an answer that the skills should be listed again, if the host can be asked to."""
        return answer

    def advice(self, settings: str) -> list[tuple[str, str]]:
        """Return what the person should change in the host's setup, as pairs of a reason and a fix."""
        return []


class Host:
    """One host. `name`, `title`, `skills` and `project_skills` are enough for one that only loads skills.

    A path starts with `~` or with one of `variables`, or else it is relative to a project.
    """

    name: str
    title: str
    variables: "Mapping[str, str]" = {}  # each with the path that it stands for when it is not set
    home = ""  # the folder that shows it to be installed; may hold `*`
    skills: tuple[str, ...]  # where links may go, by preference
    project_skills: tuple[str, ...]  # the same, for a connection to one project
    borrowed_skills: tuple[str, ...] = ()  # other hosts' folders that it loads too
    follows_links = True  # else it gets copies
    follows_project_links = True  # else a project gets copies
    # The folders whose skill is loaded in place of a link of the same name or, with `lists_rivals`, too.
    rivals: tuple[str, ...] = ()
    project_rivals: tuple[str, ...] = ()
    lists_rivals = False
    listing_characters = 0  # of names and descriptions that it shows the model whole; 0 is all
    plugin_skills: tuple[str, ...] = ()  # the folders of skills that its plugins bring; may hold `*`
    instruction_files: tuple[str, ...] = ("AGENTS.md",)  # by preference; the first is its own
    follows_imports = False  # whether a line `@path` in its instruction file loads that file too
    memory_bytes = 0  # how much it loads of its own `memory/MEMORY.md`, if it keeps one
    workspace_files: "Mapping[str, Place]" = {}  # the other files that it loads from a workspace
    transcripts: tuple[str, ...] = ()  # files or folders, which a connection records
    log_patterns: tuple[str, ...] = ()  # what to read in each of those folders, if not all of it
    hooks: Hooks | None = None
    # What is slow to import, each as `MODULE.NAME` in the host's own package.
    reader_at = ""
    preset_at = ""
    trial_client_at = ""

    def place(self, variable: str) -> str:
        """Return the path for which one of `variables` stands now."""
        value = os.environ.get(variable)
        return os.path.abspath(os.path.expanduser(value)) if value else self.variables[variable]

    def skips(self, path: str) -> bool:
        """Whether it leaves one of its paths unread, as it is set up now."""
        return False

    def transcripts_now(self, recorded: list[str]) -> list[str]:
        """Return the `transcripts` of a connection that an earlier version may have recorded."""
        return recorded

    def holds_conversation(self, path: str) -> bool:
        """Whether a file among its transcripts should be one, and is not something kept beside them."""
        return not path.endswith((".json", ".lock"))

    def part_folders(self, settings: str, project: str) -> dict[str, str]:
        """Return where it reads Markdown `subagents` and `commands`. `settings` holds its hooks."""
        return {}

    def reader(self) -> "type[Reader] | None":
        """Return the reader of its transcripts."""
        kind: type[Reader] | None = self._load(self.reader_at)
        return kind

    def preset(self) -> "Preset | None":
        """Return how to run it as a plain model."""
        preset: Preset | None = self._load(self.preset_at)
        return preset

    def trial_client(self) -> "TrialClient | None":
        """Return how to run it in a test."""
        kind: type[TrialClient] | None = self._load(self.trial_client_at)
        return kind() if kind else None

    def _load(self, place: str) -> "Any":
        module, _, name = place.partition(".")
        return getattr(__import__(f"{self.__module__}.{module}", fromlist=[name]), name) if place else None


def load_host(name: str) -> Host:
    """Import the host with one of `NAMES`. `importlib` would itself be slow to import."""
    host: Host = __import__(f"{__name__}.{name}", fromlist=["HOST"]).HOST
    return host
