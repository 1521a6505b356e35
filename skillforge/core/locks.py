"""Locks that keep two processes from doing the same work."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillforge.core.errors import BusyError
from skillforge.core.home import Home


@contextmanager
def alone(home: Home, work: str, otherwise: str) -> Iterator[None]:
    """Never waits: it raises `otherwise` if the work is under way. Re-entrant, and death lets go."""
    from filelock import FileLock

    home.create()
    lock = FileLock(home.root / "locks" / work, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        raise BusyError(otherwise, "Try again when it ends.") from None
    try:
        yield
    finally:
        lock.release()
