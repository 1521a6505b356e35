"""Learning and tidying drop or join only what says the same, and keep records and code whole."""

import pytest

from skillforge import Library
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate.outcome import tidy
from skillforge.learn.consolidate.statements import read_page
from skillforge.learn.curate.merging import keeps_triggers, skill_page
from skillforge.learn.curate.union import united
from skillforge.learn.start_context import build_context
from tests.support.library import write_files
from tests.support.model import ScriptedModel
from tests.support.reflection import CORRECTION, RULE, create, note, reflect, refusal, transcript, update
from tests.support.tidying import judging

SERVERS = "# Servers\n- Host: alpha\n- Port: 22\n- Host: beta\n- Port: 22\n"
NEAR_RULES = {
    "Run lint, then run the tests.": "Run the tests, then run lint.",
    "Copy staging to production.": "Copy production to staging.",
    "Check the invoice before you check the receipt.": "Check the receipt before you check the invoice.",
    "Use the internal address.": "Use the international address.",
    "Send the report on Tuesday, and the invoice on Wednesday.": "Send the report on Wednesday.",
}


@pytest.fixture
def log(forge, tmp_path):
    Library().new("notes", "Use for notes.", "\n\n".join([*NEAR_RULES, "## Frontend\n\n- Use tabs."]))
    return transcript(tmp_path / "day.jsonl", CORRECTION)


def tidied(text, is_log=False):
    return tidy([read_page("MEMORY.md", text, Place(is_log=is_log))]).pages["MEMORY.md"].text


def test_another_order_or_word_is_learned_and_the_same_rule_is_not(log):
    report = reflect(log, update(add=[*NEAR_RULES.values(), *NEAR_RULES, "Use tabs."]))
    assert [item.summary for item in report.applied] == list(NEAR_RULES.values())
    assert [item.summary for item in report.dropped] == list(NEAR_RULES)
    assert [item.summary for item in report.proposed] == ["Use tabs."]


def test_a_rule_for_another_day_than_a_reverted_one_waits_for_a_person(forge, log):
    forge("revert", reflect(log, update("Pay the rent on Tuesday.")).applied[0].commit)
    assert "reverted" in refusal(reflect(log, update("Always pay the rent on Tuesday")))
    assert reflect(log, update("Pay the rent on Wednesday.")).proposed


def test_a_correction_is_made_though_its_words_stand_elsewhere_and_stays_undone(forge, log):
    def replacing(new):
        return reflect(log, update(add=[], replace=[{"old": "internal address", "new": new}]))

    forge("revert", replacing("weekly report").applied[0].commit)
    assert "reverted" in refusal(replacing("weekly report"))
    assert replacing("weekly").proposed


def test_a_skill_with_the_same_steps_in_another_order_waits_for_a_person(log):
    steps = ["1. Back up the orders table.", "1. Migrate the schema.", "1. Restart the web workers."]
    plans = [create(name, "\n".join(order)) for name, order in (("one", steps), ("two", steps[::-1]))]
    report = reflect(log, {"skills": [plan["skills"][0] for plan in plans]})
    assert ([item.target for item in report.applied], report.proposed[0].target) == (["one"], "two")


def test_memory_takes_a_near_fact_and_a_replaced_entry_keeps_its_code(forge, log):
    code = "```sh\nmake\n```\n"
    write_files(forge.worktree, {"memory/MEMORY.md": f"- Deploy with:\n{code}- Ann reports to Bob.\n"})
    assert "already says" in refusal(reflect(log, note("Ann reports to Bob")))
    assert reflect(log, note("Bob reports to Ann.", scope="global")).applied
    assert reflect(log, note("Build with:", replaces="Deploy with:", scope="global")).applied
    assert f"- Build with:\n{code}" in Library().context()


def test_proposals_that_differ_in_a_flags_case_are_no_twins(forge, log):
    forge("config", "set", "autonomy", "review")
    assert len(reflect(log, update(add=["Pass -f to grep.", "Pass -F to grep."])).proposed) == 2


@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        SERVERS,
        "- Name: Ann\n- Likes green tea.\n- Name: Bob\n- Age: 40\n- Likes green tea.\n",
        "- Host alpha\n- Port 22\n- Host beta\n- Port 22\n",
        "- **alpha**\n- Runs on Linux.\n- **beta**\n- Runs on Linux.\n",
        "- Host is alpha.\n- Port is 22.\n- User is root.\n- Host is beta.\n- Port is 22.\n- User is root.\n",
        "- Ann Lee\n- Prefers email.\n- Bo Chen\n- Prefers email.\n",
        "- Ann leads sales.\n- She prefers email.\n- Beth runs finance.\n- She prefers email.\n",
        "- 主机：甲\n- 端口：22\n- 主机：乙\n- 端口：22\n",
        "Host: alpha\n\nServices:\n- web server\n\nHost: beta\n\nServices:\n- web server\n",
        "## Steps\n\n- Run the tests.\n- Rebase on main.\n- Run the tests.\n",
        "## Size > 5\n\n- Ask first.\n\n## Size < 5\n\n- Ask first.\n",
        "```markdown\n```sh\nls\n```\n- Use tabs.\n- Use tabs.\n```\n",
    ],
)
def test_a_line_stays_with_its_record(text, is_log):
    assert tidied(text, is_log) == text


@pytest.mark.parametrize("rule", ["- Use tabs.\n", "- Note: use tabs\n", "- Style: keep every line short.\n"])
def test_a_repeated_rule_goes_from_among_records(rule):
    kept = SERVERS.replace("- Host", f"{rule}- Host", 1)
    assert tidied(kept + rule) == kept
    assert tidied(SERVERS + rule * 2) == SERVERS + rule


@pytest.mark.parametrize(
    "rule",
    ["Be kind", "Only use pnpm.", "Keep coverage above 80%.", "Tests: always run them all", "Likes tea."],
)
def test_a_repeat_goes_from_among_short_rules(rule):
    kept = f"- Use tabs\n- {rule}\n- Use spaces in YAML\n- Use ink\n"
    assert tidied(f"{kept}- {rule}\n") == kept


def test_merged_skills_keep_each_record_and_each_direction():
    ours, theirs = (skill_page(host, f"## Server\n\n- Host: {host}\n- Port: 22\n") for host in ("a", "b"))
    assert united(ours, theirs, "b").text.count("Port: 22") == 2
    assert not keeps_triggers("Converts CSV to JSON.", ["Converts CSV to JSON.", "Converts JSON to CSV."])


@pytest.mark.parametrize(
    "entry",
    [
        "- Deploy with:\n```sh\n# build first\nmake build\n\n- make deploy\n```\n",
        "- Deploy with:\n  ```sh\n  if x; then\n      make\n  fi\n  ```\n",
        "- Deploy with:\n\n      make build\n      make deploy\n",
        "- Deploy like this\n  make build\n  make deploy\n",
        "- Ports:\n\n| a | 22 |\n|---|---|\n| b | 22 |\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_context_gives_a_block_line_for_line_or_not_at_all(tmp_path, entry, newline):
    elsewhere = entry.replace("\n", " [project: example.com/a/b]\n", 1)
    write_files(tmp_path, {"memory/MEMORY.md": f"{elsewhere}{entry}- Be kind.\n".replace("\n", newline)})
    whole = f"## Memory\n{entry}- Be kind.\n"
    assert build_context(tmp_path, tmp_path, 1000).text == whole
    assert build_context(tmp_path, tmp_path, len(whole) - 1).text == "## Memory\n- Be kind.\n"


def test_a_fence_left_open_takes_in_no_other_projects_entry(tmp_path):
    write_files(tmp_path, {"memory/MEMORY.md": "- Run:\n```\nmake\n- Private. [project: example.com/a/b]\n"})
    assert build_context(tmp_path, tmp_path, 1000).text == "## Memory\n- Run:\n```\nmake\n```\n"


@pytest.mark.parametrize("verdict", ["follows", "doubtful", "wrong"])
def test_condensing_keeps_negations_records_and_code(forge, home, log, verdict):
    kept = (
        "- The agent cannot read scanned invoices.\n- The agent cannot read scanned receipts.\n"
        "- Use the build script.\n```\nmake\n```\n- Use the test script.\n"
    )
    slow = [
        f"The agent is slow to answer questions about the archive of {year}." for year in range(1950, 1991)
    ]
    text = kept + "".join(f"- {line}\n" for line in slow) + SERVERS
    write_files(forge.worktree, {"memory/COMPETENCE.md": text})
    joined = slow[0].replace("1950", "1950, 1951 and 1952")
    joins = [
        {"covers": [1, 2], "text": "The agent can read scanned invoices and receipts."},
        {"covers": [4, 5, 6], "text": joined},
    ]

    with ScriptedModel() as model:
        model.configure(home)
        model.queue({"entries": joins}, judging(verdict))
        report = reflect(log, note(RULE, kind="competence"))

    if verdict == "follows":
        assert dict(forge.trailers("HEAD~"))["Verified"] == "follows"
    else:
        assert (forge.worktree / "memory/COMPETENCE.md").read_text() == text
        if verdict == "wrong":
            assert "is full" in refusal(report)
            return
        Library().approve(report.proposed[0].proposal)

    assert "Port: 22" not in model.requests[0].user and "build script" not in model.requests[0].user
    now = (forge.worktree / "memory/COMPETENCE.md").read_text()
    assert now.startswith(f"{kept}- {joined}\n- {slow[3]}") and SERVERS in now
