"""`skillforge.lock`: where each of a project's skills came from. Other people write it, so all is checked."""

import hashlib
import os
import re
import string
import tomllib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.home import Home
from skillforge.core.paths import folded, is_name, name_from, path_fault
from skillforge.library.records import Bundle, read_record
from skillforge.library.upstream.trust import check_trusted
from skillforge.library.versions import free_name
from skillforge.merge.markers import USUAL_SIZE, has_markers
from skillforge.store.sources import Source

LOCK = "skillforge.lock"
FORMAT = 1
UNHASHED = ""  # the hash of a skill that is moving in, until its version has been fetched whole
_HEADER = f"""\
# Where the skills in .agents/skills came from. `skillforge project` writes this file; commit it with them.
# The letters keep entries apart, so that git can merge two people's additions.
format = {FORMAT}
"""
_COMMIT = re.compile("([0-9a-f]{40})?")


@dataclass(frozen=True)
class Locked:
    """One skill. With no source it is the project's own."""

    source: str = ""  # a URL, or a path from the project's folder
    ref: str = ""
    commit: str = ""  # the base of the next merge; empty for a source that is no repository
    path: str = ""  # its folder in the source
    hash: str = ""  # of the source's files, without the project's edits
    bundle: str = ""
    upstream_name: str = ""  # when installed under another name
    formerly: list[str] = field(default_factory=list)
    held: str = ""  # why it stays at `commit`
    waiting: str = ""  # the commit that it was held against
    installed: str = ""  # the hash with its shared files and the paths to them, if that is another
    # What went into `installed`: the skills that it links to, as NAME=PATH, and its subagents and commands.
    siblings: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)

    @property
    def unedited(self) -> str:
        """The hash of its folder in the project, unless somebody has edited that."""
        return self.installed or self.hash


@dataclass
class Lock:
    skills: dict[str, Locked] = field(default_factory=dict)
    bundles: dict[str, Bundle] = field(default_factory=dict)  # only what a person chose: see `choices_of`

    def of_bundle(self, bundle: str) -> list[str]:
        return [name for name, skill in self.skills.items() if skill.bundle == bundle]

    def named(self, name: str) -> list[str]:
        """The skill with this name, or else the skills of the bundle with it."""
        return [name] if name in self.skills else self.of_bundle(name) if name else []

    def bundle_from(self, source: Source, root: Path, ref: str | None = None) -> str | None:
        """The bundle that comes from this source and, if one is given, follows this ref."""
        sourced = (skill for skill in self.skills.values() if skill.source and ref in (None, skill.ref))
        return next(
            (one.bundle for one in sourced if source.is_same(checked_source(one.source, root).address)), None
        )

    def free_bundle_name(self, source: Source) -> str:
        name, taken = name_from(source.title) or "skills", {skill.bundle for skill in self.skills.values()}
        return free_name(name, taken) if name in taken else name


def choices_of(bundle: Bundle) -> Bundle:
    """Leave out what each skill's entry has, and what can be read from the source again."""
    return replace(bundle, source="", ref="", commit="", updated=0.0, others=[], skills={}, gone={})


def content_hash(folder: Folder) -> str:
    """Leaves out line endings and run bits, which a checkout may change."""
    digest = hashlib.sha256()
    for path, file in sorted(folder.items()):
        data = file.data if file.is_binary else file.data.replace(b"\r\n", b"\n")
        digest.update(b"%s\0%d\0%s" % (os.fsencode(path), len(data), data))
    return f"sha256:{digest.hexdigest()}"


def checked_source(text: str, root: Path, where: str = LOCK) -> Source:
    """Read a source that someone else wrote. `where` says where it stands."""
    if re.search(r"(^|://|@)-|^\w+::", text):
        raise _refused(f"the source '{text}' is an option or a command", where)
    try:
        return Source(str((root / text).resolve())) if text.startswith(".") else Source.parse(text)
    except (SkillforgeError, ValueError, OSError):
        raise _refused(f"the source '{text}' is not a URL or a folder", where) from None


def check_may_read(home: Home, root: Path, source: Source, commit: str, claim: str) -> None:
    """Nobody else's file may have a folder of this machine copied into the repository."""
    if source.folder and source.folder.is_relative_to(root):
        return
    try:
        check_trusted(home, "", Bundle(commit=commit), source)
    except SkillforgeError:
        raise SkillforgeError(
            f"{claim}, a folder outside the project.",
            "If you have that source here and trust it, name it yourself: `skillforge project add FOLDER`.",
        ) from None


def portable(address: str, root: Path) -> str:
    """A source's address as the lock has it: a folder is named from the project's."""
    if not address.startswith("/"):
        return address
    path = os.path.relpath(address, root)
    return path if path.partition("/")[0] in (".", "..") else f"./{path}"


def encode(lock: Lock) -> File:
    import tomli_w

    def table(kind: str, name: str, record: Locked | Bundle) -> str:
        always = ("ref", "path") if record.source else ()
        values = {key: value for key, value in asdict(record).items() if value or key in always}
        # Git moves lines that two new entries end with out of their conflict, so each ends with its own.
        last = sorted(values, key=lambda key: key == "hash")
        return tomli_w.dumps({kind: {name: {key: values[key] for key in last}}})

    parts = [(name, table("skill", name, skill)) for name, skill in lock.skills.items()]
    parts += [
        (name, table("bundle", name, bundle))
        for name, bundle in lock.bundles.items()
        if bundle != Bundle() and lock.of_bundle(name)
    ]
    parts += [(letter, f"# {letter}") for letter in string.ascii_lowercase]
    texts = (text for _, text in sorted(parts, key=lambda part: (part[0].lower(), part[1])))
    return File.of(_HEADER + "".join(f"\n{text}" for text in texts).rstrip("\n") + "\n")


def decode(file: File) -> Lock:
    document = _parse(file)
    found = document.get("format")
    if type(found) is not int or found < 1:
        raise _refused("it does not say its format")
    if found > FORMAT:
        raise SkillforgeError(
            f"{LOCK} has the newer format {found}, and this skillforge reads up to format {FORMAT}.",
            "Upgrade skillforge.",
        )
    skills, bundles = _tables(document, "skill"), _tables(document, "bundle")
    lock = Lock(
        {name: read_record(Locked, table, LOCK) for name, table in sorted(skills.items())},
        {name: choices_of(read_record(Bundle, table, LOCK)) for name, table in bundles.items()},
    )
    for name, skill in lock.skills.items():
        if skill.source:
            checked_source(skill.source, Path(), f"The entry of {name} in {LOCK}")
        if fault := _fault(skill):
            raise _refused(fault, f"The entry of {name} in {LOCK}")
    sources: dict[str, str] = {}
    for skill in lock.skills.values():
        if sources.setdefault(skill.bundle, skill.source) != skill.source:
            raise _refused(
                f"the bundle {skill.bundle} has two sources, {sources[skill.bundle]} and {skill.source}"
            )
    return lock


def _parse(file: File) -> dict[str, Any]:
    if has_markers(file.text, USUAL_SIZE):
        raise SkillforgeError(
            f"{LOCK} has conflict markers.",
            "Finish the merge: keep what both sides added. For a skill that both changed, keep the entry of "
            "the side whose files you keep.",
        )
    try:
        return tomllib.loads(file.data.decode("utf-8-sig"))
    except UnicodeError:
        raise _refused("it is not saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise _refused(f"it is not valid TOML ({error})") from None


def _tables(document: dict[str, Any], kind: str) -> dict[str, Any]:
    tables, spellings = document.get(kind, {}), dict[str, str]()
    if not isinstance(tables, dict):
        raise _refused(f"'{kind}' is not a table")
    for name in tables:
        if not is_name(name):
            raise _refused(f"'{name}' is not a valid {kind} name, and could lead outside the project")
        if (first := spellings.setdefault(folded(name), name)) != name:
            raise _refused(f"'{first}' and '{name}' would be one folder on macOS")
    return tables


def _fault(skill: Locked) -> str:
    if not skill.source:
        return "there is no source" if skill.bundle or skill.commit else ""
    faults = {
        f"the path '{skill.path}' leads outside the source": skill.path and path_fault(skill.path),
        f"the ref '{skill.ref}' is an option": skill.ref.startswith("-"),
        f"'{skill.commit}' is not a commit id": not _COMMIT.fullmatch(skill.commit),
        f"'{skill.waiting}' is not a commit id": not _COMMIT.fullmatch(skill.waiting),
        f"'{skill.hash}' is not a hash": not re.fullmatch("sha256:[0-9a-f]{64}", skill.hash),
        f"'{skill.bundle}' is not a valid bundle name": not is_name(skill.bundle),
        f"'{skill.upstream_name}' is not a valid name": skill.upstream_name
        and not is_name(skill.upstream_name),
    }
    return next((fault for fault, is_found in faults.items() if is_found), "")


def _refused(cause: str, where: str = LOCK) -> SkillforgeError:
    return SkillforgeError(f"{where} is refused: {cause}.", "Correct it. `git blame` shows who wrote it.")
