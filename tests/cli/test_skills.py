import subprocess
import sys
import unicodedata

import pytest
import skills_ref

from tests.support.library import Forge, replace_in, skill_text, write_files

RULE = "Always date the notes."


def test_teaching_a_vendored_skill_forks_it_first(stocked):
    lesson = stocked.teach("notes", RULE, "--why", "Undated notes got lost.")
    assert stocked.git("log", "-2", "--format=%s").splitlines() == [
        "Teach notes: always date the notes",
        "Fork notes from office",
    ]
    assert 'path = "skills/notes"' in (stocked.worktree / "forks/notes.toml").read_text()
    shown = stocked("show", "notes", "--json").json
    assert (shown["state"], shown["bundle"], shown["patchCount"]) == ("fork", "office", 1)
    said = stocked("why", "notes", "DATE  the").out
    assert lesson[:7] in said
    assert "Undated notes got lost." in said
    assert stocked("why", "notes", "step 3", "--json").json[0]["op"] == "vendor"
    assert "already has that rule" in stocked.refuses("teach", "notes", f"- {RULE}")
    assert "already a fork" in stocked("fork", "notes").out


def test_why_sees_through_renumbering_and_names_uncommitted_lines(stocked, upstream):
    lesson = stocked.teach("notes", RULE, "--section", "steps")
    upstream.edit("notes", "8 of notes.\n", "8 of notes.\n9. File them.\n")
    stocked("update")
    assert stocked("why", "notes", RULE, "--json").json[0]["commit"] == lesson
    replace_in(stocked.file("notes"), "step 1", "my step")
    assert "Not yet committed" in stocked("why", "notes", "my step").out
    assert "No line" in stocked.refuses("why", "notes", "absent")


def test_diff_marks_the_changed_words(stocked):
    stocked("edit", "notes", "--replace", "30 seconds", "60 seconds")
    assert "\n-- Wait 30 seconds.\n+- Wait 60 seconds.\n" in stocked("diff", "notes").out
    assert "Wait [-30-]{+60+} seconds." in stocked("diff", "notes", "--words").out
    assert "no changes" in stocked("diff", "review").out


def test_the_editor_changes_only_what_was_edited(forge, tmp_path):
    original = "\ufeff" + skill_text("mine").replace("\n", "\r\n").rstrip()
    forge("import", write_files(tmp_path / "mine", {"SKILL.md": original}))
    assert "no terminal" in forge.refuses("edit", "mine")
    forge.env["EDITOR"] = "sed -i s/30/45/"
    forge("edit", "mine", "-m", "Wait longer")
    assert forge.text("mine") == original.replace("30", "45")
    assert "unchanged" in forge("edit", "mine").out
    forge("edit", "mine", "refs/new.md", "--content", "-", stdin="New.\n")
    assert forge("read", "mine", "refs/new.md").out == "New.\n"
    assert "leads out" in forge("edit", "mine", "../x.md", "--content", "-", stdin="x", status=1).err


@pytest.mark.parametrize(
    "description", ["Month end: close the books", "a --- b # c", "yes", '"Quoted" [x]', "1.10"]
)
def test_a_new_skill_passes_the_reference_validator(forge, description):
    forge("new", "month-end", "--description", description)
    assert skills_ref.validate(forge.file("month-end").parent) == []
    assert skills_ref.read_properties(forge.file("month-end").parent).description == description
    assert forge.skills()["month-end"]["description"] == description


def test_loose_frontmatter_loads_with_its_bytes_unchanged(forge, upstream):
    text = skill_text("close", "Body.\n", "Month end: close the books\nargument-hint: [month] [year]")
    upstream.commit({"skills/close/SKILL.md": text})
    forge("add", upstream)
    assert forge.skills()["close"]["description"] == "Month end: close the books"
    forge.teach("close", RULE)
    assert forge.text("close").startswith(text)


def test_names_in_any_script_are_distinct_and_spellings_are_one(forge):
    names = ["周报整理", "月报整理", "สรุปยอดขาย", "báo-cáo"]
    for name in names:
        forge("new", name, "--description", "A report.")
    decomposed = unicodedata.normalize("NFD", "báo-cáo")
    assert "already a skill" in forge.refuses("new", decomposed, "--description", "Again.")
    forge.teach(decomposed, RULE)
    assert sorted(forge.skills()) == sorted(names)
    assert RULE in forge.text("báo-cáo")


def test_a_locale_that_is_not_utf8_garbles_nothing(forge):
    env, text = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "Đối chiếu → xong"
    assert forge.process("new", "báo-cáo", "--description", text, env=env).returncode == 0
    for command in (["list"], ["show", "báo-cáo"]):
        assert text in forge.process(*command, env=env).stdout.decode()
    assert text in forge.text("báo-cáo")


def test_paths_are_not_names(stocked):
    neighbour = write_files(stocked.worktree / "skills-old", {"keep.txt": "Kept."})
    for command in (
        ["remove", "../skills-old"],
        ["new", "..", "--description", "x"],
        ["agent", "new", "a/b"],
        ["--agent", "a/b", "list"],
        ["restore", "../skills-old"],
        ["log", "../skills-old"],
    ):
        assert "not a valid" in stocked.refuses(*command)
    assert (neighbour / "keep.txt").exists()


def test_an_unknown_skill_suggests_the_nearest(stocked):
    for command in ("show", "read", "path", "fork", "remove", "diff", "log", "pin", "resolve", "edit"):
        assert "Did you mean 'review'?" in stocked.refuses(command, "reveiw")


def test_a_secret_is_never_taught(stocked):
    said = stocked.refuses("teach", "notes", "Use the token ghp_" + "a1B2" * 9)
    assert "secret" in said
    assert "ghp_" not in said
    stocked.teach("notes", "Do not print the .env file in chat.")


def test_text_cannot_steer_the_terminal(forge, upstream):
    upstream.commit({"skills/x/SKILL.md": skill_text("x", "Body \x1b]0;title\x07\n", '"Red \\e[31m \\x9b"')})
    forge("add", upstream)
    for command in (["list"], ["show", "x"], ["why", "x", "Body"], ["list", "--json"]):
        assert not set(forge(*command).out) & set("\x1b\x07\x9b")


def test_remove_and_restore_keep_lessons_and_flags(stocked):
    stocked.teach("notes", RULE)
    stocked("disable", "notes")
    before = stocked.git("rev-parse", "HEAD^{tree}")
    stocked("remove", "notes")
    assert list(stocked.skills()) == ["review"]
    stocked("restore", "notes")
    assert stocked.git("rev-parse", "HEAD^{tree}") == before
    assert "neither removed nor quarantined" in stocked.refuses("restore", "notes")


def test_reading_counts_as_a_use_and_showing_does_not(stocked):
    assert stocked("show", "notes", "--json").json["lastUsedAt"] is None
    assert stocked("read", "notes").out == stocked.text("notes")
    assert stocked("show", "notes", "--json").json["lastUsedAt"]


def test_looking_creates_no_library(forge):
    for command in (["list"], ["status"], ["log"], ["check"], ["bundle", "list"], ["agent", "list"]):
        forge(*command)
    assert "no library" in forge.refuses("teach", "notes", RULE)
    assert not forge.home.exists()


def test_agents_learn_apart_and_keep_their_history_when_removed(stocked):
    stocked.teach("notes", RULE)
    stocked("agent", "new", "work")
    stocked("agent", "new", "twin", "--from", "default")
    work, twin = Forge(stocked.home, "work"), Forge(stocked.home, "twin")
    assert (RULE in work.text("notes"), RULE in twin.text("notes")) == (False, True)
    assert "Did you mean 'work'" in stocked.refuses("--agent", "wrok", "teach", "notes", RULE)

    write_files(work.worktree, {"stray.txt": "Mine."})
    assert "would be lost" in stocked.refuses("agent", "remove", "work")
    write_files(work.worktree, {"stray.txt": None, "memory/MEMORY.md": "- Uncommitted.\n"})
    kept = stocked("agent", "remove", "work", "--json").json["kept_as"]
    assert [agent["name"] for agent in stocked("agent", "list", "--json").json] == ["default", "twin"]
    assert stocked.git("show", f"{kept}:memory/MEMORY.md") == "- Uncommitted."


def test_wrong_usage_exits_with_two(forge):
    for command in (
        ["nonsense"],
        ["teach", "notes"],
        ["revert"],
        ["teach", "notes", "--sektion"],
        ["project"],
    ):
        forge(*command, status=2)


def test_listing_an_unchanged_library_does_not_load_pygit2(stocked):
    stocked("list")
    command = [sys.executable, "-X", "importtime", "-m", "skillforge", "list"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "notes" in listed.stdout
    assert "click" in listed.stderr
    assert "pygit2" not in listed.stderr
