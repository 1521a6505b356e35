"""`skillforge-hook HOST [--home DIR]`, which a host runs at each event. It always exits with status 0."""

import gc
import os
import sys

from skillforge.core import platform


def main() -> None:
    if not platform.IS_POSIX:
        sys.stderr.write(f"{platform.UNSUPPORTED} {platform.USE_WSL}\n")
        return
    # The process is mostly imports, among which the collector finds nothing, while running or at exit.
    gc.set_threshold(100_000)
    _run(sys.argv[1:])
    gc.freeze()


def _run(arguments: list[str]) -> None:
    options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
    home = os.path.expanduser(options.get("--home") or os.environ.get("SKILLFORGE_HOME") or "~/.skillforge")
    host = arguments[0] if arguments else ""
    try:
        if host in ("", "-h", "--help"):
            sys.stdout.write(_usage())
            return
        payload = sys.stdin.buffer.read()
        if os.environ.get("SKILLFORGE_MODEL_CALL"):
            return  # the host is serving as skillforge's own model
        # Even in a checkout, compiling everything for each tool call would take longer than the work.
        sys.dont_write_bytecode = False
        from skillforge.hook.events import respond

        if answer := respond(host, os.path.abspath(home), payload):  # at the end, the host may have gone
            os.write(1, answer)
        if unknown := [word for word in arguments[1:] if word not in ("--home", options.get("--home"))]:
            raise ValueError(f"unknown argument {unknown[0]}")
    except BaseException as error:
        try:
            from skillforge.connect.faults import log_fault

            log_fault(home, host, error)
        except BaseException:
            return


def _usage() -> str:
    from skillforge.hosts.registry import HOSTS

    names = "|".join(name for name, host in HOSTS.items() if host.hooks)
    return f"Usage: skillforge-hook {names} [--home DIR]. `skillforge connect` installs it.\n"
