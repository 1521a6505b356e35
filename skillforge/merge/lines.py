"""The line merge. It runs git's own, so that whatever git merges comes out the same here."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.merge.results import Conflict, Draft

MOST_CONFLICTS = 127  # git's exit status counts them up to here; beyond is an error


def merge_lines(base: str, ours: str, theirs: str) -> str | None:
    """What git makes of them, or None if it finds a conflict."""
    text, clean = _merge_file(base, ours, theirs)
    return text if clean else None


def locate_conflicts(base: str, ours: str, theirs: str) -> Draft:
    """The line merge of texts that end in a newline, with each conflict on its own."""
    longest = max(map(len, re.findall(r"^[<|=>]+", base + ours + theirs, re.MULTILINE)), default=0)
    size = max(longest + 1, 7)  # longer than any marker that the texts quote
    text, _ = _merge_file(base, ours, theirs, "--diff3", f"--marker-size={size}")
    parts = re.split(rf"^[<|=>]{{{size}}}.*\n", text, flags=re.MULTILINE)
    draft = Draft([parts[0]])
    for start in range(1, len(parts), 4):
        mine, old, other, following = parts[start : start + 4]
        draft.pieces += [mine if mine == other else Conflict(old, mine, other), following]
    return draft


def _merge_file(base: str, ours: str, theirs: str, *options: str) -> tuple[str, bool]:
    with tempfile.TemporaryDirectory(prefix="skillforge-merge-") as scratch:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, text in sides.items():
            Path(scratch, name).write_bytes(File.of(text).data)
        # With no repository and no settings in sight, every machine merges alike.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "merge-file", "--stdout", *options, *sides]
        try:
            done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True)
        except FileNotFoundError:
            raise SkillforgeError("Merging needs git, which is not on the PATH.", "Install git.") from None
    if not 0 <= done.returncode <= MOST_CONFLICTS:
        raise SkillforgeError(f"git could not merge: {' '.join(File(done.stderr).text.split())}")
    return File(done.stdout).text, done.returncode == 0
