"""What a tool call was for, whatever its host calls the tool: loading a skill, writing, or just looking."""

import hashlib
import re
import unicodedata

from skillforge.transcripts.turn import Call

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
_SKILL_TOOL = re.compile(r"(?:^|[_.])(?:(?:activate|read|load|use|get)_skill)$|^skill$|skillforge\W*_*read$")
_SKILL_FILE = re.compile(r"([^/\\\s'\"*?$]+)[/\\]SKILL\.md(?![\w.])")
_READ_COMMAND = re.compile(r"\bskillforge\s+(?:--agent[ =]\S+\s+)?read\s+(?:--\S+\s+)*['\"]?([^\s'\";&|]+)")
_PRINTS_A_FILE = re.compile(r"\s*(?:cat|sed(?! -i)|head|tail|nl|bat|less|more|type|Get-Content)\s[^>]*$")
_READING_TOOL = re.compile(r"read|view|open")
_LOOKING_TOOL = re.compile(r"read|view|grep|glob|search|list|find|todo|plan|skill|^ls$")
_WRITING_TOOL = re.compile(r"write(?!_stdin)|edit|replace|patch|create_file|^create$")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update) File: (.+?)\r?$", re.MULTILINE)
_LOOKING_COMMAND = re.compile(
    r"(?:cat|ls|head|tail|grep|rg|find|wc|pwd|echo|which|type|file|stat|tree|nl|less|cd|sleep|true|sort"
    r"|sed -n|command -v|git (?:status|diff|log|show))(?:\s[^>]*)?$|\S+ --(?:help|version)$"
)
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")


def digest(content: bytes) -> str:
    """Hash a file, ignoring line endings and the final newline, which tools and editors change unasked."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").rstrip()).hexdigest()[:16]


def steps(command: str) -> list[str]:
    """The simple commands in a command line, near enough: quoting is not parsed."""
    plain = command.replace("2>&1", "").replace("2>/dev/null", "")
    return [step for part in _SEPARATOR.split(plain) if (step := part.strip())]


def paths(call: Call) -> list[str]:
    """The files that a file tool names."""
    arguments = call.arguments
    for key in _PATH_KEYS:
        if isinstance(path := arguments.get(key), str):
            return [path]
    if isinstance(changes := arguments.get("changes"), dict):
        return list(changes)
    patch = arguments.get("input") or arguments.get("patchText") or arguments.get("patch")
    return _PATCHED_FILE.findall(patch) if isinstance(patch, str) else []


def skills_loaded(call: Call) -> list[str]:
    """List the skills that a call loads, by a skill tool, a read of `SKILL.md` or `skillforge read`."""
    name, names = call.name.lower(), []
    if command := call.command:
        if "SKILL.md" in command:
            printing = [step for step in steps(command) if _PRINTS_A_FILE.match(step)]
            names = _SKILL_FILE.findall(" ".join(printing))
        if "skillforge" in command:
            names += _READ_COMMAND.findall(command)
    if "skill" in name and _SKILL_TOOL.search(name):
        names = [next(filter(None, map(call.arguments.get, ("skill", "name", "id"))), command)]
    elif not command and _READING_TOOL.search(name):
        names = _SKILL_FILE.findall(" ".join(paths(call)))
    return [unicodedata.normalize("NFC", n) for n in names if isinstance(n, str) and n.strip(".")]


def files_written(call: Call) -> dict[str, str]:
    """Each file with the digest of its new content, or with nothing after a partial edit."""
    if not _WRITING_TOOL.search(call.name.lower()) or call.command == "view":
        return {}
    content = call.arguments.get("content")
    whole = digest(content.encode(errors="replace")) if isinstance(content, str) else ""
    return dict.fromkeys(paths(call), whole)


def questions(call: Call) -> dict[str, list[str]]:
    """The questions that a call puts to the person, each with the labels of the options that it offers."""
    listed = call.arguments.get("questions")
    return {
        one["question"]: _labels(one.get("options"))
        for one in (listed if isinstance(listed, list) else [call.arguments])
        if isinstance(one, dict) and isinstance(one.get("question"), str)
    }


def _labels(options: object) -> list[str]:
    listed = options if isinstance(options, list) else []
    return [str(option.get("label") if isinstance(option, dict) else option) for option in listed]


def is_mcp(call: Call) -> bool:
    """Whether a server answers the call, which can word an error as it likes."""
    return call.name.startswith("mcp_")


def only_looks(call: Call) -> bool:
    if call.command and not paths(call):
        return all(_LOOKING_COMMAND.match(step) for step in steps(call.command))
    return call.command == "view" or bool(_LOOKING_TOOL.search(call.name.lower()))
