"""Get a source that is no repository into a folder: an archive, a lone SKILL.md, or a site's skills."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from skillforge.core import limits
from skillforge.core.archives import Unpacker
from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.paths import is_name
from skillforge.store.sources import INDEXES, Source

_SECONDS_OF_SILENCE = 60
_MAIN = "SKILL.md"


def download(source: Source, folder: Path) -> None:
    unpacker = Unpacker(folder)
    try:
        if source.address.endswith(INDEXES):
            for entry in _read_index(source):
                _take_entry(source, entry, unpacker)
        elif not source.is_local:
            _take(source, unpacker, "", "" if source.is_archive else _MAIN)
        elif not source.local_path.is_file():
            raise SkillforgeError(f"Cannot reach {source.address}: there is no such file.")
        else:
            unpacker.unpack(source.local_path)
    except UnusableFolderError as error:
        raise SkillforgeError(f"{source.address} is refused: {error.message}.") from None


def find_index(site: Source) -> Source | None:
    """The index of skills that a site publishes, under this address or at its root."""
    url = site.typed.partition("?")[0].rstrip("/")
    for base in dict.fromkeys((url, urljoin(url, "/").rstrip("/"))):
        for index in (Source.parse(base + path) for path in INDEXES):
            with suppress(SkillforgeError):
                _read_index(index)
                return index
    return None


def _read_index(index: Source) -> list[dict[str, Any]]:
    data = bytearray()
    for piece in _pieces(index):
        data += piece
        if len(data) > limits.ARCHIVE_LISTING_BYTES:
            raise UnusableFolderError("its index is too large")
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        entries: list[dict[str, Any]] = json.loads(data)["skills"]
        if all(is_name(one["name"]) and isinstance(one.get("files", []), list) for one in entries):
            return entries
    raise UnusableFolderError("it is not an index of skills with valid names")


def _take_entry(index: Source, entry: dict[str, Any], unpacker: Unpacker) -> None:
    """An entry gives one address, or in the first version of the format, a list of files."""

    def at(address: str) -> Source:
        url = urljoin(index.typed, address)
        if not url.startswith(("https://", "http://")):
            raise UnusableFolderError(f"the address of {name} is not on the web")
        return Source.parse(url)

    name = entry["name"]
    if "url" in entry:
        path = "" if entry.get("type") == "archive" else _MAIN
        _take(at(str(entry["url"])), unpacker, name, path, str(entry.get("digest") or ""))
    else:
        for path in map(str, entry.get("files") or [_MAIN]):
            _take(at(quote(f"{name}/{path}")), unpacker, name, path)


def _take(source: Source, unpacker: Unpacker, folder: str, path: str, digest: str = "") -> None:
    """Save one address as `path` in the folder or, with no path, unpack it there."""
    if path:
        place = unpacker.place(path, folder=folder)
        place.parent.mkdir(parents=True, exist_ok=True)
        _save(source, place, unpacker.count, digest)
        return
    with NamedTemporaryFile(prefix="skillforge-") as archive:
        _save(source, Path(archive.name), Unpacker(unpacker.root).count, digest)
        unpacker.unpack(Path(archive.name), folder)


def _save(source: Source, place: Path, count: Callable[[int], None], digest: str) -> None:
    found = hashlib.sha256()
    with place.open("wb") as file:
        for piece in _pieces(source):
            count(len(piece))
            found.update(piece)
            file.write(piece)
    if digest and digest != f"sha256:{found.hexdigest()}":
        raise UnusableFolderError(f"{source.address} does not have the digest that the index gives")


def _pieces(source: Source) -> Iterator[bytes]:
    from http.client import HTTPException  # slow to import, and most sources are repositories
    from urllib.request import Request, urlopen

    parts = urlsplit(source.typed or source.address)
    url = quote(source.address + f"?{parts.query}" * bool(parts.query), safe="%/:=&?~+!$,;'@()*[]")
    request = Request(url, headers={"User-Agent": "skillforge"})
    if parts.username:
        pair = unquote(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {b64encode(pair.encode()).decode()}")
    try:
        with urlopen(request, timeout=_SECONDS_OF_SILENCE) as response:
            while piece := response.read(limits.MEGABYTE):
                yield piece
            if response.length:
                raise OSError("the download was cut short")
    except (OSError, HTTPException, ValueError) as error:
        raise SkillforgeError(f"Cannot reach {source.address}: {getattr(error, 'reason', error)}.") from None
