"""Real repositories and the real command line, for tests.

The fixtures `forge` and `upstream` in conftest.py give one of each.
"""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from skillforge.cli.root import run

PERSON = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}


def git(folder, *arguments, check=True):
    """Plain git, as a person with an identity runs it. Returns its output, or the process if not `check`."""
    done = subprocess.run(
        ["git", "-C", str(folder), "-c", "maintenance.auto=false", *map(str, arguments)],
        env=os.environ | PERSON | {"GIT_EDITOR": "true"},
        capture_output=True,
        text=True,
    )
    if not check:
        return done
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def skill_text(name, body=None, description=None):
    steps = "".join(f"{number}. Do step {number} of {name}.\n" for number in range(1, 9))
    body = f"# {name}\n\n## Steps\n\n{steps}\n## Notes\n\n- Wait 30 seconds.\n" if body is None else body
    return f"---\nname: {name}\ndescription: {description or f'Use when asked for {name}.'}\n---\n\n{body}"


def write_files(root, files):
    """Text or bytes by path. None deletes a file or folder."""
    for name, content in files.items():
        path = Path(root, name)
        if content is None:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def replace_in(path, old, new):
    data = path.read_bytes()
    assert old.encode() in data, f"{old!r} is not in {path}"
    path.write_bytes(data.replace(old.encode(), new.encode()))


class Upstream:
    """A bundle's repository."""

    def __init__(self, path, *names):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        git(self.path, "init", "-q", "--template=", "-b", "main")
        if names:
            self.commit({f"skills/{name}/SKILL.md": skill_text(name) for name in names})

    def __str__(self):
        return str(self.path)

    def commit(self, files=None):
        write_files(self.path, files or {})
        git(self.path, "add", "-A", "-f")
        git(self.path, "commit", "-qm", "Release", "--allow-empty")
        return git(self.path, "rev-parse", "HEAD")

    def text(self, name):
        return (self.path / "skills" / name / "SKILL.md").read_bytes().decode()

    def edit(self, name, old, new):
        replace_in(self.path / "skills" / name / "SKILL.md", old, new)
        return self.commit()

    def rename(self, old, new):
        git(self.path, "mv", f"skills/{old}", f"skills/{new}")
        return self.edit(new, f"name: {old}", f"name: {new}")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        """All that was printed, without the wrapping."""
        return " ".join(f"{self.out} {self.err}".split())


class Forge:
    """One home. `forge("list", "--json")` runs the command line in this process and checks its status."""

    def __init__(self, home, agent="default"):
        self.home, self.agent = Path(home), agent
        self.worktree = self.home / "agents" / agent
        self.env = {"SKILLFORGE_HOME": str(home), "SKILLFORGE_AGENT": agent, "SKILLFORGE_DEBUG": "1"}

    def __call__(self, *arguments, status=0, stdin=None):
        with CliRunner().isolation(input=stdin, env=self.env) as (out, err, _):
            code = run([str(argument) for argument in arguments])
            ran = Ran(code, out.getvalue().decode(errors="replace"), err.getvalue().decode(errors="replace"))
        assert status is None or code == status, f"exit {code}\n{ran.out}{ran.err}"
        return ran

    def process(self, *arguments, env=None, **options):
        """The installed program, in a process of its own."""
        env = os.environ | self.env | {"SKILLFORGE_DEBUG": ""} | (env or {})
        return subprocess.run(["skillforge", *map(str, arguments)], env=env, capture_output=True, **options)

    def refuses(self, *arguments):
        """Check that a command fails in one line and changes nothing, and return what it said."""
        before = self.everything()
        ran = self(*arguments, status=1)
        assert self.everything() == before
        assert [line.split(":")[0] for line in ran.err.splitlines()] in (["error"], ["error", "hint"])
        return ran.words

    def git(self, *arguments, check=True):
        return git(self.worktree, *arguments, check=check)

    def head(self):
        return self.git("rev-parse", "HEAD")

    def file(self, name, path="SKILL.md"):
        return self.worktree / "skills" / name / path

    def text(self, name, path="SKILL.md"):
        return self.file(name, path).read_bytes().decode()

    def skills(self):
        return {skill["name"]: skill for skill in self("list", "--json").json}

    def teach(self, name, rule, *options):
        return self("teach", name, rule, *options, "--json").json["commit"]

    def trailers(self, commit="HEAD"):
        lines = self.git("log", "-1", "--format=%(trailers:only,unfold)", commit).splitlines()
        return [tuple(line.split(": ", 1)) for line in lines]

    def automatic_commit(self, actor="agent", post_commit=False):
        """Commit the worktree's edits as automatic, without skillforge's checks or, unasked, its hook."""
        hooks = [] if post_commit else ["-c", f"core.hooksPath={os.devnull}"]
        self.git("add", "-A")
        self.git(*hooks, "commit", "-q", "--no-verify", "-m", f"Change it\n\nOp: edit\nActor: {actor}")

    def everything(self):
        """Every branch, worktree file and setting."""
        repository = self.home / "library.git"
        paths = [*(self.home / "agents").rglob("*"), self.home / "config.toml"]
        files = {path: path.read_bytes() for path in paths if path.is_file()}
        return files, repository.exists() and git(repository, "for-each-ref")

    def assert_sound(self):
        assert self.git("status", "--porcelain") == ""
        self.git("fsck", "--strict", "--no-dangling")
        assert not list((self.home / "library.git").rglob("*.lock"))
