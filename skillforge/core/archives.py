"""Unpack a zip or tar archive that someone else made, or refuse it."""

import gzip
import io
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from skillforge.core import limits
from skillforge.core.errors import UnusableFolderError

_DAMAGED = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
)
_LINK_BYTES = 4096


class _Member(NamedTuple):
    path: str
    size: int = 0
    mode: int = 0
    open: Callable[[], IO[bytes] | None] | None = None  # None for a folder or a link
    link: str = ""


class Unpacker:
    """Fills one folder from any number of archives and files, which share the limits of a source."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._files = self._bytes = 0

    def unpack(self, archive: Path, folder: str = "") -> None:
        links: list[tuple[Path, _Member]] = []
        try:
            with ExitStack() as opened:
                members = (_zip_members if _is_zip(archive) else _tar_members)(archive, opened)
                # All are checked before any is written, so that a refusal is quick.
                for place, member in [(self.place(one.path, one.size, folder), one) for one in members]:
                    if member.link:
                        links.append((place, member))
                    elif member.open and (stream := member.open()):
                        _write(place, member, stream)
            # Links come last, so that nothing is written through one.
            for place, member in links:
                _check(
                    place.parent == Path(os.path.realpath(place.parent)), f"{member.path} is behind a link"
                )
                place.parent.mkdir(parents=True, exist_ok=True)
                place.symlink_to(member.link)
            for place, member in links:
                is_inside = Path(os.path.realpath(place)).is_relative_to(self.root / folder)
                _check(is_inside, f"the link {member.path} leads out of it")
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise UnusableFolderError("it has a link, a file or a folder in the place of another") from None
        except (*_DAMAGED, NotImplementedError, RecursionError):
            raise UnusableFolderError("it is damaged, or is not a zip or tar archive") from None

    def place(self, path: str, size: int = 0, folder: str = "") -> Path:
        """Count one more file, and return where it goes."""
        parts = f"{folder}/{path}".split("/")
        _check(not (path.startswith("/") or path[1:3] == ":/" or ".." in parts), f"{path} leads out of it")
        _check(
            len(parts) <= limits.FOLDER_DEPTH, f"it is nested past the limit of {limits.FOLDER_DEPTH} levels"
        )
        self._files += 1
        _check(self._files <= limits.BUNDLE_FILES, f"it is over the limit of {limits.BUNDLE_FILES:,} files")
        self.count(size)
        return self.root.joinpath(*parts)

    def count(self, size: int) -> None:
        self._bytes += size
        limit = limits.BUNDLE_BYTES
        _check(size >= 0 and self._bytes <= limit, f"it is over the limit of {limits.in_mb(limit)}")


def _write(place: Path, member: _Member, stream: IO[bytes]) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with stream, place.open("wb") as file:
        if member.size > limits.FILE_BYTES:
            file.truncate(member.size)  # its size alone refuses its skill, so it is never read
        else:
            shutil.copyfileobj(stream, file)
    place.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)


def _check(holds: bool, otherwise: str) -> None:
    if not holds:
        raise UnusableFolderError(otherwise)


def _check_listing(size: int) -> None:
    """Both libraries read a listing or a header whole, whatever size it claims."""
    limit = limits.ARCHIVE_LISTING_BYTES
    _check(size <= limit, f"its list of files is over the limit of {limits.in_mb(limit)}")


def _is_zip(archive: Path) -> bool:
    with archive.open("rb") as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")  # `is_zipfile` also takes a tar that ends in one


class _BoundedReader(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        _check_listing(size or 0)
        return super().read(size)


def _zip_members(path: Path, opened: ExitStack) -> Iterator[_Member]:
    archive = opened.enter_context(zipfile.ZipFile(opened.enter_context(_BoundedReader(io.FileIO(path)))))
    for info in archive.infolist():
        name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
        _check(not info.flag_bits & 1, "it needs a password")
        # The other methods cannot be unpacked a piece at a time.
        is_usual = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        _check(is_usual, f"{name} is not compressed with Deflate")
        if stat.S_ISLNK(mode):
            with archive.open(info) as link:
                yield _Member(name, link=os.fsdecode(link.read(_LINK_BYTES)))
        else:
            opener = None if name.endswith("/") else partial(archive.open, info)
            yield _Member(name, info.file_size, mode, opener)


def _tar_members(path: Path, opened: ExitStack) -> Iterator[_Member]:
    listed = 0

    class Header(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:  # tarfile's hook for subclasses
            nonlocal listed
            _check(self.type != tarfile.GNUTYPE_SPARSE, f"{self.name} is a sparse file")
            listed += 0 if self.isfile() else abs(self.size)
            _check_listing(listed)
            return super()._proc_member(archive)  # type: ignore[misc,no-any-return]

    archive = opened.enter_context(tarfile.open(path, tarinfo=Header))  # noqa: SIM115
    for info in archive:
        link = info.linkname if info.issym() else ""
        if info.islnk():  # its target is given from the top
            link = os.path.join("../" * os.path.normpath(info.name).count("/"), info.linkname)
        opener = partial(archive.extractfile, info) if info.isfile() else None
        yield _Member(info.name, info.size, info.mode, opener, link)
    archive.fileobj.read(limits.MEGABYTE)  # the compression's checksum lies past the padding
