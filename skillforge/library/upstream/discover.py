"""Find the skills in a source, whatever its layout, and the canonical copy of each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import pairwise

from skillforge.core import limits
from skillforge.core.files import SYMLINK
from skillforge.core.paths import is_name, name_from
from skillforge.library import layout
from skillforge.library.records import Bundle
from skillforge.library.upstream.contents import Contents, Unfetched
from skillforge.library.upstream.plugins import Plugins, is_within, read_plugins
from skillforge.library.versions import free_name
from skillforge.skill.header import read_header
from skillforge.skill.layout import main_file
from skillforge.store.setup import FORMAT_FILE

_SAMPLE_FOLDER = re.compile(r"_*(tests?|fixtures?|test-?data|test-?fixtures|evals?|node_modules)_*")
_SAMPLE_INSIDE_A_SKILL = re.compile(r"assets|references?|templates?|examples?|samples?")
_TRANSLATION = re.compile(r"docs?|i18n|locales?|translations?|[a-z]{2}([-_][A-Za-z]{2,4})?")


class Aside(StrEnum):
    """Why a skill is installed only when it is asked for. The value is the reason that users see."""

    SAMPLE = "a fixture or template"
    NESTED = "a part of another skill"
    INTERNAL = "marked as internal"
    UNLISTED = "unlisted in marketplace.json"
    NAMESAKE = "a different skill of the same name"


@dataclass(frozen=True)
class Found:
    name: str  # `declared`, or for a namesake, that with its plugin's in front
    path: str  # its folder in the source; empty for the root
    declared: str
    fault: str  # why its frontmatter cannot be read at all
    aside: Aside | None = None
    passed_over: tuple[str, ...] = ()  # other copies of this skill

    @property
    def is_sample(self) -> bool:
        return self.aside is not None


@dataclass
class Discovery:
    skills: dict[str, Found] = field(default_factory=dict)
    copies: dict[str, Found] = field(default_factory=dict)  # by folder, with those passed over
    refused: dict[str, str] = field(default_factory=dict)  # folder: why
    plugins: Plugins = field(default_factory=Plugins)
    groups: list[list[Found]] = field(default_factory=list)  # the copies of each skill, best first
    preferred: Sequence[str] = ()

    def preferring(self, paths: Sequence[str]) -> "Discovery":
        """Name the skills so that those at `paths` come before their copies and namesakes."""

        def rank(found: Found) -> int:
            return paths.index(found.path) if found.path in paths else len(paths)

        named = Discovery({}, {}, self.refused, self.plugins, self.groups, paths)
        declared = {group[0].declared for group in self.groups}
        for group in sorted((sorted(group, key=rank) for group in self.groups), key=lambda one: rank(one[0])):
            name, aside = group[0].declared, None
            if name in named.skills:
                above = [part for part in group[0].path.split("/")[:-1] if part != "skills"]
                name, aside = name_from(" ".join([*above[-1:], name])), Aside.NAMESAKE
                taken = declared | named.skills.keys()
                name = free_name(name[:60], taken) if name in taken else name
            for found in group:
                others = tuple(other.path for other in group if other is not found)
                named.copies[found.path] = replace(
                    found, name=name, aside=found.aside or aside, passed_over=others
                )
            named.skills[name] = named.copies[group[0].path]
        named.skills = dict(sorted(named.skills.items()))
        return named

    def as_installed(self, bundle: Bundle) -> "Discovery":
        """As a bundle sees it: no namesake takes an installed skill's name, though that skill has moved."""
        held = {skill.path: skill.upstream_name or name for name, skill in bundle.skills.items()}
        paths = [path for path, found in self.copies.items() if held.get(path) == found.declared]
        moved = {name for path, name in held.items() if path not in self.copies}
        known = {*held, *bundle.others}
        paths += [one.path for one, *_ in self.groups if one.declared in moved and one.path not in known]
        # A skill inside a submodule that was not fetched has not been deleted.
        unseen = {
            path: why
            for place, why in self.refused.items()
            for path in held.keys() - self.copies.keys()
            if isinstance(why, Unfetched) and is_within(path, place)
        }
        return replace(self.preferring(paths), refused=self.refused | unseen)

    def ordinary(self, within: str = "") -> list[Found]:
        """The skills to take from a folder when none is named. Fixtures count if there is nothing else."""
        there = [found for found in self.copies.values() if is_within(found.path, within)]
        there = list({found.name: found for found in reversed(there)}.values())[::-1]
        for kinds in ((None, Aside.NAMESAKE) if within else (None,), set(Aside) - {Aside.INTERNAL}):
            if chosen := [found for found in there if found.aside in kinds]:
                return chosen
        return []


def discover(contents: Contents, title: str) -> Discovery:
    """`title` names a skill at the root that does not name itself."""
    mains: dict[str, str] = {}
    is_library = FORMAT_FILE in contents.nodes  # a team's, in which only the served skills count
    for path in sorted(contents.nodes):
        folder, name = posixpath.split(path)
        above, own = posixpath.split(folder)
        is_served = above == layout.SKILLS and f"{layout.DISABLED}/{own}" not in contents.nodes
        if main_file([name]) and (is_served or not is_library):
            mains.setdefault(folder, path)

    discovery = Discovery(plugins=read_plugins(contents))
    discovery.refused = {path: why for path, why in contents.left_out.items() if isinstance(why, Unfetched)}
    listed = {one for one in mains if any(is_within(one, place) for place in discovery.plugins.listed)}
    by_name: dict[str, list[tuple[Found, bytes]]] = defaultdict(list)
    for folder, path in mains.items():
        file = contents.read(path)
        if file is None:
            discovery.refused[folder] = (
                f"{path} links outside the source, or is over the limit of {limits.in_mb(limits.FILE_BYTES)}"
            )
            continue
        header = read_header(file.text)
        declared = "" if is_library else header.text("name")
        name = name_from(declared) or name_from(posixpath.basename(folder) or title)
        if re.search(r"^\.+$|\.\.[/\\]|^[/\\]", declared) or not is_name(name):
            discovery.refused[folder] = f"'{declared or name}' is not a valid skill name"
            continue
        metadata = header.fields.get("metadata")
        is_internal = isinstance(metadata, dict) and metadata.get("internal") in ("true", "True", "TRUE")
        aside = Aside.INTERNAL if is_internal else _placed_aside(folder, mains)
        aside = aside or (Aside.UNLISTED if listed and folder not in listed else None)
        by_name[name].append(
            (Found(name, folder, name, "" if header.fields else header.fault, aside), file.data)
        )

    def order(pair: tuple[Found, bytes]) -> tuple[object, ...]:
        found = pair[0]
        is_link = contents.nodes[mains[found.path]].mode == SYMLINK
        return found.is_sample, is_link, *_oddness(found.name, found.path)

    for name in sorted(by_name):
        groups: dict[bytes, list[Found]] = {}
        for found, text in sorted(by_name[name], key=order):
            is_copy = found.is_sample or any(_oddness(name, found.path)[:2])
            is_copy = is_copy and (found.is_sample or discovery.plugins.root_of(found.path) in (None, ""))
            groups.setdefault(next(iter(groups), text) if is_copy else text, []).append(found)
        discovery.groups += groups.values()
    return discovery.preferring([])


def _placed_aside(folder: str, skills: dict[str, str]) -> Aside | None:
    parts = folder.split("/")
    for depth, (parent, part) in enumerate(pairwise(["", *parts[:-1]])):
        if _SAMPLE_FOLDER.fullmatch(part) and parent != "skills":  # skills/test/... is a category
            return Aside.SAMPLE
        # A skill may hold others directly or in `skills/`, and one at the root holds the whole source.
        is_files = part != "skills" if depth else _SAMPLE_INSIDE_A_SKILL.fullmatch(part)
        if is_files and "/".join(parts[:depth]) in skills and "/".join(parts[: depth + 1]) not in skills:
            return Aside.NESTED
    return None


def _oddness(name: str, folder: str) -> tuple[bool, bool, bool, bool, int, str]:
    """Lower for the copy that a repository's authors edit, and from which the others are made."""
    *above, own = folder.split("/")
    return (
        any(_TRANSLATION.fullmatch(part) for part in above),
        any(part.startswith(".") and part != ".curated" for part in above),  # a copy for one host
        bool(folder) and name_from(own) != name,
        above[:1] != ["skills"],
        len(above),
        folder,
    )
