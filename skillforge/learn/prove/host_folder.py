"""The folder in which a real host answers a test: the skill, the notes and the test's own files."""

import posixpath
from pathlib import Path

from skillforge.core.files import EXECUTABLE, REGULAR, File, Folder
from skillforge.core.paths import path_fault
from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.learn.prove.runner import UnfitError
from skillforge.skill.header import read_header, write_header
from skillforge.skill.layout import body_of, main_file
from skillforge.skill.runnable import disarmed, runnables

_PLAIN_KEYS = {"name", "description", "license", "compatibility", "metadata"}


def skill_for_trial(name: str, folder: Folder) -> Folder:
    """Leave out all that a host would start or allow on the skill's word."""
    return {
        path: _with_plain_header(name, path, file) if main_file([posixpath.basename(path)]) else file
        for path, file in disarmed(folder).items()
    }


def _with_plain_header(name: str, path: str, file: File) -> File:
    """Other keys start hooks, grant tools, choose a model, or keep the model from loading the skill."""
    header = read_header(file.text)
    if header.fields.keys() <= _PLAIN_KEYS and not runnables({path: file}):
        return file
    plain = write_header(header.text("name") or name, header.text("description"))
    return File.of(plain + body_of(file.text), file.mode)


def write_folder(root: Path, files: Folder) -> None:
    """Write files without their secrets. A link is left out, since it could lead to any file."""
    for path, file in files.items():
        if fault := path_fault(path):
            raise UnfitError(f"The trial cannot be given {one_line(path)}: {fault}.")
        if file.mode not in (REGULAR, EXECUTABLE):
            continue
        target = root / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.data if file.is_binary else File.of(redact(file.text)).data)
            target.chmod(file.mode & 0o777)
        except OSError as error:
            raise UnfitError(f"The trial cannot be given {path}: {error.strerror}.") from error
