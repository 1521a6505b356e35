"""Read a source as people paste it: with a ref, a folder or a skill in it, or as a browser shows it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from skillforge.core.errors import SkillforgeError
from skillforge.store.downloads import find_index
from skillforge.store.sources import Source

_PREFIXES = {"github:": "", "gitlab:": "https://gitlab.com/"}
_SHORTHAND = re.compile(r"([A-Za-z0-9][\w-]*/[\w.-]+)(?:/([^@]*))?(?:@(.+))?")
_BARE_HOST = re.compile(r"\w[\w-]*(\.[\w-]+)+/.+")
_GITHUB = "github.com"
_FORGES = (_GITHUB, "gitlab.com", "bitbucket.org", "codeberg.org")  # they serve no index of skills
# Each gives a repository's path, and then a ref and a path that only its refs can tell apart.
_PAGES = (
    re.compile(r"(/.+?)/-/(?:tree|blob|raw|commit|tags)/(.+)"),  # GitLab
    re.compile(r"(/[^/]+/[^/]+)/(?:src|raw)/(?:branch|tag|commit)/(.+)"),  # Gitea and Forgejo
    re.compile(r"(/[^/]+/[^/]+)/(?:tree|blob|raw|src|commit|releases/tag)/(.+)"),  # GitHub and Bitbucket
)


@dataclass(frozen=True)
class Request:
    """A source, and the part of it that its address asks for."""

    source: Source
    ref: str | None = None
    path: str = ""  # of a folder or file in the source
    skill: str = ""


def read_request(text: str) -> Request:
    """A page's address takes a look at the repository's refs, and a site's a look for its index."""
    if Path(text).expanduser().exists():
        return Request(Source.parse(text))
    text, _, fragment = text.strip().partition("#")
    for prefix, site in _PREFIXES.items():
        text = site + text.removeprefix(prefix) if text.startswith(prefix) else text
    if Path(text).expanduser().exists():
        request = Request(Source.parse(text))
    elif (short := _SHORTHAND.fullmatch(text)) and not text.endswith((".zip", ".tar.gz")):
        request = Request(Source.parse(f"https://{_GITHUB}/{_repository(short[1])}"))
        request = replace(request, path=(short[2] or "").strip("/"), skill=short[3] or "")
    elif re.match("https?://", text) or _BARE_HOST.fullmatch(text):
        request = _read_url(text if "://" in text else f"https://{text}")
    else:
        request = Request(Source.parse(text))
    if request.ref is not None or request.source.is_download or "?tab=" in text or fragment in ("", "readme"):
        return request  # any fragment is a place on the page
    ref, _, skill = unquote(fragment).partition("@")
    return replace(request, ref=ref or None, skill=skill or request.skill)


def _read_url(url: str) -> Request:
    source = Source.parse(url)
    parts = urlsplit(url)
    site, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
    if "/_git/" in path:  # Azure
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        ref = query.get("version", "")[2:] or None
        return Request(Source.parse(site + path), ref, query.get("path", "").strip("/"))
    if parts.hostname == "skills.sh" and (listed := re.fullmatch("/([^/]+/[^/]+)(?:/(.+))?", path)):
        return Request(Source.parse(f"https://{_GITHUB}/{_repository(listed[1])}"), skill=listed[2] or "")
    if parts.hostname == "raw.githubusercontent.com":
        site, path = f"https://{_GITHUB}", re.sub("^(/[^/]+/[^/]+)", r"\1/raw", path)
    page = next(filter(None, (pattern.fullmatch(path) for pattern in _PAGES)), None)
    if page and not (source.is_archive or path.endswith(".git")):
        return _in_repository(Source.parse(site + _repository(page[1])), unquote(page[2]))
    if parts.hostname in _FORGES and not source.is_download:
        return Request(Source.parse(site + path))
    if source.is_download or path.endswith(".git") or _is_repository(source):
        return Request(source)
    return Request(find_index(source) or source)


def _in_repository(source: Source, rest: str) -> Request:
    """A branch's name may have slashes, so the longest ref that `rest` starts with is the one."""
    rest = re.sub("^refs/(heads|tags)/", "", rest)
    refs = (name.split("/", 2)[2] for name in source.list_refs(Path("/"), ["--heads", "--tags"]))
    ref = max((one for one in refs if f"{rest}/".startswith(f"{one}/")), key=len, default=rest.split("/")[0])
    return Request(source, "" if ref == "HEAD" else ref, rest[len(ref) :].strip("/"))


def _is_repository(source: Source) -> bool:
    try:
        return bool(source.list_refs(Path("/"), ["--heads"]))
    except SkillforgeError:
        return False


def _repository(path: str) -> str:
    return f"{path.removesuffix('.git')}.git"
