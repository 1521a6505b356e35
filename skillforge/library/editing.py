"""A person's changes to one skill. Each is one commit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.paths import checked_name
from skillforge.library import forks, layout, skills
from skillforge.library.context import Context
from skillforge.library.history import restore as restoring
from skillforge.library.revision import Revision
from skillforge.skill.layout import MAIN, main_file
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction

Flag = Literal["pinned", "disabled"]
# The commit's verb, and what to say if there is nothing to do.
_FLAG_WORDS = {
    ("pinned", True): ("Pin", "is already pinned"),
    ("pinned", False): ("Unpin", "is not pinned"),
    ("disabled", True): ("Disable", "is already disabled"),
    ("disabled", False): ("Enable", "is already enabled"),
}


@dataclass(frozen=True)
class Done:
    name: str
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


def remove(context: Context, name: str, quarantined: bool = False) -> Done:
    """Remove a skill, or with `quarantined` only its quarantined copy. History keeps both."""
    name = checked_name(name)
    if quarantined:
        context.store.vendor()
        return Done.of(context, name, context.write(lambda tx: restoring.discard_quarantined(tx, name)))
    message = Message(f"Remove {name}", "remove", why=f"`skillforge restore {name}` brings it back.")
    return change_skill(context, name, lambda tx, name: skills.remove(tx, name, message))


def restore(context: Context, name: str, dry_run: bool = False) -> Done:
    """Bring back a removed skill, or the quarantined copy of one."""
    name = checked_name(name)
    context.store.vendor()
    return Done.of(
        context, name, context.write(lambda tx: restoring.restore(tx, name, context.policy()), dry_run)
    )


def set_flag(context: Context, name: str, flag: Flag, on: bool) -> Done:
    """Pin or disable a skill, or undo that. A flag is an empty file, so that it merges without conflict."""
    verb, otherwise = _FLAG_WORDS[flag, on]

    def build(transaction: Transaction, name: str) -> str | None:
        changes = {f"{flag}/{name}": File(b"") if on else None}
        if not transaction.changes_anything(changes):
            return None
        return transaction.commit(changes, Message(f"{verb} {name}", "edit", (name,)))

    return change_skill(context, name, build, otherwise)


def change_skill(
    context: Context, typed: str, build: Callable[[Transaction, str], str | None], otherwise: str = ""
) -> Done:
    """Commit a change to an existing skill. If `build` commits nothing, `otherwise` says why."""
    name = checked_name(typed)
    context.store.vendor()  # a failing command must not create the library
    commit = context.write(lambda tx: build(tx, Revision.of(tx).existing(name)))
    return Done.of(context, name, commit) if commit else Done(name, None, f"{name} {otherwise}")
