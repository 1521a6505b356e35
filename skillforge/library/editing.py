"""A person's changes to one skill. Each is one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import checked_name
from skillforge.core.text import count
from skillforge.library import forks, layout, skills
from skillforge.library.context import Context
from skillforge.library.history import restore as restoring
from skillforge.library.revision import Revision
from skillforge.library.upstream.parts import going_with
from skillforge.library.versions import removal
from skillforge.skill.layout import MAIN, main_file
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction

Flag = Literal["pinned", "disabled"]
Names = str | Sequence[str]
_MOST_NAMED = 3
# The commit's verb, and what to say if there is nothing to do.
_FLAG_WORDS = {
    ("pinned", True): ("Pin", "is already pinned"),
    ("pinned", False): ("Unpin", "is not pinned"),
    ("disabled", True): ("Disable", "is already disabled"),
    ("disabled", False): ("Enable", "is already enabled"),
}


@dataclass(frozen=True)
class Done:
    name: str  # or several, separated by commas
    commit: str | None  # None when it already was as asked
    subject: str
    proposal: str | None = None  # in place of `commit`, for a project's skill

    @classmethod
    def of(cls, context: Context, name: str, commit: str) -> Self:
        return cls(name, commit, context.store.drafts.commit(commit).subject)


def new(context: Context, name: str, description: str, body: str = "", project: str = "") -> Done:
    name = checked_name(name)
    folder = skills.new_folder(name, description, body, project)
    message = Message(f"Create {name}", "create", why=description, trailers={"Project": project})
    return Done.of(context, name, context.write(lambda tx: skills.create(tx, name, folder, message)))


def fork(context: Context, name: str) -> Done:
    def build(transaction: Transaction, name: str) -> str | None:
        revision = Revision.of(transaction)
        if revision.state(name) == "own":
            raise SkillforgeError(f"{name} is your own skill, so there is no original to fork.")
        return None if revision.has_fork_commit(name) else forks.fork(transaction, name)

    return change_skill(context, name, build, "is already a fork")


def set_project(context: Context, name: str, project: str) -> Done:
    """Give a skill to the project of that name or, if it is empty, share it with every project."""

    def build(transaction: Transaction, name: str) -> str | None:
        if layout.project_of(transaction.tree, name) == project:
            return None
        folder = skills.with_project(Revision.of(transaction).folder(name), project)
        subject = f"Keep {name} to {project}" if project else f"Share {name} with every project"
        return skills.write(
            transaction, name, folder, Message(subject, "edit", trailers={"Project": project})
        )

    return change_skill(context, name, build, f"already belongs to {project or 'every project'}")


def edit(
    context: Context, name: str, change: Callable[[str], str], file: str | None = None, message: str = ""
) -> Done:
    """Pass SKILL.md, or `file`, through `change`. Changes made meanwhile are merged in."""
    revision = context.revision()
    name = revision.existing(name)
    before = revision.folder(name)
    path = file or main_file(before) or MAIN
    old = before.get(path, File(b""))
    if old.is_binary:
        raise SkillforgeError(f"{path} is not UTF-8 text.", f"Edit it in `skillforge path {name}`.")
    new = File.of(change(old.text), old.mode)

    def build(transaction: Transaction, name: str) -> str | None:
        merge = forks.merge_versions(before, before | {path: new}, Revision.of(transaction).folder(name), [])
        if not merge.clean:
            raise SkillforgeError(f"{name} changed in the same place while you were editing it.")
        return skills.write(transaction, name, merge.files, Message(message or f"Edit {name}", "edit"))

    return Done(name, None, f"{name} is unchanged") if new == old else change_skill(context, name, build)


def remove(context: Context, name: Names, quarantined: bool = False, bundles: Sequence[str] = ()) -> Done:
    """Remove skills, or with `quarantined` only one's quarantined copy. History keeps both."""
    typed = _listed(name)
    context.store.vendor()
    if quarantined:
        if len(typed) != 1 or bundles:
            raise SkillforgeError("Discard one quarantined copy at a time.")
        return discard_copy(context, typed[0], "")

    def build(transaction: Transaction) -> tuple[list[str], str]:
        revision = Revision.of(transaction)
        names = _meant(revision, typed, bundles)
        why = f"`skillforge restore {names[0] if len(names) == 1 else 'NAME'}` brings it back."
        message = Message(f"Remove {_subject(names)}", "remove", tuple(names), why)
        return names, transaction.commit(removal(revision, *names), message)

    before = context.revision()
    names, commit = context.write(build)
    _name_lost_parts(context, before, names, "restore")
    return Done.of(context, ", ".join(names), commit)


def discard_copy(context: Context, name: str, copy: str) -> Done:
    """Discard the copy that the commit `copy` quarantined, or else all of the skill's."""
    name = checked_name(name)
    context.store.vendor()
    return Done.of(context, name, context.write(lambda tx: restoring.discard_quarantined(tx, name, copy)))


def restore(context: Context, name: str, dry_run: bool = False, copy: str = "") -> Done:
    """Bring back a removed skill, or the quarantined copy of one."""
    name = checked_name(name)
    context.store.vendor()
    return Done.of(
        context, name, context.write(lambda tx: restoring.restore(tx, name, context.policy(), copy), dry_run)
    )


def set_flag(context: Context, name: Names, flag: Flag, on: bool, bundles: Sequence[str] = ()) -> Done:
    """Pin or disable skills, or undo that. A flag is an empty file, so that it merges without conflict."""
    (verb, otherwise), typed = _FLAG_WORDS[flag, on], _listed(name)

    def build(transaction: Transaction) -> tuple[list[str], str | None]:
        names = _meant(Revision.of(transaction), typed, bundles)
        due = [one for one in names if bool(transaction.tree.entry(f"{flag}/{one}")) != on]
        if not due:
            return names, None
        changes = {f"{flag}/{one}": File(b"") if on else None for one in due}
        return due, transaction.commit(changes, Message(f"{verb} {_subject(due)}", "edit", tuple(due)))

    context.store.vendor()
    before = context.revision()
    names, commit = context.write(build)
    if commit and flag == "disabled" and on:
        _name_lost_parts(context, before, names, "enable")
    if commit:
        return Done.of(context, ", ".join(names), commit)
    return Done(", ".join(names), None, f"{'Each of ' * (len(names) > 1)}{_subject(names)} {otherwise}")


def _name_lost_parts(context: Context, before: Revision, names: list[str], undo: str) -> None:
    for name, loss in going_with(before, names):
        context.remark(f"{loss} `skillforge {undo} {name}` brings them back.")


def _listed(names: Names) -> list[str]:
    return [checked_name(name) for name in ([names] if isinstance(names, str) else names)]


def _meant(revision: Revision, typed: list[str], bundles: Sequence[str]) -> list[str]:
    """The skills that a person named. A bundle stands for its skills, unless one has or had its name."""
    vendor = revision.merged
    bare = [
        one for one in typed if one in vendor.bundles and one not in vendor.skills and not revision.has(one)
    ]
    names = [revision.existing(one) for one in typed if one not in bare]
    for bundle in (*bare, *bundles):
        vendor.bundle(bundle)
        members = [one for one in revision.names() if revision.base(one).bundle == bundle]
        if not members:
            raise SkillforgeError(f"This agent has no skill from the bundle {bundle}.")
        names += members
    if not names:
        raise SkillforgeError("Name a skill or a bundle.")
    return list(dict.fromkeys(names))


def _subject(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_NAMED else count(len(names), "skill")


def change_skill(
    context: Context, typed: str, build: Callable[[Transaction, str], str | None], otherwise: str = ""
) -> Done:
    """Commit a change to an existing skill. If `build` commits nothing, `otherwise` says why."""
    name = checked_name(typed)
    context.store.vendor()  # a failing command must not create the library
    commit = context.write(lambda tx: build(tx, Revision.of(tx).existing(name)))
    return Done.of(context, name, commit) if commit else Done(name, None, f"{name} {otherwise}")
