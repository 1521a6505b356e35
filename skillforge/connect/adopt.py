"""Take over the skills that a host's folder already holds."""

import filecmp
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from skillforge.connect import copies
from skillforge.connect.links import Links
from skillforge.connect.project import tracked_names
from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.home import Home
from skillforge.core.paths import Scratch, scratch_reason
from skillforge.core.secret_files import secret_in
from skillforge.learn.scope import WorktreeFiles, reaches
from skillforge.library import forks, skills
from skillforge.library.context import Context, Note
from skillforge.library.history.timeline import Timeline
from skillforge.library.layout import PROJECT_FILE, project_of
from skillforge.library.revision import Revision
from skillforge.library.upstream.contents import without_secrets
from skillforge.library.upstream.importing import NothingImportedError, import_skills
from skillforge.library.upstream.installed import Installed, read_installed
from skillforge.library.upstream.provenance import counted_lines
from skillforge.store.message import Message
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction


def import_installed(
    context: Context, links: Links, project: str, dry_run: bool
) -> tuple[list[Installed], list[Note]]:
    """Import the other skills in a host's folder. Return those imported, and a note on each of the rest."""
    imported, refusals = [], []
    for place in links.adoptable():
        context.progress(f"Importing {place.name}")
        try:
            skill = _read_candidate(place, project, context.home)
            _check_would_be_linked(skill, links)
            if context.write(partial(_is_edit, skill), dry_run=True):
                context.write(partial(_import_over, skill), dry_run)
            else:
                import_skills(context, place, dry_run=dry_run)
        except BusyError:
            raise
        except SkillforgeError as error:
            reason = error.reason if isinstance(error, NothingImportedError) else error.message
            text = f"{place} was left as it is. {reason}"
            refusals.append(Note("not adopted", text, error.hint, needs_person=True))
        else:
            imported.append(skill)
    return imported, refusals


def _check_would_be_linked(skill: Installed, links: Links) -> None:
    """Refuse a project's skill, or its namesake, in a folder that gets no link to it."""
    marked = skill.folder.get(PROJECT_FILE)
    owner = project_of(WorktreeFiles(links.worktree), skill.name) or (marked.text.strip() if marked else "")
    if not reaches(owner, links.project):
        raise SkillforgeError(
            f"{skill.name} is the name of a skill that belongs to the project {owner}.",
            f"Rename the folder, and delete any {PROJECT_FILE} in it.",
        )
    if skill.name in links.kept_out():
        raise SkillforgeError(
            f"{skill.name} is the name of a skill that a project keeps to itself.", "Rename the folder."
        )


def _is_edit(skill: Installed, transaction: Transaction) -> bool:
    """Whether it is a version of a skill that the library has, with no upstream version to merge from."""
    revision = Revision.of(transaction)
    if revision.entry(skill.name) is None:
        return False
    if skill.clone:
        return not Source.parse(skill.source).is_same(revision.base(skill.name).record.source)
    return not skill.source


def _read_candidate(place: Path, project: str, home: Home) -> Installed:
    if project and place.name in tracked_names(Path(project), place.parent):
        raise SkillforgeError(
            "The project has committed it, so a link would show as its deletion.",
            "`skillforge import` copies it into the library.",
        )
    found, skipped = read_installed(place, home.root)
    if not found:
        raise SkillforgeError(f"It cannot be read: {next(iter(skipped.values())).rstrip('.')}.")
    return found[0]


def take_over(links: Links, skill: Installed) -> list[str]:
    """Move an imported folder out of its link's way, and say what became of the files that were left out.

    The skill may need them to run, so they go to the worktree, where they stay uncommitted.
    """
    live, carried, left = links.live(skill.name), [], []
    imported = {
        path: file
        for path, file in skill.folder.items()
        if (live / path).exists() or not secret_in(path, file)
    }
    for path in list(_left_out(skill.place, "", imported)):
        # A `.git` file names its repository by a path that holds only in the old place.
        is_movable = copies.is_free(live, path) and not (path == ".git" and (skill.place / path).is_file())
        with suppress(OSError):
            if is_movable:
                copies.duplicate(skill.place, live, path)
                carried.append(path)
        if path not in carried and not _is_same_file(skill.place / path, live / path):
            left.append(path)
    links.served.adopted = sorted({*links.served.adopted, skill.name})
    backup = links.set_aside(skill.place)
    said = {f"{skill.name} keeps, uncommitted": carried, f"Only {backup} has": left}
    return [f"{text}: {', '.join(paths)}." for text, paths in said.items() if paths]


def _import_over(skill: Installed, transaction: Transaction) -> None:
    """Merge in a folder whose name the library has too, as an edit of the past version most like it.

    So a copy left behind by `disconnect` or `import` does not undo what was learned since.
    """
    revision, name = Revision.of(transaction), skill.name
    current = revision.folder(name)
    skill = replace(skill, folder=without_secrets(skill.as_version_of(current).folder, current, []))
    # A folder that does not name its project has not thereby left it.
    skill = replace(skill, folder=skills.with_project(skill.folder, project_of(revision.tree, name)))
    timeline, theirs = Timeline(revision, name), counted_lines(skill.folder).keys()
    versions = (timeline.folder_at(commit.id) for commit in reversed(timeline.changes(with_upstream=True)))
    base = min(filter(None, versions), key=lambda version: len(counted_lines(version).keys() ^ theirs))
    if base == skill.folder:
        return
    merge = forks.merge_versions(base, revision.folder(name), skill.folder, [revision.base(name).path])
    if not merge.clean:
        raise SkillforgeError(f"Its edits conflict with the library's ({forks.describe_conflicts(merge)}).")
    if merge.files != revision.folder(name):
        why = "A host's folder had its own version, and `connect --adopt` took it in."
        skills.write(transaction, name, merge.files, Message(f"Adopt the installed {name}", "edit", why=why))


def _left_out(place: Path, prefix: str, imported: Folder) -> Iterator[str]:
    """Yield the outermost paths of which nothing was imported, other than caches."""
    for entry in sorted((place / prefix).iterdir()):
        path = prefix + entry.name
        if any(name.startswith(f"{path}/") for name in imported):
            yield from () if entry.is_symlink() else _left_out(place, f"{path}/", imported)
        elif path not in imported and scratch_reason(path) is not Scratch.CACHE:
            yield path


def _is_same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
