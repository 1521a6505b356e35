"""Copy real files into their mirror, and carry the mirror's changes back to them."""

import os

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import REGULAR, File, Folder, write_atomically
from skillforge.library.workspace import Mirror, is_read_only
from skillforge.skill.validate import adds_conflict_markers
from skillforge.store.message import Message
from skillforge.store.objects import Entry, Objects, Tree
from skillforge.store.transaction import Transaction


def snapshot(transaction: Transaction, mirror: Mirror, files: Folder) -> dict[str, str]:
    """Commit real files as they are, and return their blobs for `Mirror.written`."""
    changed = {name: file for name, file in files.items() if transaction.tree.file(mirror.path(name)) != file}
    if changed:
        message = Message(
            f"Save {', '.join(changed)} from {mirror.label}",
            "snapshot",
            why="The files as they stood, so that what follows can be undone.",
        )
        transaction.commit({mirror.path(name): file for name, file in changed.items()}, message)
    return {name: entry.id for name in files if (entry := transaction.tree.entry(mirror.path(name)))}


def behind(mirror: Mirror, tree: Tree) -> dict[str, Entry]:
    """The files whose mirror has changed since they were written. One that left the mirror just stays."""
    entries = {name: tree.entry(mirror.path(name)) for name in mirror.written}
    return {
        name: entry
        for name, entry in entries.items()
        if entry and entry.mode == REGULAR and entry.id != mirror.written[name]
    }


def write_back(mirror: Mirror, objects: Objects, tree: Tree) -> None:
    """Merge the mirror's changes into the real files, and update `mirror` to say how that went.

    Either every file merges or none is written, because a rule may be moving from one to another.
    """
    pending = behind(mirror, tree)
    try:
        merges = {name: _merged(mirror, name, objects, entry) for name, entry in pending.items()}
        # What grows is written first: a crash then leaves a moved rule in both files, not in neither.
        for name, (before, after) in sorted(
            merges.items(), key=lambda item: len(item[1][0]) - len(item[1][1])
        ):
            if after != before:
                if _read(mirror, name) != before:
                    raise SkillforgeError(f"{name} is being edited")
                write_atomically(mirror.real(name), after)
            mirror.written[name] = pending[name].id
        mirror.stuck = ""
    except SkillforgeError as error:
        mirror.stuck = error.message
    except OSError as error:
        mirror.stuck = f"a file cannot be read or replaced ({error.strerror})"


def _read(mirror: Mirror, name: str) -> bytes:
    return mirror.real(name).read_bytes() if mirror.real(name).exists() else b""


def _merged(mirror: Mirror, name: str, objects: Objects, entry: Entry) -> tuple[bytes, bytes]:
    """The real file now, and as it should be."""

    from skillforge.merge import merge_text

    path = mirror.real(name)
    try:
        base = objects.read(Entry(mirror.written[name], REGULAR))
    except KeyError:
        raise SkillforgeError(f"history no longer has the version of {name} last written") from None
    if not os.path.isdir(mirror.folder):
        raise SkillforgeError("the folder is missing")
    if base.data and not path.exists():
        raise SkillforgeError(f"{name} has been deleted")
    real, wanted = File(_read(mirror, name)), objects.read(entry)
    merge = merge_text(base.text, real.text, wanted.text, name)
    if not merge.clean or wanted.is_binary or adds_conflict_markers(real.text, merge.text):
        raise SkillforgeError(f"{name} has been edited in the same place")
    if merge.text != real.text and is_read_only(path):
        raise SkillforgeError(f"{name} is read-only")
    return real.data, File.of(merge.text).data
