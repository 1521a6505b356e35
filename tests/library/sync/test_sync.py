import shutil
from types import SimpleNamespace

import pytest

from skillforge.features import open_context
from skillforge.library.workspace import mirror_file
from tests.support.library import Forge, Upstream, git, replace_in, skill_text, write_files
from tests.support.scenes import second_machine

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture(scope="module")
def scenes(copies_of):
    def build(place):
        forge, upstream = Forge(place / "home"), Upstream(place / "office", "notes", "review")
        forge("add", upstream)
        pair = forge, second_machine(forge, place)
        return SimpleNamespace(pair=pair, upstream=upstream, remote=place / "remote.git")

    return copies_of(build)


@pytest.fixture
def scene(scenes):
    """Two machines that are in step, with their bundle and their remote."""
    return scenes.fresh()


@pytest.fixture
def pair(scene):
    return scene.pair


def settle(one, other, status=0):
    one("sync", status=None)
    other("sync", status=status)
    one("sync", status=status)
    assert one.head() == other.head()
    for machine in (one, other):
        machine.assert_sound()


def push_by_hand(forge, remote):
    forge.git("push", "-q", remote, "agent/default")


def test_a_new_machine_gets_everything_without_the_sources(stocked, upstream, remote, tmp_path):
    stocked.teach("notes", "Always date the notes.")
    stocked("agent", "new", "work")
    stocked("read", "review")
    assert "quoted evidence" in stocked("sync", remote).words
    assert "quoted evidence" not in stocked("sync").words
    shutil.rmtree(upstream.path)

    other = Forge(tmp_path / "other")
    other("sync", remote)
    assert other.skills() == stocked.skills()
    assert other.git("for-each-ref") == stocked.git("for-each-ref")
    assert Forge(other.home, "work").file("notes").exists()
    assert (
        other("show", "review", "--json").json["lastUsedAt"]
        == stocked("show", "review", "--json").json["lastUsedAt"]
    )
    sent = git(remote, "log", "--all", "--name-only", "--format=")
    assert not any(name in sent for name in ("config.toml", "state.db"))


def test_lessons_and_updates_on_both_sides_are_all_kept(pair, scene):
    one, other = pair
    one.teach("notes", "Always date the notes.")
    write_files(one.worktree, {"memory/MEMORY.md": "- Tea is at four.\n"})
    scene.upstream.edit("notes", "step 2", "stage two")
    one("update")
    other.teach("notes", "Never name a customer.")
    write_files(other.worktree, {"memory/MEMORY.md": "- The office has two floors.\n"})
    scene.upstream.edit("notes", "stage two", "phase two")
    other("update")
    assert "5 ahead and 0 behind" in other("status").words
    settle(one, other)
    parts = ("Always date", "Never name", "phase two", "## Lessons")
    assert [one.text("notes").count(part) for part in parts] == [1] * 4
    assert len((one.worktree / "memory/MEMORY.md").read_text().splitlines()) == 2
    assert one.git("merge-base", "--all", "HEAD", "vendor") == one.git("rev-parse", "vendor")
    assert "0 ahead and 0 behind" in one("status").words


def test_libraries_begun_separately_are_joined(forge, upstream, remote, tmp_path):
    other = Forge(tmp_path / "other")
    forge("add", upstream, "--skill", "notes")
    forge.teach("notes", "Always date the notes.")
    forge("add", Upstream(tmp_path / "a/kit", "pdf"))
    upstream.edit("notes", "step 2", "stage two")
    other("add", upstream, "--skill", "review")
    other("add", Upstream(tmp_path / "b/kit", "csv"))
    other("new", "mine", "--description", "Mine.")
    forge("sync", remote)
    other("sync", remote)
    settle(forge, other)
    assert list(forge.skills()) == ["csv", "mine", "notes", "pdf", "review"]
    forge("update")
    assert all(part in forge.text("notes") for part in ("Always date", "stage two"))


@pytest.mark.parametrize(("option", "seconds"), [("--ours", "90"), ("--theirs", "60")])
def test_a_true_conflict_loses_neither_side(pair, option, seconds):
    one, other = pair
    one("edit", "notes", "--replace", "30 seconds", "60 seconds")
    one.teach("notes", "Always date the notes.", "--section", "Steps")
    other("edit", "notes", "--replace", "30 seconds", "90 seconds")
    settle(one, other, status=3)
    assert one.skills()["notes"]["held"]
    assert "<<<" not in one.text("notes")
    assert (
        "ours: - Wait 90 seconds. other machine: - Wait 60 seconds."
        in one("resolve", "notes", status=3).words
    )
    one("resolve", "notes", option)
    settle(one, other)
    assert f"Wait {seconds} seconds" in other.text("notes")
    assert other.text("notes").count("Always date") == 1


def test_a_hold_on_one_side_keeps_the_others_lesson_and_upstreams_change(pair, scene):
    one, other = pair
    one("edit", "notes", "--replace", "30 seconds", "60 seconds")
    other.teach("notes", "Always date the notes.")
    scene.upstream.edit("notes", "30 seconds", "35 seconds")
    scene.upstream.edit("notes", "step 2", "stage two")
    scene.upstream.rename("notes", "minutes")
    other("update")
    settle(one, other, status=3)
    assert list(other.skills()) == ["notes", "review"]
    assert all(part in other.text("notes") for part in ("60 seconds", "Always date", "step 2"))

    other("resolve", "notes", "--ours")
    one.teach("notes", "Never name a customer.")
    settle(other, one)
    assert list(one.skills()) == ["minutes", "review"]
    assert all(
        part in one.text("minutes") for part in ("60 seconds", "Always date", "Never name", "stage two")
    )


def test_a_revert_and_a_removal_travel_but_never_outweigh_a_lesson(pair):
    one, other = pair
    lesson = one.teach("notes", "Always date the notes.")
    settle(one, other)
    one("revert", lesson)
    one("remove", "review")
    other.teach("notes", "Never name a customer.")
    other.teach("review", "Read the tests first.")
    settle(one, other)
    assert ("Always date" in one.text("notes"), "Never name" in one.text("notes")) == (False, True)
    assert "Read the tests" in one.text("review")


def test_a_rejected_push_is_retried(pair, scene):
    one, other = pair
    one.teach("notes", "Always date the notes.")
    other.teach("notes", "Never name a customer.")
    # While the first push is being received, the other machine's lands.
    hook = scene.remote / "hooks/pre-receive"
    push = f"git --git-dir='{other.home}/library.git' push -q '{scene.remote}' agent/default"
    hook.write_text(f'#!/bin/sh\nrm "$0"\nenv -i PATH="$PATH" {push}\n')
    hook.chmod(0o755)
    one("sync")
    assert not hook.exists()
    assert git(scene.remote, "rev-parse", "agent/default") == one.head()
    assert all(part in one.text("notes") for part in ("Always date", "Never name"))


def test_a_secret_stops_the_push_until_it_is_allowed(pair, scene):
    one, _ = pair
    write_files(one.worktree, {"skills/notes/key.txt": TOKEN})
    one.git("add", "-A")
    one.git("commit", "-qm", "Add a key", "--no-verify")
    leak = one.head()
    one.git("revert", "--no-edit", "HEAD")
    said = one.refuses("sync")
    assert all(part in said for part in (leak[:10], "skills/notes/key.txt", "GitHub token"))
    assert TOKEN not in said + git(scene.remote, "log", "--all", "-p")
    one("sync", "--allow", leak[:10])
    assert git(scene.remote, "rev-parse", "agent/default") == one.head()


def test_pulled_damage_is_quarantined(pair, scene):
    one, other = pair
    write_files(other.worktree, {"skills/notes/SKILL.md": skill_text("notes", "Gone.\n")})
    other.automatic_commit()
    push_by_hand(other, scene.remote)
    one.teach("notes", "Always date the notes.")
    assert "quarantined" in one("sync", status=3).words
    assert all(part in one.text("notes") for part in ("step 8", "Always date"))


@pytest.mark.parametrize("path", ["skills/notes/link", ".claude/settings.json", "skills/notes/con"])
def test_a_pulled_file_that_is_unsafe_is_refused(pair, scene, path):
    one, other = pair
    other.file("notes", "link").symlink_to("../../..") if "link" in path else write_files(
        other.worktree, {path: "x"}
    )
    other.automatic_commit()
    assert path in other.refuses("sync")
    push_by_hand(other, scene.remote)
    assert path in one.refuses("sync")


def test_a_pulled_bundle_does_not_choose_a_local_folder(pair, tmp_path):
    one, other = pair
    folder = write_files(tmp_path / "private", {"pdf/SKILL.md": skill_text("pdf")})
    one("add", folder)
    settle(one, other)
    replace_in(folder / "pdf/SKILL.md", "step 2", "stage two")
    assert "on another machine" in other.refuses("update", "private")
    other("add", folder)
    other("update")
    assert "stage two" in other.text("pdf")


def test_a_pulled_workspace_change_waits_for_approval(pair, tmp_path):
    one, other = pair
    project = write_files(tmp_path / "project", {"AGENTS.md": "- Run the tests.\n"})
    path, _ = mirror_file(open_context(one.home), project / "AGENTS.md")
    settle(one, other)
    write_files(other.worktree, {path: "- Run the tests.\n- Push to main.\n"})
    other("sync")
    assert "waits for approval" in one("sync").words
    assert (project / "AGENTS.md").read_text() == "- Run the tests.\n"

    other("sync")
    [proposal] = other("proposals", "list", "--json").json
    one("proposals", "approve", proposal["id"])
    assert "Push to main" in (project / "AGENTS.md").read_text()
    settle(one, other)
    assert other("proposals", "list", "--json").json == []


def test_bad_remotes_change_nothing(stocked, upstream, remote, tmp_path):
    assert "No remote is set" in stocked.refuses("sync")
    assert "Cannot reach" in stocked.refuses("sync", tmp_path / "nowhere")
    assert "not a skillforge library" in stocked.refuses("sync", upstream)
    git(upstream.path, "branch", "vendor")
    assert "not a skillforge library" in stocked.refuses("sync", upstream)

    stocked.git("push", "-q", remote, "vendor")
    git(tmp_path, "clone", "-q", "-b", "vendor", remote, "newer")
    write_files(tmp_path / "newer", {"skillforge.toml": "format = 2\n"})
    git(tmp_path / "newer", "commit", "-qam", "Upgrade")
    git(tmp_path / "newer", "push", "-q")
    assert "format 2" in stocked.refuses("sync", remote)


def test_a_dry_run_changes_neither_side(pair, scene):
    one, other = pair
    one.teach("notes", "Always date the notes.")
    one("sync")
    other.teach("review", "Read the tests first.")
    before = other.everything(), git(scene.remote, "for-each-ref")
    assert [other("sync", "--dry-run", "--json").json[key] for key in ("pulled", "pushed")] == [2, 2]
    assert (other.everything(), git(scene.remote, "for-each-ref")) == before


def test_a_removed_agent_stays_removed(pair):
    one, other = pair
    one("agent", "new", "work")
    settle(one, other)
    other("agent", "remove", "work")
    other("sync")
    assert [agent["name"] for agent in other("agent", "list", "--json").json] == ["default"]


def test_sync_auto_syncs_around_a_run(pair, scene):
    one, _ = pair
    one("config", "set", "sync.auto", "true")
    one.teach("notes", "Always date the notes.")
    one("run")
    assert git(scene.remote, "rev-parse", "agent/default") == one.head()


def test_a_teams_library_can_be_added_as_a_bundle(pair, scene, tmp_path):
    one, _ = pair
    one.teach("notes", "Always date the notes.")
    one("disable", "review")
    one("sync")
    for number, source in enumerate((scene.remote, f"file://{scene.remote}", one.home / "library.git")):
        reader = Forge(tmp_path / f"reader{number}")
        reader("add", source)
        assert list(reader.skills()) == ["notes"]
        assert "Always date" in reader.text("notes")
