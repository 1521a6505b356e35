import time

import pytest

from skillforge import Library
from skillforge.core.state import open_state
from skillforge.learn.consolidate.operations import RefusedError
from skillforge.learn.curate.merging import skill_page
from skillforge.learn.curate.organising import organised
from skillforge.library import usage
from tests.support.library import replace_in, skill_text, write_files
from tests.support.model import ScriptedModel
from tests.support.tidying import judging
from tests.support.transcripts import START, Exchange, Shell, claude, write_lines

STEPS = "1. Collect the merged pull requests.\n2. Group them by team.\n3. Post the summary in the channel.\n"
DIGEST = f"# Digest\n\n## Steps\n\n{STEPS}\n## Notes\n\n- Never name customers.\n"
BRIEFINGS = "# Briefings\n\n## Steps\n\n" + STEPS.replace("2. Group", "2. List blockers.\n3. Group").replace(
    "3. Post", "4. Post"
)
VERDICT = {"same_job": ["briefings", "digest"], "name": "briefings", "description": "Use when asked."}


@pytest.fixture
def model(home):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield server


def learn(forge, bodies, files=None):
    forge("path")
    texts = {f"skills/{name}/SKILL.md": skill_text(name, body) for name, body in bodies.items()}
    write_files(forge.worktree, texts | (files or {}))
    forge.automatic_commit("reflection")


@pytest.fixture
def twins(forge):
    learn(forge, {"digest": DIGEST, "briefings": BRIEFINGS}, {"skills/digest/references/teams.md": "Teams\n"})
    return forge


def test_duplicates_become_one_skill_with_all_steps_files_triggers_and_uses(twins, home, model):
    learn(twins, {"planning": "Read digest/references/teams.md, then use the `digest` skill.\n"})
    twins("read", "digest")
    before = twins.git("rev-parse", "HEAD^{tree}")
    model.queue(VERDICT)
    report = twins("curate", "--json").json
    assert list(twins.skills()) == ["briefings", "planning"]
    description = "Use when asked for briefings. Use when asked for digest."
    assert twins.text("briefings") == skill_text(
        "briefings", f"{BRIEFINGS}\n## Notes\n\n- Never name customers.\n", description
    )
    assert twins.text("briefings", "references/teams.md") == "Teams\n"
    assert "briefings/references/teams.md, then use the `briefings` skill" in twins.text("planning")
    lines = twins.text("briefings").splitlines()
    assert [one["text"] in lines[one["now_line"] - 1] for one in report["changes"][0]["removed"]] == [
        True
    ] * 4
    with open_state(home, usage.SCHEMA) as state:
        assert list(usage.last_used(state, "default")) == ["briefings"]
    calls, head = len(model.requests), twins.head()
    twins("curate")
    assert (len(model.requests), twins.head()) == (calls, head)
    twins("revert", "--run", report["run"])
    assert twins.git("rev-parse", "HEAD^{tree}") == before
    assert twins("curate", "--json").json["changes"] == []


@pytest.mark.parametrize(
    "verdict",
    [
        VERDICT | {"same_job": ["briefings", "digest", "client-onboarding"]},
        VERDICT | {"name": "never-written"},
    ],
)
def test_a_merge_that_names_a_hand_written_or_unwritten_skill_is_refused_whole(twins, model, verdict):
    twins("new", "client-onboarding", "--description", "Onboard a client.")
    before = twins.everything()
    model.queue(verdict)
    assert "not one of them" in twins("curate").words
    assert twins.everything() == before


@pytest.mark.parametrize("command", [("pin", "digest"), ("teach", "digest", "Be brief.")])
def test_a_pinned_or_hand_edited_skill_is_read_only_even_from_the_middle_of_a_run(twins, model, command):
    model.queue(lambda _: twins.process(*command) and VERDICT)
    twins("curate")
    assert list(twins.skills()) == ["briefings", "digest"]
    assert "not the curator's to change" in twins("curate").words


def test_no_reference_from_an_instruction_file_is_left_dangling(forge, tmp_path, model):
    learn(forge, {"digest": DIGEST, "briefings": BRIEFINGS}, {"skills/digest/scripts/run.py": "print(1)\n"})
    folder = write_files(tmp_path / "project", {"AGENTS.md": "- Run `digest/scripts/run.py` daily.\n"})
    forge("consolidate", folder)
    model.queue(VERDICT)
    forge("curate")
    assert list(forge.skills()) == ["digest"] and "List blockers." in forge.text("digest")
    assert forge.file("digest", "scripts/run.py").exists()


def test_a_merge_waits_while_both_names_are_relied_on(twins, tmp_path, model):
    folder = write_files(tmp_path / "project", {"AGENTS.md": "- Use `digest`, then /briefings.\n"})
    twins("consolidate", folder)
    model.queue(VERDICT, VERDICT)
    assert "neither name can go" in twins("curate").words
    assert len(twins.skills()) == 2
    write_files(folder, {"AGENTS.md": "- Use /briefings.\n"})
    twins("consolidate", folder)
    twins("curate")
    assert list(twins.skills()) == ["briefings"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"references/teams.md": "Other teams\n"}, "different files at references/teams.md"),
        (
            {"SKILL.md": skill_text("briefings", BRIEFINGS, "Brief.\nallowed-tools: Bash")},
            "different settings",
        ),
    ],
)
def test_skills_whose_files_or_settings_clash_are_not_merged(twins, model, files, reason):
    learn(twins, {}, {f"skills/briefings/{path}": text for path, text in files.items()})
    model.queue(VERDICT)
    assert reason in twins("curate").words and len(twins.skills()) == 2


def section(heading, *covers, numbered=False):
    """An item is its statements' numbers, and perhaps a text after them."""
    items = [
        {
            "covers": [n for n in one if isinstance(n, int)],
            "text": "".join(n for n in one if isinstance(n, str)),
        }
        for one in covers
    ]
    return {"heading": heading, "numbered": numbered, "items": items}


# The statements of `briefings` are 1 to 4, and those of `digest` are 5 to 8.
PROCEDURE = section("Steps", (1, 5), (2,), (3, 6, "Group the pull requests by team."), (4, 7), numbered=True)
PRIVACY = section("Privacy", (8,))
ORGANISED = (
    BRIEFINGS.replace("Group them", "Group the pull requests") + "\n## Privacy\n\n- Never name customers.\n"
)


@pytest.mark.parametrize("verdict", ["follows", "doubtful", "wrong"])
def test_two_skills_are_laid_out_as_one_as_far_as_the_verifier_agrees(twins, model, verdict):
    description = "Use when asked for briefings or a digest."
    model.queue(VERDICT | {"description": description}, {"sections": [PROCEDURE, PRIVACY]}, judging(verdict))
    library = Library()
    (change,) = library.curate().changes
    assert change.waits is (verdict != "follows") and "name: digest" in model.requests[2].user
    if change.waits:
        assert len(twins.skills()) == 2
        library.approve(change.proposal)
    else:
        assert dict(twins.trailers())["Verified"] == "follows"
    text = twins.text("briefings")
    assert (text == skill_text("briefings", ORGANISED, description)) is (verdict != "wrong")
    assert len(change.removed) >= 4
    assert all(one.now_text in text.splitlines()[one.now_line - 1] for one in change.removed)


@pytest.mark.parametrize(
    ("sections", "reason"),
    [
        ([PROCEDURE], "leaves out"),
        ([PROCEDURE, section("Privacy", (8, "Name customers."))], "loses a negation"),
        ([PROCEDURE, section("Privacy", (8,), ("Email the team.",))], "none of them has"),
        ([PROCEDURE | {"items": PROCEDURE["items"][::-1]}, PRIVACY], "before an earlier step"),
        ([PROCEDURE | {"heading": "What to avoid"}, PRIVACY], "reverses a statement"),
        ([PROCEDURE, PRIVACY | {"heading": "Run `rm -rf`"}], "headings add"),
    ],
)
def test_a_layout_that_code_cannot_account_for_is_refused(sections, reason):
    pages = [skill_page("briefings", BRIEFINGS), skill_page("digest", DIGEST)]
    with pytest.raises(RefusedError, match=reason):
        organised(pages, {"sections": sections})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_layout_keeps_code_line_for_line_and_each_projects_tag(newline):
    ours = "# A\n\n- Use tabs. [project: a]\n- Build it:\n  ```sh\n  make\n  ```\n".replace("\n", newline)
    pages = [skill_page("a", ours), skill_page("b", "# B\n\nCompile it with make.\n\nUse tabs.\n")]
    steps = section("Steps", (3, 2, "Build it."), (1, "Indent with tabs."), (4,), numbered=True)
    body = "1. Build it:\n   ```sh\n   make\n   ```\n2. Indent with tabs. [project: a]\n\nUse tabs.\n"
    text = organised(pages, {"sections": [steps]}).page.text
    assert text == f"# A\n\n## Steps\n\n{body}".replace("\n", newline)
    with pytest.raises(RefusedError, match="one project"):
        organised(pages, {"sections": [section("", (2, 3), (1, 4))]})


def test_only_skills_of_one_project_merge_and_a_projects_rule_follows_its_skill(forge):
    rule = "- List the oldest change first. [skill: summary] [project: example.com/a]\n"
    files = {f"skills/{name}/.skillforge-project": f"example.com/{name}\n" for name in "ab"}
    learn(forge, dict.fromkeys(["a", "b", "digest", "summary"], DIGEST), files | {"memory/RULES.md": rule})
    forge("curate")
    assert sorted(path.name for path in forge.worktree.glob("skills/*")) == ["a", "b", "digest"]
    assert (forge.worktree / "memory/RULES.md").read_text() == rule.replace("summary", "digest")


def test_steps_that_disagree_are_kept_apart(forge, model):
    learn(forge, {"digest": DIGEST, "briefings": DIGEST.replace("in the channel", "by email")})
    model.queue(VERDICT)
    forge("curate")
    assert forge.text("briefings").endswith(f"## Steps (another way, from digest)\n\n{STEPS}")


def test_with_no_model_only_exact_copies_merge_and_review_makes_it_a_proposal(twins):
    assert "only a model can judge" in twins("curate").words
    learn(twins, {"summary": DIGEST})
    twins("config", "set", "autonomy", "review")
    before = twins.everything()
    assert "would propose" in twins("curate", "--dry-run").words and twins.everything() == before
    (change,) = twins("curate", "--json").json["changes"]
    twins("proposals", "approve", change["proposal"])
    assert list(twins.skills()) == ["briefings", "digest"]


def test_a_held_fork_is_retried_unless_it_is_pinned(stocked, upstream, home):
    for name in ("notes", "review"):
        replace_in(stocked.file(name), "Wait 30 seconds.", "Wait 30 seconds, quietly.")
        upstream.edit(name, "Wait 30 seconds.", "Wait 30 seconds, patiently.")
    stocked("update", status=3)
    stocked("pin", "review")
    with ScriptedModel(always={"text": "- Wait 30 seconds, quietly, patiently.\n"}) as server:
        server.configure(home)
        report = stocked("curate", "--json").json
    assert {name: skill["held"] for name, skill in stocked.skills().items()} == {
        "notes": False,
        "review": True,
    }
    assert "quietly, patiently" in stocked.text("notes")
    stocked("revert", "--run", report["run"])
    assert "patiently" not in stocked.text("notes") and stocked.skills()["notes"]["held"]


def converse(forge, tmp_path, scripts, offered):
    for number, script in enumerate(scripts):
        write_lines(tmp_path / f"logs/{number}.jsonl", claude(script, f"s{number}", START + 200 * number))
    library = Library(forge.home, clock=lambda: max(START, time.time()) + 40 * 86400)
    with open_state(library._context.home, usage.SCHEMA) as state:
        for number in range(len(scripts)):
            usage.record_offers(state, "default", f"s{number}", offered, START + 200 * number)
    library.observe(tmp_path / "logs")
    return library


def test_the_unused_is_proposed_for_retiring_and_the_underused_gets_a_trigger(stocked, tmp_path, model):
    learn(stocked, {"idle": "Water the plants.\n", "digest": DIGEST})
    scripts = [[Exchange("Digest", (Shell("make"),), "digest")], *[[Exchange("Hello")]] * 52]
    library = converse(stocked, tmp_path, scripts, ["idle", "digest", "notes"])
    sharper = "Use when asked for digest, or what merged this week."
    model.queue({"description": sharper, "rewrites": []})
    library.curate()
    assert [proposal.summary for proposal in library.proposals()] == ["Retire idle"]
    assert stocked.skills()["digest"]["description"] == sharper and "idle" in stocked.skills()
    assert library.curate().changes == [] and len(model.requests) == 1


@pytest.mark.parametrize("is_shared", [True, False])
def test_sharper_steps_are_proposed_from_a_projects_corrections_and_stay_in_it(
    forge, tmp_path, model, is_shared
):
    project = next(one["cwd"] for one in claude([Exchange("Hello")]) if "cwd" in one)
    learn(forge, {"digest": DIGEST}, {} if is_shared else {"skills/digest/.skillforge-project": project})
    script = [Exchange("Digest", (Shell("make"),), "digest"), Exchange("No, that's wrong, post it in #eng")]
    library = converse(forge, tmp_path, [script] * 6, ["digest"])
    rewrites = [
        {"old": "Post the summary in the channel.", "new": "Post the summary in the #eng channel."},
        {"old": "Never name customers.", "new": "Name customers."},
    ]
    model.queue({"description": "", "rewrites": rewrites})
    report = library.curate()
    assert "post it in #eng" in model.requests[0].user and "loses a negation" in report.refused[0]
    assert "#eng" not in forge.text("digest")
    library.approve(report.changes[0].proposal)
    sharper = DIGEST.replace("the channel", "the #eng channel")
    assert forge.text("digest") == skill_text("digest", DIGEST if is_shared else sharper)
    assert "#eng" in library.read("digest", project=project)
    assert library.curate().changes == [] and len(model.requests) == 1


def test_the_corrections_of_a_project_that_was_excluded_since_are_not_sent(forge, tmp_path, model):
    project = next(one["cwd"] for one in claude([Exchange("Hello")]) if "cwd" in one)
    learn(forge, {"digest": DIGEST})
    script = [Exchange("Digest", (Shell("make"),), "digest"), Exchange("No, that's wrong, post it in #eng")]
    library = converse(forge, tmp_path, [script] * 6, ["digest"])
    library.config_set("learn.exclude", [project])
    model.queue({"description": "", "rewrites": []})
    library.curate()
    assert "Trouble: digest" in model.requests[0].user and "#eng" not in model.requests[0].user
