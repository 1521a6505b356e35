"""The plugins in a source: where each lies, which skills its marketplace lists, and what else it has."""

import json
import posixpath
import shlex
from dataclasses import dataclass, field
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.library.upstream.contents import Contents
from skillforge.store.sources import Source

MARKETPLACE = ".claude-plugin/marketplace.json"
_MANIFESTS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json")


@dataclass
class Plugins:
    manifests: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the plugin's folder
    listed: list[str] = field(default_factory=list)  # the folders in which the marketplace has skills
    elsewhere: dict[str, dict[str, Any]] = field(default_factory=dict)  # by name, each one's `source`
    faults: list[str] = field(default_factory=list)

    def root_of(self, path: str) -> str | None:
        """The folder of the innermost plugin that holds a path."""
        return max((root for root in self.manifests if is_within(path, root)), key=len, default=None)

    def places(self, root: str, key: str) -> list[str]:
        """The paths that a plugin's manifest gives under a key."""
        value = self.manifests[root].get(key)
        paths = (_joined(root, one) for one in (value if isinstance(value, list) else [value]))
        return [path for path in paths if path is not None]

    def how_to_add(self, name: str, marketplace: Source) -> str:
        """Say how to add a plugin that is kept elsewhere, or why that cannot be done."""
        entry = {key: value for key, value in self.elsewhere[name].items() if isinstance(value, str)}
        if not (address := entry.get("repo") or entry.get("url")):
            return "it is not in a git repository, so it cannot be added"
        try:
            source = marketplace.named(address)
        except SkillforgeError as error:
            return f"its address is refused: {error.message.rstrip('.')}"
        github, path = "https://github.com/", _joined("", entry.get("path"))
        words = [source.address]
        if source.address.startswith(github):
            words = [posixpath.join(source.address.removeprefix(github).removesuffix(".git"), path or "")]
        elif path:
            words.append(f"--skill=./{path}")
        words += [f"--ref={ref}"] if (ref := entry.get("sha") or entry.get("ref")) else []
        return f"`skillforge add {shlex.join(word.rstrip('/') for word in words)}` adds it"


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def read_plugins(contents: Contents) -> Plugins:
    plugins = Plugins()
    for path in sorted(contents.nodes, reverse=True):
        if path.endswith("-plugin/plugin.json") and "/".join(path.split("/")[-2:]) in _MANIFESTS:
            plugins.manifests["/".join(path.split("/")[:-2])] = _read(contents, path, plugins)
    market = _read(contents, MARKETPLACE, plugins) if MARKETPLACE in contents.nodes else {}
    entries, metadata = market.get("plugins"), market.get("metadata")
    base = _joined("", metadata.get("pluginRoot") if isinstance(metadata, dict) else None) or ""
    for entry in (one for one in (entries if isinstance(entries, list) else []) if isinstance(one, dict)):
        source, name = entry.get("source"), str(entry.get("name", ""))
        if isinstance(source, dict):
            plugins.elsewhere[name] = source
        elif isinstance(source, str) and ":" in source:
            plugins.elsewhere[name] = {"url": source}
        elif (root := _joined("", source)) is None:
            plugins.faults.append(f"left out the plugin {name}: its folder is outside the source")
        else:
            root = root if contents.has(root) else posixpath.join(base, root)
            own = plugins.manifests.setdefault(root, {})
            plugins.listed += [posixpath.join(root, "skills"), *plugins.places(root, "skills")]
            plugins.manifests[root] = own | entry
            plugins.listed += plugins.places(root, "skills")
            plugins.listed += [root] if contents.has(posixpath.join(root, "SKILL.md")) else []
    return plugins


def _read(contents: Contents, path: str, plugins: Plugins) -> dict[str, Any]:
    file = contents.read(path)
    try:
        fields = json.loads(file.data if file else b"")
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        plugins.faults.append(f"{path} is not a valid JSON object, so it was not followed")
    return fields if isinstance(fields, dict) else {}


def _joined(root: str, path: object) -> str | None:
    """None unless it is a path that stays inside the source."""
    if not isinstance(path, str):
        return None
    joined = posixpath.normpath(posixpath.join(root, path))
    return None if joined.split("/")[0] in ("", "..", "~") else "" if joined == "." else joined
