"""Which names and paths may enter a library. It travels, so they must be safe on every system."""

import os
import re
import unicodedata
from enum import StrEnum
from itertools import accumulate
from pathlib import Path

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError
from skillforge.core.lazy import lazy_pattern

MAX_NAME = 64
_PLAIN = "abcdefghijklmnopqrstuvwxyz0123456789-_."
_DEVICE = lazy_pattern(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")
# Windows and macOS also open .git under these spellings.
_GIT_FOLDER = lazy_pattern(r"(?i)(\.git|git~1)[. ]*(:.*)?")
_CACHE_FOLDERS = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".parcel-cache", "__MACOSX"}
)
_PACKAGE_FOLDERS = frozenset({"node_modules", ".venv", ".tox", ".nox", "__pypackages__", "site-packages"})
_SCRATCH_FILE = lazy_pattern(
    r".*(\.py[co]|\.sw[a-p]|\.tmp|\.orig|\.rej|~)|\.DS_Store|Thumbs\.db|[Dd]esktop\.ini|\.[#_].*|#.*#"
    r"|\.eslintcache|\.coverage",
    re.DOTALL,
)
_CREDENTIALS = lazy_pattern(
    r"(?:\.env(?:rc)?(?:[._-].*)?|.*\.env|\.dev\.vars|[._]netrc|\.pgpass|pgpass\.conf|\.my(?:login)?\.cnf"
    r"|\.(?:pypirc|git-credentials|htpasswd|dockercfg|s3cfg|boto|vault-token|authinfo|secrets?)|kubeconfig"
    r"|\.?credentials|(?:.*[._-])?credentials?\.(?:json|ya?ml|toml|ini|xml|csv|txt)"
    r"|\.?secrets\.(?:json|ya?ml|toml|ini)|(?:client_secret.*|service[_-]?account.*|token|auth)\.json"
    r"|\.?(?:api[_-]?key|token|password|secret)|(?:.*[._-])?(?:api[_-]?key|token|password|secret)\.txt"
    r"|(?:cookies|passwords|secrets)\.txt|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?"
    r"|.*\.(?:p12|pfx|p8|jks|keystore|keytab|kdbx|ppk|key|tfstate))"
    r"(?:\.(?:bak|backup|old|orig|local|tmp)|~)?"
)
_CREDENTIALS_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube", ".secrets", ".credentials"})
_TEMPLATE = lazy_pattern(r"example|sample|template|\.dist$")


class Scratch(StrEnum):
    """What belongs to this machine and is never committed. The value is the reason that users see."""

    CACHE = "a cache or temporary file"  # the only kind that may be deleted
    SECRETS = "a file of secrets"
    PACKAGES = "installed packages or a virtual environment"
    REPOSITORY = "another git repository"


class LeftOut(StrEnum):
    """Why a file that could be part of a skill is not committed. The value is the reason that users see."""

    IGNORED = "ignored by git"
    LINK = "a link, or behind one"
    OUTSIDE = "outside the library's folders"
    BAD_SKILL_NAME = "in a folder whose name is not a valid skill name"
    CONFLICT_MARKERS = "holds conflict markers"
    DAMAGED = "damaged; `skillforge doctor --fix` checks it out again"


class PathFault(StrEnum):
    """Why a path may not be written to a worktree. The value is the reason that users see."""

    TOO_DEEP = f"it is nested past the limit of {limits.FOLDER_DEPTH} levels"
    ESCAPES = "its path leads out of the skill or into git's own files"
    BAD_NAME = "its name is over-long, or has a backslash, a control character or bytes that are not UTF-8"
    RESERVED = "its name is reserved on Windows"


def is_name(name: str) -> bool:
    """Whether a name has only letters of any script, digits, and `-`, `_` or `.` between them."""
    return (
        0 < len(name) <= MAX_NAME
        and name[0].isalnum()
        and all(unicodedata.category(char)[0] in "LMN" or char in "-_." for char in name.strip(_PLAIN))
        and ".." not in name
        and not name.endswith((".", ".lock"))
        and not _DEVICE.fullmatch(name)
    )


def checked_name(name: str, kind: str = "skill") -> str:
    """Return a skill's, bundle's or agent's name in composed Unicode, or refuse it if it is invalid."""
    name = unicodedata.normalize("NFC", name)
    if not is_name(name):
        raise SkillforgeError(
            f"'{name}' is not a valid {kind} name.",
            f"Use up to {MAX_NAME} letters, digits and hyphens, starting with a letter or digit.",
        )
    return name


def name_from(title: str) -> str:
    """Make a name from free text: "PDF Tools" gives `pdf-tools`. Empty if it has no letter or digit."""
    title = unicodedata.normalize("NFC", title.strip())
    if is_name(title):
        return title
    spaced = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in title.lower())
    return "-".join(spaced.split())[:MAX_NAME].rstrip("-")


def path_fault(path: str) -> PathFault | None:
    """Why a relative path may not be written to a worktree, or nothing."""
    if path.count("/") > limits.FOLDER_DEPTH:
        return PathFault.TOO_DEEP
    for part in path.split("/"):
        visible = (
            part if part.isascii() else "".join(one for one in part if unicodedata.category(one) != "Cf")
        )
        if part in ("", ".", "..") or _GIT_FOLDER.fullmatch(visible):
            return PathFault.ESCAPES
        if re.search("[\\\\\x00-\x1f\x7f\ud800-\udfff]", part) or len(part.encode()) > 200:
            return PathFault.BAD_NAME
        if _DEVICE.fullmatch(part):
            return PathFault.RESERVED
    return None


def holds_credentials(path: str) -> bool:
    """Whether files of this name hold credentials, whatever is in this one."""
    *folders, name = path.lower().split("/")
    is_named = _CREDENTIALS.fullmatch(name) or _CREDENTIALS_FOLDERS.intersection(folders)
    return bool(is_named) and not _TEMPLATE.search(name)


def scratch_reason(path: str, root: Path | None = None) -> Scratch | None:
    """Why a relative path is this machine's own and no part of a skill. A folder's path ends in a slash.

    With the `root` that the path starts from, a virtual environment of any name is known by its files.
    """
    return scratch_start(path, root)[1]


def scratch_start(path: str, root: Path | None = None) -> tuple[str, Scratch | None]:
    """Return the outermost folder on the path with a `scratch_reason`, or else the path, and the reason."""
    for part in re.finditer("([^/]+)/?", path):
        start = path[: part.end()]
        if part[1] == ".git":
            return start, Scratch.REPOSITORY
        if part[1] in _CACHE_FOLDERS:
            return start, Scratch.CACHE
        if part[1] in _PACKAGE_FOLDERS or (root and _is_environment(f"{root}/{start}")):
            return start, Scratch.PACKAGES
    if holds_credentials(path):
        return path, Scratch.SECRETS
    return path, Scratch.CACHE if _SCRATCH_FILE.fullmatch(path.rpartition("/")[2]) else None


def _is_environment(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def folded(name: str) -> str:
    """Return a name as it is compared by a disk that ignores case and Unicode form, as macOS's does."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def prefixes(path: str) -> list[str]:
    """Return a path's folders and the path itself: `a/b/c` gives `a`, `a/b` and `a/b/c`."""
    return list(accumulate(path.split("/"), "{}/{}".format))
