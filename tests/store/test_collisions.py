import pytest

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.library.hand_edits import RULES
from skillforge.store.message import Message
from skillforge.store.store import Store
from tests.support.library import skill_text, write_files


def test_no_commit_brings_a_second_spelling_of_a_path(stocked, home):
    for changes in (
        {"skills/Notes/SKILL.md": File(b"x")},
        {"skills/notes/skill.md": File(b"x")},
        {"skills/new": {"refs/A.md": File(b"x"), "Refs/b.md": File(b"x")}},
        {"memory/caf\u00e9.md": File(b"x"), "memory/cafe\u0301.md": File(b"x")},
    ):
        with pytest.raises(SkillforgeError, match="one file"):
            Store(home, RULES).draft("default").commit(changes, Message("Add", "edit"))


def test_a_pair_that_history_has_blocks_nothing(stocked):
    write_files(stocked.worktree / "skills/notes", {"A.md": "1", "a.md": "2"})
    write_files(stocked.worktree, {"skills/Review/SKILL.md": skill_text("Review")})
    stocked.automatic_commit("human")
    for name in ("notes", "Review"):
        stocked.teach(name, "Use ink.")
    stocked("remove", "notes")
    stocked("restore", "notes")
    assert stocked.text("notes", "A.md") == "1" and "Use ink." in stocked.text("Review")
