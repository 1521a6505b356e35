import pytest

from skillforge import Library
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.features import open_context
from skillforge.library import skills
from skillforge.library.proposals import Queue, QueueFullError, submit, submit_instructions
from skillforge.library.workspace import mirror_file
from skillforge.store.message import Message
from tests.support.library import Forge, git, replace_in, skill_text, write_files
from tests.support.proposals import Clock, learned, lesson, propose, rewording

DAY = 86400


@pytest.fixture
def library(stocked):
    return Library(clock=Clock())


@pytest.fixture
def agents_md(tmp_path):
    return (
        write_files(tmp_path / "my café", {"AGENTS.md": "# App\n\n## Lessons\n\n- Use tabs.\n"}) / "AGENTS.md"
    )


def states(forge):
    return {found["id"]: found["state"] for found in forge("proposals", "list", "--all", "--json").json}


def test_a_proposal_changes_nothing_until_it_is_approved(stocked, library):
    before = stocked.head()
    proposal = propose(library, lesson("notes", "Always date the notes."))
    branch = stocked.git("rev-parse", f"proposal/default/{proposal}")
    assert stocked.head() == before
    assert "1 proposal to review" in stocked("status").words
    shown = stocked("proposals", "show", proposal[:6]).words
    assert '"please always do that"' in shown and "+- Always date the notes." in shown

    stocked("proposals", "approve", proposal, "--dry-run")
    assert stocked.head() == before
    stocked("proposals", "approve", proposal)
    assert "Always date the notes." in stocked.text("notes")
    assert ("Op", "fork") in stocked.trailers("HEAD~")
    assert {("Actor", "reflection"), ("Run", "r1"), ("Proposal", proposal)} <= set(stocked.trailers())
    assert "> please always do that" in stocked.git("log", "-1", "--format=%b")
    assert stocked.git("rev-parse", f"proposal/default/{proposal}") == branch
    assert stocked("proposals", "list", "--json").json == []
    assert "it was approved" in stocked.refuses("proposals", "approve", proposal)

    stocked("revert", "HEAD")
    assert stocked.skills()["notes"]["state"] == "vendored"
    stocked.assert_sound()


def test_autonomy_decides_for_each_agent(stocked, library):
    stocked("agent", "new", "trusted")
    stocked("config", "set", "autonomy", "review")
    stocked("--agent", "trusted", "config", "set", "autonomy", "auto")
    assert submit(library._context, lesson("notes", "Be brief.")).proposal
    assert submit(open_context(agent="trusted"), lesson("notes", "Be brief.")).commit
    assert "Be brief." not in stocked.text("notes")
    assert "Be brief." in Forge(stocked.home, "trusted").text("notes")


def test_rivals_a_damaged_proposal_and_a_flood(stocked, library):
    first = propose(library, rewording("notes", "30 seconds", "45 seconds"))
    rival = propose(library, rewording("notes", "30 seconds", "60 seconds"))
    nearby = propose(
        library, rewording("notes", "- Wait 30 seconds.\n", "- Wait 30 seconds.\n- Then save.\n")
    )
    damaged = propose(library, lesson("review", "Read the tests first."))
    stocked.git("update-ref", f"refs/heads/proposal/default/{damaged}", stocked.git("rev-parse", "vendor~"))
    stocked("proposals", "approve", first)
    assert states(stocked) == {first: "approved", rival: "stale", nearby: "open", damaged: "damaged"}

    stocked("config", "set", "proposals.max_open", "5")
    refused = 0
    for number in range(20):
        try:
            propose(library, lesson("review", f"Check item {number}."))
        except QueueFullError:
            refused += 1
    assert (len(library.proposals()), refused) == (5, 18)
    assert "the queue is full" in stocked("status").words

    assert "is stale" in stocked.refuses("proposals", "approve", rival)
    assert "is damaged" in stocked.refuses("proposals", "approve", damaged)
    stocked("proposals", "reject", damaged)
    stocked("proposals", "approve", nearby)
    assert "- Wait 45 seconds.\n- Then save.\n" in stocked.text("notes")


@pytest.mark.parametrize(
    "damage", ["garbage", "empty", "no commit", "no tree", "no file", "torn file", "unrelated"]
)
def test_a_damaged_proposal_is_listed_and_can_be_rejected(stocked, library, damage):
    sound = propose(library, lesson("review", "Read the tests first."))
    proposal = propose(library, lesson("notes", "Be brief."))
    branch, repository = f"proposal/default/{proposal}", stocked.home / "library.git"
    parts = {"no commit": "", "no tree": "^{tree}"}
    name = stocked.git("rev-parse", branch + parts.get(damage, ":skills/notes/SKILL.md"))
    stored = repository / "objects" / name[:2] / name[2:]
    if damage in ("garbage", "empty"):
        (repository / "refs/heads" / branch).write_text("" if damage == "empty" else "not a commit\n")
    elif damage == "unrelated":
        stocked.git("branch", "-f", branch, stocked.git("commit-tree", "-m", "Stray", "HEAD^{tree}"))
    else:
        stored.unlink()
        if damage == "torn file":
            stored.write_bytes(b"torn")

    assert states(stocked) == {sound: "open", proposal: "damaged"}
    assert "damaged" in stocked("proposals", "show", proposal).words
    assert "is damaged" in stocked("proposals", "approve", proposal, status=1).words
    stocked("proposals", "reject", proposal)
    stocked("proposals", "approve", sound)
    assert stocked("proposals", "list", "--json").json == []
    propose(Library(), lesson("review", "Then read the code."))
    stocked.git("repack", "-adq")


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"bundles/office.toml": ""}, "which no proposal may"),
        ({"skills/notes/run.sh": "#!/bin/sh\n"}, "Only a person may change what notes can run"),
        ({"skills/notes/SKILL.md": skill_text("notes", "Gone.\n") + "x"}, "hollow out"),
        ({"memory/MEMORY.md": "- The key is ghp_" + "aB3d" * 9 + "\n"}, "secret"),
    ],
)
def test_a_branch_from_elsewhere_passes_the_automatic_checks_whatever_it_claims(
    stocked, tmp_path, files, problem
):
    stocked.git("worktree", "add", "-q", "-b", "proposal/default/by-hand", tmp_path / "side")
    git(write_files(tmp_path / "side", files), "add", "-A")
    git(tmp_path / "side", "commit", "-q", "--no-verify", "-m", "Improve\n\nOp: edit\nActor: human")
    assert problem in stocked.refuses("proposals", "approve", "by-hand")


def test_approval_keeps_what_upstream_and_a_person_changed_meanwhile(stocked, library, upstream):
    proposal = propose(library, lesson("notes", "Be brief."))
    upstream.edit("notes", "step 2", "the second step")
    upstream.rename("notes", "minutes")
    stocked("update")
    replace_in(stocked.file("minutes"), "step 7", "the seventh step")
    stocked("proposals", "approve", proposal)
    assert all(part in stocked.text("minutes") for part in ("second step", "seventh step", "Be brief."))
    assert "notes" not in stocked.skills()


def test_forking_rewrites_paths_but_the_diff_shows_only_the_lesson(forge, upstream):
    upstream.edit("notes", "Wait 30 seconds", "Read skills/notes/style.md")
    forge("add", upstream)
    proposal = propose(Library(), lesson("notes", "Be brief."))
    assert "-- Read" not in forge("proposals", "show", proposal).out
    forge("proposals", "approve", proposal)
    assert "- Read style.md" in forge.text("notes")


@pytest.mark.parametrize(
    ("command", "problem"),
    [(["pin"], "pinned"), (["remove"], "has been removed"), (["teach", "Be brief."], "already has")],
)
def test_a_proposal_goes_stale(stocked, library, command, problem):
    proposal = propose(library, lesson("notes", "Be brief."))
    stocked(command[0], "notes", *command[1:])
    assert states(stocked) == {proposal: "stale"}
    assert problem in stocked.refuses("proposals", "approve", proposal)


def test_several_commits_are_one_proposal_and_a_removal_loses_no_later_edit(stocked, library):
    def fold(transaction):
        message = Message("Fold old into new", "curate", actor="curator")
        skills.create(transaction, "new", skills.new_folder("new", "Use when new.", "Both."), message)
        skills.remove(transaction, "old", message)

    stocked("new", "old", "--description", "Use when old.")
    proposal = propose(library, fold)
    later = stocked.teach("old", "Keep this.")
    assert "is stale" in stocked.refuses("proposals", "approve", proposal)
    stocked("revert", later)
    stocked("proposals", "approve", proposal)
    assert set(stocked.skills()) == {"new", "notes", "review"}
    stocked("revert", "HEAD")
    assert set(stocked.skills()) == {"old", "notes", "review"}


def test_two_proposals_may_each_begin_the_memory(stocked, library):
    def fact(text):
        changes = {"memory/MEMORY.md": File.of(f"# Memory\n\n- {text}\n")}
        return lambda transaction: transaction.commit(changes, learned(text))

    for proposal in [
        propose(library, fact(text)) for text in ("April starts the year.", "Prices are in euros.")
    ]:
        library.approve(proposal)
    memory = (stocked.worktree / "memory/MEMORY.md").read_text()
    assert [memory.count(part) for part in ("# Memory", "April", "euros")] == [1, 1, 1]


def test_approval_keeps_to_a_memos_size_and_makes_no_second_skill(stocked, library):
    def strategy(word):
        changes = {"memory/STRATEGIES.md": File.of(f"- {word * 500}\n")}
        return lambda transaction: transaction.commit(changes, learned())

    def skill(name):
        folder = {
            "SKILL.md": File.of(skill_text("resize-images").replace("name: resize-images", f"name: {name}"))
        }
        return lambda transaction: skills.create(transaction, name, folder, learned())

    for first, second, problem in (
        (strategy("plan "), strategy("test "), "4,000 characters"),
        (skill("resize-images"), skill("batch-resizing"), "is the same skill"),
    ):
        first, second = propose(library, first), propose(library, second)
        library.approve(first)
        assert problem in stocked.refuses("proposals", "approve", second)


def test_a_twin_is_not_filed_and_a_rejected_change_does_not_come_back(stocked, library):
    proposal = propose(library, lesson("notes", "Be brief."))
    stocked.teach("notes", "Use plain words.")
    with pytest.raises(SkillforgeError, match=f"already waits as proposal {proposal}"):
        propose(library, lesson("notes", "be  brief"))
    stocked("proposals", "reject", proposal, "--why", "Too vague.")
    assert stocked.git("diff", "HEAD~", "HEAD") == ""
    (stocked.home / "state.db").unlink(missing_ok=True)
    with pytest.raises(SkillforgeError, match="was rejected"):
        submit(library._context, lesson("notes", "Be brief."))
    assert ("skills/notes/SKILL.md", "Be brief.") in Queue(library._context).rejected()[0].change.lines("+")

    assert "--reopen" in stocked.refuses("proposals", "approve", proposal)
    stocked("proposals", "approve", "--reopen", proposal)
    assert "Be brief." in stocked.text("notes")
    assert Queue(library._context).rejected() == []


def test_an_expired_proposal_makes_room_and_may_be_proposed_again(stocked, library):
    stocked("config", "set", "proposals.max_open", "1")
    old = propose(library, lesson("notes", "Be brief."))
    library._context.clock.now += 29 * DAY
    with pytest.raises(QueueFullError):
        propose(library, lesson("notes", "Be kind."))
    library._context.clock.now += 2 * DAY
    new = propose(library, lesson("notes", "Be brief."))
    assert states(stocked) == {old: "expired", new: "open"}


def test_the_trailer_closes_it_in_any_copy_of_the_library(stocked, library, tmp_path):
    closed, waiting = (propose(library, lesson("notes", rule)) for rule in ("Be brief.", "Be kind."))
    library.reject(closed)
    git(tmp_path, "clone", "-q", "--bare", stocked.home / "library.git", "other/library.git")
    assert states(Forge(tmp_path / "other")) == {closed: "rejected", waiting: "open"}


@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\ufeff" + text).replace("\n", "\r\n").encode()])
def test_instructions_wait_and_are_merged_into_the_file_as_it_is_by_then(stocked, library, agents_md, saved):
    text = agents_md.read_text()
    agents_md.write_bytes(saved(text))
    proposal = submit_instructions(
        library._context, agents_md, ["Use tabs.", "Never push on Friday."], learned()
    ).proposal
    assert agents_md.read_bytes() == saved(text)
    assert library.proposal(proposal).files == [str(agents_md)]
    edited = text.replace("# App", "# App\n\nMine.")
    agents_md.write_bytes(saved(edited))
    stocked("proposals", "approve", proposal)
    assert agents_md.read_bytes() == saved(f"{edited}- Never push on Friday.\n")
    stocked("revert", "HEAD")
    assert agents_md.read_bytes() == saved(edited)


def test_an_edit_to_the_real_file_makes_a_proposal_stale(stocked, library, agents_md):
    path, text = mirror_file(library._context, agents_md)
    changes = {path: File.of(text.replace("tabs", "spaces"))}
    proposal = submit(library._context, lambda transaction: transaction.commit(changes, learned())).proposal
    replace_in(agents_md, "tabs", "gofmt")
    assert states(stocked) == {proposal: "stale"}
    assert "is stale" in stocked.refuses("proposals", "approve", proposal)
    assert "gofmt" in agents_md.read_text()


def test_the_hold_on_instructions_is_lifted_only_by_name(stocked, library, agents_md):
    stocked("agent", "new", "trusted")
    stocked("config", "set", "instructions.auto_apply_for", "trusted,*")
    assert submit_instructions(library._context, agents_md, ["Use uv."], learned()).proposal
    assert submit_instructions(open_context(agent="trusted"), agents_md, ["Use ruff."], learned()).commit
    assert agents_md.read_text().endswith("- Use tabs.\n- Use ruff.\n")
    stocked("config", "set", "autonomy", "review")
    assert submit_instructions(open_context(agent="trusted"), agents_md, ["Use mypy."], learned()).proposal


@pytest.mark.parametrize("rule", ["use tabs", " - ", "Log in with ghp_" + "aB3d" * 9])
def test_a_known_empty_or_secret_instruction_is_refused(library, agents_md, rule):
    with pytest.raises(SkillforgeError, match=r"already says|empty|secret"):
        submit_instructions(library._context, agents_md, [rule], learned())
    assert library.proposals() == []


def test_a_dry_run_files_nothing(stocked, library, agents_md):
    before = stocked.everything()
    assert submit(library._context, lesson("notes", "Be brief."), dry_run=True, review=True).proposal
    assert submit_instructions(library._context, agents_md, ["Use uv."], learned(), dry_run=True).proposal
    assert stocked.everything() == before


def test_a_wrong_id_or_no_library_is_a_clear_error(forge):
    assert forge("proposals", "list", "--json").json == []
    assert "no library" in forge.refuses("proposals", "reject", "abc")
    forge("new", "notes", "--description", "Use for notes.")
    propose(Library(), lesson("notes", "Be brief."))
    for typed in ("", "../../agent/default", "zzz"):
        assert "There is no proposal" in forge.refuses("proposals", "approve", typed)
