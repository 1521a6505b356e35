import os
import re
import shlex
import shutil
import subprocess
import tomllib

import click
import pytest

from skillforge.cli.root import root
from tests.support.library import git
from tests.support.manual import DOCS, PAGES, README, ROOT, code_blocks
from tests.support.model import ScriptedModel


def shell(script, **env):
    done = subprocess.run(
        ["sh", "-ec", script], env=os.environ | env, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def without_ids_and_times(text):
    return re.sub(r"\b[0-9a-f]{7}\b|\d{4}-\d\d-\d\dT[\d:]+Z", "…", text)


def test_the_readme_shows_what_its_commands_print(tmp_path):
    (tmp_path / "sample_repos").symlink_to(ROOT / "sample_repos")
    (shown,) = code_blocks(README, "console")
    typed = [line for line in shown.splitlines() if line.startswith("$ ")]
    script = "\n".join(f"echo {shlex.quote(line)}\n{line[2:]}" for line in typed)

    printed = shell(script, COLUMNS="80", TMPDIR=str(tmp_path))

    assert without_ids_and_times(printed) == without_ids_and_times(shown)


def test_the_readme_connects_an_agent(forge, upstream, tmp_path):
    (script,) = [block for block in code_blocks(README, "sh") if "skillforge connect" in block]
    git(
        tmp_path, "config", "--global", f"url.{upstream}.insteadOf", "https://github.com/obra/superpowers.git"
    )
    # `init` must find only this test's server, and no host's program.
    (tmp_path / "bin").mkdir()
    for program in ("sh", "git", "skillforge"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    with ScriptedModel() as server:
        servers = dict.fromkeys(("SKILLFORGE_OLLAMA_URL", "SKILLFORGE_LLAMA_CPP_URL"), server.address)
        shell(script, PATH=str(tmp_path / "bin"), **servers)

    assert (tmp_path / "user/.claude/skills/notes").resolve() == forge.file("notes").parent.resolve()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_blocks(page, "python")], ids=lambda p: p.name
)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    exec(compile("\n".join(code_blocks(page, "python")), page.name, "exec"), {})


def test_every_command_in_an_example_exists_and_takes_those_options():
    lines = [
        line for page in PAGES for block in code_blocks(page, "sh", "console") for line in block.split("\n")
    ]
    typed = [match[1] for line in lines if (match := re.match(r"(?:\$ )?skillforge ([^&|>]+)", line))]
    assert typed
    for line in typed:
        words, command = shlex.split(line, comments=True), root
        while True:
            context = click.Context(command, **command.context_settings)
            _, words, _ = command.make_parser(context).parse_args(words)
            if not isinstance(command, click.Group):
                break
            command = command.commands[words.pop(0)]
        assert not words, line


def test_the_configuration_page_shows_the_file_that_its_commands_write(forge, home):
    page = DOCS / "configuration.md"
    for line in code_blocks(page, "sh")[0].splitlines():
        forge(*shlex.split(line, comments=True)[1:])

    assert tomllib.loads(home.config.read_text()) == tomllib.loads(code_blocks(page, "toml")[0])
