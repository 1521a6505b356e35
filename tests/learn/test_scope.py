"""What belongs to one project reaches only that project."""

import shutil
from functools import partial

import pytest

from skillforge import Library, SkillforgeError
from skillforge.features import open_context
from skillforge.learn.project import find_project
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError, MalformedError
from skillforge.learn.reflect.writing import Writer
from skillforge.store.message import Message
from tests.support import hooks
from tests.support.library import Forge, git, skill_text, write_files
from tests.support.reflection import CORRECTION, RULE, reflect, refusal, transcript, update

STEPS = "1. Build the image.\n2. Push it to the registry.\n"


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init", "-q", "shop")
    return tmp_path / "shop"


@pytest.fixture
def blog(tmp_path):
    git(tmp_path, "init", "-q", "blog")
    return tmp_path / "blog"


def learn(folder, kind, text, **fields):
    writer = Writer(Message("", "reflect", actor="reflection"), project=str(folder))
    lesson = Lesson(kind, text, "", **fields)
    return open_context().write(partial(writer.write, lesson=lesson, evidence=None))


def told(folder):
    return Library().context(folder, index=False)


def test_worktrees_and_clones_of_a_local_repository_are_its_project(shop, blog, tmp_path):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", tmp_path / "branch")
    git(tmp_path, "clone", "shop", "second é")
    git(tmp_path, "clone", (tmp_path / "second é").as_uri(), "third")
    git(tmp_path, "clone", "--bare", "branch", "bare.git")
    folders = [tmp_path / name for name in ("shop", "branch", "second é", "third", "bare.git")]

    assert {find_project(folder).name for folder in folders[:4]} == {str(shop)}
    assert not find_project(blog).owns(str(shop))

    git(shop, "remote", "add", "backup", "../bare.git")  # each is now the other's remote
    assert len({find_project(folder).name for folder in folders[:4]}) == 1

    git(shop, "remote", "add", "origin", "git@example.com:acme/shop.git")
    assert find_project(folders[3]).name == "example.com/acme/shop"
    assert find_project(folders[3]).owns(str(shop))


def test_a_projects_rule_stays_out_of_the_shared_skill_and_follows_it(stocked, upstream, shop, blog):
    rule = "Title a draft with [project: NAME] first."
    commit = stocked("teach", "notes", rule, "--project", shop, "--json").json["commit"]

    assert stocked.text("notes") == upstream.text("notes") == Library().read("notes", project=blog)
    assert f"- notes: {rule}\n" in told(shop) and told(blog) == ""
    assert stocked("read", "notes", "--project", shop).out.endswith(f"- {rule}\n")
    assert [Library().show("notes", folder).rules for folder in (shop, blog)] == [[rule], []]
    assert Library().log("notes")[0].commit == commit != Library().log("review")[0].commit
    assert "already has" in stocked.refuses("teach", "notes", rule, "--project", shop)
    assert "secret" in stocked.refuses("teach", "notes", f"Use ghp_{'a1B2c3' * 6}.", "--project", shop)

    upstream.rename("notes", "minutes")
    stocked("update")
    assert f"- minutes: {rule}\n" in told(shop)
    stocked("remove", "minutes")
    assert told(shop) == "" and "1 rule for no skill" in stocked("status").words
    stocked("restore", "minutes")
    assert rule in Library().read("minutes", project=shop)


def test_a_rule_whose_tags_were_mistyped_reaches_no_other_project(stocked, shop, blog):
    lines = [f"- Be brief.\xa0[skill:\xa0notes]\xa0[project:\xa0{shop}]\xa0", f"- Rhyme. [project: {shop}]."]
    write_files(stocked.worktree, {"memory/RULES.md": "\r\n".join(lines)})

    assert told(shop).splitlines()[1:] == ["- notes: Be brief."] and told(blog) == ""


def test_a_rule_of_two_projects_becomes_global_in_one_commit(stocked, upstream, shop, blog):
    learn(shop, "rule", "Never use emoji.", skill="notes")
    before = told(shop)
    commit = learn(blog, "rule", "Don't use emoji.", skill="notes")

    assert "- Don't use emoji." in stocked.text("notes") and told(shop) == told(blog) == ""
    stocked("revert", commit)
    assert (stocked.text("notes"), told(shop), told(blog)) == (upstream.text("notes"), before, "")


def test_a_reverted_rule_goes_alone_and_is_not_learned_again(stocked, shop, tmp_path):
    log = transcript(tmp_path / "day.jsonl", CORRECTION, folder=shop)
    (applied,) = reflect(log, update(scope="project")).applied
    learn(shop, "rule", "Never use emoji.", skill="notes")
    stocked.git("revert", applied.commit)

    assert RULE not in told(shop) and "notes: Never use emoji." in told(shop)
    assert "reverted" in refusal(reflect(log, update(scope="project")))


def test_a_projects_rewording_is_an_exception_until_a_second_project_agrees(stocked, upstream, shop, blog):
    reword = partial(learn, kind="rewording", skill="notes")
    reword(shop, text="45", old="30")
    reword(shop, text="60 seconds", old="30 seconds")
    assert Library().show("notes", shop).rules == ['Wait 60 seconds. (instead of "Wait 30 seconds.")']
    reword(shop, text="90", old="60")
    assert stocked.text("notes") == upstream.text("notes") and "60" not in told(shop).split("\n", 1)[1]

    reword(blog, text="90", old="30")
    assert stocked.text("notes") == upstream.text("notes").replace("30", "90") and told(shop) == ""

    reword(shop, text="", old="- Wait 90 seconds.\n")
    assert 'Ignore this in the skill: "Wait 90 seconds."' in told(shop) and "90" in stocked.text("notes")


@pytest.mark.parametrize("kind", ["competence", "rule"])
def test_a_change_of_mind_replaces_and_forgetting_removes(stocked, shop, blog, kind):
    teach = partial(learn, kind=kind, skill="notes" * (kind == "rule"))
    teach(shop, text="Use tabs.")
    with pytest.raises(MalformedError):
        teach(blog, text="Use spaces.", old="Use tabs.")
    teach(shop, text="Use spaces.", old="Use tabs.")
    assert "spaces" in told(shop) and "tabs" not in told(shop) and told(blog) == ""
    teach(shop, text="", old="Use spaces.")
    assert told(shop) == ""


def test_a_note_becomes_global_and_one_project_can_then_differ(forge, shop, blog):
    learn(shop, "strategies", "Indent with tabs.")
    learn(blog, "facts", "Use tabs.", old="Indent with tabs.", is_global=True)
    assert told(shop) == told(blog) == "## Memory\n- Use tabs.\n"

    learn(shop, "facts", "Use spaces.", old="Use tabs.")
    assert (told(shop), told(blog)) == ("## Memory\n- Use spaces.\n", "## Memory\n- Use tabs.\n")
    learn(shop, "facts", "Use tabs.")
    assert (forge.worktree / "memory/MEMORY.md").read_text() == "- Use tabs.\n"


def test_a_subfolder_is_no_second_project(forge, tmp_path):
    learn(tmp_path / "taxes/2026", "facts", "Keep receipts.")
    learn(tmp_path / "taxes", "facts", "Keep receipts.")
    assert [told(tmp_path / name).count("receipts") for name in ("taxes/2026", "taxes", "x")] == [1, 1, 0]


def test_only_a_person_adds_a_projects_rule_to_a_pinned_skill(stocked, shop):
    stocked("pin", "notes")
    with pytest.raises(SkillforgeError, match="pinned"):
        learn(shop, "rule", RULE, skill="notes")


def test_two_machines_rules_merge_and_tidying_leaves_each_in_its_project(stocked, shop, blog, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Forge(tmp_path / "other")
    for machine in (stocked, other):
        machine("sync", tmp_path / "remote.git")
    stocked("teach", "notes", "Use tabs.", "--project", shop)
    other("teach", "review", "Use tabs.", "--project", blog)
    for machine in (other, stocked):
        machine("sync")
    stocked("consolidate")

    assert [told(folder).splitlines()[1:] for folder in (shop, blog)] == [
        ["- notes: Use tabs."],
        ["- review: Use tabs."],
    ]


def test_a_projects_skill_is_linked_or_offered_only_there(stocked, shop, blog, tmp_path):
    stocked("connect", "claude")
    stocked("new", "deploy", "--description", "Use to ship.", "--body", STEPS, "--project", shop)
    stocked("teach", "deploy", RULE, "--project", shop)
    link, library = tmp_path / "user/.claude/skills/deploy", Library()

    assert RULE in stocked.text("deploy") and not link.exists()
    assert f"({stocked.file('deploy')}): Use to ship." in hooks.context(hooks.Host(cwd=shop).start())
    assert "deploy" not in library.context(blog) + stocked("list").out
    assert [len(library.search("ship", folder)) for folder in (shop, blog)] == [1, 0]
    assert "another project" in stocked.refuses("read", "deploy")

    for folder in (shop, blog):
        stocked("connect", "claude", "--project", folder)
    assert [(folder / ".claude/skills/deploy").exists() for folder in (shop, blog)] == [True, False]
    assert hooks.context(hooks.Host(cwd=shop).start()) == ""

    stocked("edit", "deploy", "--global")
    assert link.exists()
    stocked("edit", "deploy", "--project", blog)
    assert not link.exists() and not (shop / ".claude/skills/deploy").exists()


def test_adopting_neither_shares_a_projects_skill_nor_loses_its_namesake(forge, shop, tmp_path):
    forge("new", "deploy", "--description", "Use to ship.", "--body", STEPS, "--project", shop)
    theirs = write_files(tmp_path / "user/.claude/skills/deploy", {"SKILL.md": skill_text("deploy")})
    assert "left as it is" in forge("connect", "claude", "--adopt", status=3).words
    assert (theirs / "SKILL.md").read_text() == skill_text("deploy")

    shutil.rmtree(theirs)
    write_files(shop, {".claude/skills/deploy/SKILL.md": forge.text("deploy") + "3. Tell the team.\n"})
    forge("connect", "claude", "--project", shop, "--adopt")
    assert "Tell the team" in forge.text("deploy") and Library().show("deploy").project == str(shop)


def test_a_skill_learned_in_two_projects_is_shared(forge, shop, blog):
    create = partial(learn, kind="skill", text=STEPS, description="Use to ship.")
    create(shop, skill="deploy")
    with pytest.raises(LessonRefusedError, match="near-duplicate"):
        create(shop, skill="ship")
    with pytest.raises(MalformedError, match="another project"):
        learn(blog, "rule", RULE, skill="deploy")

    commit = create(blog, skill="ship")
    assert [skill.name for skill in Library().list(blog)] == ["deploy"]
    forge("revert", commit)
    assert Library().list(blog) == []


def test_the_curator_merges_no_skills_of_different_projects(forge, shop):
    learn(shop, "skill", STEPS, skill="deploy", description="Use to ship.")
    files = {"skills/ship/SKILL.md": forge.text("deploy").replace("deploy", "ship")}
    write_files(forge.worktree, files)
    forge.git("add", "-A")
    forge.git("commit", "-m", "Learn ship\n\nOp: reflect\nActor: reflection")

    assert Library().curate().changes == []
