"""A home on a disk that has no hard links or executable bit, or that ignores case.

These hold on any disk. `pytest --basetemp FOLDER tests/store/test_file_systems.py` runs them on another.
"""

import errno
import os

import pytest

from skillforge.core.errors import BusyError
from skillforge.core.files import File
from skillforge.library.hand_edits import RULES
from skillforge.store import publish
from skillforge.store.message import Message
from skillforge.store.store import Store
from tests.support.library import Forge, Upstream, git, replace_in, skill_text, write_files


@pytest.fixture
def no_hard_links(monkeypatch):
    def link(*paths):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))  # as exFAT answers

    monkeypatch.setattr(os, "link", link)


def test_a_library_needs_no_hard_links(no_hard_links, forge, upstream):
    forge("add", upstream)
    forge.teach("notes", "Use ink.")
    upstream.edit("notes", "step 1", "the first step")
    forge("update")
    assert "Use ink." in forge.text("notes") and "the first step" in forge.text("notes")
    forge.assert_sound()


def test_without_hard_links_gits_lock_is_still_respected(no_hard_links, stocked, home, monkeypatch):
    monkeypatch.setattr(publish, "_GIT_LOCK_WAIT", 0)
    lock = home.repository / "worktrees/default/index.lock"
    lock.write_bytes(b"git's")
    change = {"memory/a.md": File(b"a")}
    with pytest.raises(BusyError):
        Store(home, RULES).write(
            "default", lambda transaction: transaction.commit(change, Message("Add", "edit"))
        )
    assert lock.read_bytes() == b"git's" and not (stocked.worktree / "memory").exists()


def test_without_an_executable_bit_hand_edits_keep_the_committed_one(stocked):
    write_files(stocked.worktree, {"skills/notes/run.sh": "true\n"})
    stocked.git("add", "--chmod=+x", "skills/notes/run.sh")
    stocked.git("commit", "-qm", "Add a script")
    stocked.git("config", "core.fileMode", "false")
    write_files(stocked.worktree, {"skills/notes/run.sh": "false\n", "skills/notes/new.md": "New.\n"})
    replace_in(stocked.file("notes"), "step 1", "a hand edit")
    for name, mode in {"run.sh": 0o644, "new.md": 0o755, "SKILL.md": 0o755}.items():
        stocked.file("notes", name).chmod(mode)
    stocked.teach("review", "Use ink.")
    modes = {
        line.split("/")[-1]: line[:6] for line in stocked.git("ls-files", "-s", "skills/notes").split("\n")
    }
    assert modes == {"run.sh": "100755", "new.md": "100644", "SKILL.md": "100644"}
    stocked.assert_sound()


@pytest.mark.parametrize("command", [["list"], ["status"], ["teach", "notes", "Use ink."]])
def test_an_agents_name_in_another_case_is_no_agent(stocked, command):
    stocked("agent", "new", "coder")
    for _ in ("loose", "packed"):
        said = stocked.refuses("--agent", "Coder", *command)
        assert "no agent named 'Coder'" in said and "Did you mean 'coder'?" in said
        stocked.git("pack-refs", "--all")


def test_a_second_agent_bundle_or_skill_cannot_differ_only_in_case(stocked, tmp_path):
    stocked("agent", "new", "coder")
    assert "'coder'" in stocked.refuses("agent", "new", "Coder")
    assert "office" in stocked.refuses("add", Upstream(tmp_path / "other", "tax"), "--name", "Office")
    assert "notes" in stocked.refuses("new", "Notes", "--description", "Use for notes.")


def test_a_removed_agents_name_is_free_in_any_case(stocked, home):
    for name in ("Coder", "coder"):
        stocked("agent", "new", name)
        tip = Forge(home.root, name).teach("notes", f"Call yourself {name} always.")
        stocked("agent", "remove", name)
        assert stocked.git("branch", "--list", "removed/*", "--contains", tip)


def test_upstream_may_change_the_case_of_a_file_or_folder(stocked, upstream):
    upstream.commit({"skills/notes/refs/a.md": "A\n", "skills/notes/forms.md": "Old\n"})
    stocked("update")
    write_files(stocked.worktree, {"skills/notes/refs/.env": "MINE=1\n"})
    write_files(upstream.path, {"skills/notes/refs": None, "skills/notes/forms.md": None})
    upstream.commit()
    upstream.commit({"skills/notes/Refs/a.md": "A\n", "skills/notes/FORMS.md": "New\n"})
    stocked("update")
    folder = stocked.worktree / "skills/notes"
    assert {"Refs", "FORMS.md"} <= set(os.listdir(folder)) and "forms.md" not in os.listdir(folder)
    assert stocked.text("notes", "FORMS.md") == "New\n" and stocked.text("notes", "refs/.env") == "MINE=1\n"
    stocked.assert_sound()


def test_a_fork_follows_a_rename_in_case_alone_with_its_untracked_files(stocked, upstream):
    stocked.teach("notes", "Use ink.")
    write_files(stocked.worktree, {"skills/notes/.env": "MINE=1\n"})
    upstream.commit({"skills/notes": None})
    upstream.commit({"skills/Notes/SKILL.md": skill_text("notes").replace("name: notes", "name: Notes")})
    stocked("update")
    assert sorted(os.listdir(stocked.worktree / "skills")) == ["Notes", "review"]
    assert os.listdir(stocked.worktree / "forks") == ["Notes.toml"]
    assert "Use ink." in stocked.text("Notes") and stocked.text("Notes", ".env") == "MINE=1\n"
    stocked.assert_sound()


def test_sync_never_joins_two_agents_whose_names_differ_only_in_case(stocked, home, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Forge(tmp_path / "other", "Coder")
    other("new", "tax", "--description", "Use for tax.")
    other("sync", "remote.git")
    stocked("agent", "new", "coder")
    ran = stocked("sync", "remote.git", status=None)
    ignores_case = (home.root / "AGENTS").exists()
    assert "cannot tell that name from 'coder'" in ran.words if ignores_case else ran.status == 0
    assert "tax" not in Forge(home.root, "coder").skills()
