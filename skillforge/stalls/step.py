"""A finished tool call, reduced to what the detector compares, whatever its host calls the tool."""

from zlib import crc32

from skillforge.stalls.noise import is_silent, is_volatile, steady
from skillforge.stalls.shell import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_PATH_KEYS = ("file_path", "filePath", "filepath", "path", "absolute_path", "notebook_path", "file")
_READING = frozenset(("read", "view", "open", "cat"))
_WRITING = {
    *("write", "edit", "replace", "patch", "create", "insert", "append", "save", "move", "rename", "copy"),
    *("delete", "remove", "add", "update", "set", "send", "post", "put", "upload"),
}
_RUNNING = frozenset(("run", "exec", "execute", "python", "test", "tests", "build", "lint"))
_WAITING = frozenset(("wait", "sleep", "poll", "stdin"))
_PLANNING = frozenset(("todo", "todos", "plan", "think", "task"))
_EDITOR_COMMANDS = ("view", "create", "str_replace", "insert", "undo_edit")
_REMARKS = ("description", "justification", "explanation")  # beside a command, these change nothing
_NUMBER_ENDS = ("\t", "→", ":", "|")
# Many tools turn down an edit in words, with no error flag.
_REFUSALS = (
    *("did not", "could not", "cannot ", "failed to", "verification failed", "not found", " is empty"),
    *("no change", "no replacement", "unchanged", "nothing to "),
)
_MOST_LINES = 2500


class Step:
    """`action` is `read`, `write`, `plan` (the agent's own notes), `look` (a search or listing) or `run`."""

    def __init__(
        self, tool: str, arguments: "Mapping[str, object]", output: str, failed: bool, exit_code: int | None
    ) -> None:
        self.output = output
        self.failed = failed or bool(exit_code)
        self.silent = is_silent(output)
        self.path = _text(arguments, *_PATH_KEYS)
        line = _command_line(arguments)
        is_editor = bool(self.path) and line in _EDITOR_COMMANDS
        words = _words(line if is_editor else tool)
        self.command = Command(line) if line and not is_editor and "patch" not in words else None
        self.waits = not _WAITING.isdisjoint(words) or words[-1:] == ["output"]
        self.action = self._action(words)
        self.name = tool
        if self.action == "write" and not self.command:
            opening = output[:200].lstrip().partition("\n")[0].partition(". ")[0].lower()
            self.failed |= any(refusal in opening for refusal in _REFUSALS)
        if self.command:
            self.name, self.path = self.command.program or tool, self.command.file_read
            self.waits |= self.command.waits
            self.failed |= exit_code is None and _reports_failure(output)
            arguments = {key: value for key, value in arguments.items() if key not in _REMARKS}
        self.call = digest(tool, _canonical(arguments, loose=False))
        self._asked, self._answered = steady(_canonical(arguments, loose=True)), steady(output)
        self._ending = digest(self.name, exit_code or self.failed)
        self.near_call = crc32(self._asked, digest(tool))
        self.result = crc32(self._answered, self._ending)
        content = _text(arguments, "content", "file_text")
        self.content = digest(*_rows(content)) if content else None
        old, new = (_text(arguments, f"{age}_string", f"{age}_str", f"{age}String") for age in ("old", "new"))
        self.replaces_with_same = bool(old) and old == new

    def _action(self, words: list[str]) -> str:
        if command := self.command:
            reading = "read" if command.file_read else "look"
            return "write" if command.writes else reading if command.looks else "run"
        if (len(words) > 1 and not _PLANNING.isdisjoint(words) and not self.waits) or words == ["think"]:
            return "plan"
        if not _WRITING.isdisjoint(words) and not self.waits:
            return "write"
        if not _READING.isdisjoint(words):
            return "read"
        return "look" if _RUNNING.isdisjoint(words) else "run"

    def gist(self) -> int:
        """A digest of the result without its ids. Few steps need one, so the import waits."""
        from skillforge.stalls.ids import without_ids

        return crc32(without_ids(self._answered, self.failed or self.action == "write"), self._ending)

    def ids(self) -> list[bytes]:
        """The ids that the call names."""
        from skillforge.stalls.ids import ids_in

        return ids_in(self._asked)

    def shown(self) -> tuple[list[int], int]:
        """Digests of each line that a read showed, and of them all. Line numbers and headers are left out."""
        rows = _rows(self.output) if self.output.count("\n") <= _MOST_LINES else []
        numbered = [text for row in rows if (text := _after_number(row)) is not None]
        if 2 * len(numbered) >= len(rows):
            rows = numbered
        # Tools spell one path in different ways, and a common line in another file is still news.
        file = digest(self.path.rpartition("/")[2])
        lines = [crc32(text.encode(errors="replace"), file) for row in rows if (text := row.strip())]
        return lines, digest(*_rows("\n".join(rows)))


def digest(*parts: object) -> int:
    return crc32("\0".join(map(str, parts)).encode(errors="replace"))


def _reports_failure(output: str) -> bool:
    """Whether the text ends with a failing exit code, which is the only place where some hosts give it."""
    _, found, rest = output[-200:].lower().rpartition("exit code")
    return bool(found) and rest.lstrip(": ").startswith(tuple("123456789"))


def _rows(text: str) -> list[str]:
    return text.rstrip().splitlines()


def _after_number(row: str) -> str | None:
    numbered = row.lstrip(" ").removeprefix("Line ")
    rest = numbered.lstrip("0123456789")
    return rest[1:] if rest != numbered and (not rest or rest.startswith(_NUMBER_ENDS)) else None


def _text(arguments: "Mapping[str, object]", *keys: str) -> str:
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), "")


def _command_line(arguments: "Mapping[str, object]") -> str:
    if isinstance(words := arguments.get("command"), list):
        return str(words[2]) if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(map(str, words))
    return _text(arguments, "command", "cmd")


def _words(name: str) -> list[str]:
    """`mcp__files__readFile` gives read and file."""
    spaced = (" " * char.isupper() + char if char.isalpha() else " " for char in name.rpartition("__")[2])
    return "".join(spaced).lower().split()


def _canonical(value: object, loose: bool) -> str:
    if hasattr(value, "items"):
        items = [(str(key), item) for key, item in value.items() if not (loose and is_volatile(str(key)))]
        return "{" + ",".join(sorted(f"{key}={_canonical(item, loose)}" for key, item in items)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_canonical(item, loose) for item in value) + "]"
    return str(value)
