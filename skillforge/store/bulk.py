"""Write many files as one pack. One by one, each object costs two fsyncs and must be packed later."""

from pathlib import Path

from skillforge.core.files import File, Folder
from skillforge.store.git import git

WORTHWHILE_FILES = 40
_SETTINGS = (
    "fastimport.unpackLimit=0",
    "pack.compression=1",
    "core.ignoreCase=false",
    "core.fsync=pack,pack-metadata",
)
# Or glibc gives zlib's buffers back to the system after each object, which doubles the time.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def write_folders(repository: Path, folders: list[Folder]) -> str:
    """Returns a commit, on no branch, whose tree has the folders under the names 0, 1, 2 and so on."""
    stream = [b"commit refs/scratch\nmark :1\ncommitter skillforge <> 0 +0000\ndata 0\n"]
    for number, folder in enumerate(folders):
        for path, file in folder.items():
            quoted = File.of(
                f"{number}/{path}".replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            ).data
            stream += [b'M %o inline "%s"\ndata %d\n' % (file.mode, quoted, len(file.data)), file.data, b"\n"]
    stream.append(b"\nget-mark :1\nreset refs/scratch\n\n")  # the reset keeps the ref from being written
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = (*settings, "fast-import", "--quiet", "--depth=0")
    return git(repository, *command, stdin=b"".join(stream), env=_KEEP_MEMORY).strip()
