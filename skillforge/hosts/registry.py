"""Every host by name, and where this process's environment puts its folders."""

import os
from collections.abc import Iterable
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.hosts import NAMES, Host, load_host

HOSTS = {name: load_host(name) for name in NAMES}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise SkillforgeError(f"There is no host named '{name}'.", f"The hosts are {', '.join(HOSTS)}.")
    return HOSTS[name]


def locate(host: Host, paths: Iterable[str], project: str = "") -> list[Path]:
    """Turn paths as a `Host` gives them into absolute ones."""
    found: list[Path] = []
    for path in paths:
        start, _, rest = path.partition("/")
        if start.startswith("$"):
            start = os.environ.get(start[1:]) or str(locate(host, [host.variables[start[1:]]])[0])
        elif start != "~":
            start, rest = project, path
        found.append(Path(start).expanduser().absolute() / rest)
    return found
