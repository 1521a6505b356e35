"""Every call that only POSIX systems have, and the refusal for those that lack them.

This module loads on any system. The hook imports it around every tool call, so it imports next to nothing.
"""

import errno
import os

try:
    import fcntl

    IS_POSIX = True
except ImportError:
    IS_POSIX = False

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen
    from typing import IO, Any

UNSUPPORTED = "skillforge does not run on native Windows."
USE_WSL = "Use WSL: run `wsl --install`, then install skillforge and your host inside it."

# What `link` fails with on FAT, exFAT, and some network and shared folders.
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EACCES)
_AT_FDCWD, _EXCHANGE = -100, 2  # the second is RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


def lock_file(stream: "IO[bytes]", shared: bool = False) -> None:
    """Wait for a lock on an open file. Closing the file, or the process's death, releases it."""
    fcntl.flock(stream, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def start_in_new_session(arguments: list[str], **options: "Any") -> "Popen[bytes]":
    """Start a program apart from our terminal and signals. `options` are those of `subprocess.Popen`."""
    from subprocess import Popen

    return Popen(arguments, start_new_session=True, **options)


def kill_session(process: "Popen[bytes]") -> None:
    """End a program that `start_in_new_session` started, and any children that it left behind."""
    from contextlib import suppress
    from signal import SIGKILL

    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a dead group
        os.killpg(process.pid, SIGKILL)
    process.wait()


def user_id() -> int:
    return os.getuid()


def flush(path: "str | Path") -> None:
    """Make a file's content, or a folder's list of names, survive a loss of power."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hard_link(source: str, target: str) -> None:
    os.link(source, target)


def exchange(one: "Path", other: "Path") -> None:
    """Swap two folders in one step, or raise `OSError` where the system or the disk cannot."""
    import ctypes

    libc, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(one), os.fsencode(other))
    if hasattr(libc, "renameat2"):  # Linux
        failed = libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _EXCHANGE)
    elif hasattr(libc, "renamex_np"):  # macOS
        failed = libc.renamex_np(*paths, _EXCHANGE)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def copy_exclusively(source: "Path", target: "Path") -> None:
    """Give `target` the content of `source`, or raise `FileExistsError` if it is there already.

    A hard link makes it appear with its content in one step. Without hard links it is empty for an instant.
    """
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        content = source.read_bytes()
        with target.open("xb", buffering=0) as stream:
            try:
                stream.write(content)
            except OSError:
                target.unlink()
                raise
