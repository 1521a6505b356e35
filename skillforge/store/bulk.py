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
    return git(repository, *settings, "fast-import", "--quiet", "--depth=0", stdin=b"".join(stream)).strip()
