"""One folder in which a host finds an agent's skills: a link for each, or else a copy."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillforge.connect import copies, project
from skillforge.connect.parts import Parts
from skillforge.core.errors import BusyError
from skillforge.core.home import Home
from skillforge.core.paths import is_name
from skillforge.hosts import remember_skill
from skillforge.hosts.connections import Connection, Record, Served, changing, read_record
from skillforge.hosts.registry import host_named, locate
from skillforge.hosts.routing import is_within
from skillforge.learn.project import Project, find_project
from skillforge.learn.scope import WorktreeFiles, skill_reaches
from skillforge.learn.subsets import kept_from, members
from skillforge.library import layout
from skillforge.library.layout import skill_path
from skillforge.skill.layout import PARTS, main_file

_NO_LINKS_HERE = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


def enabled_skills(worktree: Path, project: Project | None = None) -> list[str]:
    """List the shared skills that a host should get, and a project's own. The files say which they are."""
    skills, disabled = worktree / layout.SKILLS, set(_listing(worktree / layout.DISABLED))
    return [
        name
        for name in _listing(skills)
        if name not in disabled
        and is_name(name)
        and main_file(files := _listing(f"{skills}/{name}"))
        and (layout.PROJECT_FILE not in files or skill_reaches(WorktreeFiles(worktree), name, project))
    ]


def skills_at(folder: Path, left_out: Collection[str] = ()) -> list[Path]:
    """The skills in a host's folder, apart from the one that we ship."""
    places = [folder / name for name in sorted(set(_listing(folder)) - set(left_out))]
    places = [place for place in places if not remember_skill.is_shipped(place)]
    return [place for place in places if not place.name.startswith(".") and main_file(_listing(place))]


class Drift(NamedTuple):
    """How a folder of links differs from the enabled skills."""

    missing: list[str]
    surplus: list[str]  # ours, of a skill that is gone or disabled
    foreign: list[str]  # something else has the name


class Links:
    """The folder of links or copies that one connection uses."""

    def __init__(self, record: Record, connection: Connection) -> None:
        self._record, self._connection = record, connection
        self.folder = Path(connection.skills)
        self.worktree = Home(record.home).worktree(connection.agent)
        self.served = record.served.setdefault(connection.skills, Served())
        self.backups: list[Path] = []  # of the copies that this has taken down

    def live(self, name: str) -> Path:
        return self.worktree / layout.SKILLS / name

    @property
    def project(self) -> Project | None:
        """The one project that loads this folder. One directly in the user's home is every project's."""
        sharing = (one for one in self._record.connections if one.skills == self._connection.skills)
        folders = {one.project for one in (self._connection, *sharing)}
        if len(folders) > 1 or folders <= {"", os.path.realpath(Path.home())}:
            return None
        return find_project(self._connection.project)

    def wanted(self) -> list[str]:
        project = self.project
        enabled = enabled_skills(self.worktree, project)
        if not (subset := self._record.subsets.get(self._connection.skills)):
            kept = self.kept_out()
            return [name for name in enabled if name not in kept]
        chosen, files = members(subset, self.worktree), WorktreeFiles(self.worktree)
        return [name for name in enabled if name in chosen or layout.project_of(files, name)]

    def kept_out(self) -> set[str]:
        """The skills that other projects keep to themselves."""
        return kept_from(self._record, self._connection.agent, self.project)

    def ours(self) -> list[str]:
        return [name for name in _listing(self.folder) if self._is_link(name) or self._is_copy(name)]

    def others(self) -> list[Path]:
        """The skills in the folder that do not come from the library."""
        return skills_at(self.folder, self.ours())

    def adoptable(self) -> list[Path]:
        """Those, and the skills in the host's other folders that no connection uses."""
        connection, host = self._connection, host_named(self._connection.host)
        folders = locate(host, host.project_skills if connection.project else host.skills, connection.project)
        used = {one.skills for one in (connection, *self._record.connections)}
        here = self.others()
        known = {place.resolve() for place in (*here, *map(self.live, self.ours()))}
        unused = (folder for folder in folders if os.path.realpath(folder) not in used)
        elsewhere = (place for folder in unused for place in skills_at(folder))
        return here + [place for place in elsewhere if not (place.is_symlink() and place.resolve() in known)]

    def parts(self) -> list[Parts]:
        """The folders of subagents and commands that go with this one."""
        sharing = (one for one in self._record.connections if one.skills == self._connection.skills)
        folders = {
            (Path(folder), PARTS[kind])
            for one in (self._connection, *sharing)
            for kind, folder in host_named(one.host).part_folders(one.hooks, one.project).items()
        }
        copying = self.served.copying or bool(self.served.copies)
        return [Parts(*one, self.worktree / layout.SKILLS, self.folder, copying) for one in sorted(folders)]

    def stale_parts(self) -> list[Parts]:
        parts = self.parts() if self.worktree.is_dir() else []
        skills = self.ours() if parts else []
        return [one for one in parts if one.changes(skills)]

    def drift(self) -> Drift:
        if not self.worktree.is_dir():
            return Drift([], [], [])  # it says nothing of which skills there are
        wanted, ours, present = self.wanted(), set(self.ours()), set(_listing(self.folder))
        absent = [name for name in wanted if name not in ours]
        foreign = [name for name in absent if name in present or os.path.lexists(self.folder / name)]
        foreign = [name for name in foreign if not remember_skill.is_shipped(self.folder / name)]
        return Drift([name for name in absent if name not in foreign], sorted(ours - set(wanted)), foreign)

    def update(self) -> dict[str, Path]:
        """Bring the folder into line. Returns each worktree path brought back, with the file that it was."""
        drift, brought = self.drift(), dict[str, Path]()
        for name in filter(self._is_copy, self.served.copies):
            if self.live(name).is_dir():
                files = copies.exchange(self.live(name), self.folder / name, self.served.copies[name])
                brought |= {f"{skill_path(name)}/{file}": self.folder / name / file for file in files}
        for name in drift.surplus:
            self._remove(name)
        for name in drift.missing:
            self._add(name)
        for parts in self.stale_parts():
            self._record.will_make(parts.folder)
            parts.update(self.ours())
        self.hide()
        return brought

    def clashes(self) -> list[Path]:
        return [
            self.folder / name / file
            for name in filter(self._is_copy, self.served.copies)
            for file in copies.clashes(self.live(name), self.folder / name, self.served.copies[name])
        ]

    def unlink(self) -> None:
        for name in filter(self._is_link, _listing(self.folder)):
            (self.folder / name).unlink()
        for parts in self.parts():
            parts.update(())

    def take_down(self, kept: Collection[str] = ()) -> None:
        """Remove our links and copies. The skills in `kept` become real folders."""
        for name in self.ours():
            if not (name in kept and self._is_copy(name)):
                self._remove(name)
        for name in kept:
            if not os.path.lexists(self.folder / name):
                shutil.copytree(self.live(name), self.folder / name, symlinks=True)
        for parts in self.parts():
            parts.leave(kept)
        self.served.copies.clear()
        self.hide()

    def rename(self, renames: dict[str, str]) -> None:
        """Give chosen skills their new names, and copies too, so that each keeps what only it holds."""
        if subset := self._record.subsets.get(self._connection.skills):
            subset.skills = sorted({renames.get(name, name) for name in subset.skills})
        for name in set(renames.values()) - renames.keys():
            if self._is_copy(name):
                self._remove(name)
        served = self.served
        moving = {old: new for old, new in renames.items() if self._is_copy(old)}
        # Out of the way first, since two may swap their names.
        aside = {old: (self.set_aside(self.folder / old), served.copies.pop(old)) for old in moving}
        served.aside = {renames.get(name, name): backup for name, backup in served.aside.items()}
        for old, (backup, agreed) in aside.items():
            if os.path.lexists(self.folder / moving[old]):
                served.aside[moving[old]] = str(backup)
                continue
            shutil.move(backup, self.folder / moving[old])
            served.copies[moving[old]] = agreed
            with suppress(OSError):
                backup.parent.rmdir()

    def set_aside(self, place: Path) -> Path:
        """Move a folder into the backups. Of a link, the content is saved and the target left alone."""
        stamp = time.strftime("%Y%m%d-%H%M%S")
        backup = (
            Home(self._record.home).backups / f"{host_named(self._connection.host).name}-{stamp}" / place.name
        )
        while backup.exists():
            backup = backup.with_name(f"{backup.name}+")
        if place.is_symlink():
            shutil.copytree(place, backup, symlinks=True)
            place.unlink()
        else:
            backup.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(place, backup)
        return backup

    def _is_link(self, name: str) -> bool:
        try:
            return os.readlink(f"{self.folder}/{name}") == f"{self.worktree}/{skill_path(name)}"
        except OSError:
            return False

    def _is_copy(self, name: str) -> bool:
        return name in self.served.copies and (path := self.folder / name).is_dir() and not path.is_symlink()

    def _add(self, name: str) -> None:
        self._record.will_make(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.served.copies.pop(name, None)
        if name == remember_skill.NAME:  # it gives way to the user's own
            remember_skill.uninstall(self.folder)
        if not self.served.copying:
            try:
                return os.symlink(self.live(name), self.folder / name, target_is_directory=True)
            except OSError as error:
                if error.errno not in _NO_LINKS_HERE:
                    raise
        (self.folder / name).mkdir()
        self.served.copies[name] = {}
        if backup := self.served.aside.pop(name, ""):
            self._bring_back(Path(backup), name)
        copies.exchange(self.live(name), self.folder / name, self.served.copies[name])
        return None

    def _bring_back(self, backup: Path, name: str) -> None:
        """Give a new copy the fixtures of the skill's last one."""
        from skillforge.library.untracked import resembles

        if resembles(_main_text(backup), _main_text(self.live(name))):
            files = copies.listing(self.live(name)).digests
            for path in copies.listing(backup, files).fixtures:
                (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(backup / path, self.folder / name / path)

    def _remove(self, name: str) -> None:
        place = self.folder / name
        if place.is_symlink():
            place.unlink()
        elif copies.listing(place) == (self.served.copies[name], []):
            shutil.rmtree(place)
        else:  # it has fixtures, or edits that could not be brought back
            self.backups.append(self.set_aside(place))
            self.served.aside[name] = str(self.backups[-1])
        self.served.copies.pop(name, None)

    def hide(self) -> None:
        if self._connection.project:
            shipped = [remember_skill.NAME] * remember_skill.is_shipped(self.folder / remember_skill.NAME)
            project.hide(Path(self._connection.project), self.folder, self.ours() + shipped)
            for parts in self.parts():
                if parts.folder.is_dir():
                    project.hide(Path(self._connection.project), parts.folder, list(parts.ours()))


def folders_to_update(record: Record, agent: str, copies_only: bool = False) -> list[Links]:
    # A project that is gone must not be made again for the sake of its links.
    found = [Links(record, one) for one in record.folders(agent) if os.path.isdir(one.project or os.sep)]
    return [links for links in found if links.served.copies or not (copies_only or _in_line(links))]


def hide_again(home: Home) -> None:
    """Let git see what has taken the place of our links in a project."""
    record = read_record(home)
    for connection in record.connections:
        if os.path.isdir(connection.project):
            Links(record, connection).hide()


def linked_in(record: Record, host: str, agent: str, cwd: str) -> list[str]:
    """List the skills that a host started in `cwd` finds in its project's folder."""
    connection = record.find(host, os.path.realpath(cwd))
    return Links(record, connection).ours() if connection and connection.agent == agent else []


def offered_in(home: Home, host: str, agent: str, cwd: str) -> list[str]:
    """List the skills that a host started in `cwd` is given, by links or by the hook."""
    record, worktree, place = read_record(home), home.worktree(agent), os.path.realpath(cwd)
    enabled = enabled_skills(worktree, find_project(cwd))
    here = [one for one in record.of(agent) if one.host == host and is_within(place, one.project or os.sep)]
    if not (record.subsets and here):
        return enabled
    linked = {name for one in here for name in Links(record, one).wanted()}
    return [name for name in enabled if name in linked or layout.project_of(WorktreeFiles(worktree), name)]


def follow(
    home: Home,
    agent: str,
    wait: float,
    copies_only: bool = False,
    tell: Callable[[str], None] = lambda text: None,
) -> dict[str, Path]:
    """Update each of the agent's folders, as `Links.update`. It takes no lock when there is nothing to do."""
    record, brought = read_record(home), dict[str, Path]()
    if record.is_at(home) and folders_to_update(record, agent, copies_only):
        with suppress(BusyError), changing(home, wait) as record:  # if busy, the next command catches up
            for links in folders_to_update(record, agent, copies_only):
                brought |= links.update()
                for backup in links.backups:
                    tell(f"A copy in {links.folder} held more than the library, and is now {backup}.")
    return brought


def rename(home: Home, agent: str, renames: dict[str, str]) -> None:
    with changing(home) as record:
        for connection in record.folders(agent) if record.is_at(home) else ():
            Links(record, connection).rename(renames)


def _main_text(folder: Path) -> str:
    main = main_file(_listing(folder))
    return (folder / main).read_text("utf-8", "replace") if main else ""


def _in_line(links: Links) -> bool:
    drift = links.drift()
    return not (drift.missing or drift.surplus or links.stale_parts())


def _listing(folder: str | Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
