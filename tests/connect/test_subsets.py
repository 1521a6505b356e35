import json
import shlex
from pathlib import Path

import pytest

from skillforge import Library
from skillforge.connect.links import offered_in
from tests.support.library import git, skill_text, write_files


@pytest.fixture
def shop(tmp_path):
    git(write_files(tmp_path / "the shop", {"README": ""}), "init", "-q")
    git(tmp_path / "the shop", "commit", "--allow-empty", "-m", "Start")
    return tmp_path / "the shop"


def linked(folder):
    return sorted(path.name for path in (folder / ".claude/skills").iterdir() if path.is_symlink())


def test_a_project_gets_only_its_choice_through_updates_and_renames(stocked, upstream, shop, home):
    connect = ("connect", "claude", "--project", shop)
    stocked("new", "mine", "--description", "Use for mine.")
    assert "Did you mean 'notes'" in stocked.refuses(*connect, "--skill", "notez")
    assert "no bundle named" in stocked.refuses(*connect, "--bundle", "notes")
    assert "--exclusive needs" in stocked.refuses(*connect, "--exclusive")
    assert "--all cannot" in stocked.refuses(*connect, "--all", "--skill", "notes")

    stocked(*connect, "--skill", "notes")
    assert "already connected" in stocked(*connect).out
    assert linked(shop) == offered_in(home, "claude", "default", str(shop)) == ["notes"]
    upstream.rename("notes", "minutes")
    stocked("update")
    assert linked(shop) == ["minutes"]

    plan = stocked(*connect, "--bundle", "office", "--dry-run", "--json").json["changes"]
    assert linked(shop) == ["minutes"]
    assert stocked(*connect, "--bundle", "office", "--json").json["changes"] == plan
    upstream.commit({"skills/payroll/SKILL.md": skill_text("payroll")})
    stocked("update")
    assert linked(shop) == ["minutes", "payroll", "review"]

    write_files(shop, {".claude/skills/local/SKILL.md": skill_text("local")})
    assert "take minutes, payroll, review out" in stocked(*connect, "--skill", "mine", "--adopt").words
    assert linked(shop) == ["local", "mine"]
    stocked("remove", "mine")
    assert "chose mine, which the library no longer has" in stocked("status").words
    stocked(*connect, "--all")
    assert linked(shop) == ["local", "minutes", "payroll", "review"]


def test_connect_says_what_loads_anyway_and_can_keep_a_skill_to_one_project(stocked, shop, tmp_path, home):
    user, blog = Path.home(), write_files(tmp_path / "blog", {"README": ""})
    stocked("connect", "claude")
    stocked("connect", "claude", "--project", blog)
    said = stocked("connect", "claude", "--project", shop, "--skill", "notes", "--exclusive").words
    assert "also loads review" in said and "also loads review" in stocked("doctor", status=None).words
    assert [linked(one) for one in (shop, blog, user)] == [["notes"], ["review"], ["review"]]
    assert "- notes" in Library().context(shop) and "- notes" not in Library().context(blog)
    # An older program refuses a connection with a field that it does not know.
    assert len(json.loads((home.root / "connections.json").read_text())["connections"][-1]) == 7

    stocked("connect", "claude", "--project", blog, "--skill", "notes")
    assert [linked(one) for one in (blog, user)] == [["notes"], ["review"]]
    stocked("disconnect", "claude", "--project", shop)
    assert linked(user) == ["notes", "review"]


def test_a_new_worktree_shares_memory_and_doctor_says_how_to_give_it_links(stocked, shop, tmp_path):
    stocked("connect", "claude", "--project", shop, "--skill", "notes", "--exclusive")
    fix = tmp_path / "shop-fix"
    git(shop, "worktree", "add", fix)
    for folder, fact in ((shop, "Prices are in cents."), (fix, "Tests need a database.")):
        stocked("teach", "notes", fact, "--project", folder)
    assert all("cents" in (told := Library().context(one)) and "database" in told for one in (shop, fix))

    [finding] = [one for one in Library().doctor() if str(fix) in one.text]
    stocked(*shlex.split(finding.fix)[1:])
    assert linked(fix) == ["notes"]
    assert git(fix, "status", "--porcelain") == "" and git(shop, "status", "--porcelain") == "?? README"


def test_status_names_a_personal_skill_that_shadows_the_projects(stocked, shop, monkeypatch):
    def shadows():
        notes = stocked("status", "--json").json["notes"]
        return [
            (note["text"].split()[1], note["text"].split(": ")[-1])
            for note in notes
            if note["topic"] == "shadow"
        ]

    names = {"notes": ".agents", "review": ".claude", "tax": ".claude", "theirs": ".agents"}
    write_files(shop, {f"{top}/skills/{name}/SKILL.md": skill_text(name) for name, top in names.items()})
    write_files(Path.home(), {".claude/skills/tax/SKILL.md": skill_text("tax")})
    git(shop, "add", "-A")
    monkeypatch.chdir(shop)
    assert shadows() == [("tax", "Claude Code loads yours.")]
    stocked("connect", "claude")
    stocked("connect", "codex")
    monkeypatch.chdir(Path.home())
    assert shadows() == []
    monkeypatch.chdir(shop / ".agents")
    by_claude = [(name, "Claude Code loads yours.") for name in ("notes", "review", "tax")]
    assert shadows() == [*by_claude, ("notes", "Codex lists both.")]

    # The team's own skill in the folder of links is no fault, and is not for adopting.
    stocked("disconnect", "claude")
    stocked("disconnect", "codex")
    assert "--adopt" not in stocked("connect", "claude", "--project", shop).words
    assert [name for name, _ in shadows()] == ["notes", "tax"]
