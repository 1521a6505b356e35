import os
import shutil
import stat

import pytest

from skillforge.core.files import File
from skillforge.features import open_context
from skillforge.store.message import Message
from tests.support.library import Forge, git, replace_in, write_files


def test_every_library_starts_with_the_same_commit(stocked, tmp_path):
    git(tmp_path, "config", "--global", "user.name", "Test")
    git(tmp_path, "config", "--global", "user.email", "test@example.com")
    other = Forge(tmp_path / "other")
    other("new", "mine", "--description", "Mine.")
    roots = {one.git("rev-list", "--max-parents=0", "HEAD") for one in (stocked, other)}
    assert roots == {"43ca15c4513efeaa7c676ff1b6934c3efce8020b"}
    assert other.git("log", "-1", "--format=%an") == "Test"
    assert stat.S_IMODE(other.home.stat().st_mode) == 0o700


def test_hand_edits_are_committed_first_as_a_persons(stocked):
    replace_in(stocked.file("notes"), "step 2", "my step")
    assert stocked.skills()["notes"]["state"] == "fork"
    assert stocked("status", "--json").json["uncommitted"] == ["skills/notes/SKILL.md"]
    stocked.teach("notes", "Always date the notes.")
    assert stocked.trailers("HEAD~2")[:3] == [("Op", "snapshot"), ("Actor", "human"), ("Skills", "notes")]
    assert "my step" in stocked.text("notes")
    stocked.assert_sound()


def test_strays_are_neither_committed_nor_lost(stocked, tmp_path):
    strays = {
        "tmp_check.py": "print()",
        ".env": "KEY=1",
        "skills/review/.env": "KEY=1",
        "skills/review/__pycache__/a.pyc": "x",
        "skills/review/.SKILL.md.swp": "x",
        "skills/review/key.txt": "ghp_" + "a1B2" * 9,
        "skills/loose.md": "x",
    }
    write_files(stocked.worktree, strays)
    stocked.file("review", "link").symlink_to(tmp_path)
    for number in range(10):
        stocked.teach("notes", f"Check item {number}.")
    assert {name: (stocked.worktree / name).read_text() for name in strays} == strays
    assert not set(stocked.git("ls-files").split()) & {*strays, "skills/review/link"}
    assert stocked.skills()["review"]["state"] == "vendored"
    assert len(stocked("status", "--json").json["left_alone"]) == len(strays) + 1


@pytest.mark.parametrize("meanwhile", ["edit", "commit"])
def test_a_change_is_rebuilt_on_what_a_person_did_meanwhile(stocked, meanwhile):
    attempts = []

    def build(transaction):
        if not attempts:
            replace_in(stocked.file("notes"), "step 2", "my step")
            if meanwhile == "commit":
                stocked.git("commit", "--no-verify", "-qam", "Mine")
        attempts.append(transaction.head)
        text = transaction.tree.text("skills/notes/SKILL.md") + "Ours.\n"
        transaction.commit({"skills/notes/SKILL.md": File.of(text)}, Message("Append", "edit"))

    open_context().write(build)
    assert len(attempts) == 2
    assert "my step" in stocked.text("notes")
    assert stocked.text("notes").count("Ours.") == 1
    stocked.assert_sound()


def test_writers_refuse_while_git_is_in_the_middle_of_something(stocked, upstream):
    lesson = stocked.teach("notes", "Always date the notes.")
    upstream.edit("notes", "step 2", "stage two")
    stocked.git("revert", "--no-commit", lesson)
    assert "revert is under way" in stocked.refuses("teach", "notes", "More.")
    assert "revert is under way" in stocked.refuses("update")
    assert "notes" in stocked.skills()
    stocked.git("revert", "--abort")
    stocked.git("switch", "-qc", "experiment")
    assert "not on the branch agent/default" in stocked.refuses("teach", "notes", "More.")


def test_nothing_is_written_through_a_link(stocked, tmp_path):
    outside = shutil.move(stocked.file("notes").parent, tmp_path / "outside")
    stocked.file("notes").parent.symlink_to(outside)
    before = (outside / "SKILL.md").read_text()
    assert "a link" in stocked.refuses("teach", "notes", "More.")
    assert (outside / "SKILL.md").read_text() == before


def test_a_file_and_a_folder_can_trade_places(stocked, upstream):
    for files in ({"x": "file"}, {"x": None, "x/y": "nested"}, {"x": None, "./x": "file again"}):
        write_files(upstream.path / "skills/notes", files)
        upstream.commit()
        stocked("update")
        stocked.assert_sound()
    assert stocked.text("notes", "x") == "file again"


def test_a_newer_format_is_refused_untouched(stocked, tmp_path):
    stocked.skills()
    stocked.git("worktree", "add", "-q", tmp_path / "vendor", "vendor")
    write_files(tmp_path / "vendor", {"skillforge.toml": "format = 2\n"})
    git(tmp_path / "vendor", "commit", "-qam", "Upgrade")
    for command in (["list"], ["teach", "notes", "More."], ["update"], ["agent", "new", "work"]):
        assert "format 2" in stocked.refuses(*command)


def test_a_copied_home_is_a_library_of_its_own(stocked, tmp_path):
    copy = Forge(shutil.copytree(stocked.home, tmp_path / "a copy", symlinks=True))
    before = stocked.everything()
    copy.teach("notes", "Always date the notes.")
    copy.assert_sound()
    assert stocked.everything() == before


def test_a_deleted_worktree_is_not_taken_for_deleted_skills(stocked):
    shutil.rmtree(stocked.worktree)
    assert list(stocked.skills()) == ["notes", "review"]
    stocked.teach("notes", "Always date the notes.")
    assert os.path.exists(stocked.file("review"))
    stocked.assert_sound()
