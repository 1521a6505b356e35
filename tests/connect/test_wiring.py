import errno
import json
import shutil
import time
from pathlib import Path

import pytest

from skillforge.hosts.remember_skill import NAME as SHIPPED
from skillforge.store.message import iso_time
from skillforge.text.jsonc import Document
from tests.support.hooks import claude_log
from tests.support.library import Forge, git, replace_in, skill_text, write_files

BY_HAND = """\ufeff{\r
    // Keep this.\r
    "model": "é",\r
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "SessionStart": []}\r
}"""


@pytest.fixture
def user():
    return Path.home()


def outside(user):
    """Everything in the user's home but the library."""
    paths = (path for path in user.rglob("*") if ".skillforge" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def linked(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_symlink() and path.exists())


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "cursor", "pi", "openclaw"])
def test_a_bare_home_gets_links_and_is_bare_again_after(stocked, user, host):
    folder = user / (".claude" if host == "claude" else ".agents") / "skills"
    plan = stocked("connect", host, "--dry-run", "--json").json
    assert outside(user) == {}
    assert stocked("connect", host, "--json").json["changes"] == plan["changes"]
    assert linked(folder) == ["notes", "review"]
    assert (folder / "notes/SKILL.md").read_text() == stocked.text("notes")
    connected = outside(user)
    assert "already connected" in stocked("connect", host).out
    stocked("disconnect", host, "--dry-run")
    assert outside(user) == connected
    stocked("disconnect", host)
    assert outside(user) == {}


def test_hand_written_settings_and_instructions_are_kept(stocked, user):
    rules = "".join(f"- Rule {number}.\n" for number in range(40))
    write_files(user, {"dots/settings.json": BY_HAND, "AGENTS.md": rules, ".claude/CLAUDE.md": rules})
    settings = user / ".claude/settings.json"
    settings.symlink_to("../dots/settings.json")
    before = outside(user)
    stocked("connect", "claude")
    text = settings.read_bytes().decode()
    assert settings.is_symlink() and "// Keep this." in text
    assert [len(Document(text).value["hooks"][event]) for event in ("Stop", "SessionStart")] == [2, 1]
    assert (user / "AGENTS.md").read_text() == (user / ".claude/CLAUDE.md").read_text() == rules
    stocked("disconnect", "claude")
    assert outside(user) == before


@pytest.mark.parametrize("text", ["", "{}\n"])
def test_empty_settings_are_put_back_as_they_were(stocked, user, text):
    write_files(user, {".claude/settings.json": text})
    stocked("connect", "claude")
    stocked("disconnect", "claude")
    assert (user / ".claude/settings.json").read_text() == text


def test_settings_that_the_host_rewrote_lose_only_our_hooks(stocked, user):
    stocked("connect", "claude")
    path = user / ".claude/settings.json"
    settings = json.loads(path.read_text()) | {"theme": "dark"}
    settings["hooks"]["Stop"][0]["hooks"].append({"command": "mine"})
    path.write_text(json.dumps(settings, sort_keys=True))
    stocked("disconnect", "claude")
    assert json.loads(path.read_text()) == {
        "hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]},
        "theme": "dark",
    }


@pytest.mark.parametrize(
    "text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', "{}".encode("utf-16")]
)
def test_settings_that_cannot_be_read_are_not_touched(stocked, user, text):
    write_files(user, {".claude/settings.json": text})
    before = outside(user)
    assert "settings.json" in stocked.refuses("connect", "claude")
    assert outside(user) == before


def test_links_follow_the_library(stocked, upstream, user):
    stocked("connect", "claude")
    folder = user / ".claude/skills"
    made = stocked("new", "mine", "--description", "Use for mine.", "--json").json["commit"]
    upstream.rename("review", "audit")
    stocked("update")
    stocked("disable", "notes")
    assert sorted(path.name for path in folder.iterdir()) == ["audit", "mine", SHIPPED]
    stocked.git("revert", "--no-edit", made)
    assert sorted(path.name for path in folder.iterdir()) == ["audit", SHIPPED]


def test_a_shared_folder_stays_until_its_last_host_goes(stocked, user):
    assert "/hooks" in (said := stocked("connect", "codex").words) and "omit_skill_descriptions" in said
    stocked("connect", "pi")
    stocked("disconnect", "codex")
    assert linked(user / ".agents/skills") == ["notes", "review"]
    stocked("disconnect", "pi", "--keep")
    assert linked(user / ".agents/skills") == []
    assert (user / ".agents/skills/notes/SKILL.md").read_text() == stocked.text("notes")


def test_only_adopting_replaces_a_folder_and_nothing_of_it_is_lost(stocked, upstream, user):
    stocked.teach("notes", "Name the owner.")
    theirs = upstream.text("notes").replace("step 1 of", "the first step of")
    files = {"notes/SKILL.md": theirs, "mine/SKILL.md": skill_text("mine"), "mine/.env": "KEY=1\n"}
    folder = write_files(user / ".claude/skills", files)
    assert "--adopt" in stocked("connect", "claude", status=3).words
    stocked("connect", "claude", "--adopt", "--dry-run")
    assert linked(folder) == ["review"] and (folder / "notes/SKILL.md").read_text() == theirs

    stocked("connect", "claude", "--adopt")
    assert linked(folder) == ["mine", "notes", "review"]
    assert "the first step" in stocked.text("notes") and "Name the owner." in stocked.text("notes")
    assert next(stocked.home.glob("backups/*/notes/SKILL.md")).read_text() == theirs
    assert (folder / "mine/.env").exists() and ".env" not in stocked.git("ls-files")

    stocked.teach("mine", "Be brief.")
    stocked("disconnect", "claude")
    assert sorted(path.name for path in folder.iterdir()) == ["mine", "notes"] and not linked(folder)
    assert "Be brief." in (folder / "mine/SKILL.md").read_text()

    stocked.teach("mine", "Cite sources.")
    replace_in(folder / "mine/SKILL.md", "step 2 of", "the next step of")
    stocked("connect", "claude", "--adopt")
    assert all(text in stocked.text("mine") for text in ("Be brief.", "Cite sources.", "the next step"))


def test_status_notices_a_link_that_another_tool_replaced(stocked, user):
    stocked("connect", "claude")
    (place := user / ".claude/skills/notes").unlink()
    write_files(place, {"SKILL.md": "theirs"})
    assert "replaced what should be our link" in (said := stocked("status", status=3).words)
    assert "library's notes." in said
    stocked("disconnect", "claude")
    assert (place / "SKILL.md").read_text() == "theirs"


def test_a_projects_links_stay_out_of_its_git_status(stocked, tmp_path, user):
    repository = write_files(
        tmp_path / "shop", {"the [é] app/.claude/skills/team/SKILL.md": skill_text("team")}
    )
    project = repository / "the [é] app"
    git(repository, "init", "-q")
    git(repository, "add", "-A")
    git(repository, "commit", "-qm", "Start")
    write_files(repository, {".git/info/exclude": "*.log"})
    write_files(user, {".claude/skills/notes/SKILL.md": skill_text("notes")})
    said = stocked("connect", "claude", "--project", project, "--adopt", status=3).words
    assert "notes is shadowed" in said and "has committed it" in said
    stocked("new", "later", "--description", "Use later.")
    assert linked(project / ".claude/skills") == ["later", "notes", "review"]
    assert git(repository, "status", "--porcelain") == ""
    stocked("disconnect", "claude", "--project", project)
    assert (repository / ".git/info/exclude").read_text() == "*.log"


def test_a_new_conversation_belongs_to_the_agent_with_the_deepest_folder(stocked, tmp_path):
    (inner := tmp_path / "shop/api").mkdir(parents=True)
    stocked("agent", "new", "api")
    api = Forge(stocked.home, "api")
    stocked("connect", "claude")
    api("connect", "claude", "--project", inner, status=3)
    assert "connected to the agent default" in api.refuses("connect", "claude")
    assert "disconnect" in stocked.refuses("agent", "remove", "api")
    assert "does not exist" not in stocked("observe").words
    now = iso_time(time.time() + 1)
    claude_log("old", tmp_path, "From before.", "2025-01-01T00:00:00Z")
    claude_log("deep", inner / "src", "Deep.", now)
    claude_log("beside", f"{inner}-docs", "Beside.", now)

    def prompts(forge):
        return [turn["prompt"] for turn in forge("observe", "--json").json]

    assert (prompts(stocked), prompts(api)) == (["Beside."], ["Deep."])
    stocked("connect", "claude", "--past")
    assert prompts(stocked) == ["From before."]


def test_edits_to_copies_come_back_and_lessons_go_out(stocked, user):
    stocked("connect", "claude", "--copy")
    copy = user / ".claude/skills/notes"
    assert not copy.is_symlink()
    replace_in(copy / "SKILL.md", "30 seconds", "45 seconds")
    write_files(copy, {"extra.md": "More.\n"})
    stocked.teach("notes", "Name the owner.")
    assert "45 seconds" in stocked.git("show", "HEAD:skills/notes/SKILL.md")
    assert stocked.text("notes", "extra.md") == "More.\n"
    assert "Name the owner." in (copy / "SKILL.md").read_text()

    replace_in(copy / "SKILL.md", "45", "50")
    replace_in(stocked.file("notes"), "45", "60")
    assert "both edited" in stocked("status", status=3).words
    stocked("remove", "notes")
    assert not copy.exists()
    assert "50 seconds" in next(stocked.home.glob("backups/*/notes/SKILL.md")).read_text()
    # An older program refuses a field that it does not know.
    (served,) = json.loads((stocked.home / "connections-made.json").read_text())["served"].values()
    assert served.keys() == {"copying", "adopted", "copies"}


def test_a_copy_of_the_home_does_not_take_the_links(stocked, tmp_path, user):
    stocked("connect", "claude")
    trial = Forge(shutil.copytree(stocked.home, tmp_path / "trial", symlinks=True))
    before = outside(user)
    trial("remove", "notes")
    assert "is a copy" in trial("doctor", "--fix", status=3).words
    assert outside(user) == before


def test_a_folder_that_cannot_hold_links_gets_copies(stocked, user, monkeypatch):
    def refuse(*arguments, **options):  # as FAT does, which a test cannot mount
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.symlink", refuse)
    stocked("connect", "claude")
    assert (user / ".claude/skills/notes/SKILL.md").read_text() == stocked.text("notes")
    stocked("disconnect", "claude")
    assert outside(user) == {}
