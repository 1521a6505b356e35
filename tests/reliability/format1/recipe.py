"""How the files beside this one were made: `python -m tests.reliability.format1.recipe`.

They stand for what users of format 1 have on disk. Do not make them again: a new format gets a new folder.
"""

import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from skillforge.core.files import shipped
from skillforge.core.home import Home
from tests.support.library import Forge, Upstream, git, skill_text, write_files
from tests.support.model import ScriptedModel

HERE = Path(__file__).parent
SAMPLES = shipped("sample_repos")


def build(scratch):
    upstream, forge = Upstream(scratch / "office.git", "notes"), Forge(scratch / "home")
    shutil.copytree(SAMPLES / "office-skills/v1", upstream.path, dirs_exist_ok=True)
    upstream.commit()
    git(scratch, "config", "--global", f"url.file://{scratch}/.insteadOf", "https://example.com/")
    forge("add", "https://example.com/office.git")
    transcript = shutil.copy(SAMPLES / "transcripts/release-day.jsonl", scratch)
    with ScriptedModel(always=(SAMPLES / "plans/release-day.json").read_text()) as model:
        model.configure(Home(forge.home))
        forge("reflect", transcript)
    for key in ("model.base_url", "model.name", "model.timeout"):
        forge("config", "unset", key)
    forge("read", "release-notes")
    forge("new", "mine", "--description", "A skill of our own.")
    forge("pin", "mine")

    forge("edit", "notes", "--replace", "30 seconds", "60 seconds")
    upstream.edit("notes", "30 seconds", "35 seconds")
    upstream.rename("meeting-notes", "minutes")
    forge("update", status=3)
    write_files(forge.worktree, {"skills/minutes/SKILL.md": skill_text("minutes", "Gone.\n")})
    forge.automatic_commit()
    forge("check", status=3)

    forge("agent", "new", "work")
    forge("config", "set", "update.hold_scripts", "true")
    forge("--agent", "work", "config", "set", "autonomy", "review")
    forge("--agent", "work", "reflect", transcript, "--plan", SAMPLES / "plans/release-day.json")
    return forge


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        forge = build(Path(scratch))
        (HERE / "library.fast-export").write_text(forge.git("fast-export", "--branches") + "\n")
        shutil.copy(forge.home / "config.toml", HERE)
        dump = "\n".join(sqlite3.connect(forge.home / "state.db").iterdump())
        (HERE / "state.sql").write_text(f"PRAGMA user_version = 1;\n{dump.replace(scratch, '/home/user')}\n")


if __name__ == "__main__":
    main()
