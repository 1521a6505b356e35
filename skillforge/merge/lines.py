"""The line merge. It runs git's own, so that whatever git merges comes out the same here."""

import os
import subprocess
import tempfile
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.merge.results import Conflict

MOST_CONFLICTS = 127  # git's exit status counts them up to here; beyond is an error


def merge_lines(base: str, ours: str, theirs: str) -> list[str | Conflict]:
    """Merged text and conflicts, in order."""
    label = os.urandom(8).hex()  # tells git's markers from any that the texts quote
    text, clean = _merge_file(base, ours, theirs, label)
    if clean:
        return [text]
    return [Conflict(base, ours, theirs)]


def _merge_file(base: str, ours: str, theirs: str, label: str) -> tuple[str, bool]:
    with tempfile.TemporaryDirectory(prefix="skillforge-merge-") as scratch:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, text in sides.items():
            Path(scratch, name).write_bytes(File.of(text).data)
        # With no repository and no settings in sight, every machine merges alike.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "merge-file", "--stdout", *["-L", label] * 3, *sides]
        try:
            done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True)
        except FileNotFoundError:
            raise SkillforgeError("Merging needs git, which is not on the PATH.", "Install git.") from None
    if not 0 <= done.returncode <= MOST_CONFLICTS:
        raise SkillforgeError(f"git could not merge: {' '.join(File(done.stderr).text.split())}")
    return File(done.stdout).text, done.returncode == 0
