"""A teammate who has only a clone gets the project's skills."""

import shutil

import pytest

from tests.support.library import git
from tests.support.projects import Teammate


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"], indirect=True)
def test_a_fresh_clone_loads_its_skills_without_skillforge(client, upstream, tmp_path):
    ann = Teammate(tmp_path / "ann")
    ann("project", "add", upstream)
    ann.commit()
    git(client.project, "pull", "-q", ann.root)
    shutil.rmtree(tmp_path / "ann")

    look = "command -v skillforge || echo $((6 * 7)) is missing"
    load = (
        f"cat {client.project}/.agents/skills/notes/SKILL.md"
        if client.name == "codex"
        else client.load("notes")
    )
    last = client.say("Write up the meeting notes.", look, load)

    assert client.sent[0].count("Use when asked for notes.") == 1 and "Do step 8" not in client.sent[0]
    assert "42 is missing" in last and "Do step 8 of notes." in last
    assert not (client.user / ".skillforge").exists()
