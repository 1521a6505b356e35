from pathlib import Path

from tests.support.library import Forge, Upstream, git, replace_in, skill_text, write_files

RULE = "Always date the notes."
VAT = "# Value added tax\n\nLook up the country's rate, and apply it to each net line.\n\nRound only once.\n"


def states(forge):
    return {name: skill["state"] for name, skill in forge.skills().items()}


def rewrite_notes_as_vat(upstream):
    text = skill_text("vat", VAT, "Use when asked for notes.")
    upstream.commit({"skills/notes": None, "skills/vat/SKILL.md": text})


def test_a_forks_lessons_move_to_the_successor_that_update_names(stocked, upstream):
    lesson = stocked.teach("notes", RULE)
    write_files(stocked.worktree, {"skills/notes/.env": "TOKEN=1\n"})
    rewrite_notes_as_vat(upstream)
    assert "skillforge attach notes office --skill vat" in stocked("update").words
    later = stocked.teach("notes", "Never round twice in one invoice.")
    stocked.teach("vat", "Quote the rate's source.")
    stocked("pin", "notes")
    assert "--skill" in stocked.refuses("attach", "notes", "office")
    assert "already follows" in stocked.refuses("attach", "review", upstream)
    before, tree = stocked.everything(), stocked.git("rev-parse", "HEAD^{tree}")
    stocked("attach", "notes", "office", "--skill", "vat", "--dry-run")
    assert stocked.everything() == before

    stocked("attach", "notes", "office", "--skill", "vat")
    assert states(stocked) == {"review": "vendored", "vat": "fork"}
    assert all(part in stocked.text("vat") for part in (RULE, "twice", "rate's source", "only once"))
    assert stocked.skills()["vat"]["pinned"]
    assert stocked.text("vat", ".env") == "TOKEN=1\n"
    assert lesson[:7] in stocked("why", "vat", "date the notes").out

    stocked("revert", "HEAD")
    assert stocked.git("rev-parse", "HEAD^{tree}") == tree
    stocked("revert", "HEAD")
    for commit, words in ((lesson, RULE), (later, "twice")):
        stocked("revert", commit)
        assert words not in stocked.text("vat")
    assert states(stocked) == {"review": "vendored", "vat": "fork"}


def test_attaching_before_the_update_holds_what_conflicts(stocked, upstream):
    stocked("edit", "notes", "--replace", "30 seconds", "60 seconds")
    rewrite_notes_as_vat(upstream)
    assert "resolve vat" in stocked("attach", "notes", upstream, "--skill", "vat", status=3).words
    assert "60 seconds" in stocked.text("vat")
    assert stocked("resolve", "vat", "--json", status=3).json["other_side"] == "upstream"
    stocked("update")
    stocked("resolve", "vat", "--theirs")
    assert stocked.text("vat") == upstream.text("vat")
    assert sorted(states(stocked)) == ["review", "vat"]


def test_add_offers_to_attach_a_copy_and_its_base_is_found(forge, upstream, tmp_path):
    write_files(tmp_path, {"copy/notes/SKILL.md": upstream.text("notes")})
    forge("import", tmp_path / "copy")
    lesson, own = forge.teach("notes", RULE), forge.text("notes")
    upstream.edit("notes", "step 5", "stage five")
    assert f"`skillforge attach notes {upstream}`" in forge("add", upstream, status=3).words

    other = Forge(tmp_path / "other")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    forge("sync", tmp_path / "remote.git")
    other("sync", tmp_path / "remote.git")
    other.teach("notes", "Name who was there.")
    forge("attach", "notes", upstream)
    assert RULE in forge.text("notes")
    assert "stage five" in forge.text("notes")
    forge("revert", "HEAD")
    assert (forge.text("notes"), states(forge)["notes"]) == (own, "own")
    forge("revert", "HEAD")

    for machine in (forge, other, forge):
        machine("sync")
    assert states(forge) == states(other) == {"notes": "fork", "review": "vendored"}
    forge("revert", lesson)
    upstream.edit("notes", "step 7", "stage seven")
    forge("update")
    assert forge.text("notes") == upstream.text("notes") + "\n## Lessons\n\n- Name who was there.\n"


def test_a_fork_moves_to_another_source_and_back(stocked, upstream, tmp_path):
    stocked.teach("notes", RULE)
    moved = Upstream(tmp_path / "moved", "notes")
    moved.edit("notes", "step 5", "stage five")
    tree = stocked.git("rev-parse", "HEAD:skills")
    stocked("attach", "notes", moved)
    assert stocked.skills()["notes"]["bundle"] == "moved"
    assert all(part in stocked.text("notes") for part in (RULE, "stage five"))
    stocked("revert", "HEAD")
    assert stocked.skills()["notes"]["bundle"] == "office"
    assert stocked.git("rev-parse", "HEAD:skills") == tree


def test_an_adopted_clone_keeps_its_upstream_and_its_edits(forge, tmp_path):
    tax = Upstream(tmp_path / "tax")
    tax.commit({"SKILL.md": skill_text("tax")})
    folder = Path.home() / ".codex/skills"  # which Codex reads, beside the one that gets the links
    git(tmp_path, "clone", "-q", tax, folder / "tax")
    replace_in(folder / "tax/SKILL.md", "step 1", "committed one")
    git(folder / "tax", "commit", "-qam", "Mine")
    replace_in(folder / "tax/SKILL.md", "step 3", "unsaved three")
    write_files(folder, {".system/builtin/SKILL.md": skill_text("builtin")})
    assert "--adopt" in forge("connect", "codex", status=None).words
    forge("connect", "codex", "--adopt", status=None)
    assert [path.name for path in folder.iterdir()] == [".system"]

    replace_in(tax.path / "SKILL.md", "step 7", "stage seven")
    tax.commit()
    forge("update")
    assert states(forge) == {"tax": "fork"}
    served = (Path.home() / ".agents/skills/tax/SKILL.md").read_text()
    assert all(part in served for part in ("committed one", "unsaved three", "stage seven"))


def test_untracked_files_stay_with_a_skill_that_is_attached_and_leave_one_that_is_replaced(stocked, upstream):
    stocked("new", "tax", "--description", "Mine.")
    write_files(stocked.worktree, {"skills/tax/.env": "TOKEN=1\n"})
    upstream.commit({"skills/tax/SKILL.md": skill_text("tax", VAT)})
    stocked("update", status=3)
    stocked("resolve", "tax", "--theirs")
    assert not stocked.file("tax", ".env").exists()
    stocked("revert", "HEAD")
    stocked("attach", "tax", "office")
    assert stocked.text("tax", ".env") == "TOKEN=1\n"
