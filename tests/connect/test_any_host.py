"""Hosts that get only skills, `--dir`, and `connect` with no host."""

import shutil
from pathlib import Path

import pytest

from skillforge import Library
from skillforge.hosts.registry import HOSTS
from skillforge.hosts.skills_only import SKILLS_ONLY
from tests.support.library import git, skill_text, write_files
from tests.support.manual import ROOT


@pytest.fixture(autouse=True)
def no_client_on_the_path(monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh", "skillforge", "skillforge-hook"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_each_host_can_be_found_and_is_in_the_manual():
    manual = (ROOT / "docs/reference/hosts.md").read_text()
    assert not HOSTS.keys() & {host.name for host in SKILLS_ONLY}
    for host in (*HOSTS.values(), *SKILLS_ONLY):
        assert host.home and f"| `{host.name}` |" in manual
    for host in SKILLS_ONLY:
        folder = host.skills[0]
        for variable, default in host.variables.items():
            folder = folder.replace(f"${variable}", default)
        assert f"| `{host.name}` | {host.title} | `{folder}` | `{host.project_skills[0]}` |" in manual


def test_with_no_host_it_connects_those_installed_or_none(stocked, monkeypatch, tmp_path):
    user = Path.home()
    assert "Found no host" in stocked.refuses("connect")
    stocked("connect", "antigravity")  # it makes ~/.gemini, which says nothing of Gemini CLI
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write_files(tmp_path, {"config/amp/settings.json": "{}", "bin/codex": ""})
    (tmp_path / "bin/codex").chmod(0o755)
    write_files(user, {".codeium/windsurf/mcp_config.json": "{}", ".qwen/settings.json": "{oops"})
    assert "not valid JSON" in stocked.refuses("connect")
    assert not (user / ".codex").exists()

    write_files(user, {".qwen/settings.json": "{}"})
    done = {one["host"]: bool(one["changes"]) for one in stocked("connect", "--json").json}
    assert done == {"codex": True, "qwen": True, "amp": True, "windsurf": True, "antigravity": False}
    assert (tmp_path / "config/agents/skills/notes").is_symlink()
    assert (user / ".codeium/windsurf/skills/notes").is_symlink()
    stocked("teach", "notes", "Keep it short.")
    copy = user / ".gemini/config/skills/notes"
    assert not copy.is_symlink() and "Keep it short." in (copy / "SKILL.md").read_text()
    assert stocked("connect", "goose").out.startswith("Connected")  # with the links that Codex has
    assert "Windsurf gets only skills" in stocked("connect", "windsurf").words
    stocked("doctor", "--no-model")


def test_any_folder_is_served_adopted_from_and_let_go(stocked, tmp_path):
    first, second = tmp_path / "my agent/skills", tmp_path / "other"
    write_files(first, {"audit/SKILL.md": skill_text("audit")})
    assert f"connect --dir '{first}' --adopt" in stocked("connect", "--dir", "my agent/skills").words
    stocked("connect", "--dir", first, "--adopt")
    assert len(list((stocked.home / "backups").glob("dir-*/audit"))) == 1
    stocked("connect", "--dir", "other", "--skill", "notes")
    stocked("disable", "review")
    assert sorted(path.name for path in first.iterdir() if path.is_symlink()) == ["audit", "notes"]
    assert [path.name for path in second.iterdir() if path.is_symlink()] == ["notes"]
    assert str(second) in stocked("status").out
    stocked("doctor", "--no-model")
    Library().disconnect(second)
    stocked("disconnect", "--dir", first)
    assert not second.exists() and [path.name for path in first.iterdir()] == ["audit"]


def test_a_folder_that_cannot_serve_is_refused(stocked, tmp_path):
    (project := tmp_path / "shop").mkdir()
    git(project, "init", "-q")
    assert "into the library" in stocked.refuses("connect", "--dir", stocked.home / "agents/default/skills")
    assert "not in the project" in stocked.refuses("connect", "--dir", "other", "--project", project)
    stocked("connect", "claude", "--dir", "other", status=2)
    stocked("connect", "--dir", "", status=2)
    stocked("disconnect", status=2)
    stocked("connect", "--dir", "shop/.tool/skills", "--project", project)
    assert (project / ".tool/skills/notes").is_symlink() and not git(project, "status", "--porcelain")
