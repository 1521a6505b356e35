"""Make the installed form of a skill: its own files, those that it shares, and paths that reach them.

All of it lies in the skill's folder, so it is merged, held, reverted, synced and copied with the skill.
"""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from skillforge.core import limits
from skillforge.core.errors import UnusableFolderError
from skillforge.core.files import Folder
from skillforge.core.paths import folded, path_fault, prefixes
from skillforge.library.layout import installed_path
from skillforge.library.upstream.contents import Contents, without_secrets
from skillforge.library.upstream.discover import Discovery
from skillforge.library.upstream.plugins import is_within
from skillforge.skill.layout import (
    PARTS,
    SHARED,
    SKILL_FOLDER,
    is_markdown,
    is_part,
    is_script,
    main_file,
    split_header,
)
from skillforge.skill.references import Form, Reference, rewritten

_IN_INLINE_COMMAND = re.compile(r"(?:```!|(?<!\S)!`)[^`]*\Z")


@dataclass
class Linker:
    """One version of a source, and the names under which its skills are installed."""

    contents: Contents
    discovery: Discovery
    names: Mapping[str, str]  # by upstream folder
    is_published: bool
    _read: dict[str, tuple[Folder, list[str]]] = field(default_factory=dict)

    def install(self, path: str, folder: Folder, parts: Mapping[str, str]) -> tuple[Folder, list[str]]:
        """Return the installed form, and a note on each file left out.

        `parts` has the subagents and commands that the skill carries: each one's place, by its upstream path.
        """
        return _Linking(self, path, folder).run(parts)

    def read(self, path: str) -> tuple[Folder, list[str]]:
        """A file or a folder, by upstream paths."""
        if path not in self._read:
            above, name = posixpath.split(path)
            files, notes = self.contents.folder(above, only=name)
            files = files if self.is_published else without_secrets(files, {}, notes, in_bundle=True)
            self._read[path] = {posixpath.join(above, one): file for one, file in files.items()}, notes
        return self._read[path]


class _Linking:
    def __init__(self, linker: Linker, path: str, folder: Folder) -> None:
        self.linker, self.path, self.name = linker, path, linker.names[path]
        plugin = linker.discovery.plugins.root_of(path)
        self.plugin = _usual_plugin(path) if plugin is None else plugin  # a plugin needs no manifest
        self.files = dict(folder)
        self.places = {posixpath.join(path, place): place for place in folder}  # by upstream path
        self.waiting = list(self.places)
        self.spellings = set(map(folded, folder))
        self.size = sum(len(file.data) for file in folder.values())
        self.notes: list[str] = []

    def run(self, parts: Mapping[str, str]) -> tuple[Folder, list[str]]:
        for origin, place in parts.items():
            self._take(origin, place)
        for origin in self.waiting:  # it grows, since a shared file may refer to more
            self._rewrite(origin, self.places[origin])
        return self.files, list(dict.fromkeys(self.notes))

    def _rewrite(self, origin: str, place: str) -> None:
        file = self.files[place]

        def new_path(reference: Reference) -> str | None:
            start, target = self._resolve(origin, reference)
            if target is None or (goal := self._place(target)) is None:
                return None
            here = f"{self.name}/{place}"
            start = self.name if start == self.path else posixpath.dirname(here)
            if is_part(place):  # a host loads it from elsewhere
                is_anchored = reference.form is Form.VARIABLE
                return None if is_anchored else f"{SKILL_FOLDER}/{_relative(goal, self.name)}"
            if reference.form is not Form.PLUGIN:
                if posixpath.normpath(f"{start}/{reference.path}") == goal:
                    return None
            elif not is_markdown(place):
                return f'$(dirname "$0")/{_relative(goal, start)}' if place.endswith(".sh") else None
            elif _is_read_by_host(file.text, reference.start):
                return f"{SKILL_FOLDER}/{_relative(goal, self.name)}"
            new = _relative(goal, start)
            is_clear = reference.form in (Form.LINK, Form.VARIABLE) or new.startswith("../")
            return new if is_clear or ("/" in new and is_markdown(place)) else f"./{new}"

        self.files[place] = rewritten(place, file, new_path)

    def _resolve(self, origin: str, reference: Reference) -> tuple[str | None, str | None]:
        """The folder that a path starts from, if it is the file's or the skill's, and where it leads."""
        starts = reference.starts(origin, self.path)[: 2 if is_markdown(origin) else 1]
        if not is_within(origin, self.path):
            starts = [posixpath.dirname(origin)]
        roots = []
        if reference.form is Form.PLUGIN:
            starts, roots = [], [self.plugin]
        elif reference.path.startswith("references/"):  # no project has such a folder
            roots = [self.plugin]
        for start in (*starts, *roots):
            target = posixpath.normpath(posixpath.join(start, reference.path))
            is_above = target == "." or (target != self.path and is_within(self.path, target))
            if self.linker.contents.has(target) and not (is_above and target not in self.linker.names):
                return start if start in starts else None, target
        return None, None

    def _place(self, target: str) -> str | None:
        """Where an upstream path lies among the installed skills. What none of them has is taken."""
        owners = [self.path] * is_within(target, self.path) + [*reversed(prefixes(target)), ""]
        if (owner := next((one for one in owners if one in self.linker.names), None)) is not None:
            return posixpath.normpath(f"{self.linker.names[owner]}/{target[len(owner) :]}")
        if target not in self.places and not self._take(target):
            return None
        folder, place = posixpath.dirname(target), self.places.get(target)
        is_code = place and is_script(place, self.files[place])
        if is_code and not any(is_within(skill, folder) for skill in self.linker.discovery.copies):
            self._take(folder)  # what it imports most likely lies beside it
        return f"{self.name}/{place or _shared(target)}"

    def _take(self, target: str, place: str = "") -> bool:
        try:
            files, notes = self.linker.read(target)
            new = {origin: file for origin, file in files.items() if origin not in self.places}
            size = self.size + sum(len(file.data) for file in new.values())
            if size > limits.SKILL_BYTES or len(self.files) + len(new) > limits.SKILL_FILES:
                raise UnusableFolderError("the skill would be over the limit of its size")
        except UnusableFolderError as error:
            self.notes.append(f"left out {target}, which it refers to: {error.message}")
            return False
        self.size, self.notes = size, self.notes + notes
        for origin, file in new.items():
            here = place or _shared(origin)
            fault = path_fault(installed_path(f"name/{here}"))
            if fault or folded(here) in self.spellings:
                self.notes.append(f"left out {origin}, which it refers to: {fault or 'its name is taken'}")
                continue
            self.places[origin], self.files[here] = here, file
            self.spellings.add(folded(here))
            self.waiting.append(origin)
        return any(origin in self.places for origin in files)


def upstream_path(skill: str, place: str) -> str:
    """Where a file of the skill at `skill` lies upstream. A plugin is taken to have the usual layout."""
    top, _, rest = place.partition("/")
    if top == SHARED:
        return re.sub(r"(?i)(^|/)_(skill\.md)$", r"\1\2", rest)
    if is_part(place):
        return posixpath.join(
            _usual_plugin(skill), "agents" if top == PARTS["subagents"] else "commands", rest
        )
    return posixpath.join(skill, place)


def _usual_plugin(skill: str) -> str:
    return f"/{skill}".rpartition("/skills/")[0].lstrip("/")


def _shared(origin: str) -> str:
    """Some hosts would load any SKILL.md, at any depth, as one more skill."""
    folder, name = posixpath.split(origin)
    return posixpath.join(SHARED, folder, f"_{name}" if main_file([name]) else name)


def _is_read_by_host(text: str, offset: int) -> bool:
    """In frontmatter and inline commands, a relative path would start from the user's project."""
    return offset < split_header(text)[1] or bool(_IN_INLINE_COMMAND.search(text, 0, offset))


def _relative(goal: str, start: str) -> str:
    return posixpath.relpath(f"/{goal}", f"/{start}")
