"""What a person should know about an upstream change before an agent relies on it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from skillforge.core.files import File, Folder
from skillforge.core.text import one_line
from skillforge.library.release import Original
from skillforge.skill.layout import is_added, is_markdown, is_part, is_script, main_file
from skillforge.skill.references import dead_references
from skillforge.skill.runnable import USUAL_PATHS, Kind, Runnable, plugin_names, runnables

_SHELL = 1 / 3  # of a skill's text
# Zero-width characters, direction overrides and tags. Joiners are left out: emoji and Persian need them.
_INVISIBLE = re.compile(
    "[\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)


class Power(str):
    """A change to what a skill can run. It is the sentence that reports hold, with its facts attached."""

    verb: str
    path: str
    is_script: bool
    is_routine: bool = False  # nothing runs until an agent or a person asks for it

    def __new__(cls, text: str, verb: str = "", path: str = "", is_script: bool = False) -> "Power":
        power = super().__new__(cls, text)
        power.verb, power.path, power.is_script, power.is_routine = verb, path, is_script, is_script
        return power


class Lack(str):
    """A warning that a skill refers to files which it does not have."""


def cautions(old: Folder, new: Folder) -> list[str]:
    found = new_powers(old, new)
    # Authors shorten skills and move text between files all the time, so only a shell counts.
    had, has = (
        sum(len(file.data) for path, file in side.items() if not (file.is_binary or is_added(path)))
        for side in (old, new)
    )
    if has < had * _SHELL:
        found.append(f"hollowed out: its text shrank from {had:,} to {has:,} bytes")
    for path, file in new.items():
        if file != old.get(path) and not file.data.isascii() and not file.is_binary:
            added = _invisible(file.text) - _invisible(old[path].text if path in old else "")
            if added:
                found.append(f"adds invisible Unicode to {path} (U+{ord(next(iter(added))):04X})")
    return found


def upstream_cautions(old: Original, new: Original) -> list[str]:
    """`old` is false for a skill that arrives."""
    before, after = old.folder, new.folder
    dead = _dead(new, after)
    dead = [one for one in dead if one not in _dead(old, before)] if dead and old else dead
    return cautions(before, after) + ([Lack(describe_dead(dead))] if dead else [])


def describe_dead(dead: list[tuple[str, str]]) -> str:
    by_file = [
        ", ".join(target for _, target in group) + f" (in {path})" * (not main_file([path]))
        for path, group in groupby(dead, lambda one: one[0])
    ]
    return f"refers to {'; '.join(by_file)}, which it lacks"


def routine_powers(warnings: list[str]) -> list[Power]:
    return [one for one in warnings if isinstance(one, Power) and one.is_routine]


def _dead(skill: Original, folder: Folder) -> list[tuple[str, str]]:
    def has(path: str) -> bool:
        name, _, inside = path.partition("/")
        other = skill.release.original(name)
        return bool(other) and other.release.objects.tree(other.tree).entry(inside) is not None

    return dead_references(skill.name, folder, has)


def new_powers(old: Folder, new: Folder) -> list[str]:
    """Changes to what a skill can run, each a `Power`. What a host runs unasked comes first."""
    before, after = runnables(old), runnables(new)
    found: list[str] = [*_changed_runnables(before, after, bool(plugin_names(new) - plugin_names(old)))]
    main, kept = main_file(new), {(one.kind, one.path) for one in after}
    found += [
        Power(f"removes {one.kind.value} from {main}", "removes", one.path)
        for one in before
        if one.path == main and one.kind in (Kind.HOOKS, Kind.ALLOWED_TOOLS) and (one.kind, main) not in kept
    ]
    settings = {one.path for one in after}
    commands = "\n".join(command for one in after for command in one.commands)
    for path, file in new.items():
        if file == old.get(path) or path in settings:
            continue
        verb = "changes" if path in old else "adds"
        if is_script(path, file):
            found.append(Power(f"{verb} the script {path}", verb, path, is_script=True))
        elif _is_named(path, commands):
            found.append(Power(f"{verb} {path}, which one of its commands uses", verb, path))
    return found


def run_by_hosts(folder: Folder, on_disk: Path) -> list[str]:
    """What a host runs from a skill as it stands. A host reads the disk, so uncommitted settings count."""
    present = {
        path: File((on_disk / path).read_bytes()) for path in USUAL_PATHS if (on_disk / path).is_file()
    }
    found = [one for one in runnables(folder | present) if one.kind is not Kind.ALLOWED_TOOLS]
    return [_describe(group) for group in _grouped(found)]


def _changed_runnables(before: list[Runnable], after: list[Runnable], is_new_plugin: bool) -> Iterator[Power]:
    known = {(one.kind, one.path) for one in before if one.kind is not Kind.INLINE}
    for group in _grouped([one for one in after if one not in before]):
        verb = "changes" if (group[0].kind, group[0].path) in known else "adds"
        power = Power(f"{verb} {_describe(group)}", verb, group[0].path)
        power.is_routine = group[0].kind is Kind.ALLOWED_TOOLS or (
            group[0].kind is Kind.INLINE and is_part(power.path)
        )
        yield power
    if is_new_plugin:
        for group in _grouped([one for one in after if one in before and not main_file([one.path])]):
            yield Power(f"switches on {_describe(group)}", "switches on", group[0].path)


def _grouped(found: list[Runnable]) -> list[list[Runnable]]:
    return [list(group) for _, group in groupby(found, lambda one: (one.kind, one.path))]


def _describe(group: list[Runnable]) -> str:
    """The kind, the file and the commands. None is shortened, since its end may be what matters."""
    kind, path = group[0].kind, one_line(group[0].path)
    if kind is Kind.UNREADABLE:
        return f"{kind.value} in {path}, which may run commands"
    commands = dict.fromkeys(command for one in group for command in one.commands)
    named = ", ".join(f"`{one_line(' ↵ '.join(command.splitlines()))}`" for command in commands)
    return f"{kind.value}{',' * (kind is Kind.INLINE)} in {path}" + (f": {named}" if named else "")


def _is_named(path: str, commands: str) -> bool:
    """Whether a command names the file. Markdown never counts: it is only printed, and lessons go there."""
    if is_markdown(path) or path not in commands:
        return False
    return bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w./-])", commands))


def _invisible(text: str) -> Counter[str]:
    # A zero-width space before a fence only quotes it.
    return Counter(_INVISIBLE.findall(text.removeprefix("\ufeff").replace("\u200b```", "```")))
