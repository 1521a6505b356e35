"""The TOML files in a library: `bundles/<bundle>.toml` and `forks/<name>.toml`."""

import re
import tomllib
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import is_name
from skillforge.library import layout
from skillforge.library.layout import bundle_path, fork_path
from skillforge.library.memos import Files

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from skillforge.store.objects import Tree

ABSENT = "absent"  # in `declined`: upstream had deleted the skill
# The trailer of a `vendor` commit in which a person chose skills or names, as opposed to an update.
CHOICE = "Choice"
ATTACHED = "Attached"  # the trailer that names the skill which `attach` joined to the first of `Skills`


@dataclass(frozen=True)
class Vendored:
    """Where one of a bundle's skills came from."""

    path: str = ""
    upstream_name: str = ""  # when installed under another name
    commit: str = ""  # when taken at another commit than the bundle's
    formerly: list[str] = field(default_factory=list)  # its earlier names
    id: str = ""  # its first path, once that no longer tells it from other skills
    tree: str = ""  # its last version, once upstream has deleted it
    likely: list[str] = field(default_factory=list)  # once deleted: the skills that it may live on in
    updated: float = 0.0  # when it was updated apart from its bundle
    # It has an installed form. An older program, which would not update that, drops this field.
    linked: bool = False

    @property
    def identity(self) -> str:
        """What stays the same through every move and rename."""
        return self.id or self.path or "."

    def deleted(self, name: str, tree: str) -> "dict[str, Vendored]":
        """Its entry in `Bundle.gone`, under a key that no later skill of its name takes."""
        entry = replace(
            self, tree=tree, upstream_name=self.upstream_name or name, formerly=[*self.formerly, name]
        )
        return {f"gone-{tree[:10]}": entry}

    def renamed(self, old: str, new: str) -> "Vendored":
        """Installed under another name, with upstream's own unchanged."""
        upstream_name = self.upstream_name or old
        return replace(
            self,
            upstream_name="" if upstream_name == new else upstream_name,
            formerly=[name for name in dict.fromkeys([*self.formerly, old]) if name != new],
        )


@dataclass(frozen=True)
class Bundle:
    source: str = ""
    ref: str = ""
    commit: str = ""  # empty for a plain folder
    updated: float = 0.0  # seconds since the epoch; in a sync, the later bundle wins
    chosen_only: bool = False  # skills that upstream adds are not taken
    left_out: list[str] = field(default_factory=list)  # upstream names that updates do not add
    others: list[str] = field(default_factory=list)  # paths of skills not taken, which are no renames
    skills: dict[str, Vendored] = field(default_factory=dict)
    gone: dict[str, Vendored] = field(default_factory=dict)  # deleted upstream, and known if they return


@dataclass(frozen=True)
class Fork:
    bundle: str = ""
    path: str = ""  # upstream
    commit: str = ""  # upstream's, when it was forked
    held_at: str = ""  # the `vendor` commit that stays its base
    held_because: str = ""
    declined: str = ""  # the tree id of the upstream version that a person reverted
    hold_only: bool = False  # it has no fork commit: the file exists for the other fields
    via: str = ""  # the tree id of a later upstream version, some of whose changes it has
    left_at: str = ""  # the last `vendor` commit that had it, once upstream has deleted it
    base_name: str = ""  # its name at `held_at` or `left_at`, if that is another
    own: bool = False  # upstream's skill of this name is a different one


R = TypeVar("R", bound="DataclassInstance")


def read_bundles(tree: Files) -> dict[str, Bundle]:
    bundles = {}
    for name in _names(tree, layout.BUNDLES):
        path = bundle_path(name)
        table = _parse(tree, path)
        for key in ("skills", "gone"):
            skills = table.get(key, {})
            if not isinstance(skills, dict) or not all(map(is_name, skills)):
                raise _damaged(path, "its list of skills is not valid")
            table[key] = {skill: read_record(Vendored, entry, path) for skill, entry in skills.items()}
        bundles[name] = read_record(Bundle, table, path)
    return bundles


def fork_names(tree: Files) -> list[str]:
    return _names(tree, layout.FORKS)


def read_fork(tree: "Tree", name: str) -> Fork | None:
    return None if tree.file(fork_path(name)) is None else parse_fork(tree, name)


def parse_fork(tree: Files, name: str) -> Fork:
    path = fork_path(name)
    fork = read_record(Fork, _parse(tree, path), path)
    for key in ("held_at", "left_at", "via"):
        if not re.fullmatch("([0-9a-f]{40})?", getattr(fork, key)):
            raise _damaged(path, f"{key} is not a commit id")
    return fork


def encode(record: Bundle | Fork) -> File:
    import tomli_w

    def filled(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value or key in ("ref", "path")}

    return File.of(tomli_w.dumps(asdict(record, dict_factory=filled)))


def _names(tree: Files, folder: str) -> list[str]:
    names = (name.removesuffix(".toml") for name in tree.children(folder) if name.endswith(".toml"))
    return list(filter(is_name, names))


def _parse(tree: Files, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise _damaged(path, str(error)) from error


def read_record(kind: type[R], table: Any, path: str) -> R:
    if not isinstance(table, dict):
        raise _damaged(path, "an entry is not a table")
    defaults = kind()
    known = {item.name: table[item.name] for item in fields(kind) if item.name in table}
    for key, value in known.items():
        names_only = not isinstance(value, list) or all(
            isinstance(name, str) and (key in ("others", "siblings", "parts") or is_name(name))
            for name in value
        )
        if type(value) is not type(getattr(defaults, key)) or not names_only:
            raise _damaged(path, f"{key} has the wrong type")
    return kind(**known)


def _damaged(path: str, cause: str) -> SkillforgeError:
    return SkillforgeError(
        f"{path} is damaged: {cause}.", "Correct it in the worktree, or restore it with git."
    )
