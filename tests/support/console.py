"""Plays the manual's `console` blocks, as a reader would in a copy of the samples."""

import os
import re
import shlex
import shutil
import subprocess

from click.testing import CliRunner

from skillforge.cli.root import run
from tests.support.library import git
from tests.support.manual import ROOT

_ID = r"\b(?:\d{8}-[0-9a-f]{6}|[0-9a-f]{7,16})\b"
_DATE = r"\d{4}-\d\d-\d\d(?:T[\d:]+Z)?"


def exchanges(block):
    """Each command of a block, with the output that is shown for it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)


class Console:
    """One reader's shell. skillforge runs in this process, which costs a fraction of starting it."""

    def __init__(self, folder, monkeypatch):
        self.patch = monkeypatch
        self.shown_paths = {str(folder): "/tmp/try", os.environ["HOME"]: "/home/me"}
        self.real_ids = {}
        shutil.copytree(ROOT / "sample_repos", folder)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("SKILLFORGE_HOME", str(folder / "home"))
        monkeypatch.setenv("COLUMNS", "100")
        for key, value in (("user.name", "Ana"), ("user.email", "ana@example.com")):
            git(folder, "config", "--global", key, value)

    def type(self, line):
        """Run a line, in which an id that the page has shown stands for the real one."""
        line = re.sub(_ID, lambda shown: self.real_ids[shown[0]], line)
        program, *arguments = (w.replace("$PWD", os.getcwd()) for w in shlex.split(line, comments=True))
        status, printed = 0, ""
        if program == "cd":
            self.patch.chdir(*arguments)
        elif program == "export":
            self.patch.setenv(*arguments[0].split("=", 1))
        elif program == "skillforge":
            with CliRunner().isolation() as (_, _, both):
                status = run(arguments)
                printed = both.getvalue().decode()
        else:
            printed = subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout
        assert status in (0, 3), f"$ {line}\n{printed}"
        for real, shown in self.shown_paths.items():
            printed = printed.replace(real, shown)
        return printed

    def check(self, line, shown):
        """Ids, dates and white space may differ, and a line of `...` stands for any output."""
        printed = self.type(line)
        parts = re.split(rf"(?m)(^\.\.\.$|{_DATE}|{_ID})", shown)
        pattern, ids = "", []
        for text, varying in zip(parts[::2], [*parts[1::2], ""], strict=True):
            pattern += r"\s*".join(["", *map(re.escape, text.split()), ""])
            if re.fullmatch(_ID, varying):
                ids.append(varying)
                pattern += f"({_ID})"
            elif varying:
                pattern += ".*?" if varying == "..." else _DATE
        match = re.fullmatch(pattern, printed, re.DOTALL)
        assert match, f"$ {line}\nThe page shows:\n{shown}\nIt printed:\n{printed}"
        self.real_ids |= zip(ids, match.groups(), strict=True)
