"""The TOML files in a library: `bundles/<bundle>.toml` and `forks/<name>.toml`."""

import re
import tomllib
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import is_name

if TYPE_CHECKING:
    from skillforge.store.objects import Tree

ABSENT = "absent"  # in `declined`: upstream had deleted the skill


@dataclass(frozen=True)
class Vendored:
    """Where one of a bundle's skills came from."""

    path: str = ""
    upstream_name: str = ""  # when installed under another name
    commit: str = ""  # when moved in at another commit than the bundle's
    formerly: list[str] = field(default_factory=list)  # its names before upstream renamed it


@dataclass(frozen=True)
class Bundle:
    source: str = ""
    ref: str = ""
    commit: str = ""  # empty for a plain folder
    updated: float = 0.0  # seconds since the epoch; in a sync, the later bundle wins
    chosen_only: bool = False  # skills that upstream adds are not taken
    left_out: list[str] = field(default_factory=list)  # upstream names that were taken here
    skills: dict[str, Vendored] = field(default_factory=dict)


@dataclass(frozen=True)
class Fork:
    bundle: str = ""
    path: str = ""  # upstream
    commit: str = ""  # upstream's, when it was forked
    held_at: str = ""  # the `vendor` commit that stays its base
    held_because: str = ""
    declined: str = ""  # the tree id of the upstream version that a person reverted
    hold_only: bool = False  # we changed nothing: the file exists only for the hold


R = TypeVar("R", Vendored, Bundle, Fork)


def bundle_path(name: str) -> str:
    return f"bundles/{name}.toml"


def fork_path(name: str) -> str:
    return f"forks/{name}.toml"


def read_bundles(tree: "Tree") -> dict[str, Bundle]:
    bundles = {}
    for name in _names(tree, "bundles"):
        path = bundle_path(name)
        table = _parse(tree, path)
        skills = table.get("skills", {})
        if not isinstance(skills, dict) or not all(map(is_name, skills)):
            raise _damaged(path, "its list of skills is not valid")
        table["skills"] = {skill: _build(Vendored, entry, path) for skill, entry in skills.items()}
        bundles[name] = _build(Bundle, table, path)
    return bundles


def fork_names(tree: "Tree") -> list[str]:
    return _names(tree, "forks")


def read_fork(tree: "Tree", name: str) -> Fork | None:
    path = fork_path(name)
    if tree.file(path) is None:
        return None
    fork = _build(Fork, _parse(tree, path), path)
    if not re.fullmatch("([0-9a-f]{40})?", fork.held_at):
        raise _damaged(path, "held_at is not a commit id")
    return fork


def encode(record: Bundle | Fork) -> File:
    import tomli_w

    def filled(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value or key in ("ref", "path")}

    return File.of(tomli_w.dumps(asdict(record, dict_factory=filled)))


def _names(tree: "Tree", folder: str) -> list[str]:
    names = (name.removesuffix(".toml") for name in tree.children(folder) if name.endswith(".toml"))
    return list(filter(is_name, names))


def _parse(tree: "Tree", path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise _damaged(path, str(error)) from error


def _build(kind: type[R], table: Any, path: str) -> R:
    if not isinstance(table, dict):
        raise _damaged(path, "an entry is not a table")
    defaults = kind()
    known = {item.name: table[item.name] for item in fields(kind) if item.name in table}
    for key, value in known.items():
        names_only = not isinstance(value, list) or all(
            isinstance(name, str) and is_name(name) for name in value
        )
        if type(value) is not type(getattr(defaults, key)) or not names_only:
            raise _damaged(path, f"{key} has the wrong type")
    return kind(**known)


def _damaged(path: str, cause: str) -> SkillforgeError:
    return SkillforgeError(
        f"{path} is damaged: {cause}.", "Correct it in the worktree, or restore it with git."
    )
