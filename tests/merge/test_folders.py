import pytest

from skillforge.core.files import EXECUTABLE, SYMLINK, File
from skillforge.merge import merge_folders

SCRIPT = "set -e\nbuild\npush\nverify\n"
API = "## API\n\nEvery call needs a token.\n\n- List the projects first.\n- Page through the results.\n"
LESSON = "- Back off when the server answers 429.\n"
TITLE = "# Tracker\n\nFiles tickets.\n"


def folder(files):
    return {path: File.of(file) if isinstance(file, str) else file for path, file in files.items()}


def merge(base, ours, theirs, **options):
    return merge_folders(folder(base), folder(ours), folder(theirs), **options)


def test_each_sides_own_changes_are_taken():
    result = merge(
        {"a": "1", "b": "2", "c": "3"}, {"a": "x", "b": "2", "c": "3", "d": "4"}, {"a": "1", "b": "y"}
    )
    assert (result.clean, result.files) == (True, folder({"a": "x", "b": "y", "d": "4"}))


@pytest.mark.parametrize("order", [1, -1])
def test_a_rename_takes_the_other_sides_edit_along(order):
    sides = [{"run.sh": SCRIPT + "notify\n"}, {"bin/ship.sh": "#!/bin/sh\n" + SCRIPT}]
    result = merge({"run.sh": SCRIPT}, *sides[::order])
    assert result.files == folder({"bin/ship.sh": "#!/bin/sh\n" + SCRIPT + "notify\n"})
    assert result.review == ["bin/ship.sh: carried changes over from its old name, run.sh"]


def test_the_run_bit_merges_with_an_edit():
    result = merge({"a": SCRIPT}, {"a": File.of(SCRIPT, EXECUTABLE)}, {"a": "other\n"})
    assert result.files == {"a": File.of("other\n", EXECUTABLE)}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "reason"),
    [
        ({"a": "\0x\n\n\n"}, {"a": "\0y\n\n\n"}, {"a": "\0x\n\n\nz"}, "binary"),
        ({"a": "x"}, {"a": "y"}, {}, "they deleted"),
        ({"a": "x"}, {}, {"a": "y"}, "we deleted"),
        ({}, {"a.md": "- x\n"}, {"a.md": "- y\n"}, "both sides added"),
        ({}, {"a": "x"}, {"a/b": "y", "a/c": "z"}, "folder"),
        ({}, {"a/b": "y", "a/c": "z"}, {"a": "x"}, "folder"),
        ({"a": SCRIPT}, {"b": SCRIPT}, {"c": SCRIPT}, "renamed"),
        ({"a": "x"}, {"a": File(b"x", SYMLINK)}, {"a": "y"}, "link"),
        ({"a": "x\n"}, {"a": "y\n"}, {"a": "z\n"}, "same text"),
    ],
)
def test_a_conflict_keeps_ours_and_says_why(base, ours, theirs, reason):
    result = merge(base, ours, theirs)
    assert result.files == folder(ours)
    assert [reason in why for why in result.conflicts.values()] == [True]


def test_markers_are_only_in_the_marked_copy():
    result = merge({"a": "x\n"}, {"a": "y\n"}, {"a": "z\n"})
    assert result.marked == folder({"a": "<<<<<<< ours\ny\n=======\nz\n>>>>>>> theirs\n"})


def test_line_endings_alone_do_not_stop_a_deletion():
    result = merge({"a": "x\n"}, {"a": "x\r\n"}, {})
    assert (result.clean, result.files) == (True, {})


@pytest.mark.parametrize("left_behind", ["", "\n## API\n\nSee references/api.md.\n"])
def test_a_lesson_follows_its_section_into_another_file(left_behind):
    moved = API.replace("## API", "# The API")
    theirs = {"SKILL.md": TITLE + left_behind, "references/api.md": moved}
    result = merge({"SKILL.md": f"{TITLE}\n{API}"}, {"SKILL.md": f"{TITLE}\n{API}{LESSON}"}, theirs)
    assert result.files == folder(theirs | {"references/api.md": moved + LESSON})
    assert result.review == ["references/api.md: re-attached changes to 'API', moved here from SKILL.md"]


def test_reverting_an_update_keeps_a_heading_that_a_lesson_stands_under():
    updated = f"{TITLE}\n{API}"
    result = merge({"a.md": updated}, {"a.md": updated + LESSON}, {"a.md": TITLE}, reverting=True)
    assert result.files == folder({"a.md": f"{TITLE}\n## API\n\n{LESSON}"})
