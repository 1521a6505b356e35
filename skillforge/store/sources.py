"""The address of a bundle or a remote, kept apart from any credentials in it."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import MASK
from skillforge.store.errors import GitError
from skillforge.store.git import git

NETWORK_SCHEMES = ("https", "http", "ssh", "git")
NETWORK_TIMEOUT = 900
# No remote helpers, which run commands; and a transfer that stalls for a minute is given up.
NETWORK_ENV = {
    "GIT_ALLOW_PROTOCOL": ":".join((*NETWORK_SCHEMES, "file")),
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}
FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
INDEXES = ("/.well-known/agent-skills/index.json", "/.well-known/skills/index.json")
_ARCHIVE = re.compile(r"\.(zip|skill|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_GITHUB_ARCHIVE = re.compile(r"https://(?:codeload\.)?github\.com/[^/]+/([^/]+)/(archive|zip|tar\.gz)/")
_SHORTHAND = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")
_SCP_STYLE = re.compile(r"(?:[\w.-]+@)?\w[\w.-]+:(?!:|//).+")


@dataclass(frozen=True)
class Source:
    """A folder, archive or URL that skills come from, or that a library syncs with."""

    address: str  # safe to store and show: a URL without credentials, or an absolute path
    typed: str = field(default="", repr=False)  # with any credentials, for this command alone

    @classmethod
    def parse(cls, text: str) -> "Source":
        """Read a folder, a git URL or `owner/repo`, as a person typed it."""
        if text.startswith("-") or not text.strip():
            raise SkillforgeError("A source cannot be empty or begin with '-'.", "Write a folder as ./NAME.")
        if "://" in text:
            return cls(_without_credentials(text), text)
        path = Path(text).expanduser()
        if path.exists() or path.is_absolute() or text.startswith(("./", "../")):
            is_main = path.name.lower() == "skill.md" and path.is_file()
            return cls(str((path.parent if is_main else path).resolve()))
        return cls._remote(text)

    @classmethod
    def _remote(cls, text: str) -> "Source":
        if _SCP_STYLE.fullmatch(text):
            return cls(text)
        if _SHORTHAND.fullmatch(text) and not text.endswith((".zip", ".tar.gz")):
            return cls(f"https://github.com/{text.removesuffix('.git')}.git")
        raise SkillforgeError(f"'{text}' is not a folder, a git URL, an archive or owner/repo.")

    def named(self, text: str) -> "Source":
        """Another source that this one's files name. Only one on this machine may name a local path."""
        if text.startswith(("./", "../")):
            site = re.match(r"\w+://[^/]*|[^/]*:|", self.address)
            assert site
            path = posixpath.normpath(posixpath.join(self.address[site.end() :] or "/", text))
            text = site[0] + path
        is_plain = not (text.startswith(("-", "/")) or "://" in text)
        other = self._remote(text) if is_plain else self.parse(text)
        if other.is_local and not self.is_local:
            raise SkillforgeError("A remote source may not name a path on this machine.")
        return other

    @property
    def is_local(self) -> bool:
        return self.address.startswith(("/", "file://"))

    @property
    def folder(self) -> Path | None:
        return Path(self.address) if self.address.startswith("/") else None

    @property
    def local_path(self) -> Path:
        """Where a local source is, whether it was given as a path or as a `file://` URL."""
        return self.folder or Path(unquote(urlsplit(self.address).path))

    @property
    def is_archive(self) -> bool:
        if self.folder and self.folder.exists():
            return self.folder.is_file()
        # A repository may be named like an archive, as `acme/tax.skill` is.
        is_repository = re.fullmatch(r"https://git(hub|lab)\.com/[^/]+/[^/]+", self.address)
        is_file = self.address.startswith(("/", "file://", "http://", "https://")) and not is_repository
        return is_file and bool(_ARCHIVE.search(self.address) or _GITHUB_ARCHIVE.match(self.address))

    @property
    def is_download(self) -> bool:
        """Whether it is read as one file, and not as a folder or repository."""
        is_page = self.address.lower().endswith(("/skill.md", *INDEXES))
        return self.is_archive or (is_page and self.address.startswith(("http://", "https://")))

    @property
    def is_missing(self) -> bool:
        return self.folder is not None and not self.folder.exists()

    @property
    def title(self) -> str:
        if archive := _GITHUB_ARCHIVE.match(self.address):
            return archive[1]
        address = self.address
        if self.is_download:
            address = re.sub(
                r"(?i)(:\d+)?/(\.well-known/.*|skill\.md)$", "", _ARCHIVE.sub("", unquote(address))
            )
        return re.split("[/:]", address.removesuffix(".git").rstrip("/"))[-1]

    def is_same(self, address: str) -> bool:
        return len({one.rstrip("/").removesuffix(".git") for one in (self.address, address)}) == 1

    def run(self, folder: Path, command: list[str], *after: str) -> str:
        """Run a git command that takes this address, keeping its credentials out of any error."""
        try:
            arguments = [*command, "--", self.typed or self.address, *after]
            return git(folder, *arguments, env=NETWORK_ENV, timeout=NETWORK_TIMEOUT)
        except GitError as error:
            raise GitError(command[0], self._masked(error.stderr)) from None

    def list_refs(self, folder: Path, options: list[str], *patterns: str) -> dict[str, str]:
        """Return the commits there by their refs' full names."""
        try:
            listing = self.run(folder, ["ls-remote", *options], *patterns)
        except GitError as error:
            raise unreachable(self, error) from None
        return {name: commit for commit, name in map(str.split, listing.splitlines())}

    def _masked(self, text: str) -> str:
        parts = urlsplit(self.typed)
        for secret in (parts.password, parts.query, parts.scheme != "ssh" and parts.username):
            text = text.replace(secret, MASK) if secret else text
        return text


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SkillforgeError("The source is not a valid URL.") from None
    if parts.scheme not in (*NETWORK_SCHEMES, "file"):
        raise SkillforgeError(
            "The source's URL must start with https://, http://, ssh://, git:// or file://."
        )
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return urlunsplit((parts.scheme, user + parts.netloc.rpartition("@")[2], parts.path, "", ""))


def unreachable(source: Source, error: GitError) -> SkillforgeError:
    return SkillforgeError(
        f"Cannot reach {source.address}: {error.cause}.",
        "Check that `git ls-remote` works with that address.",
    )
