import pytest

from skillforge.skill.sameness import rule_in_text, same_rule


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always run the tests before committing.", "3. Before you commit, make sure to run tests"),
        ("Never push to main on Fridays.", "On Fridays, don’t push to `main`."),
        ("Use pnpm, not npm.", "Always use pnpm instead of npm."),
        ("Retry three times.", "Retry 3 times."),
        ("Don't forget to update the changelog.", "Always update the changelog."),
        ("When a release has breaking changes, list them first.", "Breaking changes go at the top."),
        ("不要直接推送到主分支", "禁止直接推送到主分支。"),
    ],
)
def test_the_same_rule(a, b):
    assert same_rule(a, b) and same_rule(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always squash commits when merging a branch.", "Squash the branch's commits as it lands."),
        ("Deploy the payment service to staging on Mondays.", "Deploy the payment service to QA on Mondays."),
        ("发布之前必须运行所有测试", "发布之前一定要运行所有测试"),
        ("ต้องส่งรายงานให้ผู้จัดการทุกวันศุกร์", "ส่งรายงานถึงผู้จัดการทุกวันศุกร์"),
    ],
)
def test_a_swapped_word_matches_only_loosely(a, b):
    assert same_rule(a, b, loosely=True) and not same_rule(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always run migrations on deploy.", "Never run migrations on deploy."),
        ("Set the request timeout to 30 seconds.", "Set the request timeout to 60 seconds."),
        ("Use pnpm, not npm.", "Use npm, not pnpm."),
        ("Run the tests before you commit.", "Run the tests after you commit."),
        ("Run the tests before you commit.", "Commit before you run the tests."),
        ("List breaking changes first.", "List breaking changes last."),
        ("Write dates as ISO 8601.", "Sign every release tag."),
        ("直接推送到主分支", "不要直接推送到主分支"),
        ("请求失败时最多重试三次", "请求失败时最多重试五次"),
        ("ส่งรายงานให้ลูกค้า", "ห้ามส่งรายงานให้ลูกค้า"),
        ("", ""),
    ],
)
def test_different_rules(a, b):
    assert not same_rule(a, b, loosely=True) and not same_rule(b, a, loosely=True)
    assert not rule_in_text(a, b)


TEXT = """# Releases

Tag the commit. Never
publish a release on a Friday.
Wait 10 minutes for the mirrors.

1. **Always** list breaking changes first
2. Sign the archive
"""


@pytest.mark.parametrize(
    ("rule", "present"),
    [
        ("Put breaking changes at the top.", True),
        ("Do not publish releases on Fridays.", True),
        ("Tag the commit. Sign the archive.", True),
        ("Tag the commit. Email the customers.", False),
        ("Publish releases on Fridays.", False),
        ("Wait 20 minutes for the mirrors.", False),
        ("Sign the archive with GPG.", False),
        ("Sign the commit.", False),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_rule_is_found_in_a_text(rule, present, ending):
    assert rule_in_text(rule, TEXT.replace("\n", ending)) is present
