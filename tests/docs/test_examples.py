import re
import shlex
import tomllib

import click
import pytest

from skillforge.cli.root import root
from tests.support.console import Console, exchanges
from tests.support.manual import PAGES, REFERENCE, code_blocks


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if code_blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("console")
def test_a_page_shows_what_its_commands_print(page, tmp_path, monkeypatch):
    console = Console(tmp_path / "try", monkeypatch)
    for block in code_blocks(page, "console"):
        assert block.startswith("$ ")
        for line, shown in exchanges(block):
            console.check(line, shown)


def test_an_example_with_other_output_fails(tmp_path, monkeypatch):
    console = Console(tmp_path / "try", monkeypatch)
    console.check("echo 123''4567 one two", "abcdef0 one\n...\n")
    assert console.type("echo abcdef0") == "1234567\n"
    for shown in ("", "one\n", "...\nthree\n"):
        with pytest.raises(AssertionError):
            console.check("echo one two", shown)


@pages_with("python")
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
            if not isinstance(command, click.Group) or not words:
                break
            command = command.commands[words.pop(0)]
        assert not words, line


def test_the_configuration_page_shows_the_file_that_its_commands_write(forge, home):
    page = REFERENCE / "configuration.md"
    for line in code_blocks(page, "sh")[0].splitlines():
        forge(*shlex.split(line, comments=True)[1:])

    assert tomllib.loads(home.config.read_text()) == tomllib.loads(code_blocks(page, "toml")[0])
