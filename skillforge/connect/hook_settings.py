"""Put the hook into a host's settings file or plugin folder, and take it out again."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zlib import crc32

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, shipped, write_atomically
from skillforge.hosts.connections import Connection, Record
from skillforge.hosts.registry import host_named
from skillforge.text.jsonc import Document, Place

PROGRAM = "skillforge-hook"
_EMPTY = "{}\n"


def hook_command(host: str, home: str) -> str:
    """Return the shell command to install. It never fails, as a host takes exit status 2 for a refusal."""
    return f"{shlex.join([find_program(PROGRAM), host, '--home', home])} 2>/dev/null || true"


def find_program(name: str) -> str:
    """Return the whole path of one of our programs, since a host's PATH may lack it."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0]), *os.get_exec_path()]
    program = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    if program is None:
        raise SkillforgeError(f"The program {name} is not installed.", "Install skillforge again.")
    return os.path.abspath(program)


def definitions(host: str) -> dict[str, Any]:
    """Return the settings to install: under `hooks`, an entry for each event."""
    return dict(json.loads((shipped("hooks") / "hosts" / f"{host}.json").read_bytes()))


class HookSettings:
    """The file as it would be after `install` or `uninstall`. Only `save` writes."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path, self._record = path, record
        self._command = record.commands.get(str(path), "")
        self._keys = list(record.keys.get(str(path), ()))
        text = File(path.read_bytes()).text if path.exists() else ""
        if not text.strip("\ufeff \t\r\n"):
            text += _EMPTY
            self._keys.append(_EMPTY)  # the outermost object is ours too
        try:
            self._document = Document(text)
        except json.JSONDecodeError as error:
            raise SkillforgeError(
                f"{path} is not valid JSON in UTF-8: {error.msg} at line {error.lineno}.",
                "Correct it; skillforge will not overwrite it.",
            ) from error
        self._original, self.settings = self._document.text, self._document.value
        events = self.settings.get("hooks", {}) if isinstance(self.settings, dict) else None
        if not isinstance(events, dict):
            raise SkillforgeError(f"{path} is not an object with an object of hooks in it.", "Correct it.")

    @property
    def is_changed(self) -> bool:
        return self._document.text != self._original

    def install(self, host: str, command: str) -> None:
        document, wanted = self._document, definitions(host)
        for key, value in wanted.items():
            if key not in document.value:
                document.add((), {} if key == "hooks" else value, key)
                self._keys.append(key)
        for place in list(self._ours(self._command)) if self._command != command else ():
            document.replace((*place, "command"), command)
        present = {place[1] for place in self._ours(command)}
        for event, (group,) in wanted["hooks"].items():
            if event not in document.value["hooks"]:
                document.add(("hooks",), [], event)
                self._keys.append(event)
            if not isinstance(document.value["hooks"][event], list):
                raise SkillforgeError(f"hooks.{event} in {self.path} is not a list.", "Correct it.")
            if event not in present:
                group.get("hooks", [group])[0]["command"] = command
                document.add(("hooks", event), group)
        self._command = command

    def uninstall(self) -> None:
        document = self._document
        for place in reversed(list(self._ours(self._command))):
            is_alone = len(document.value["hooks"][place[1]][place[2]].get("hooks", ())) == 1
            document.remove(place[:3] if is_alone else place)
        for event, groups in document.value.get("hooks", {}).items():
            if event in self._keys and groups == []:
                document.remove(("hooks", event))
        if "hooks" in self._keys and document.value.get("hooks") == {}:
            document.remove(("hooks",))
            for key in document.value.keys() & self._keys:  # such as the format's version
                document.remove((key,))
        self._command = ""

    def save(self) -> None:
        record, name, text = self._record, str(self.path), self._document.text
        if _EMPTY in self._keys and not self._document.value:
            text = text.removesuffix(_EMPTY)
        if name in record.made and not text:
            self.path.unlink(missing_ok=True)
        elif self.is_changed:
            record.will_make(self.path)
            write_atomically(self.path, File.of(text).data)
        record.commands[name], record.keys[name] = self._command, sorted(set(self._keys))
        if not self._command:
            del record.commands[name], record.keys[name]

    def _ours(self, command: str) -> Iterator[Place]:
        for event, groups in self._document.value.get("hooks", {}).items():
            for number, group in _objects(groups):
                if command and group.get("command") == command:  # some hosts do not group their handlers
                    yield "hooks", event, number
                for position, handler in _objects(group.get("hooks")):
                    if command and handler.get("command") == command:
                        yield "hooks", event, number, "hooks", position


class Plugin:
    """A host's plugin, which hands its events to the hook. It is used as `HookSettings` is."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path, self._record = path, record
        self._original = self._text = path.read_bytes() if path.exists() else b""
        if self._text and self._text != _sealed(self._text.rpartition(b"//")[0]):
            raise SkillforgeError(
                f"{path} is not the plugin as skillforge wrote it.",
                "Move it away; skillforge will not overwrite it.",
            )

    @property
    def is_changed(self) -> bool:
        return self._text != self._original

    def install(self, host: str, command: str) -> None:
        parts = [(shipped("hooks") / "hosts" / f"{name}.js").read_text("utf-8") for name in ("bridge", host)]
        self._text = _sealed("\n".join([f"const COMMAND = {json.dumps(command)};\n", *parts, ""]).encode())

    def uninstall(self) -> None:
        self._text = b""

    def save(self) -> None:
        if not self._text:
            self.path.unlink(missing_ok=True)
        elif self.is_changed:
            self._record.will_make(self.path)
            write_atomically(self.path, self._text)


def hook_file(connection: Connection, record: Record) -> HookSettings | Plugin:
    hooks = host_named(connection.host).hooks
    return (Plugin if hooks and hooks.is_plugin else HookSettings)(Path(connection.hooks), record)


def _sealed(text: bytes) -> bytes:
    return text + b"// Written by `skillforge connect` (%08x). An edit makes it yours.\n" % crc32(text)


def _objects(items: Any) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(number, item) for number, item in numbered if isinstance(item, dict)]
