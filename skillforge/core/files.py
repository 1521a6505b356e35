"""Files as values, and the one way to replace a file on disk."""

import os
import time
from pathlib import Path
from typing import NamedTuple

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
SUBMODULE = 0o160000


class File(NamedTuple):
    """A file's bytes, and its mode as git stores it."""

    data: bytes
    mode: int = REGULAR

    @classmethod
    def of(cls, text: str, mode: int = REGULAR) -> "File":
        return cls(text.encode("utf-8", "surrogateescape"), mode)

    @property
    def text(self) -> str:
        """The bytes as text, without loss: `File.of(file.text)` has the same bytes, whatever they were."""
        return self.data.decode("utf-8", "surrogateescape")

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.data[:8000]  # git's rule


# A folder's files by their relative, slash-separated paths.
Folder = dict[str, File]


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file so that a crash leaves the old content or the new. Keeps its mode and links to it."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with scratch.open("wb") as stream:
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Rename a damaged file, so that a new one can be made and nothing is lost."""
    return path.replace(path.with_name(f"{path.name}.damaged-{time.time_ns()}"))


def scratch_folder(owner: object) -> Path:
    """Make a temporary folder that is deleted with `owner`."""
    import shutil  # these are slow to load, and most commands need no such folder
    import tempfile
    import weakref

    folder = tempfile.mkdtemp(prefix="skillforge-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def shipped(name: str) -> Path:
    """Return the folder `hooks` or `sample_repos`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
