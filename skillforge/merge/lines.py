"""The line merge. It runs git's own, so that whatever git merges comes out the same here."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.merge.results import Conflict, Draft

MOST_CONFLICTS = 127  # git's exit status counts them up to here; beyond is an error
LIST_MARKER = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+", re.MULTILINE)
TELLING = 24  # characters; shorter lines, such as fences and `fi`, repeat by nature


def merge_lines(base: str, ours: str, theirs: str) -> str | None:
    """What git makes of them, or None if it finds a conflict."""
    text, clean = _merge_file(base, ours, theirs)
    return text if clean else None


def has_doubles(ours: str, theirs: str, merged: str, shortest: int = 1) -> bool:
    """Whether a merge has more copies of some line than either side. List markers do not count."""
    mine, other, both = (
        Counter(line.strip() for line in LIST_MARKER.sub("", text).split("\n"))
        for text in (ours, theirs, merged)
    )
    return any(
        len(line) >= shortest and count > max(mine[line], other[line], 1) for line, count in both.items()
    )


def merge_part(base: str, ours: str, theirs: str) -> str | None:
    """The line merge of part of a file that git could not merge whole, unless it says something twice."""
    text = merge_lines(base, ours, theirs)
    return None if text is None or has_doubles(ours, theirs, text, TELLING) else text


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
