"""A project's files: its lock, its skills, their tests, and the links by which every host finds them."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from skillforge.core.errors import SkillforgeError, UnusableFolderError
from skillforge.core.files import SYMLINK, File, Folder, scratch_folder
from skillforge.core.home import Home
from skillforge.core.paths import is_name, path_fault
from skillforge.hosts.registry import HOSTS
from skillforge.hosts.remember_skill import is_shipped
from skillforge.library.project.journal import Journal
from skillforge.library.project.lock import LOCK, Lock, decode, encode
from skillforge.library.upstream.contents import Contents
from skillforge.library.upstream.installed import PROJECT_LOCK, Installed
from skillforge.library.upstream.provenance import as_edited
from skillforge.skill.layout import PARTS, main_file
from skillforge.skill.validate import adds_conflict_markers
from skillforge.store.files import Replacement
from skillforge.store.project import Repository

SKILLS = ".agents/skills"
TESTS = ".agents/tests"  # beside the skills and not in them, so that the agent under test cannot read them
_LINKED = sorted({host.project_skills[0] for host in HOSTS.values() if SKILLS not in host.project_skills})
_HOSTS_FOLDERS = sorted({folder for host in HOSTS.values() for folder in host.project_skills} - {SKILLS})
# The folder in which a skill carries subagents or commands, by the folder in which a host reads them.
PART_FOLDERS = {
    posixpath.normpath(folder): PARTS[kind]
    for host in HOSTS.values()
    for kind, folder in host.part_folders("", ".").items()
}
_NO_LINKS = (
    f"Git made plain files of the links in {', '.join(_LINKED)}, so hosts that look there find no skills. "
    "Run `git config core.symlinks true`, delete those files, and check them out again."
)

StrPath = str | os.PathLike[str]


def find_root(folder: StrPath) -> Path:
    """The nearest folder with a lock, else the top of the repository, else the folder itself."""
    start = Path(os.path.realpath(os.path.expanduser(folder)))
    for root in (start, *start.parents):
        if root == Path.home().resolve():
            break
        if any(os.path.lexists(root / name) for name in (LOCK, PROJECT_LOCK, ".git")):
            return root
    return start


@contextmanager
def open_checkout(home: Home, folder: StrPath, is_root: bool = False) -> Iterator["Checkout"]:
    """The project that a folder is in, or with `is_root` is the top of, locked against other commands."""
    if not os.path.isdir(os.path.expanduser(folder)):
        raise SkillforgeError(f"'{folder}' is not a folder.")
    root = Path(folder).expanduser().resolve() if is_root else find_root(folder)
    if root == Path.home().resolve():
        raise SkillforgeError("Your home folder is no project.", "Run this in the project, or use --project.")
    checkout = Checkout(home, root)
    with checkout.journal.locked():
        yield checkout


class Checkout:
    """Paths are from `root`. Changes gather here, and the journal writes them."""

    def __init__(self, home: Home, root: Path, origin: Path | None = None) -> None:
        """`origin` is the project's real folder, if `root` is a copy of a commit."""
        self.home, self.root, self.origin = home, root, origin or root
        self.journal = Journal(home, root, SKILLS)
        self.notes: list[str] = []
        # The copies of each skill that is moving in. The last one is the skill.
        self.elsewhere: dict[str, list[str]] = {}
        self._seen: dict[str, Folder] = {}  # by place, as `read` gave them
        self._found: dict[str, File | None] = {}
        self._wanted: dict[str, File | None] = {}

    @cached_property
    def repository(self) -> Repository | None:
        return Repository.holding(self.origin)

    @cached_property
    def scratch(self) -> Home:
        """A home that lasts as long as this. Sources are fetched there, so that no cache sways a result."""
        return Home(scratch_folder(self))

    @cached_property
    def lock(self) -> Lock:
        self._found[LOCK] = file = self.journal.files.read(LOCK)
        if file and file.mode == SYMLINK:
            raise SkillforgeError(f"{LOCK} is a link, which may lead out of the project.", "Make it a file.")
        return decode(file) if file else Lock()

    @property
    def has_lock(self) -> bool:
        return os.path.lexists(self.root / LOCK)

    def require_lock(self) -> None:
        if not self.has_lock:
            where = self.root if self.root == self.origin else f"The last commit of {self.origin}"
            raise SkillforgeError(
                f"{where} has no {LOCK}.",
                "`skillforge project add SOURCE` starts one. With no SOURCE, it takes over the skills there.",
            )

    def is_inside(self, path: str) -> bool:
        """Whether a path, with its links followed, stays in the project and out of git's own files."""
        return not path_fault(self._resolved(path))

    def real(self, folder: str) -> str:
        """Where one of the hosts' folders really is. Many projects link one to another."""
        if not self.is_inside(folder):
            raise _leads_out(folder)
        return self._resolved(folder)

    def listing(self, folder: str) -> list[str]:
        return sorted(os.listdir(self.root / folder)) if (self.root / folder).is_dir() else []

    def place(self, name: str) -> str:
        return f"{self.real(SKILLS)}/{name}"

    def place_now(self, name: str) -> str:
        """Where a skill's files are, which is not yet its place while it is moving in."""
        return self.elsewhere.get(name, [self.place(name)])[-1]

    def tests_place(self, name: str) -> str:
        return f"{self.real(TESTS)}/{name}"

    def has_skill_at(self, place: str) -> bool:
        path = self.root / place
        return path.is_dir() and not path.is_symlink() and bool(main_file(os.listdir(path)))

    def copies(self, also: Collection[str] = ()) -> dict[str, list[str]]:
        """The places of each real skill in any host's folder.

        One that git ignores is a person's own, and is left out unless `also` names it.
        """
        folders = dict.fromkeys(map(self.real, filter(self.is_inside, (SKILLS, *_HOSTS_FOLDERS))))
        places = [
            f"{folder}/{name}"
            for folder in folders
            for name in self._names_in(folder)
            if self.has_skill_at(f"{folder}/{name}") and not is_shipped(self.root / folder / name)
        ]
        ignored = self.repository.ignored(places) if self.repository and places else []
        found: dict[str, list[str]] = {}
        for place in places:
            if place not in ignored or posixpath.basename(place) in also:
                found.setdefault(posixpath.basename(place), []).append(place)
        return found

    def names(self) -> list[str]:
        """Every name that is taken: by the lock, or by anything but a link into this person's library."""
        present = (
            name for name in self._names_in(self.real(SKILLS)) if not self.is_personal(self.place(name))
        )
        return sorted({*self.lock.skills, *present})

    def installed(self, name: str, place: str) -> Installed:
        """A folder's files, less those that are this machine's own, such as `.env`."""
        path = self.root / place
        if path.is_symlink() or not path.is_dir():
            return Installed(name, path, {}, [], [])
        contents = Contents.of_folder(path)
        try:
            return Installed(name, path, *contents.folder(""), list(contents.left_out))
        except UnusableFolderError as error:
            raise SkillforgeError(f"Cannot read {place}: {error.message}.") from error

    def read(self, place: str, base: Folder | None = None) -> Folder:
        """A folder's files. Where they differ from `base` only as git's checkouts do, they are as there."""
        found = self.installed("", place).as_version_of(base or {})
        self._found |= {
            f"{place}/{path}": self.journal.files.read(f"{place}/{path}") for path in found.folder
        }
        edited = as_edited(found, base or {})
        self._seen[place] = {path: edited[path] for path in found.folder}
        return self._seen[place]

    def seen(self, place: str) -> Folder:
        """What `read` gave."""
        return self._seen.get(place, {})

    def check_links(self, name: str) -> None:
        """Refuse a skill that is a link, or has one that leads out of the project."""
        place = self.place(name)
        for folder in (place, self.tests_place(name)):
            if (self.root / folder).is_symlink() and not (name in self.elsewhere or self.is_personal(folder)):
                raise _leads_out(folder, "out of its folder")
        if self.has_skill_at(place):
            for path, node in Contents.of_folder(self.root / place).nodes.items():
                if node.mode == SYMLINK and not self.is_inside(f"{place}/{path}"):
                    raise _leads_out(f"{place}/{path}")

    def committed(self, commit: str, place: str, base: Folder | None = None) -> Folder:
        """A folder as one of the project's commits has it."""
        if not (self.repository and commit):
            return {}
        with self.repository.copy(commit, [place]) as copy:
            return Checkout(self.home, copy.root).read(place, base)

    def read_or_restore(self, name: str, base: Folder) -> tuple[Folder, bool]:
        """A locked skill's files, and whether it was missing. What is left of a missing one is kept."""
        self.check_links(name)
        folder = self.read(place := self.place_now(name), base)
        for path, file in folder.items() if base else ():
            if not file.is_binary and adds_conflict_markers(base.get(path, File(b"")).text, file.text):
                raise SkillforgeError(
                    f"{place}/{path} has conflict markers.", "Finish the merge in git first."
                )
        return (
            (folder, False)
            if main_file(folder)
            else ((self._last_committed(name, base) or base) | folder, True)
        )

    def _last_committed(self, name: str, base: Folder) -> Folder:
        """A missing skill with the team's edits, if the last commit has it from the same version."""
        if not self.repository:
            return {}
        with self.repository.copy(self.repository.head(), [LOCK, self.place(name)]) as copy:
            then = Checkout(self.home, copy.root)
            with suppress(SkillforgeError, KeyError):
                if then.lock.skills[name].unedited == self.lock.skills[name].unedited:
                    return then.read(self.place(name), base)
        return {}

    def uncommitted(self, place: str) -> bool:
        """Whether a folder has anything that git could not give back."""
        if self.root != self.origin:
            return False
        return not self.repository or bool(
            self.repository.uncommitted(place) or self.repository.ignored([place])
        )

    def put(self, place: str, folder: Folder, was: str = "") -> None:
        """Give a place these files. If they come from the place `was`, all else that is there moves too."""
        was = was or place
        if folder and (self.root / place).is_symlink():
            self.put_file(place, None)
        for path, file in self._everything(was).items() if was != place else ():
            self._wanted.setdefault(f"{was}/{path}", None)
            self._wanted[f"{place}/{path}"] = self._found.setdefault(f"{was}/{path}", file)
        seen = self.seen(was)
        for path in seen | folder:
            old, new, found = seen.get(path), folder.get(path), self._found.get(f"{was}/{path}")
            if old and new and found and found.mode != SYMLINK and found.data != old.data:
                self._wanted[f"{place}/{path}"] = found if old == new else _with_crlf(new)
            elif old != new:
                self._wanted[f"{place}/{path}"] = new

    def put_skill(self, name: str, folder: Folder, was: str) -> None:
        """Put a skill in its place, and link it. `was` is its name until now."""
        for place in self.elsewhere.get(was, [self.place(was)]):
            self.put(self.place(name), folder, place)
        self.link(name)

    def link(self, name: str) -> None:
        """Show a skill to the hosts that look in another folder."""
        for path, link in self._links(name).items():
            found = self.journal.files.read(path)
            is_leaving = path in self.elsewhere.get(name, ())
            if not os.path.lexists(self.root / path) or is_leaving or self.is_personal(path):
                self.put_file(path, link)
            elif not self.is_inside(path):
                raise _leads_out(path)
            elif found and found.mode != SYMLINK and found.data == link.data:
                self.notes += [_NO_LINKS] * (_NO_LINKS not in self.notes)
            elif not (found and found.data.rstrip(b"/") == link.data) and not self.is_linked(name):
                self.notes.append(
                    f"{path} is something else, and was left: hosts that look there load it instead."
                )

    def unlink(self, name: str) -> None:
        for path, link in self._links(name).items():
            if (found := self.journal.files.read(path)) and found.data == link.data:
                self.put_file(path, None)

    def is_linked(self, name: str) -> bool:
        return all(
            os.path.realpath(self.root / path) == str(self.root / self.place(name))
            for path in self._links(name)
        )

    def put_lock(self) -> None:
        found, new = self._found.get(LOCK), encode(self.lock)
        if not found or encode(decode(found)) != new:
            self._wanted[LOCK] = new

    def changes(self) -> list[Replacement]:
        """The lock comes last, so that it never speaks of files that are not there yet."""
        paths = sorted(self._wanted, key=lambda path: (path == LOCK, path))
        changes = (Replacement(path, self._found.get(path), self._wanted[path]) for path in paths)
        return [change for change in changes if change.found != change.wanted]

    def back_up(self, name: str) -> Path:
        """Copy a skill's folder into the home, and return where it is."""
        self.home.backups.mkdir(parents=True, exist_ok=True)
        target = Path(tempfile.mkdtemp(prefix="project-", dir=self.home.backups), name)
        return shutil.copytree(self.root / self.place(name), target, symlinks=True)

    def places(self) -> list[str]:
        """All that a command may read or write."""
        tops = {folder.partition("/")[0] for folder in (SKILLS, *_HOSTS_FOLDERS)}
        return sorted(
            {
                LOCK,
                PROJECT_LOCK,
                *tops,
                *map(self.real, filter(self.is_inside, (SKILLS, TESTS, *_LINKED, *PART_FOLDERS))),
            }
        )

    def _links(self, name: str) -> dict[str, File]:
        return {
            f"{folder}/{name}": File.of(posixpath.relpath(f"/{self.place(name)}", f"/{folder}"), SYMLINK)
            for folder in map(self.real, _LINKED)
            if folder != self.real(SKILLS)
        }

    def put_file(self, path: str, file: File | None) -> None:
        self._found[path], self._wanted[path] = self.journal.files.read(path), file

    def is_personal(self, path: str) -> bool:
        """Whether it is a link that `connect --project` made, which gives way to the project's skill."""
        link = self.root / path
        return link.is_symlink() and Path(os.path.realpath(link)).is_relative_to(self.home.root.resolve())

    def _resolved(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self.root / path), self.root)

    def _names_in(self, folder: str) -> list[str]:
        return list(filter(is_name, self.listing(folder)))

    def _everything(self, place: str) -> Folder:
        paths = (
            Path(folder, name).relative_to(self.root / place).as_posix()
            for folder, folders, files in os.walk(self.root / place)
            for name in (*folders, *files)
        )
        return {path: file for path in paths if (file := self.journal.files.read(f"{place}/{path}"))}


def _with_crlf(file: File) -> File:
    return (
        file
        if file.is_binary
        else file._replace(data=file.data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    )


def _leads_out(path: str, where: str = "out of the project") -> SkillforgeError:
    return SkillforgeError(
        f"{path} is a link that leads {where}.", "Delete the link, or put the real files in its place."
    )
