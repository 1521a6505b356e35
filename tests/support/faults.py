"""Run a command in a process that dies, or finds the disk full, at its Nth write."""

import errno
import os
import signal
import sys

_CREATING = ("os.mkdir", "os.link", "os.symlink")
_OTHER_WRITES = ("os.rename", "os.remove", "os.rmdir", "subprocess.Popen", "sqlite3.connect")
NEVER_REACHED = 99


def run_with_fault(forge, arguments, point, fault):
    """Returns the exit status, -9 if killed, or NEVER_REACHED if it has fewer write points than that."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status, seen = 70, 0

    def watch(event, details):
        nonlocal seen
        takes_space = event in _CREATING or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
        if event == "os.mkdir" and os.path.isdir(details[0]):
            return
        if takes_space or (fault == "kill" and event in _OTHER_WRITES):
            seen += 1
            if seen > point and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if seen > point:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        sys.dont_write_bytecode = True
        sys.addaudithook(watch)
        status = forge(*arguments, status=None).status
    finally:
        os._exit(status if seen > point else NEVER_REACHED)
