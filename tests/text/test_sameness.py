import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge.skill.edit import has_rule
from skillforge.text.markdown import read_blocks
from skillforge.text.sameness import is_same, resembles, says_all


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Always run the tests.", "run  tests"),
        ("Never push to `main`.", "Don’t push to `main`"),
        ("It cannot read scans.", "It can't read scans!"),
        ("**NEVER** log passwords.", "Please do not log passwords."),
        ("SIGN THE FORM.", "Sign the form."),
        ("Réserve la salle.", "Re\u0301serve la salle"),
        ("不要直接推送到主分支", "不要直接推送到主分支。"),
    ],
)
def test_the_same_words_say_the_same(one, other):
    assert is_same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Run lint, then run the tests.", "Run the tests, then run lint."),
        ("Copy staging to production.", "Copy production to staging."),
        ("Copy it to staging.", "Copy it from staging."),
        ("Use the internal address.", "Use the international address."),
        ("Remove the branch.", "Delete the branch."),
        ("Delete the backup.", "Delete the backups."),
        ("Send it on Tuesday.", "Send it on Wednesday."),
        ("Use pnpm for web and npm for api.", "Use npm for web and pnpm for api."),
        ("Never push.", "Never push to main."),
        ("Do not always rebase.", "Do not rebase."),
        ("You must sign it.", "You should sign it."),
        ("Merge if all checks pass.", "Merge if any checks pass."),
        ("Use `any` type.", "Use any type."),
        ("Keep it < 5 MB.", "Keep it > 5 MB."),
        ("Keep it under 5 MB.", "Keep it under 5 Mb."),
        ("Allow 10² tries.", "Allow 102 tries."),
        ("Wait 1.5 seconds.", "Wait 15 seconds."),
        ("Pass -f to it.", "Pass -F to it."),
        ("Write it in C.", "Write it in C++."),
        ("Run `rm -r the b`.", "Run `rm -r b`."),
        ("Skip *test* files.", "Skip test files."),
        ("Say please to the customer.", "Say to the customer."),
        ("Use plan A today.", "Use plan today."),
        ("Deploy on Fridays?", "Deploy on Fridays."),
        ("No, deploy it.", "No deploy it."),
        ("~~Use yarn.~~", "Use yarn."),
        ("Run cleanup in .", "Run cleanup in .."),
        ("Only admins may deploy.", "Admins may only deploy."),
        ("Copia a producción.", "Copia producción."),
        ("Schalte das Licht an.", "Schalte das Licht."),
        ("请求失败时最多重试三次", "请求失败时最多重试五次"),
        ("ส่งรายงานให้ลูกค้า", "ห้ามส่งรายงานให้ลูกค้า"),
    ],
)
def test_a_small_difference_says_something_else(one, other):
    assert not is_same(one, other)
    assert not has_rule(one, other) and not has_rule(other, one)
    assert not says_all(one, [one, other]) and not says_all(other, [one, other])


def test_a_sentence_stays_after_the_one_that_it_leans_on():
    assert not says_all("Build it. Test it. Then push.", ["Build it. Then push.", "Build it. Test it."])


def test_a_rewording_resembles_and_another_subject_does_not():
    assert resembles(
        "Always squash commits when merging a branch.", "Squash the branch's commits as it lands."
    )
    assert resembles("发布之前必须运行所有测试", "发布之前一定要运行所有测试")
    assert not resembles("Write dates as ISO 8601.", "Write to the customer about every release tag.")


TEXT = """---
name: releases
---
# Releases

Tag the commit. Never
publish a release on a Friday.

Send the report on Tuesday, and the invoice on Wednesday.

If it is a test, stop early. Delete the data.

## Steps

1. **Always** list breaking changes first
2. Sign the archive
   - Use ink.

```
Wipe the disk.
```

Never:

- Push to main.

## Frontend

- Use tabs.
"""


@pytest.mark.parametrize(
    ("rule", "section", "is_there"),
    [
        ("List breaking changes first.", None, True),
        ("Do not publish a release on a Friday.", None, True),
        ("Use tabs.", "frontend", True),
        ("Use tabs.", "Backend", False),
        ("Publish a release on a Friday.", None, False),
        ("Never publish a release on a Friday. Tag the commit.", None, False),
        ("Send the report on Wednesday.", None, False),
        ("Delete the data.", None, False),
        ("Use ink.", None, False),
        ("Wipe the disk.", None, False),
        ("Push to main.", None, False),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_text_has_a_rule_only_where_nothing_limits_it(rule, section, is_there, ending):
    assert has_rule(TEXT.replace("\n", ending), rule, section) is is_there


PIECES = [
    "# a",
    "- b",
    "  - c",
    "1. d",
    "",
    " ",
    "e:",
    "===",
    "```",
    "```md",
    "  ```",
    "    f",
    "> g",
    "\x0c",
    "-",
]


@settings(derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, "|h|\n|-|"]), max_size=12), st.sampled_from(["\n", "\r\n", "\r"]))
def test_the_blocks_joined_again_are_the_text(pieces, newline):
    text = newline.join(pieces)
    for by_line in (False, True):
        blocks = read_blocks(text, by_line)
        assert "".join(block.gap + block.marker + block.body for block in blocks).rstrip() == text.rstrip()
        assert all(text[block.start : block.end] == block.marker + block.body for block in blocks)


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["# a", "### b #", "- c:", "* **d** | e", "- `f`", "- 1. g", "", " "])))
def test_bare_bullets_are_read_as_the_parser_reads_them(pieces):
    text = "\n".join(pieces) + "\n"
    assert read_blocks(text) == read_blocks(f"{text}\n> Only the parser reads a quotation.")[:-1]
