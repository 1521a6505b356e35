"""`resolve` with a choice for each conflict, and `proposals approve --edit`."""

import tomllib

from skillforge import Library
from skillforge.core.files import File
from tests.support import web
from tests.support.library import replace_in, skill_text, write_files
from tests.support.proposals import lesson, propose


def test_each_conflict_is_settled_by_its_own_choice_and_shown_first(stocked, upstream, monkeypatch):
    web.hold_twice(stocked, upstream)
    monkeypatch.setenv("EDITOR", "perl -pi -e s/45/50/")
    assert "has 2 conflicts to choose for, and got 1 choice" in stocked.refuses(
        "resolve", "notes", "--choose", "ours"
    )
    assert "Conflict 2 of notes" in stocked.refuses("resolve", "notes", "--choose", "ours,mine")
    declined = stocked("resolve", "notes", "-i", stdin="theirs\nedit\nn\n", status=1)
    assert "Conflict 2 becomes:\n   - Wait 50 seconds." in declined.out and stocked.skills()["notes"]["held"]

    merged = skill_text("notes").replace("step 8", "the last step")
    stocked("resolve", "notes", "-i", stdin="theirs\nedit\ny\n")
    assert stocked.text("notes") == merged.replace("Do step 2", "Repeat step 2").replace("30", "50")
    stocked("revert", "HEAD", status=None)
    stocked("resolve", "notes", "--choose", "both,upstream")
    assert "2. Skip step 2 of notes.\n3. Repeat step 2 of notes.\n4. Do step 3" in stocked.text("notes")
    assert "45" not in stocked.text("notes")
    stocked("revert", "HEAD", status=None)
    stocked("resolve", "notes", "--both")
    assert "- Wait 45 seconds.\n- Wait 60 seconds.\n" in stocked.text("notes")


def test_choices_cover_whole_files_and_the_frontmatter_and_keep_line_endings(stocked, upstream):
    def files(word):
        text = skill_text("notes", description=f"Use {word}.").replace("30", word).replace("\n", "\r\n")
        return {
            "skills/notes/SKILL.md": text,
            "skills/notes/logo.png": f"\0{word}",
            "skills/notes/old.txt": word,
        }

    upstream.commit(files("base"))
    stocked("update")
    write_files(stocked.worktree, files("ours"))
    upstream.commit(files("theirs") | {"skills/notes/old.txt": None})
    stocked("update", status=3)
    assert [one.options for one in Library().held("notes").decisions] == [
        ("ours", "theirs", "edit"),
        ("ours", "theirs", "both", "edit"),
        ("ours", "theirs"),
        ("ours", "theirs"),
    ]
    Library().resolve("notes", ["theirs", lambda text: text.replace("ours", "two"), "ours", "theirs"])
    assert stocked.text("notes") == files("theirs")["skills/notes/SKILL.md"].replace(
        "Wait theirs", "Wait two"
    )
    assert stocked.text("notes", "logo.png") == "\0ours" and not stocked.file("notes", "old.txt").exists()


def test_a_hold_fits_a_screen_however_long_or_many_its_conflicts(stocked, upstream, monkeypatch):
    def text(word, steps):
        code = "".join(f"run --step {n} --mode {word if n == steps[0] else 'base'}\n" for n in range(50))
        parts = "".join(f"## Part {n}\n\n{'Go on. ' * 30}Wait {word} times {n}.\n\n" for n in steps[1:])
        return {"skills/notes/SKILL.md": skill_text("notes", f"```sh\n{code}```\n\n{parts}")}

    monkeypatch.setenv("LINES", "24")
    monkeypatch.setenv("COLUMNS", "80")
    for steps in ([25], list(range(0, 50, 5))):
        upstream.commit(text("base", steps))
        stocked("update")
        write_files(stocked.worktree, text("ours", steps))
        upstream.commit(text("theirs", steps))
        stocked("update", status=3)
        lines = stocked("resolve", "notes", status=3).out.splitlines()
        assert len(lines) <= 24 and max(map(len, lines)) <= 80
        assert f"   upstream: run --step {steps[0]} --mode theirs" in "\n".join(lines)
        if len(steps) > 1:
            assert any("Wait ours times 5." in line for line in lines) and "6 more conflicts" in lines[-4]
            assert "times 45" in stocked("resolve", "notes", "--verbose", status=3).out
        stocked("resolve", "notes", "--theirs")


def test_a_proposal_is_reworded_in_an_editor_with_its_test_and_loses_its_verdicts(stocked, monkeypatch):
    def build(transaction):
        lesson("notes", "Be rude.", verified="doubtful", trial="helps")(transaction)
        transaction.amend(
            {"tests/notes/a.toml": File.of('prompt = "Hi"\nlacks = ["x"]\nlesson = "Be rude."\n')}
        )

    proposal = propose(Library(), build)
    replace_in(stocked.file("notes"), "step 1", "the first step")
    stocked("check")
    monkeypatch.setenv("EDITOR", "perl -pi -e s/.*//")
    assert "is empty" in stocked.refuses("proposals", "approve", proposal, "--edit")
    monkeypatch.setenv("EDITOR", "perl -pi -e s/rude/frank/")
    assert "Approved: Teach notes: be frank" in stocked("proposals", "approve", proposal, "--edit").out
    assert "the first step" in stocked.text("notes") and stocked.text("notes").endswith("\n- Be frank.\n")
    assert tomllib.loads((stocked.worktree / "tests/notes/a.toml").read_text())["lesson"] == "Be frank."
    (change,) = Library().log(limit=1)
    assert (change.verified, change.trial, change.quote) == (None, None, "please always do that")
    assert 'reworded it from "Be rude."' in change.body

    stocked("revert", "HEAD")
    assert "undone" in stocked("proposals", "list", "--all").out
    assert "approved, and then undone" in stocked.refuses("proposals", "approve", proposal)
    stocked.assert_sound()
