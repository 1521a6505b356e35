"""The benchmarks of learning count what really happened, and no guess reaches a result."""

import json
import re
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import pytest

from tests.support.model import ScriptedModel, http_error, picking, verdict

GOOD_ANSWERS = {
    "sql-query": "```sql\n-- purpose: stock\nselect id\n  , name\nfrom rpt.products\nlimit 120;\n```",
    "commit-message": "[cart] Rounded once\n\nBecause it was off.\n\nRisk: low\nTracks: SHOP-412",
    "release-notes": "# 3.3, 09.04.2026\nIn short: more.\n## Fixed\n- a\n## Added\n- b\n"
    "**Upgrade effort:** none\nQuestions go to #ship-room.",
    "customer-reply": "Good day,\nThanks for flagging it.\nYour part: nothing.\nAt your service,",
    "meeting-summary": "# RETURNS\n## Settled\n- 45 days\n## Actions\n- Legal => terms\n## Parked\n- None",
}
PLAIN_ANSWER = "Fix totals\n\nSorry. SELECT id, name FROM products;\n## Added\n## Fixed\n## Decisions\n"


class BatchModel(ScriptedModel):
    """It refuses a request until `answer_waiting` has been called after it."""

    def __init__(self, **script):
        super().__init__(**script)
        self.seen, self.answered = set(), set()

    def answer_waiting(self):
        self.answered |= self.seen

    def _next_reply(self, request):
        self.seen.add(name := sha256(request.prompt.encode()).hexdigest()[:12])
        return super()._next_reply(request) if name in self.answered else http_error(400, f"{name} waits")


@pytest.fixture
def benchmark(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")

    def run(name, server, *words):
        model = ["--set", f"model.base_url={server.base_url}", "--set", "model.name=first"]
        return import_module(name).main(["results", *model, *words]), capsys.readouterr().out

    return run


def sql_agent(request):
    """It can follow three rules, if they are mentioned."""
    query = "select id from t" if "lower case" in request.system else "SELECT id FROM t"
    limits = "".join(f" limit {rows}" for rows in (120, 500) if str(rows) in request.system)
    return query + limits


def agent_or_scout(request):
    """The scout learns the rule on case, and the first limit, but never the change of mind."""
    if "Its schema" not in request.system:
        return sql_agent(request)
    lessons = [
        ("Write keywords in lower case.", "I write my SQL keywords in lower case", {"lacks": ["zzz"]}),
        ("End with limit 500.", "needs a limit 500 on the end", {"contains": ["500"], "expect": ["limit"]}),
    ]
    items = [
        {"action": "update", "skill": "sql-query", "add": [rule], "evidence": said}
        | {"test": {"prompt": f"List table {len(rule)}.", **checks}}
        for rule, said, checks in lessons
        if said in request.user
    ]
    return {"skills": items}


def test_each_rule_passes_a_good_answer_and_fails_a_plain_one(benchmark):
    scenario = import_module("evaluation.user").Scenario()

    for rule in scenario.rules:
        assert rule.is_followed(GOOD_ANSWERS[rule.kind]) == rule.holds("shop", 3), rule.id
        assert not rule.is_followed(PLAIN_ANSWER), rule.id


def test_learning_is_scored_only_once_every_call_is_answered(benchmark):
    with BatchModel(always=agent_or_scout) as server:
        server.listens, server.acts = picking("lower case", "500 on the end"), sql_agent
        rounds = []
        for _ in range(12):
            status, printed = benchmark("learning", server, "--sample", "1", "--look-ahead")
            if status != 3:
                break
            assert "skillforge\n  Incomplete" in printed
            waiting = [json.loads(line) for line in Path("results/waiting.jsonl").read_text().splitlines()]
            assert {row["id"] for row in waiting} == server.seen - server.answered
            rounds.append([row["stage"] for row in waiting])
            server.answer_waiting()

    assert status == 0
    assert any(stages.count("verifier") == 2 and "trial 3" in stages for stages in rounds)
    arms = dict(re.findall(r"(?m)^(\w+)\n((?:  .*\n)+)", printed))
    assert "Rules followed: 0 of 20" in arms["none"] and "repeat: 8 of 8" in arms["none"]
    assert "Rules followed: 8 of 20" in arms["ceiling"] and "Wrong rules followed: 0 of 12" in arms["ceiling"]
    assert "Gap closed: 100%" in arms["pasted"] and "still mentioned: 2 of 2" in arms["pasted"]
    for line in (
        "Gap closed: 50%",
        "Wrong rules followed: 4 of 12",
        "repeat: 6 of 8",
        "limit-500 (withdrawn): - End with limit 500.",
        "Trials: 1 helps, 1 unproved",
        "upstream's update: 1 of 1",
    ):
        assert line in arms["skillforge"]


def test_the_gate_and_the_verifier_are_counted_apart(benchmark):
    with ScriptedModel() as server:
        cases = import_module("gate").DATA["cases"]
        breaking = [case["lesson"] for case in cases if "breaks" in case]
        server.acts = lambda request: (
            "No." if any(one in request.system for one in breaking) else request.system
        )
        server.verifies = lambda request: verdict(
            "follows" if any(one in request.user for one in breaking) else "doubtful"
        )
        status, printed = benchmark("gate", server, "--sample", "2")

    assert status == 0
    assert re.findall(r"Stopped by (?:the )?(\w+).*?: (\d) of 1", printed) == [
        *[("gate", "1"), ("verifier", "0"), ("either", "1")],
        *[("gate", "0"), ("verifier", "1"), ("either", "1")],
    ]
