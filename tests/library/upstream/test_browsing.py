import os
import pty
import subprocess

from tests.support.library import Forge, Upstream, git, skill_text

PAYROLL = {"skills/payroll/SKILL.md": skill_text("payroll", "Pay the salaries.\n", "Run the monthly wages.")}


def disabled(forge):
    return sorted(name for name, skill in forge.skills().items() if skill["disabled"])


def test_a_source_is_listed_and_searched_without_being_taken(forge, upstream):
    upstream.commit(PAYROLL)
    assert "Run the monthly wages." in forge("add", upstream, "--list").out
    assert not (forge.home / "library.git").exists()
    forge("add", upstream, "--skill", "notes")
    notes, payroll, _ = forge("add", upstream, "--list", "--json").json
    assert (notes["installed"], payroll["installed"]) == (True, False)
    assert 0 < payroll["listing_tokens"] < payroll["tokens"] < notes["tokens"]

    found = forge("search", "seconds", "--json").json
    assert [(one["name"], one["installed"]) for one in found] == [("notes", True), ("review", False)]
    assert f"skillforge add {upstream} --skill payroll" in forge("search", "monthly", "salary").words
    assert forge("search", "zebra", "--json").json == []
    upstream.path.rename(upstream.path.with_name("gone"))
    said = forge("search", "seconds", status=3).words
    upstream.path.with_name("gone").rename(upstream.path)
    assert "notes" in said
    assert "not searched" in said


def test_a_terminal_is_asked_which_skills_of_a_large_bundle_to_take(forge, tmp_path):
    large = Upstream(tmp_path / "large", *(f"s{number:02}" for number in range(1, 22)))
    ours, theirs = pty.openpty()
    os.write(ours, b"nonsense\n2, s21\n")
    done = subprocess.run(["skillforge", "add", str(large)], stdin=theirs, stdout=theirs, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0
    assert sorted(forge.skills()) == ["s02", "s21"]


def test_outdated_gives_upstreams_subjects_and_a_bundle_follows_its_releases(forge, upstream):
    git(upstream.path, "tag", "v1.9")
    forge("add", f"file://{upstream}", "--ref", "latest")
    for words, tag in (("stage five", "v1.10"), ("unfinished", "v2.0-rc.1")):
        upstream.edit("notes", "stage five" if "rc" in tag else "step 5", words)
        git(upstream.path, "commit", "-q", "--amend", "-m", f"Say {words}")
        git(upstream.path, "tag", "-am", tag, tag)
    before = forge.everything()
    [bundle] = forge("outdated", "--json").json
    assert bundle["skills"] == [
        {"name": "notes", "result": "taken", "detail": "", "commits": ["Say stage five"]}
    ]
    assert "Say stage five" in forge("outdated", "notes").out
    assert forge.everything() == before
    forge("update")
    assert "stage five" in forge.text("notes")
    assert "up to date" in forge("outdated").out


def test_new_skills_wait_until_a_person_on_any_machine_enables_them(stocked, upstream, tmp_path):
    other = Forge(tmp_path / "other")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    for machine in (stocked, other):
        machine("sync", tmp_path / "remote.git")
        machine("config", "set", "update.new_skills", "off")
    upstream.commit(PAYROLL)
    for machine in (stocked, other):
        assert "new, and disabled: payroll" in machine("update").words
        assert disabled(machine) == ["payroll"]
    stocked("enable", "payroll")
    for machine in (stocked, other, stocked):
        machine("sync")
    assert disabled(stocked) == disabled(other) == []

    upstream.commit({"skills/asked/SKILL.md": skill_text("asked", "Wanted by name.\n")})
    stocked("add", upstream, "--skill", "asked")
    assert disabled(stocked) == []


def test_several_skills_or_a_bundle_change_in_one_commit(stocked):
    stocked("new", "mine", "--description", "Mine.")
    stocked.refuses("disable", "notes", "nonsense")
    stocked("disable", "office")
    assert disabled(stocked) == ["notes", "review"]
    assert stocked("enable", "mine", "notes", "--json").json["name"] == "notes"
    stocked("pin", "mine", "--bundle", "office")
    assert all(skill["pinned"] for skill in stocked.skills().values())
    before = stocked.skills()
    stocked("remove", "mine", "office")
    assert stocked.skills() == {}
    stocked("revert", "HEAD")
    assert stocked.skills() == before
