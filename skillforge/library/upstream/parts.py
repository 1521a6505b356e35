"""Choose the skill that carries each of a plugin's subagents and commands, and name what is left out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from skillforge.core.files import Folder
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.library.upstream.contents import Contents
from skillforge.library.upstream.discover import Discovery
from skillforge.library.upstream.plugins import is_within
from skillforge.skill.header import read_header
from skillforge.skill.layout import PARTS, is_markdown
from skillforge.skill.runnable import plugin_services

_KINDS = {"agents": "subagents", "commands": "commands"}  # by the manifest's key
# A host ignores these in a plugin's subagent, and would obey them in the user's own.
_POWERS = ("hooks", "mcpServers", "permissionMode")


@dataclass
class Parts:
    carried: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    taken: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # the new ones, by kind
    left: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def take(self, before: Folder, after: Folder) -> None:
        for kind, inner in PARTS.items():
            for path in sorted(after.keys() - before.keys()):
                if path.startswith(f"{inner}/"):
                    self.taken[kind].append(posixpath.basename(path).removesuffix(".md"))

    def leave(self, kind: str, name: str, why: str) -> None:
        self.left[kind, why].append(name)

    def notes(self, with_left: bool = True) -> list[str]:
        left = self.left.items() if with_left else ()
        return [f"took the {kind} {', '.join(names)}" for kind, names in self.taken.items()] + [
            f"left out the {kind} {', '.join(names)}, {why}" for (kind, why), names in left
        ]


def find_parts(
    contents: Contents, discovery: Discovery, installed: Mapping[str, Folder], is_whole: bool
) -> Parts:
    """`installed` has each skill's files by its upstream folder, and `carried` is by that folder too.

    A part stays with the skill that has it, so that edits to it go on being merged. A new one goes to the
    first skill that names it or, if the whole source or plugin is taken, to the plugin's first.
    """
    parts, plugins, places = Parts(), discovery.plugins, set()
    for root in sorted(plugins.manifests):
        offered = [found.path for found in discovery.ordinary() if plugins.root_of(found.path) == root]
        skills = [path for path in sorted(installed) if plugins.root_of(path) == root]
        if root in installed or not (skills or is_whole):
            continue  # a skill that is itself a plugin arrives whole
        spare = skills if is_whole or set(offered) <= set(skills) else []
        for kind, origin, place in _in_plugin(contents, discovery, root):
            file, name = contents.read(origin), posixpath.splitext(posixpath.basename(place))[0]
            fields = read_header(file.text).fields if file else {}
            holders = [path for path in skills if place in installed[path]]
            carriers = holders or [path for path in skills if _names(installed[path], name)] or spare
            if kind == "subagents" and "description" not in fields:
                continue  # no host would load it
            if any(key in fields for key in _POWERS):
                parts.leave(kind, name, "which bring hooks, servers or permissions")
            elif not offered and not skills:
                parts.leave(kind, name, "whose plugins have no skill to carry them")
            elif not carriers:
                parts.leave(kind, name, "which belong to no installed skill")
            elif place in places and not holders:
                parts.leave(kind, origin, "whose names other plugins have")
            else:
                places.add(place)
                parts.carried[carriers[0]][origin] = place
        for service, path in plugin_services(plugins.manifests[root], root, contents.has):
            parts.leave(f"{service} in", path, "which are never turned on")
    return parts


def going_with(revision: Revision, leaving: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each leaving skill that takes parts from the rest of its bundle, with a sentence that names them."""
    served = [name for name in revision.names() if not revision.is_disabled(name)]
    for name in (one for one in leaving if one in served):
        parts = {kind: revision.tree.children(f"{skill_path(name)}/{inner}") for kind, inner in PARTS.items()}
        parts = {kind: found for kind, found in parts.items() if found}
        bundle = revision.origin(name).bundle if parts else ""
        if rest := [
            one for one in served if bundle and one not in leaving and revision.origin(one).bundle == bundle
        ]:
            titles = {kind: [one.removesuffix(".md") for one in found] for kind, found in parts.items()}
            listed = " and ".join(f"the {kind} {', '.join(found)}" for kind, found in titles.items())
            users = [
                one
                for one in rest
                if any(_names(revision.folder(one), title) for title in chain(*titles.values()))
            ]
            yield (
                name,
                f"{name} carries {listed} for its plugin, so they go too."
                + (f" They are still named in {', '.join(users)}." * bool(users)),
            )


def _in_plugin(contents: Contents, discovery: Discovery, root: str) -> Iterator[tuple[str, str, str]]:
    """Each part's kind, its upstream path and its place in a skill."""
    for key, kind in _KINDS.items():
        tops = dict.fromkeys([posixpath.join(root, key), *discovery.plugins.places(root, key)])
        for origin in dict.fromkeys(one for top in tops if top != root for one in contents.below(top)):
            name = posixpath.basename(origin)
            is_in_skill = any(is_within(origin, skill) for skill in discovery.copies if skill)
            if name.endswith(".md") and name != "README.md" and not is_in_skill:
                yield kind, origin, f"{PARTS[kind]}/{name}"


def _names(skill: Folder, name: str) -> bool:
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
    return any(
        name in file.text and word.search(file.text) for path, file in skill.items() if is_markdown(path)
    )
