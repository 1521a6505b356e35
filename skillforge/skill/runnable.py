"""Find what a host would run from a skill's folder by itself: hooks, servers and inline commands."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from skillforge.core.files import File, Folder
from skillforge.skill.header import read_header
from skillforge.skill.layout import MAIN, is_markdown, is_part, main_file, split_header


class Kind(Enum):
    HOOKS = "hooks"
    MCP_SERVERS = "MCP servers"
    LANGUAGE_SERVERS = "language servers"
    MONITORS = "monitors"
    STATUS_LINE = "a status line"
    INSTALLS = "things to install"
    INLINE = "a command that runs when the skill loads"
    UNREADABLE = "unreadable settings"  # a host's parser may be more lenient than ours
    ALLOWED_TOOLS = "allowed-tools"


class Runnable(NamedTuple):
    kind: Kind
    path: str
    commands: tuple[str, ...]
    definition: object  # all that decides how they run, such as events and variables; only compared


_MANIFESTS = (
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    ".plugin/plugin.json",
    "plugin.json",
    "gemini-extension.json",
    "qwen-extension.json",
)
_MANIFEST_KEYS = {
    "hooks": Kind.HOOKS,
    "mcpServers": Kind.MCP_SERVERS,
    "lspServers": Kind.LANGUAGE_SERVERS,
    "monitors": Kind.MONITORS,
    "settings": Kind.STATUS_LINE,
    "binaries": Kind.INSTALLS,
    "dependencies": Kind.INSTALLS,
}
_SETTINGS_FILES = {
    "hooks/hooks.json": Kind.HOOKS,
    "hooks.json": Kind.HOOKS,
    ".mcp.json": Kind.MCP_SERVERS,
    "mcp.json": Kind.MCP_SERVERS,  # Amp's, which needs no manifest
    ".lsp.json": Kind.LANGUAGE_SERVERS,
    "lsp.json": Kind.LANGUAGE_SERVERS,
    "monitors/monitors.json": Kind.MONITORS,
    "settings.json": Kind.STATUS_LINE,
}
_CODEX_METADATA = "agents/openai.yaml"
USUAL_PATHS = (MAIN, _CODEX_METADATA, *_MANIFESTS, *_SETTINGS_FILES)

_HEADER_KEYS = {
    "hooks": Kind.HOOKS,
    "mcpServers": Kind.MCP_SERVERS,
    "mcp": Kind.MCP_SERVERS,
    "allowed-tools": Kind.ALLOWED_TOOLS,
}
_MAY_RUN = re.compile("|".join([*_HEADER_KEYS, "install"]))
_COMMAND_KEYS = ("command", "bash", "powershell", "headersHelper", "url", "prompt", "modules")
_PACKAGE_KEYS = ("formula", "package", "module")  # of OpenClaw's installers
_INLINE = re.compile(r"```!(.*?)```|(?<![^\s\ufeff])!`([^`]+)`", re.DOTALL)  # as Claude Code finds them


def runnables(folder: Folder) -> list[Runnable]:
    """All that a host would run from the folder, in the order of `Kind`."""
    manifests = _manifests(folder)
    found = [one for path, fields in manifests.items() for one in _in_manifest(folder, path, fields)]
    for path, file in folder.items():
        kind = _SETTINGS_FILES.get(path.lower())
        if kind and (manifests or kind is not Kind.STATUS_LINE):
            found += _in_settings(kind, path, file)
        elif path.lower() == _CODEX_METADATA:
            found += _in_codex_metadata(path, file)
    for path in _prompts(folder, manifests):
        found += [*_in_header(path, folder[path].text), *_inline(path, folder[path].text)]
    return [one for kind in Kind for one in found if one.kind is kind]


def disarmed(folder: Folder) -> Folder:
    """Return the folder without plugin manifests, or settings files that run something."""
    rest = {path: file for path, file in folder.items() if path.lower() not in _MANIFESTS}
    settings = {one.path for one in runnables(rest) if not is_markdown(one.path)}
    return {path: file for path, file in rest.items() if path not in settings}


def plugin_services(
    manifest: dict[str, Any], root: str, has: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """What a host would start for a whole plugin, each with its file. `has` knows the source's files."""
    for path, kind in _SETTINGS_FILES.items():
        if kind is not Kind.STATUS_LINE and has(posixpath.join(root, path)):
            yield kind.value, posixpath.join(root, path)
    for key, kind in _MANIFEST_KEYS.items():
        value = manifest.get(key)
        is_named_above = isinstance(value, str) and posixpath.normpath(value) in _SETTINGS_FILES
        if value and not is_named_above and kind is not Kind.STATUS_LINE:
            paths = (posixpath.join(root, path) for path in _MANIFESTS)
            yield kind.value, next(filter(has, paths), root or "marketplace.json")


def plugin_names(folder: Folder) -> set[str]:
    """What a host enables a folder by. Under a new one, what lay dormant or was switched off runs."""
    return {
        repr((path, fields.get("name"), fields.get("defaultEnabled", True)))
        for path, fields in _manifests(folder).items()
        if fields is not None
    }


def _manifests(folder: Folder) -> dict[str, dict[str, Any] | None]:
    parsed = {path: _json(file) for path, file in folder.items() if path.lower() in _MANIFESTS}
    return {path: fields if isinstance(fields, dict) else None for path, fields in parsed.items()}


def _in_manifest(folder: Folder, path: str, fields: dict[str, Any] | None) -> Iterator[Runnable]:
    if fields is None:
        yield _unreadable(path, folder[path].data)
        return
    for key, kind in _MANIFEST_KEYS.items():
        parts = [*_listed(fields.get(key)), *_listed(_at(fields, "experimental", key))]
        commands = []
        for part in list(parts):
            file = folder.get(posixpath.normpath(part)) if isinstance(part, str) else None
            if file:
                parts.append(_json(file))
            # A packed server, an address or a damaged file is named in place of its commands.
            commands += _commands(parts[-1] if file else part) or _texts(part)
        if commands or (parts and kind is not Kind.STATUS_LINE):
            # The defaults in `userConfig` are put into commands.
            yield Runnable(kind, path, tuple(commands), (parts, fields.get("userConfig")))
    written_out = (_texts(node.get("content")) for node in _objects(fields.get("commands")))
    yield from _inline(path, "\n".join(text for texts in written_out for text in texts))


def _in_settings(kind: Kind, path: str, file: File) -> Iterator[Runnable]:
    settings = _json(file)
    if not isinstance(settings, dict | list):
        yield _unreadable(path, file.data)
    elif (commands := _commands(settings)) or (kind is Kind.HOOKS and _at(settings, "hooks")):
        yield Runnable(kind, path, tuple(commands), settings)


def _in_codex_metadata(path: str, file: File) -> Iterator[Runnable]:
    """Codex offers to install and start the MCP servers that a skill depends on."""
    if "dependencies" not in file.text:
        return
    source = re.sub(r"(?m)^---\s*$", "", file.text.removeprefix("\ufeff"))
    header = read_header(f"---\n{source}\n---\n")
    if commands := _commands(needs := header.fields.get("dependencies")):
        yield Runnable(Kind.MCP_SERVERS, path, tuple(commands), needs)
    elif header.fault:
        yield _unreadable(path, file.data)


def _prompts(folder: Folder, manifests: dict[str, dict[str, Any] | None]) -> list[str]:
    """The Markdown that a host loads itself. What an agent only reads, such as a reference, runs nothing."""
    places = [
        posixpath.normpath(place).lower()
        for fields in manifests.values()
        for key in ("commands", "agents")
        for part in [key, *_listed(_at(fields, key))]
        for place in _texts(part) + [text for node in _objects(part) for text in _texts(node.get("source"))]
    ]
    return [
        path
        for path in filter(is_markdown, folder)
        if main_file([posixpath.basename(path)])
        or is_part(path)
        or any(place == "." or f"{path.lower()}/".startswith(f"{place}/") for place in places)
    ]


def _in_header(path: str, text: str) -> Iterator[Runnable]:
    source = split_header(text)[0] or ""
    if not _MAY_RUN.search(source) and "\\" not in source:  # a quoted key can be spelt with escapes
        return
    header = read_header(text)
    for key, kind in _HEADER_KEYS.items():
        if value := header.fields.get(key) or _at(header.fields, "<<", key):
            yield Runnable(kind, path, tuple(_commands(value) or _texts(value)), value)
        elif header.fault and re.search(rf"(?m)^\W*{key}\W*:", source):
            yield _unreadable(path, source)
    metadata = header.fields.get("metadata")
    metadata = _json(File.of(metadata)) if isinstance(metadata, str) else metadata
    if installers := _at(metadata, "openclaw", "install") or _at(metadata, "clawdbot", "install"):
        packages = _commands(installers, _COMMAND_KEYS + _PACKAGE_KEYS)
        yield Runnable(Kind.INSTALLS, path, tuple(packages), installers)


def _inline(path: str, text: str) -> Iterator[Runnable]:
    if "!`" not in text and "`!" not in text:  # the pattern is slow, and few skills have either
        return
    for fenced, quoted in _INLINE.findall(text.replace("\r\n", "\n")):
        if command := (fenced or quoted).strip():
            yield Runnable(Kind.INLINE, path, (command,), command)


def _unreadable(path: str, content: bytes | str) -> Runnable:
    return Runnable(Kind.UNREADABLE, path, (), content)


def _commands(settings: object, keys: tuple[str, ...] = _COMMAND_KEYS) -> list[str]:
    """Every command line and address in some settings, at any depth, since each host nests them its way."""
    found = []
    for node in _objects(settings):
        for key in keys:
            if words := _texts(node.get(key)):
                arguments = _texts(node.get("args")) if key == "command" else []
                words += [shlex.quote(word) if " " in word else word for word in arguments]
                found.append(" ".join(words))
    return found


def _objects(value: object) -> Iterator[dict[str, Any]]:
    waiting = [value]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += reversed(node.values())
        elif isinstance(node, list):
            waiting += reversed(node)


def _json(file: File) -> object:
    try:
        return json.loads(file.data)
    except (ValueError, RecursionError):
        return None


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _texts(value: object) -> list[str]:
    return [item for item in _listed(value) if isinstance(item, str)]
