"""A team's repository, and the people who work in clones of it."""

import os
from pathlib import Path

from tests.support.library import Forge, git

URL = "https://github.com/acme/office.git"


def host(upstream, url=URL):
    """Let a local repository stand in for a hosted one."""
    git(upstream.path, "config", "--global", f"url.{upstream}.insteadOf", url)


def files_in(root):
    """Every file's bytes and every link's target, outside `.git`."""
    paths = (path for path in Path(root).rglob("*") if ".git" not in path.relative_to(root).parts)
    return {
        path.relative_to(root).as_posix(): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


class Teammate:
    """A home and a checkout. Calling it runs the command line in that checkout."""

    def __init__(self, folder, origin=None):
        self.forge, self.root = Forge(folder / "home"), folder / "shop"
        self.root.mkdir(parents=True)
        self.git(*(["clone", "-q", origin, "."] if origin else ["init", "-q", "--template=", "-b", "main"]))
        self.lock = self.root / "skillforge.lock"

    def __call__(self, *arguments, **options):
        os.chdir(self.root)
        return self.forge(*arguments, **options)

    def outcomes(self, *arguments, **options):
        (merged,) = self("project", *arguments, "--json", **options).json["agents"]
        return {one["name"]: one["result"] for one in merged["skills"]}

    def states(self, status):
        skills = self("project", "status", "--check", "--json", status=status).json["skills"]
        return {one["name"]: " ".join(one["states"]) for one in skills if one["states"]}

    def refuses(self, *arguments):
        before = files_in(self.root)
        words = self(*arguments, status=1).words
        assert files_in(self.root) == before
        return words

    def git(self, *arguments, **options):
        return git(self.root, *arguments, **options)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change the skills")

    def file(self, name, path="SKILL.md"):
        return self.root / ".agents/skills" / name / path

    def text(self, name):
        return self.file(name).read_bytes().decode()
