"""Work out which of a source's skills a person means, and say which are left."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.paths import checked_name, name_from
from skillforge.library.upstream.discover import Aside, Discovery, Found
from skillforge.library.upstream.plugins import is_within
from skillforge.store.addresses import Request
from skillforge.store.sources import Source

_MOST_COMMANDS = 5


class Choice(NamedTuple):
    discovery: Discovery  # in which a skill that was chosen by its path comes before its namesakes
    skills: list[str]  # by upstream name; empty for the whole source
    aliases: dict[str, str]


def choose(
    discovery: Discovery, request: Request, skills: Sequence[str], aliases: Mapping[str, str]
) -> Choice:
    """A skill is given by its name or its folder. A folder above skills stands for them all."""
    source = request.source
    within = _at_path(discovery, source, request.path) if request.path else []
    typed = [*skills, *filter(None, [request.skill])]
    chosen = [found for one in typed for found in _meant(discovery, source, one, within)] or within
    renamed = {}
    for old, new in aliases.items():
        found, *more = _meant(discovery, source, old, chosen)
        if more:
            raise SkillforgeError(f"{old} holds several skills, and --as renames one.")
        # `setup=mail-setup` can only mean the namesake that is listed as mail-setup.
        if (
            not chosen
            and "/" not in old
            and new in discovery.skills
            and discovery.skills[new].declared == found.declared
        ):
            found = discovery.skills[new]
        renamed[found.path] = checked_name(new)
    named = discovery.preferring([*discovery.preferred, *(found.path for found in chosen)])
    return Choice(
        named,
        list(dict.fromkeys(named.copies[found.path].name for found in chosen)),
        {named.copies[path].name: new for path, new in renamed.items()},
    )


def _meant(discovery: Discovery, source: Source, typed: str, likely: list[Found]) -> list[Found]:
    if typed == "*":
        return likely or discovery.ordinary()
    if "/" in typed:
        return _at_path(discovery, source, typed)
    name, everything = name_from(typed), discovery.skills.values()
    for found in (
        next((one for one in likely if one.declared == name), None),
        discovery.skills.get(name),
        next((one for one in everything if posixpath.basename(one.path) == typed), None),
    ):
        if found:
            return [found]
    if typed in discovery.plugins.elsewhere:
        how = discovery.plugins.how_to_add(typed, source)
        raise SkillforgeError(f"The plugin {typed} is kept outside {source.address}: {how}.")
    for path, why in discovery.refused.items():
        if posixpath.basename(path) == typed:
            raise SkillforgeError(f"{path} is refused: {why}.")
    listing = f"skillforge add {source.address} --list"
    raise unknown(f"skill in {source.title}", checked_name(typed), list(discovery.skills), listing)


def _at_path(discovery: Discovery, source: Source, typed: str) -> list[Found]:
    """The skill in that folder, else those below it, else the one that the path lies in."""
    path = posixpath.normpath(typed).strip("/")
    path = "" if path == "." else path
    if path in discovery.refused:
        raise SkillforgeError(f"{path} is refused: {discovery.refused[path]}.")
    holders = sorted((one for one in discovery.copies if is_within(path, one)), key=len)[-1:]
    found = [] if path in discovery.copies else discovery.ordinary(path)
    if not (found := found or [discovery.copies[one] for one in holders]):
        raise SkillforgeError(
            f"{source.address} has no skill at {path}.", "A skill is a folder with a SKILL.md."
        )
    return found


def not_taken(discovery: Discovery, source: Source, taken: Collection[str]) -> Iterator[str]:
    """Name the skills and plugins that adding a whole source leaves. `taken` has upstream names."""
    left = defaultdict(list)
    for found in discovery.skills.values():
        if found.name in taken or found.aside is None:
            continue
        if found.aside is Aside.NAMESAKE:
            options = shlex.join(["--skill", found.path, "--as", f"{found.declared}={found.name}"])
            yield f"left {found.path}, {found.aside}: `{options}` adds it"
        else:
            left[found.aside].append(found.path or ".")
    for aside, paths in left.items():
        yield f"passed over {', '.join(paths)}: {aside}, which only --skill takes"
    plugins = discovery.plugins.elsewhere.items()
    elsewhere = [name for name, one in plugins if not source.is_same(f"https://github.com/{one.get('repo')}")]
    if len(elsewhere) > _MOST_COMMANDS:
        yield (
            f"{len(elsewhere)} plugins are kept elsewhere, and --skill PLUGIN says how to add one: "
            + ", ".join(elsewhere)
        )
    else:
        for name in elsewhere:
            yield f"the plugin {name} is kept elsewhere: {discovery.plugins.how_to_add(name, source)}"
    yield from discovery.plugins.faults
