import re
import subprocess
from pathlib import Path

import pytest

from skillforge import Library
from skillforge.core.files import File
from skillforge.skill.validate import problems
from tests.support.library import Forge, replace_in, skill_text, write_files

NAME = "skillforge-remember"


@pytest.fixture
def main_file():
    return Path.home() / f".claude/skills/{NAME}/SKILL.md"


def test_its_command_runs_with_no_help_from_the_environment(tmp_path, main_file):
    forge = Forge(tmp_path / "my library")
    forge("connect", "claude")
    assert problems(NAME, {"SKILL.md": File(main_file.read_bytes())}) == []
    example = re.findall(r"```sh\n(.*)\n", main_file.read_text())[0]
    subprocess.run(["sh", "-c", example], env={"HOME": str(Path.home()), "PATH": "/usr/bin:/bin"}, check=True)
    assert "port 6543" in Library(forge.home).context()


def test_it_is_no_part_of_the_library_and_doctor_puts_it_back(stocked, main_file):
    before = [stocked(command, "--json").json for command in ("list", "log")]
    assert "outside the library" not in stocked("connect", "claude").words
    stocked("connect", "claude", "--adopt")
    stocked("import", main_file.parents[1])
    assert [stocked(command, "--json").json for command in ("list", "log")] == before
    main_file.unlink()
    main_file.parent.rmdir()
    assert "remember this" in stocked("doctor", "--no-model").words
    stocked("doctor", "--no-model", "--fix")
    assert main_file.exists()


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_skill_of_that_name_is_never_touched(stocked, main_file, is_edited):
    if is_edited:
        stocked("connect", "claude")
        replace_in(main_file, "a sentence or two", "Welsh")
    else:
        write_files(main_file.parent, {"SKILL.md": skill_text(NAME)})
    theirs = main_file.read_bytes()
    stocked("connect", "claude")
    stocked("disconnect", "claude")
    assert main_file.read_bytes() == theirs


def test_it_gives_way_to_a_library_skill_of_that_name(stocked, main_file):
    stocked("connect", "claude")
    stocked("new", NAME, "--description", "Use for my own notes.")
    stocked("connect", "claude")
    assert "my own notes" in main_file.read_text() and main_file.parent.is_symlink()
