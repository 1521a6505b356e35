"""A project's skills: adding, updating, holding, restoring and removing them."""

import hashlib
import json
import os
import re
import shutil
import tomllib
from pathlib import Path

from tests.support.library import replace_in, skill_text, write_files
from tests.support.projects import URL, Teammate, files_in, host

RULE = "- Ask finance first.\n"


def test_one_file_rebuilds_the_skills_after_upstream_has_moved(ann, upstream, tmp_path):
    """An empty home, and a clone that has only the lock."""
    upstream.edit("notes", "30", "45")
    wanted = files_in(ann.root)
    entry = tomllib.loads(ann.lock.read_text())["skill"]["notes"]
    assert (entry["source"], entry["path"], len(entry["commit"])) == (URL, "skills/notes", 40)
    assert wanted[".claude/skills/notes"] == "../../.agents/skills/notes" and str(tmp_path) not in str(wanted)
    bob = Teammate(tmp_path / "bob")
    shutil.copy(ann.lock, bob.lock)

    assert bob.states(3) == {"notes": "missing behind", "review": "missing"}
    assert bob.outcomes("install") == {"notes": "added", "review": "added"}

    assert files_in(bob.root) == wanted and not (bob.forge.home / "library.git").exists()
    ann.file("review").write_text(ann.text("review") + RULE)
    ann.commit()
    shutil.rmtree(ann.file("review").parent)
    ann("project", "install")
    assert RULE in ann.text("review")


def test_an_update_follows_renames_with_edits_tests_and_untracked_files(ann, upstream):
    ann.file("notes").write_bytes((ann.text("notes") + RULE).replace("\n", "\r\n").encode())
    write_files(
        ann.root, {".agents/skills/notes/.env": "KEY=1", ".agents/tests/notes/one.toml": "prompt = 'a'"}
    )
    assert "uncommitted changes" in ann.refuses("project", "remove", "notes")
    ann("project", "remove", "review")
    upstream.rename("notes", "minutes")
    upstream.edit("minutes", "step 2", "part 2")
    upstream.commit({"skills/tax/SKILL.md": skill_text("tax")})

    assert ann.outcomes("update") == {"minutes": "renamed", "tax": "added"}

    assert ann.text("minutes") == (upstream.text("minutes") + RULE).replace("\n", "\r\n")
    assert sorted(files_in(ann.root)) == [
        *(".agents/skills/minutes/.env", ".agents/skills/minutes/SKILL.md", ".agents/skills/tax/SKILL.md"),
        *(
            ".agents/tests/minutes/one.toml",
            ".claude/skills/minutes",
            ".claude/skills/tax",
            "skillforge.lock",
        ),
    ]
    upstream.commit({"skills/minutes": None, "skills/tax": None})
    assert ann.outcomes("update") == {"minutes": "kept", "tax": "removed"}
    assert RULE.strip() in ann.text("minutes") and URL not in ann.lock.read_text()


def test_a_hold_reaches_a_teammate_who_resolves_it_on_a_branch(ann, upstream, tmp_path):
    replace_in(ann.file("notes"), "30 seconds", "60 seconds")
    upstream.edit("review", "step 1", "part 1")
    upstream.edit("notes", "step 1", "part 1")
    waiting = upstream.edit("notes", "30 seconds", "35 seconds")
    assert ann.outcomes("update", status=3) == {"notes": "held", "review": "taken"}
    assert "part 1" not in ann.text("notes")
    ann.commit()
    upstream.edit("notes", "step 8", "part 8")
    bob = Teammate(tmp_path / "bob", ann.root)
    write_files(bob.root, {"staged.txt": "mine"})
    bob.git("add", "staged.txt")
    before = files_in(bob.root), (bob.root / ".git/index").read_bytes()

    assert "35 seconds" in bob("resolve", "notes", status=3).out
    bob("project", "resolve", "notes", "--ours", "--branch", "settled")

    assert (files_in(bob.root), (bob.root / ".git/index").read_bytes()) == before
    assert bob.git("diff", "--name-only", "HEAD", "settled").split() == [
        ".agents/skills/notes/SKILL.md",
        "skillforge.lock",
    ]
    assert "already a branch" in bob.refuses("project", "update", "--branch", "settled")
    bob.git("switch", "-q", "settled")
    entry = tomllib.loads(bob.lock.read_text())["skill"]["notes"]
    assert (entry["commit"], entry["ref"], "held" in entry) == (waiting, "", False)
    assert [
        "60 seconds" in bob.text("notes"),
        "part 1" in bob.text("notes"),
        "part 8" in bob.text("notes"),
    ] == [True, True, False]


def test_a_library_skill_comes_with_its_lessons_and_base_and_the_locks_merge(ann, upstream):
    upstream.commit({f"skills/{name}/SKILL.md": skill_text(name) for name in ("tax", "vat")})
    ann("add", "acme/office")
    ann("teach", "tax", RULE)
    ann("teach", "tax", "Round to cents.", "--project", ann.root)
    ann("connect", "claude", "--project", ann.root)
    ann("project", "add", "vat", "--branch", "vat")
    ann("project", "add", "tax")
    ann.commit()
    assert ".claude/skills/tax" in ann.git("ls-files").split()
    ann("disconnect", "claude", "--project", ann.root)

    ann.git("merge", "-q", "vat")

    assert list(tomllib.loads(ann.lock.read_text())["skill"]) == ["notes", "review", "tax", "vat"]
    upstream.edit("tax", "step 1", "part 1")
    assert ann.outcomes("update", "tax") == {"tax": "merged"}
    assert f"{RULE}- Round to cents." in ann.text("tax") and "part 1" in ann.text("tax")


def test_skills_from_npx_and_plain_copies_move_in_with_their_edits(upstream, tmp_path):
    host(upstream)
    ann, old = Teammate(tmp_path / "ann"), {name: upstream.text(name) for name in ("notes", "review")}
    for name in old:
        upstream.edit(name, "step 1", "part 1")
    hashes = {name: hashlib.sha256(f"SKILL.md{text}".encode()).hexdigest() for name, text in old.items()}
    entries = {
        name: {"source": "acme/office", "sourceType": "github", "computedHash": hashes[name]} for name in old
    }
    copies = {
        ".agents/skills/notes": old["notes"],
        ".claude/skills/notes": old["notes"] + RULE,
        ".claude/skills/ours": skill_text("ours"),
    }
    write_files(ann.root, {f"{place}/SKILL.md": text for place, text in copies.items()})
    write_files(ann.root, {"skills-lock.json": json.dumps({"version": 1, "skills": entries})})

    assert ann.outcomes("add") == {"notes": "kept", "ours": "kept", "review": "added"}

    assert [ann.text(name) for name in old] == [old["notes"] + RULE, old["review"]]
    assert all((ann.root / ".claude/skills" / name).is_symlink() for name in (*old, "ours"))
    bob = Teammate(tmp_path / "bob")
    write_files(
        bob.root,
        {
            ".claude/skills/notes/SKILL.md": old["notes"] + RULE,
            ".agents/skills/review/SKILL.md": skill_text("review", "Another thing.\n"),
        },
    )
    assert bob.outcomes("add", "acme/office", status=3) == {"notes": "merged"}
    assert bob.text("notes") == upstream.text("notes") + RULE and "Another thing" in bob.text("review")


def test_a_new_skill_with_the_name_of_the_projects_own_waits(ann, upstream):
    write_files(ann.root, {".agents/skills/vat/SKILL.md": skill_text("vat", "Ours.\n")})
    upstream.commit({"skills/vat/SKILL.md": skill_text("vat")})
    assert "→ skillforge project resolve vat" in ann("project", "update", status=3).out
    assert ann.states(3) == {"vat": "held"}

    ann("resolve", "vat", "--both")

    assert ann.text("vat") == upstream.text("vat") and "Ours." in ann.text("vat-2")


def test_a_plugins_shared_files_and_subagents_are_rebuilt_from_the_lock_alone(upstream, tmp_path):
    """What `notes` is installed as depends on `review`, which has since been removed."""
    host(upstream)
    body = "See [tone](../shared/tone.md) and [review](../review/SKILL.md).\n\nAsk the auditor.\n"
    plugin = {
        ".claude-plugin/plugin.json": '{"name": "office"}',
        "agents/auditor.md": "---\ndescription: Audits.\n---\nAudit.\n",
        "commands/total.md": "Read ${CLAUDE_PLUGIN_ROOT}/skills/shared/tone.md first.\n",
        "skills/shared/tone.md": "Be brief.\n",
    }
    upstream.commit(plugin | {"skills/notes/SKILL.md": skill_text("notes", body)})
    ann, bob = Teammate(tmp_path / "ann"), Teammate(tmp_path / "bob")
    ann("project", "add", "github:acme/office#main")
    ann("project", "remove", "review")
    shutil.copy(ann.lock, bob.lock)

    bob("project", "install")

    assert files_in(bob.root) == files_in(ann.root) and "(../review/SKILL.md)" in bob.text("notes")
    assert (bob.root / ".claude/agents/auditor.md").read_text() == plugin["agents/auditor.md"]
    assert (
        bob.root / (bob.root / ".claude/commands/total.md").read_text().split()[1]
    ).read_text() == "Be brief.\n"
    upstream.commit({"agents": None, "commands": None, "skills/shared/tone.md": "Be kind.\n"})
    assert bob.outcomes("update") == {"notes": "taken"}
    assert os.listdir(bob.root / ".claude") == ["skills"] and b"Be kind.\n" in files_in(bob.root).values()


def test_a_plain_folders_base_is_found_in_the_projects_history(tmp_path):
    ann = Teammate(tmp_path / "ann")
    source = write_files(ann.root / "shared", {"tax/SKILL.md": skill_text("tax")})
    ann("project", "add", source)
    ann.commit()
    replace_in(ann.file("tax"), "step 8", "part 8")
    replace_in(source / "tax/SKILL.md", "step 1", "part 1")

    assert ann.outcomes("update") == {"tax": "merged"}
    assert ann.text("tax").count("part") == 2 and 'source = "./shared"' in ann.lock.read_text()


def test_keeping_both_sides_settles_two_neighbours_in_the_lock(ann, upstream):
    upstream.commit({f"skills/{name}/SKILL.md": skill_text(name) for name in ("tax", "tips")})
    ann("add", "acme/office")
    listed = ann("project", "add", "acme/office", "--list", "--json").json
    assert [one["name"] for one in listed if one["installed"]] == ["notes", "review"]
    for name in ("tax", "tips"):
        ann("project", "add", name, "--branch", name)
    ann.git("merge", "-q", "tax")
    ann.git("merge", "-q", "tips", check=False)
    assert "keep what both sides added" in ann.refuses("project", "status")

    ann.lock.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", ann.lock.read_text()))

    assert ann.states(0) == {} and len(tomllib.loads(ann.lock.read_text())["skill"]) == 4


def test_a_subfolder_is_a_project_once_it_is_named(ann):
    web = write_files(ann.root / "apps/web", {"index.html": "Hi."})
    write_files(Path.home(), {".claude/skills/notes/SKILL.md": skill_text("notes")})
    ann.commit()

    taken = ann.refuses(
        "project", "add", write_files(web.parent / "other", {"notes/SKILL.md": skill_text("notes")})
    )
    assert "taken by the bundle office" in taken and "attach" not in taken
    said = ann("project", "add", "acme/office", "--skill", "notes", "--project", "apps/web").words

    assert f"in {web}," in said and ann.git("status", "--porcelain").count("?? apps/web/") == 3
    (note,) = ann("project", "status", "--project", web / ".agents", "--json").json["notes"]
    assert f"({web}/.agents/skills/notes): Claude Code loads yours" in note["text"]
