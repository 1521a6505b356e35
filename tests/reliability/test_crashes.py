"""Stop each writing command at each write point: a sample in `make test`, all in `make test-crashes`."""

import itertools
import random
import shutil
import subprocess

import pytest

from skillforge.core.files import shipped
from tests.support.effort import IS_EXHAUSTIVE
from tests.support.faults import NEVER_REACHED, run_with_fault
from tests.support.library import Forge, Upstream, git, replace_in, skill_text, write_files

STRIDE = 1 if IS_EXHAUSTIVE else 41
SAMPLES = shipped("sample_repos")
REPEATS = (
    "- Run the tests before every commit.\n- Write dates in full.\n- Run the tests before every commit.\n"
)


def write_points(seed):
    """Every `STRIDE`th point, from a seeded one that even the shortest command reaches."""
    return itertools.count(random.Random(seed).randrange(min(STRIDE, 15)), STRIDE)


def prepare(command, forge, upstream, world):
    """Set the scene, and return the command's arguments."""
    if command == "add":
        return ["add", Upstream(world / "kit", "pdf", "csv")]
    if command == "reflect":
        forge("add", SAMPLES / "office-skills/v1")
        transcript, plan = SAMPLES / "transcripts/release-day.jsonl", SAMPLES / "plans/release-day.json"
        return ["reflect", transcript, "--plan", plan]
    if command == "consolidate":
        return ["consolidate", write_files(world / "project", {"AGENTS.md": REPEATS})]
    lesson = forge.teach("notes", "Always date the notes.")
    if command == "update":
        upstream.commit({"skills/notes/refs/a.md": "A.\n", "skills/extra/SKILL.md": skill_text("extra")})
        upstream.rename("notes", "minutes")
    if command == "sync":
        git(world, "init", "-q", "--bare", "remote.git")
        other = Forge(world / "other")
        upstream.edit("notes", "step 2", "stage two")
        other("add", upstream)
        other.teach("notes", "Never name a customer.")
        other("sync", world / "remote.git")
        shutil.rmtree(other.home)
    return {
        "update": ["update"],
        "teach": ["teach", "review", "Read the tests first."],
        "revert": ["revert", lesson],
        "sync": ["sync", world / "remote.git"],
    }[command]


def content(forge):
    """Each branch's skills and memory. Other files hold times and random labels."""
    return {
        branch: forge.git("ls-tree", branch, "skills", "memory") for branch in ("vendor", "agent/default")
    }


@pytest.mark.parametrize("command", ["add", "update", "teach", "reflect", "consolidate", "revert", "sync"])
def test_a_stopped_command_leaves_the_old_state_or_the_new(upstream, tmp_path, command):
    world, saved = tmp_path / "world", tmp_path / "saved"
    forge = Forge(world / "home")
    forge("add", upstream)
    arguments = prepare(command, forge, upstream, world)
    replace_in(forge.file("review"), "step 1", "a hand edit")
    shutil.copytree(world, saved, symlinks=True)

    def start_over():
        shutil.rmtree(world)
        shutil.copytree(saved, world, symlinks=True)

    forge("check")
    old = content(forge)
    forge(*arguments)
    new, tidied = content(forge), [path.read_text() for path in world.glob("project/*")]
    assert old != new or tidied != [REPEATS]

    def check_recovery(where):
        forge("check")
        assert all(state in (old[branch], new[branch]) for branch, state in content(forge).items()), where
        assert "a hand edit" in forge.text("review"), where
        assert all(path.read_text() in (REPEATS, *tidied) for path in world.glob("project/*.md")), where
        forge.assert_sound()
        forge(*arguments, status=None)
        assert content(forge) == new, where
        assert [path.read_text() for path in world.glob("project/*.md")] == tidied, where

    for fault, statuses in {"kill": (-9,), "full disk": (0, 1, 3)}.items():
        for point in write_points(f"{command} {fault}"):
            start_over()
            status = run_with_fault(forge, arguments, point, fault)
            if status == NEVER_REACHED:
                break
            assert status in statuses, (fault, point)
            check_recovery((fault, point))
        assert point >= STRIDE, f"no {fault} was tried"


def test_a_kill_while_the_library_is_first_made_leaves_no_trace(upstream, tmp_path):
    for point in write_points("first"):
        forge = Forge(tmp_path / f"home{point}")
        if run_with_fault(forge, ["add", upstream], point, "kill") == NEVER_REACHED:
            break
        forge("add", upstream)
        assert forge.git("diff", "vendor") == ""
        assert list(forge.skills()) == ["notes", "review"]
        forge.assert_sound()


def test_an_edit_made_after_the_crash_is_kept_and_the_update_still_arrives(stocked, upstream, tmp_path):
    for name in ("notes", "review"):
        upstream.edit(name, "step 8", "stage eight")
    stocked("update", "--no-merge")
    for point in itertools.count():
        forge = Forge(shutil.copytree(stocked.home, tmp_path / f"copy{point}"))
        assert run_with_fault(forge, ["update"], point, "kill") == -9
        if "stage eight" in forge.text("notes"):
            break
    assert "stage eight" not in forge.text("review")
    assert forge.git("commit", "-qam", "Half an update", check=False).returncode
    replace_in(forge.file("review"), "step 1", "a hand edit")
    forge("update")
    assert all(part in forge.text("review") for part in ("a hand edit", "stage eight"))
    assert forge.skills()["notes"]["state"] == "vendored"


@pytest.mark.skipif(not IS_EXHAUSTIVE, reason="it mounts a small disk, which `make test-crashes` does")
def test_a_disk_that_really_fills_up(upstream, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        statuses = set()
        for pages in range(60):
            forge = Forge(disk / "home")
            forge("add", upstream)
            forge.teach("notes", "Always date the notes.")
            replace_in(forge.file("review"), "step 1", "a hand edit")
            upstream.commit({"skills/notes/release.md": f"Release {pages}.\n"})
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - pages * 4096))
            done = forge.process("update")
            statuses.add(done.returncode)
            assert done.returncode == 0 or b"space" in done.stderr, done.stderr
            assert b"Traceback" not in done.stderr and b"unexpected" not in done.stderr, done.stderr
            (disk / "filler").unlink()
            forge("update")
            assert forge.text("notes", "release.md") == f"Release {pages}.\n"
            assert "a hand edit" in forge.text("review") and "Always date" in forge.text("notes")
            forge.assert_sound()
            shutil.rmtree(forge.home)
        assert statuses == {0, 1}
    finally:
        subprocess.run(["umount", "-l", disk], check=True)
