"""Change one skill. Every change to a skill's files, by a person or automatic, goes through `write`."""

from dataclasses import replace

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.paths import checked_name, folded, path_fault
from skillforge.core.secret_files import secret_in
from skillforge.core.text import one_line, printable
from skillforge.library import forks, gate, layout
from skillforge.library.forks import Changes
from skillforge.library.hand_edits import committed_like
from skillforge.library.layout import fork_path, skill_path
from skillforge.library.release import release
from skillforge.library.revision import Revision
from skillforge.library.upstream.cautions import new_powers
from skillforge.library.versions import removal
from skillforge.skill.edit import add_rule, has_rule
from skillforge.skill.header import write_header
from skillforge.skill.layout import MAIN, main_file
from skillforge.skill.relocate import relocate
from skillforge.skill.validate import MAX_DESCRIPTION, adds_conflict_markers
from skillforge.store.message import HUMAN, Message
from skillforge.store.transaction import Transaction


def write(
    transaction: Transaction, name: str, folder: Folder, message: Message, also: Folder | None = None
) -> str:
    """Commit a new version of an existing skill, forking it first if it is vendored.

    `also` has files outside the skill that change in the same commit.
    """
    revision = Revision.of(transaction)
    current = revision.folder(name)
    if folder == current:
        raise SkillforgeError(f"That leaves {name} as it is.")
    check_files(name, current, folder, transaction)
    if message.actor != HUMAN:
        check_not_pinned(revision, name)
        if powers := new_powers(current, folder):
            raise SkillforgeError(f"Only a person may change what {name} can run, and this {powers[0]}.")
        gate.check_write(revision, name, folder)
    if revision.state(name) != "own" and not revision.has_fork_commit(name):
        forks.fork(transaction, name, message.actor, message.trailers.get("Run", ""))
        folder = relocate(folder, revision.base(name).path)
    changes: Changes = {**(also or {}), skill_path(name): folder}
    return transaction.commit(changes, replace(message, skills=message.skills or (name,)))


def create(transaction: Transaction, name: str, folder: Folder, message: Message) -> str:
    name = checked_name(name)
    check_name_is_free(transaction, name)
    check_files(name, {}, folder, transaction)
    changes: Changes = {skill_path(name): folder, fork_path(name): None}  # a removed skill may have left one
    return transaction.commit(changes, replace(message, skills=message.skills or (name,)))


def new_folder(name: str, description: str, body: str, project: str = "") -> Folder:
    description = one_line(description)
    if not 0 < len(description) <= MAX_DESCRIPTION:
        raise SkillforgeError(
            f"A description needs 1 to {MAX_DESCRIPTION:,} characters.",
            "Say what the skill does and when to use it.",
        )
    body = printable(body).strip("\n") or f"# {name}"
    return with_project({MAIN: File.of(f"{write_header(name, description)}\n{body}\n")}, project)


def with_project(folder: Folder, project: str) -> Folder:
    """The folder of a skill that belongs to that project, or to none.

    The file is emptied and not deleted, as the gate lets only a person delete one.
    """
    if not (project or layout.PROJECT_FILE in folder):
        return folder
    return folder | {layout.PROJECT_FILE: File.of(project and f"{project}\n")}


def with_text(folder: Folder, text: str) -> Folder:
    """The folder with a new SKILL.md."""
    path = main_file(folder) or MAIN
    return folder | {path: File.of(text, folder[path].mode) if path in folder else File.of(text)}


def teach(
    transaction: Transaction,
    name: str,
    rule: str,
    section: str | None,
    message: Message,
    also: Folder | None = None,
) -> str:
    revision = Revision.of(transaction)
    text, rule = revision.text(name), printable(rule).strip()
    if not any(char.isalnum() for char in rule):
        raise SkillforgeError("The rule is empty.")
    if "\0" in text:
        raise SkillforgeError(f"The {MAIN} of {name} is not UTF-8 text.", "Save it as UTF-8.")
    if has_rule(text, rule, section):
        raise SkillforgeError(f"{name} already has that rule.")
    folder = with_text(revision.folder(name), add_rule(text, rule, section))
    return write(transaction, name, folder, message, also)


def lesson_subject(name: str, rule: str) -> str:
    rule = one_line(rule).rstrip(".")
    is_capitalised = rule[:1].isupper() and rule[1:2].islower()
    return f"Teach {name}: {rule[0].lower() + rule[1:] if is_capitalised else rule}"


def remove(transaction: Transaction, name: str, message: Message) -> str:
    if message.actor != HUMAN:
        check_not_pinned(Revision.of(transaction), name)
    return transaction.commit(removal(Revision.of(transaction), name), replace(message, skills=(name,)))


def check_not_pinned(revision: Revision, name: str) -> None:
    if revision.is_pinned(name):
        raise SkillforgeError(
            f"{name} is pinned, so only a person may change it.", f"`skillforge unpin {name}`."
        )


def check_name_is_free(transaction: Transaction, name: str) -> None:
    for other in transaction.tree.children(layout.SKILLS):
        if folded(other) == folded(name):
            raise SkillforgeError(f"There is already a skill named '{other}'.", "Choose another name.")
    vendor = release(transaction.objects, transaction.vendor)
    for other, original in vendor.skills.items():
        if folded(other) == folded(name):
            raise SkillforgeError(
                f"The bundle {original.bundle} has a skill named '{other}'.",
                f"Choose another name, or bring that one back with `skillforge restore {other}`.",
            )


def check_files(name: str, current: Folder, folder: Folder, transaction: Transaction | None = None) -> None:
    """Refuse a version that breaks a limit, or brings in a secret or conflict markers.

    With a transaction, an example key that the library already has may be copied.
    """
    if main_file(folder) is None:
        raise SkillforgeError(f"{name} would have no {MAIN}.")
    if len(folder) > max(limits.SKILL_FILES, len(current)):
        raise SkillforgeError(f"{name} would be over the limit of {limits.SKILL_FILES:,} files.")
    if _size(folder) > limits.SKILL_BYTES >= _size(current):
        raise SkillforgeError(f"{name} would be over the limit of {limits.in_mb(limits.SKILL_BYTES)}.")
    for path, file in folder.items():
        if file == current.get(path):
            continue
        place = f"{skill_path(name)}/{path}"
        if fault := path_fault(place):
            raise SkillforgeError(f"{name} cannot hold '{path}': {fault}.")
        if len(file.data) > limits.FILE_BYTES:
            raise SkillforgeError(f"{path} is over the limit of {limits.in_mb(limits.FILE_BYTES)}.")
        known = committed_like(transaction, place) if transaction else current.items()
        if kind := secret_in(path, file, current.get(path), known):
            raise SkillforgeError(
                f"{name}/{path} would hold a secret ({kind}), and history keeps everything.",
                "Name an environment variable in its place.",
            )
        before = current[path].text if path in current else ""
        if current and not file.is_binary and adds_conflict_markers(before, file.text):
            raise SkillforgeError(f"{name}/{path} would hold conflict markers.", "Remove them first.")


def _size(folder: Folder) -> int:
    return sum(len(file.data) for file in folder.values())
