"""Every host by name, and where this process's environment puts its folders."""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from skillforge.core.errors import unknown
from skillforge.hosts import NAMES, Host, load_host
from skillforge.hosts.skills_only import SKILLS_ONLY, Folder

HOSTS = {name: load_host(name) for name in NAMES}


def host_named(name: str) -> Host:
    """Return a known host or, for an absolute path, one that loads its skills from there."""
    if os.path.isabs(name):
        return Folder(name)
    if name not in (hosts := _known()):
        raise unknown("host", name, list(hosts), "skillforge connect --help")
    return hosts[name]


def installed(ignored: Collection[str]) -> list[str]:
    """List the hosts that have a folder here, apart from those `ignored`, or a program that we can run."""
    return [
        name
        for name, host in _known().items()
        if any(os.path.realpath(path) not in ignored for path in _homes(host))
        or (host.trial_client() and shutil.which(name))
    ]


def _homes(host: Host) -> list[Path]:
    return [path for path in locate(host, filter(None, [host.home])) if path.is_dir()]


def _known() -> dict[str, Host]:
    return HOSTS | {host.name: host for host in SKILLS_ONLY}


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
