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
    """Turn paths as a `Host` gives them into absolute ones. One with a `*` gives those that exist."""
    found: list[Path] = []
    for path in (path for path in paths if not host.skips(path)):
        start, _, rest = path.partition("/")
        if start.startswith(("$", "~")):
            folder = _expanded(host, start)
        else:
            folder, rest = Path(project).absolute(), path
        found += sorted(folder.glob(rest)) if "*" in rest else [folder / rest]
    return found


def personal_folders(host: Host) -> list[Path]:
    """Return every folder outside a project from which the host loads skills."""
    paths = [*host.skills, *host.borrowed_skills, *host.rivals, *host.plugin_skills]
    return locate(host, (path for path in dict.fromkeys(paths) if path.startswith(("~", "$"))))


def placing_variables() -> dict[str, str]:
    """Return the variables of this process that move some host's folders, with whole paths as values."""
    return {
        name: str(_expanded(host, f"${name}"))
        for host in HOSTS.values()
        for name in host.variables
        if os.environ.get(name)
    }


def _expanded(host: Host, path: str) -> Path:
    start, _, rest = path.partition("/")
    if start.startswith("$"):
        return _expanded(host, host.place(start[1:])) / rest
    return Path(path).expanduser().absolute()
