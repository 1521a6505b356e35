"""What `connect` did on this machine, so that it can be kept up to date and undone exactly."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import write_atomically
from skillforge.core.home import Home
from skillforge.core.locks import file_lock, holding
from skillforge.core.shapes import well_formed
from skillforge.hosts import NAMES, Host, load_host
from skillforge.hosts.routing import CONNECTIONS

# Apart from the connections, which the hook parses for every tool call.
_FOOTPRINT = "connections-made.json"
# Apart from both, since an older program refuses a field that it does not know.
_SUBSETS = "connections-subsets.json"
_ASIDE = "connections-aside.json"


@dataclass
class Connection:
    host: str
    agent: str
    project: str  # empty for every folder that no project claims
    skills: str  # the folder of links, which several hosts may share
    hooks: str  # the host's settings file; empty if it has no hooks
    transcripts: list[str]
    since: float  # conversations begun earlier are not read

    @property
    def label(self) -> str:
        return f"{self.host} in {self.project}" if self.project else self.host

    def logs(self) -> list[Path]:
        """The files and folders to read, which may not exist yet."""
        places, patterns = [*map(Path, self.transcripts)], _host(self.host).log_patterns
        found = (path for place in places for pattern in patterns for path in place.glob(pattern))
        return sorted(found) if patterns else places


@dataclass
class Served:
    """One folder of links."""

    copying: bool = False  # even where a link could be made
    adopted: list[str] = field(default_factory=list)
    copies: dict[str, dict[str, str]] = field(default_factory=dict)  # each file's digest when last in step
    aside: dict[str, str] = field(default_factory=dict)  # where each copy that was taken down has its backup


@dataclass
class Subset:
    """The only skills that a folder gets, apart from its project's own."""

    skills: list[str] = field(default_factory=list)
    bundles: list[str] = field(default_factory=list)
    exclusive: bool = False  # other projects get them only by choosing them too

    def __str__(self) -> str:
        names = ", ".join([*self.skills, *(f"the bundle {name}" for name in self.bundles)])
        return names + " (kept out of other projects)" * self.exclusive

    def options(self) -> list[str]:
        """The options of `connect` that choose it."""
        named = [("--skill", name) for name in self.skills] + [("--bundle", name) for name in self.bundles]
        return [word for pair in named for word in pair] + ["--exclusive"] * self.exclusive


@dataclass
class Record:
    home: str  # where the library was when the links were made
    user: str  # and the user's home
    connections: list[Connection] = field(default_factory=list)
    served: dict[str, Served] = field(default_factory=dict)
    commands: dict[str, str] = field(default_factory=dict)  # the hook's, by settings file
    keys: dict[str, list[str]] = field(default_factory=dict)  # those that we added to a settings file
    made: list[str] = field(default_factory=list)  # files and folders that did not exist before
    subsets: dict[str, Subset] = field(default_factory=dict)  # by folder of links

    @property
    def has_names(self) -> bool:
        """Whether it names skills, and so must follow their renames."""
        return bool(self.subsets) or any(one.copies or one.aside for one in self.served.values())

    def of(self, agent: str) -> list[Connection]:
        return [connection for connection in self.connections if connection.agent == agent]

    def find(self, host: str, project: str) -> Connection | None:
        return next((one for one in self.connections if (one.host, one.project) == (host, project)), None)

    def folders(self, agent: str) -> list[Connection]:
        """One connection for each of the agent's folders of links."""
        return list({connection.skills: connection for connection in self.of(agent)}.values())

    def is_at(self, home: Home) -> bool:
        """Whether the links lead to this home. A moved or copied one must not take them over unasked."""
        return os.path.realpath(self.home) == os.path.realpath(home.root)

    def will_make(self, path: Path) -> None:
        self.made += [str(one) for one in (path, *path.parents) if not os.path.lexists(one)]

    def remove_unused(self) -> None:
        """Remove the folders that we made, if they are empty and no connection needs them."""
        needed = {connection.skills for connection in self.connections}
        for path in map(Path, sorted(set(self.made) - needed, reverse=True)):
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()
        self.made = sorted({path for path in self.made if os.path.lexists(path)})


def read_record(home: Home) -> Record:
    fields = {"home": str(home.root), "user": str(Path.home())}
    try:
        found: dict[str, Any] = fields | _read(home.root / CONNECTIONS) | _read(home.root / _FOOTPRINT)
        found["connections"] = [Connection(**one) for one in found.get("connections", ())]
        aside = _read(home.root / _ASIDE)
        found["served"] = {
            path: Served(**{"aside": aside.get(path, {})} | one)
            for path, one in found.get("served", {}).items()
        }
        in_use = {one.skills for one in found["connections"]}
        subsets = _read(home.root / _SUBSETS)
        found["subsets"] = {path: Subset(**one) for path, one in subsets.items() if path in in_use}
        record = well_formed(Record(**found))
        for one in record.connections:
            one.transcripts = _host(one.host).transcripts_now(one.transcripts)
        return record
    except (ValueError, TypeError, AttributeError) as error:
        raise SkillforgeError(
            f"{CONNECTIONS}, {_FOOTPRINT}, {_SUBSETS} or {_ASIDE} in {home.root} is damaged: {error}.",
            "Delete them, and run `skillforge connect` again for each host.",
        ) from error


@contextmanager
def changing(home: Home, wait: float = 60) -> Iterator[Record]:
    """Lock the record and give it out. It is saved even if the block fails: what was done must stay known."""
    busy = BusyError("Another skillforge process is changing the links.", "Try again soon.")
    with holding(file_lock(home.root / "connections.lock"), wait, busy):
        record = read_record(home)
        before = asdict(record)
        try:
            yield record
        finally:
            if (fields := asdict(record)) != before:
                _save(home, fields)


def _save(home: Home, fields: dict[str, Any]) -> None:
    connections, subsets = fields.pop("connections"), fields.pop("subsets")
    aside = {path: backups for path, one in fields["served"].items() if (backups := one.pop("aside"))}
    files = {_SUBSETS: subsets, _ASIDE: aside, _FOOTPRINT: fields, CONNECTIONS: {"connections": connections}}
    for name, content in files.items():
        if connections and content:
            write_atomically(home.root / name, json.dumps(content, indent=1).encode())
        else:
            (home.root / name).unlink(missing_ok=True)


def _host(name: str) -> Host:
    return load_host(name) if name in NAMES else Host()


def _read(path: Path) -> Any:
    found = json.loads(path.read_bytes()) if path.exists() else {}
    if not isinstance(found, dict):
        raise TypeError("it is not a JSON object")
    return found
