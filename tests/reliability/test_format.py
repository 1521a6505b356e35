"""What a release wrote must open, whole, in every later one."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from tests.support.library import Forge, git

STORED = Path(__file__).parent / "format1"


def test_a_format_1_library_database_and_config_open_whole(forge, tmp_path):
    git(tmp_path, "init", "-q", "--bare", forge.home / "library.git")
    with (STORED / "library.fast-export").open("rb") as stream:
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=forge.home / "library.git", stdin=stream, check=True
        )
    with closing(sqlite3.connect(forge.home / "state.db")) as database:
        database.executescript((STORED / "state.sql").read_text())
    shutil.copy(STORED / "config.toml", forge.home)

    flags = ("held", "quarantined", "pinned")
    assert {name: [one["state"], *filter(one.get, flags)] for name, one in forge.skills().items()} == {
        "code-review": ["fork"],
        "mine": ["own", "pinned"],
        "minutes": ["vendored", "quarantined"],
        "notes": ["fork", "held"],
        "release-notes": ["fork"],
    }
    assert forge("config", "get", "update.hold_scripts", "--json").json is True
    assert forge("show", "release-notes", "--json").json["lastUsedAt"]
    assert forge("stats", "code-review", "--json").json[0]["uses"] == 1
    assert "fiscal year" in forge("context").out
    [lesson] = forge("why", "release-notes", "list them first", "--json").json
    assert lesson["quote"] == "breaking changes go at the top"

    forge("revert", "--run", lesson["run"])
    forge("restore", "minutes")
    forge("resolve", "notes", "--theirs")
    assert "35 seconds" in forge.text("notes")
    work = Forge(forge.home, "work")
    assert work("config", "get", "autonomy").out == "review\n"
    for proposal in work("proposals", "list", "--json").json:
        work("proposals", "approve", proposal["id"])
    assert "list them first" in work.text("release-notes")
    forge.assert_sound()
