"""`demo`: a tour on a temporary library. Each step runs the command that it prints."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import click

import skillforge
from skillforge.cli.output import paragraph, say
from skillforge.cli.session import library
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import shipped
from skillforge.core.settings import Value
from skillforge.library import layout
from skillforge.store.git import git

# The sample upstream is committed the same way whatever the user's git settings are.
_UPSTREAM_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "office-skills" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "office-skills@localhost" for role in ("AUTHOR", "COMMITTER")},
}
_CORRECTION = "No, that's the wrong order. From now on, breaking changes go at the top."
_SCRIPT = "model/scripted.py"
_BAD_RULE = "When time is short, always comment without waiting for the tests."


@click.command()
def demo() -> None:
    """Take a tour on a temporary library. It needs no key."""
    Tour().run()


class Tour:
    def __init__(self) -> None:
        from tempfile import mkdtemp  # slow to import, and every command loads this module

        settings = library().config_list()
        self.folder = Path(mkdtemp(prefix="skillforge-demo-"))
        self.home = self.folder / "home"
        self.library = skillforge.Library(self.home, "default")
        self.has_model = bool(settings["model.base_url"] or settings["model.command"])
        if self.has_model:
            self._set_model(settings)
        for sample in ("transcripts", "plans", "model", "workspace"):
            shutil.copytree(shipped("sample_repos") / sample, self.folder / sample)

    def run(self) -> None:
        say(f"This runs in {self.folder}, and leaves your own library alone.")
        self._step("Install a bundle from a git repository.")
        self._publish("v1")
        self._run("skillforge", "add", "./office-skills")
        self._learn()

        self._step("Upstream publishes two releases. One adds a step just where the lesson went.")
        for version in ("v2", "v3"):
            self._publish(version)
            self._run("skillforge", "update")
        self._step("The fork has upstream's changes, and differs from it only by what was learned.")
        self._run("skillforge", "diff", "release-notes")
        self._step("The lesson's test says whether it still works.")
        self._run("skillforge", "test", "release-notes", may_fail=self.has_model)
        if not self.has_model:
            self._set_model({})  # the script knows only that conversation

        self._step("A bad lesson: one hurried day became a rule. Find it, and undo only that.")
        if _BAD_RULE not in self.library.show("code-review").text:
            self._run("skillforge", "teach", "code-review", _BAD_RULE, "--section", "Checklist")
        self._run("skillforge", "why", "code-review", "without waiting")
        self._run("skillforge", "revert", self.library.why("code-review", _BAD_RULE)[0].commit[:7])
        self._run("skillforge", "list")

        self._step("Tidy a project's instruction files. Every removed line is accounted for.")
        self._run("skillforge", "consolidate", "workspace")

        self._step("It is all ordinary git.")
        self._run("git", "-C", "home/agents/default", "--no-pager", "log", "--graph", "--oneline")
        self._step("The library is yours to explore:")
        say(f"export SKILLFORGE_HOME={shlex.quote(str(self.home))}\n{_program()} log --verbose")

    def _learn(self) -> None:
        reflect = ("skillforge", "reflect", "transcripts/release-day.jsonl")
        self._step("In a conversation, the user corrected the agent:")
        say(_CORRECTION)
        if self.has_model:
            self._step("Learn from it, with your model.")
        if not (self.has_model and self._run(*reflect, may_fail=True)):
            self._step("Learn from it. The model is SCRIPTED: this shows the steps, and proves no gain.")
            command = shlex.join([sys.executable, "-I", str(self.folder / _SCRIPT)])
            self._set_model({"model.command": command, "model.name": "scripted"})
            self.has_model = False
            self._run(*reflect)
        tests = sorted((self.library.path() / layout.tests_path("release-notes")).glob("*.toml"))
        if tests:
            self._step("The lesson's commit holds its test, and the verdict of a trial with and without it.")
            test = tests[0].relative_to(self.library.path())
            commit = git(self.library.path(), "log", "-1", "--format=%h", "--", str(test)).strip()
            self._run("git", "-C", "home/agents/default", "--no-pager", "show", "-U1", commit)

    def _set_model(self, settings: Mapping[str, Value]) -> None:
        for key in self.library.config_list():
            if key.startswith("model."):
                self.library.config_set(key, settings.get(key))

    def _publish(self, version: str) -> None:
        upstream = self.folder / "office-skills"
        shutil.copytree(shipped("sample_repos") / "office-skills" / version, upstream, dirs_exist_ok=True)
        for command in (("init", "-q", "-b", "main"), ("add", "-A"), ("commit", "-qm", f"Release {version}")):
            git(upstream, *command, env=_UPSTREAM_ENV)

    def _step(self, text: str) -> None:
        say()
        paragraph(text, "# ", fg="cyan")

    def _run(self, program: str, *arguments: str, may_fail: bool = False) -> bool:
        say(f"$ {shlex.join([program, *arguments])}", bold=True)
        start = [sys.executable, "-P", "-m", "skillforge"] if program == "skillforge" else [program]
        env = os.environ | {"SKILLFORGE_HOME": str(self.home), "SKILLFORGE_AGENT": "default"}
        is_done = subprocess.run([*start, *arguments], cwd=self.folder, env=env).returncode in (0, 3)
        if not (is_done or may_fail):
            raise SkillforgeError("The demo stopped at that command.", f"Its files are in {self.folder}.")
        return is_done


def _program() -> str:
    """How to call skillforge again. After `make demo` it is not on PATH."""
    name = "skillforge"
    return name if shutil.which(name) else shlex.quote(str(Path(sys.executable).with_name(name)))
