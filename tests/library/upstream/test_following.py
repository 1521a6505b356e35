"""`contribute` and `why` follow a lesson through a merge."""

import shlex

import pytest

from skillforge import Library
from skillforge.features import open_context
from skillforge.library.history.commits import origins
from tests.support.library import git
from tests.support.scenes import change, second_machine, sync

RULE = "Always date the notes before you file them."
SENTENCE = "Wait 30 seconds, then send the report to the finance team."


def patches(forge, upstream, name="notes", *options):
    """Apply the patches upstream, and return the lines that each changes."""
    found = forge("contribute", name, "-o", "out", *options, "--json").json
    git(upstream.path, "am", *(patch["path"] for patch in found))
    commits = git(upstream.path, "rev-list", "--reverse", f"-{len(found)}", "HEAD").split()
    shown = (git(upstream.path, "show", "--format=", commit).split("\n")[4:] for commit in commits)
    return [[line for line in lines if line.startswith(("+", "-")) and line[1:]] for lines in shown]


def why(text, name="notes"):
    return [origin.commit for origin in Library().why(name, text)]


def test_a_lesson_that_was_reattached_renumbered_and_renamed_is_one_patch(stocked, upstream):
    rule = stocked.teach("notes", RULE, "--section", "Notes")
    step = stocked.teach("notes", "Thank the chair.", "--section", "Steps")
    upstream.edit("notes", "8. Do step 8 of notes.\n", "")
    upstream.edit("notes", "\n## Notes\n\n- Wait 30 seconds.\n", "")
    stocked("update")
    upstream.rename("notes", "minutes")
    stocked("update")
    assert (why("date the", "minutes"), why("8. Thank", "minutes")) == ([rule], [step])
    assert patches(stocked, upstream, "minutes", "--commit", step) == [["+8. Thank the chair."]]
    git(upstream.path, "reset", "--hard", "HEAD^")
    assert patches(stocked, upstream, "minutes") == [[f"+- {RULE}"], ["+8. Thank the chair."]]
    assert upstream.text("minutes") == stocked.text("minutes")


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_a_disputed_edit_is_a_patch_from_upstreams_new_words(stocked, upstream, side):
    edit = change(stocked, "notes", "30 seconds", "60 seconds")
    upstream.edit("notes", "30 seconds", "35 seconds")
    stocked("update", status=3)
    stocked("resolve", "notes", side)
    if side == "--theirs":
        assert "no lesson that upstream lacks" in stocked.refuses("contribute", "notes")
    else:
        assert why("60 seconds") == [edit]
        assert patches(stocked, upstream) == [["-- Wait 35 seconds.", "+- Wait 60 seconds."]]


def test_what_a_person_rewords_or_moves_in_a_resolve_stays_with_its_lesson(stocked, upstream, tmp_path):
    change(stocked, "notes", "30 seconds", "60 seconds")
    rule = stocked.teach("notes", RULE, "--section", "Notes")
    upstream.edit("notes", "30 seconds", "35 seconds")
    stocked("update", status=3)
    moved = RULE.replace("file", "send")
    text = upstream.text("notes").replace("35", "45").replace("## Steps", f"{moved}\n\n## Steps")
    (tmp_path / "result").write_text(text.replace("step 2", "stage two"))
    stocked.env["EDITOR"] = shlex.join(["cp", str(tmp_path / "result")])
    stocked("resolve", "notes", "--edit")
    assert (why("date the notes"), why("45")) == ([rule], [stocked.head()])
    assert patches(stocked, upstream) == [
        ["-- Wait 35 seconds.", "+- Wait 45 seconds."],
        [f"+{moved}"],
        ["-2. Do step 2 of notes.", "+2. Do stage two of notes."],
    ]


def test_each_side_of_a_merge_within_a_line_keeps_its_words(stocked, upstream, tmp_path):
    upstream.edit("notes", "Wait 30 seconds.", f"{SENTENCE} Keep a paper copy.")
    stocked("update")
    other = second_machine(stocked, tmp_path)
    ours, theirs = change(stocked, "notes", "30", "60"), change(other, "notes", "a paper copy", "a copy")
    upstream.edit("notes", "finance", "audit")
    stocked("update")
    vendor = stocked.git("rev-parse", "vendor")
    assert (why("60 seconds"), why("audit team")) == ([ours], [vendor])
    assert f"skillforge revert {ours[:7]}" in stocked("why", "notes", "60 seconds").out
    assert origins(open_context(), "notes")[-1].commit == ours

    sync(stocked, other)
    assert (why("60 seconds"), why("a copy")) == ([ours], [theirs])
    line = "- " + SENTENCE.replace("finance", "audit")
    assert patches(stocked, upstream, "notes", "--commit", theirs) == [
        [f"-{line} Keep a paper copy.", f"+{line} Keep a copy."]
    ]
    git(upstream.path, "reset", "--hard", "HEAD^")
    assert len(patches(stocked, upstream)) == 2 and upstream.text("notes") == stocked.text("notes")


def test_a_lesson_follows_its_section_into_another_file(stocked, upstream):
    steps = upstream.text("notes").partition("## Steps")[2].partition("\n## Notes")[0]
    step = stocked.teach("notes", RULE, "--section", "Steps")
    upstream.edit("notes", f"## Steps{steps}\n", "")
    upstream.commit({"skills/notes/steps.md": f"## Steps{steps}"})
    stocked("update")
    assert why("date the") == [step] and RULE in stocked.text("notes", "steps.md")
    assert patches(stocked, upstream) == [[f"+9. {RULE}"]]


def test_a_lesson_that_gave_way_does_not_return_in_a_later_ones_patch(stocked, upstream):
    change(stocked, "notes", "30 seconds", "60 seconds")
    upstream.edit("notes", "30 seconds", "35 seconds")
    stocked("update", status=3)
    stocked("resolve", "notes", "--theirs")
    change(stocked, "notes", "35 seconds", "90 seconds")
    upstream.edit("notes", "35 seconds", "40 seconds")
    stocked("update", status=3)
    stocked("resolve", "notes", "--ours")
    assert patches(stocked, upstream) == [["-- Wait 40 seconds.", "+- Wait 90 seconds."]]
