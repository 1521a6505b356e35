import pytest

from skillforge import SkillforgeError
from skillforge.features import open_context
from skillforge.library import skills
from skillforge.library.revision import Revision
from skillforge.store import claims
from skillforge.store.message import Message
from tests.support.library import replace_in, skill_text, write_files


def lines(start, end):
    return "".join(
        f"- Rule {number:02} says to check item {number:02} with care.\n" for number in range(start, end)
    )


def long_skill(first=(0, 50), second=(50, 100)):
    return skill_text("notes", f"# Notes\n\n## First\n\n{lines(*first)}\n## Second\n\n{lines(*second)}")


def write_automatically(text, name="notes"):
    def build(transaction):
        folder = skills.with_text(Revision.of(transaction).folder(name), text)
        skills.write(transaction, name, folder, Message("Tidy", "curate", actor="curator"))

    open_context().write(build)


@pytest.fixture
def forge(forge, upstream):
    upstream.commit({"skills/notes/SKILL.md": long_skill(), "skills/notes/guide.md": "A guide.\n"})
    forge("add", upstream)
    return forge


def test_small_trims_are_stopped_when_their_total_passes_the_limit(forge):
    for tenth in range(1, 6):
        write_automatically(long_skill(first=(tenth * 10, 50)))
    with pytest.raises(SkillforgeError, match="hollow out"):
        write_automatically(long_skill(first=(0, 0), second=(60, 100)))
    assert lines(50, 100) in forge.text("notes")


def test_trims_that_arrive_unchecked_are_quarantined_back_to_the_last_that_passed(forge):
    for tenth in range(1, 9):
        write_files(
            forge.worktree, {"skills/notes/SKILL.md": long_skill((0, 50 - tenth * 5), (50, 100 - tenth * 5))}
        )
        forge.automatic_commit()
    forge("check", status=3)
    assert forge.text("notes") == long_skill((0, 25), (50, 75))
    assert (forge.worktree / "quarantine/notes/SKILL.md").read_text() == long_skill((0, 10), (50, 60))
    forge("check")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"skills/notes/guide.md": None}, "guide.md is missing"),
        ({"skills/notes/SKILL.md": long_skill().replace("## ", "")}, "lost 2 of its 3 headings"),
        ({"skills/notes/SKILL.md": long_skill((0, 5), (5, 9))}, "SKILL.md shrank"),
    ],
)
def test_the_agents_own_damage_is_found_at_the_next_load(forge, home, change, reason):
    write_files(forge.worktree, change)
    claims.claim(home, "default", change)
    ran = forge("read", "notes", status=3)
    assert (ran.out, reason in ran.err) == (long_skill(), True)
    assert forge.skills()["notes"]["quarantined"]
    assert [dict(forge.trailers(commit))["Op"] for commit in ("HEAD", "HEAD^")] == ["quarantine", "snapshot"]
    assert ("Actor", "agent") in forge.trailers("HEAD^")
    assert forge.text("notes", "guide.md") == "A guide.\n"


def test_a_skill_that_the_agent_deleted_comes_back(forge):
    write_files(forge.worktree, {"skills/notes": None})
    forge.automatic_commit(post_commit=True)
    forge("check", status=3)
    assert forge.text("notes") == long_skill()


def test_what_a_person_removed_is_never_held_against_a_skill(forge, upstream):
    write_files(forge.worktree, {"skills/notes/SKILL.md": skill_text("notes", lines(0, 3))})
    forge("check")
    write_automatically(skill_text("notes", lines(0, 2) + "- A learned rule.\n"))
    upstream.commit({"skills/notes/guide.md": "A better guide.\n"})
    forge("update")
    (forge.home / "cache/default.passed").unlink()
    forge("check")
    assert forge.text("notes", "guide.md") == "A better guide.\n"


def test_an_update_alone_never_quarantines_nor_blocks_later_lessons(forge, upstream):
    write_automatically(long_skill(first=(30, 50)))
    upstream.edit("notes", f"\n## Second\n\n{lines(50, 100)}", "")
    forge("update")
    (forge.home / "cache/default.passed").unlink()
    forge("check")
    write_automatically(forge.text("notes").replace("Rule 40 says", "Rule 40 clearly says"))
    with pytest.raises(SkillforgeError, match="hollow out"):
        write_automatically(forge.text("notes").replace(lines(30, 35), ""))


def test_a_learned_skill_is_measured_against_its_first_version(forge):
    write_files(forge.worktree, {"skills/learned/SKILL.md": skill_text("learned", lines(0, 40))})
    forge.automatic_commit("reflection")
    with pytest.raises(SkillforgeError, match="hollow out"):
        write_automatically(skill_text("learned", lines(0, 10)), "learned")


@pytest.fixture
def quarantined(forge):
    write_files(forge.worktree, {"skills/notes/SKILL.md": long_skill((0, 10), (90, 100))})
    forge.automatic_commit()
    return forge


def test_restore_keeps_upstreams_changes_made_since(quarantined, upstream):
    upstream.edit("notes", "Rule 02", "Law 02")
    quarantined("update", status=3)
    assert quarantined.text("notes") == upstream.text("notes")
    assert "Law 02" not in (quarantined.worktree / "quarantine/notes/SKILL.md").read_text()
    quarantined("restore", "notes")
    assert quarantined.text("notes") == long_skill((0, 10), (90, 100)).replace("Rule 02", "Law 02")
    quarantined("check")
    assert not quarantined.skills()["notes"]["quarantined"]


def test_restore_holds_a_copy_that_conflicts_with_upstream(quarantined, upstream):
    upstream.edit("notes", "Rule 30", "Law 30")
    quarantined("update", status=3)
    quarantined("restore", "notes", status=3)
    assert quarantined.text("notes") == long_skill((0, 10), (90, 100))
    assert quarantined.skills()["notes"]["held"]


def test_a_quarantined_copy_can_be_discarded(quarantined):
    quarantined("check", status=3)
    quarantined("status", status=3)
    quarantined("remove", "notes", "--quarantined")
    quarantined("status")


def test_an_automatic_change_may_not_touch_pinned_skills_or_scripts(forge):
    with pytest.raises(SkillforgeError, match="allowed-tools"):
        write_automatically(long_skill().replace("name: notes\n", "name: notes\nallowed-tools: Bash\n"))
    forge("pin", "notes")
    with pytest.raises(SkillforgeError, match="pinned"):
        write_automatically(long_skill() + "- More.\n")


def test_the_agents_own_edit_to_a_pinned_skill_is_set_aside(forge):
    forge("pin", "notes")
    replace_in(
        forge.file("notes"),
        "Rule 99 says to check item 99 with care.\n",
        "Rule 99 says to check item 99 with care.\n- More.\n",
    )
    forge.automatic_commit()
    assert "pinned" in forge("check", status=3).err
    assert forge.text("notes") == long_skill()
