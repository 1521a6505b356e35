"""Replacing, dropping and reverting a rule by its words."""

import os
import pty

import pytest

from skillforge.skill.edit import near_heading
from skillforge.skill.rules import one_with, rules_of, with_rule
from tests.support.library import write_files


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("1. A.\n2. Old.\n   - Sub.\n3. C.\n   1. Sub.\n4. D.\n", "", "1. A.\n2. C.\n   1. Sub.\n3. D.\n"),
        ("# T\n\n1. Old.\n1. B.\n", "", "# T\n\n1. B.\n"),
        ("- A.\n  - Old.\n- B.\n", "", "- A.\n- B.\n"),
        ("- A.\n- Old.\n\n# Next\n", "", "- A.\n\n# Next\n"),
        ("A.\n\n## Lessons\n\n- Old.\n", "", "A.\n"),
        ("First. The **old**\none. Last.\n", "", "First. Last.\n"),
        ("First. Old.\n\nNext.\n", "", "First.\n\nNext.\n"),
        ("First. The old one. Last.\n", "New.", "First. New. Last.\n"),
        ("- An old\n  rule.\n  - Sub.\n\n```\nold\n```\n", "New.", "- New.\n  - Sub.\n\n```\nold\n```\n"),
    ],
)
def test_only_the_rule_changes(before, new, after, newline):
    before, after = (f"\ufeff---\nname: old\n---\n{text}".replace("\n", newline) for text in (before, after))
    rules = rules_of(before)
    assert with_rule(before, rules[one_with([rule.text for rule in rules], "old", "it")], new) == after


def test_a_rule_is_replaced_dropped_and_reverted_by_its_words(stocked):
    original = stocked.text("notes")
    stocked("teach", "notes", "Thank the authors.")
    stocked("teach", "review", "Thank the testers.")
    test = stocked.worktree / "tests/notes/thanks.toml"
    write_files(
        test.parent, {test.name: 'lesson = "Thank the authors."\nprompt = "Go."\ncontains = ["Thank"]\n'}
    )
    stocked("check")
    assert "8 rules of notes" in stocked.refuses("teach", "notes", "do step", "--drop")
    assert "No rule of notes" in stocked.refuses("teach", "notes", "New.", "--replace", "")
    assert "Several lessons" in stocked.refuses("revert", "thank")
    assert "not a commit" in stocked.refuses("revert", "abc1234")

    stocked("teach", "notes", "Name the authors.", "--replace", "thank the AUTHORS")
    assert stocked.text("notes").endswith("## Lessons\n\n- Name the authors.\n") and not test.exists()
    assert "name the authors" in stocked("revert", "authors").out
    assert "Thank the authors." in stocked.text("notes") and test.exists()
    stocked("teach", "notes", "authors", "--drop")
    assert stocked.text("notes") == original
    stocked("revert", "thank", "testers")
    assert "No lesson" in stocked.refuses("revert", "testers")


def test_one_project_changes_a_rule_for_itself_alone(stocked):
    original, here = stocked.text("notes"), ("--project", ".")
    stocked("teach", "notes", "Wait 5 seconds.", "--replace", "wait 30", *here)
    stocked("teach", "notes", "Wait 9 seconds.", "--replace", "seconds", *here)
    (rule,) = stocked("show", "notes", "--json").json["rules"]
    assert "Wait 9 seconds." in rule and "Wait 30 seconds." in rule
    stocked("teach", "notes", "wait 9", "--drop", *here)
    stocked("teach", "notes", "step 8", "--drop", *here)
    assert stocked("show", "notes", "--json").json["rules"] == [
        'Ignore this in the skill: "Do step 8 of notes."'
    ]
    assert stocked.text("notes") == original


def test_a_near_miss_section_is_asked_about(stocked):
    text = "# Step 1\n## Common mistakes\n## Notes\n"
    asked = ("note", "Mistakes", "Step 2", "notes", "Tone")
    assert [near_heading(text, one) for one in asked] == ["Notes", "Common mistakes", None, None, None]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")
    stocked.process(
        "teach", "notes", "Be brief.", "--section", "Stpes", stdin=terminal, check=True, timeout=60
    )
    os.close(keyboard)
    os.close(terminal)
    assert "9. Be brief." in stocked.text("notes")
    assert "Did you mean 'Steps'?" in stocked("teach", "notes", "Be kind.", "--section", "Step").err
    assert "## Step\n\n- Be kind." in stocked.text("notes")
