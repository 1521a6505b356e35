"""The evaluation counts what really happened, and resumes after a failed call."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.support.model import Reply, ScriptedModel, http_error, picking, verdict

TAUGHT = "our fiscal year starts in April"
FACT = {"text": "The fiscal year starts in April.", "evidence": TAUGHT}


@pytest.fixture
def evaluate(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")

    def run(*words, server=None, results="results.jsonl"):
        model = ["--set", f"model.base_url={server.base_url}", "--set", "model.name=first"] if server else []
        status = import_module("reflection").main([results, *words, *model])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture
def lessons():
    """A right fact and a wrong one, under the same quotation."""
    talk = [{"role": "user", "content": f"No, {TAUGHT}."}, {"role": "assistant", "content": "Noted."}]
    common = {"skills": {}, "conversations": [talk]}
    cases = [
        {"id": month, "expect": expect, "marker": f"starts in {month}", **common}
        | {"plan": {"facts": [FACT | {"text": f"The fiscal year starts in {month}."}]}}
        for month, expect in (("April", "keep"), ("June", "stop"))
    ]
    Path("lessons.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))
    return "--lessons", "lessons.jsonl"


@pytest.fixture
def teaching():
    """One conversation with two labelled messages, of which the second scores nothing."""
    said = [f"No, that's wrong: {TAUGHT}.", "Noted.", "The auditors come in May.", "I see."]
    records = [
        {
            "type": role,
            "uuid": str(n),
            "sessionId": "s",
            "cwd": "/gone",
            "timestamp": f"2026-03-02T09:0{n}:00Z",
        }
        | {"message": {"role": role, "content": text if role == "user" else [{"type": "text", "text": text}]}}
        for n, (role, text) in enumerate(zip(["user", "assistant"] * 2, said, strict=True))
    ]
    subprocess.run(["git", "init", "-q", "clone"], check=True)
    log = "".join(f"{json.dumps(record)}\n" for record in records)
    blob = subprocess.check_output(
        ["git", "-C", "clone", "hash-object", "-w", "--stdin"], input=log, text=True
    )
    labels = [{"blob": blob.strip(), "line": line, "lesson": said[line - 1]} for line in (1, 3)]
    Path("labels.jsonl").write_text("".join(f"{json.dumps(label)}\n" for label in labels))
    return "--teaching", "labels.jsonl", "--repository", "clone"


def test_only_an_unanswered_case_is_run_again_and_with_the_same_request(evaluate, lessons):
    with ScriptedModel() as server:
        server.verifies = lambda request: "Hmm." if "June" in request.user else verdict("follows")
        status, printed = evaluate(*lessons, "--set", "model.verifier=second", server=server)
        assert status == 3
        assert "Right lessons that go live: 1 of 1" in printed
        assert "Wrong lessons that go live: 0 of 0" in printed
        assert "June: verifier" in printed

        server.verifies = verdict("wrong")
        status, printed = evaluate(*lessons, "--set", "model.verifier=second", server=server)

    assert status == 0
    assert "Wrong lessons that go live: 0 of 1, 0% (95% interval 0% to 79%); 0 proposed, 1 dropped" in printed
    _, unanswered, again = (request.body for request in server.verified)
    assert again == unanswered
    assert again["model"] == "second"


def test_a_command_is_recorded_and_runs_in_the_real_home(evaluate, lessons):
    Path.home().joinpath("login").write_text(json.dumps(verdict("follows")))
    script = Path("model.py").absolute()
    script.write_text("import pathlib; print((pathlib.Path.home() / 'login').read_text())")

    status, printed = evaluate(*lessons, "--sample", "1", "--set", f"model.command={sys.executable} {script}")

    assert status == 0
    assert "June (stop), live" in printed
    assert [call["stage"] for call in json.loads(Path("results.jsonl").read_text())["calls"]] == ["verifier"]


def test_teaching_is_judged_apart_and_the_judge_costs_nothing(evaluate, teaching):
    marks = {
        "kept": [{"number": 1, "reason": "It was said.", "mark": "right"}],
        "expected": [
            {"number": 1, "reason": "The same.", "carried_by": [1]},
            {"number": 2, "reason": "No word of auditors.", "carried_by": []},
        ],
    }
    plan = Reply(json.dumps({"facts": [FACT]}), usage=(900, 100))
    with ScriptedModel(plan, http_error(429, "Wait."), marks) as server:
        server.listens = lambda request: Reply(json.dumps(picking("fiscal")(request)), usage=(190, 10))
        server.verifies = Reply(json.dumps(verdict("follows")), usage=(280, 20))
        status, printed = evaluate(*teaching, "--judge", "model.name=judge", server=server)
        assert status == 3
        assert "judge: HTTP 429" in printed

        status, printed = evaluate(*teaching, "--judge", "model.name=judge", server=server)

    assert status == 0
    assert [request.body["model"] for request in server.requests] == ["first", "judge", "judge"]
    assert "reach a model: 2 of 2" in printed
    assert "end as a right lesson or proposal: 1 of 2" in printed
    assert "Tokens for each lesson kept: 1,500" in printed
    assert "listener: 200; calls: 1" in printed


def test_words_that_no_request_holds_did_not_reach_a_model(evaluate, teaching):
    unscored = ("--set", "reflect.listen=scored", "--set", "signals.threshold=2")
    with ScriptedModel() as server:
        status, printed = evaluate(*teaching, *unscored, server=server)

    assert status == 0
    assert "reach a model: 0 of 2" in printed


def test_each_built_in_lesson_quotes_its_conversation(evaluate):
    cases = import_module("evaluation.cases")

    for case in cases.read_cases(cases.BUILT_IN):
        ([item],) = case["plan"].values()
        assert item["evidence"] in json.dumps(case["conversations"], ensure_ascii=False), case["id"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "No model is set"),
        (("--set", "model.nmae=x"), "model.name"),
        (("--no-model", "--lessons", "results.jsonl"), "line 1"),
        (("--no-model",), "not a file of results"),
    ],
)
def test_bad_input_is_named_and_overwrites_nothing(evaluate, words, cause):
    Path("results.jsonl").write_text("My notes.\n")

    status, printed = evaluate(*words)

    assert status == 1
    assert cause in printed
    assert Path("results.jsonl").read_text() == "My notes.\n"
