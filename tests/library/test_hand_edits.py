from tests.support.library import replace_in, skill_text, write_files


def test_each_edited_skill_gets_a_commit_and_a_renamed_one_only_one(stocked):
    write_files(stocked.worktree, {"skills/mine/SKILL.md": skill_text("mine")})
    stocked("check")
    start = stocked.head()
    for name in ("notes", "review"):
        replace_in(stocked.file(name), "30 seconds", "60 seconds")
    stocked.file("mine").parent.rename(stocked.file("ours").parent)
    replace_in(stocked.file("ours"), "name: mine", "name: ours")
    write_files(stocked.worktree, {"memory/MEMORY.md": "- Use tabs.\n", "skills/notes/more.md": "More.\n"})
    stocked("check", status=None)
    subjects = stocked.git("log", "--reverse", "--format=%s", f"{start}..").split("\n")
    edited = ["notes", "mine, ours", "review", "memory/MEMORY.md"]
    assert subjects == [f"Save hand edits to {what}" for what in edited]

    stocked("revert", stocked("why", "notes", "60 seconds", "--json").json[0]["commit"])
    assert "30 seconds" in stocked.text("notes") and "60 seconds" in stocked.text("review")
    stocked.assert_sound()
