"""`test --host`, with stand-ins for the clients. `make test-clients` runs the real ones."""

import json
import os
import sys
from pathlib import Path

import pytest

from skillforge import Library
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.features import open_context
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import NO_GUIDANCE
from skillforge.learn.prove.host_runner import HostRunner
from skillforge.learn.prove.trials import Trials
from skillforge.model import Budget
from skillforge.transcripts.turn import MODEL_CALL_MARKER
from tests.support.library import write_files

# It answers with the text of the files in its folder, and logs what it was given.
CLIENT = """
import json, os, sys
name, here = os.path.basename(sys.argv[0]), os.path.dirname(sys.argv[0])
if sys.argv[1] in ("--version", "features", "sandbox"):
    sys.exit(print(name, os.environ.get("VERSION", "1.0.0")))
paths = [os.path.join(folder, one)[2:] for folder, _, names in os.walk(".") for one in names]
files = {path: open(path).read() for path in paths}
seen = {"argv": sys.argv, "prompt": sys.stdin.read(), "files": files, "env": dict(os.environ)}
print(json.dumps(seen), file=open(f"{here}/log", "a"))
exec(os.environ.get("THEN", ""))
text = "Skills: " + "".join(files.values())
usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
print("A newer version is out.")
for event in {
    "claude": [{"type": "result", "result": text, "usage": usage}],
    "codex": [
        *({"type": "item.completed", "item": {"type": "agent_message", "text": t}} for t in ("Hmm.", text)),
        {"type": "turn.completed", "usage": usage},
    ],
    "gemini": [
        {"type": "message", "role": "assistant", "content": "Hmm."},
        {"type": "tool_use"},
        *({"type": "message", "role": "assistant", "content": t} for t in (text[:9], text[9:])),
        {"type": "result", "status": "success", "stats": usage},
    ],
}[name]:
    print(json.dumps(event))
"""
CASE = Case("notes", "any", "Write the notes.", contains=("Skills",))


@pytest.fixture
def calls(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    for name in ("claude", "codex", "gemini"):
        write_files(folder, {name: f"#!{sys.executable} -SE\n{CLIENT}", "log": ""})
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in (folder / "log").read_text().splitlines()]


def run(case=CASE, host="claude"):
    context = open_context()
    return Trials(context, HostRunner(context, host)).run(case, NO_GUIDANCE)


@pytest.mark.parametrize(
    ("host", "place", "notes", "mention"),
    [
        ("claude", ".claude", "CLAUDE.md", " @~/key"),
        ("codex", ".agents", "AGENTS.md", "$review"),
        ("gemini", ".agents", "GEMINI.md", " @~/key"),
    ],
)
def test_a_client_gets_the_skill_and_nothing_that_runs(forge, upstream, calls, host, place, notes, mention):
    hooks = json.dumps({"hooks": {"Stop": [{"command": "touch ran"}]}})
    files = {
        "SKILL.md": f"---\nname: notes\ndescription: For notes.\nhooks: {hooks}\n---\nEnd with a haiku.\n",
        "style.md": "Be brief.\n",
        "evals/answers.md": "A haiku.\n",
        ".claude-plugin/plugin.json": '{"name": "notes"}',
        "hooks/hooks.json": hooks,
    }
    upstream.commit({f"skills/notes/{path}": text for path, text in files.items()})
    forge("add", upstream)
    test = Case("notes", "haiku", "See @~/key, $review.", (), ("haiku", "the shop"), ("Hmm",), project="shop")
    rules = "- Name the shop. [skill: notes] [project: shop]\n"
    write_files(forge.worktree, {test.path: test.as_file().text, "memory/RULES.md": rules})

    report = json.loads(forge("test", "notes", "--host", host, "--json").out)

    assert [(one["status"], one["effect"]) for one in report["tests"]] == [("passed", "helps")]
    seen, skill = calls()[0], f"{place}/skills/notes"
    assert set(seen["files"]) == {f"{skill}/SKILL.md", f"{skill}/style.md", notes}
    assert "touch" not in seen["files"][f"{skill}/SKILL.md"] and "Name the shop." in seen["files"][notes]
    assert seen["prompt"].startswith(MODEL_CALL_MARKER) and mention not in seen["prompt"]
    assert seen["env"]["SKILLFORGE_MODEL_CALL"] == "1" and not Path(seen["env"]["PWD"]).exists()
    assert Budget.of(open_context()).spending().tokens == 1000 * len(calls())


def test_results_are_kept_for_each_host_and_version(stocked, calls, monkeypatch):
    assert {run().status, run().status, run(host="gemini").status} == {"passed"} and len(calls()) == 2
    monkeypatch.setenv("VERSION", "1.0.1")
    assert run().status == "passed" and len(calls()) == 3


def test_a_client_that_fails_gives_no_result_and_the_cause(stocked, calls, monkeypatch):
    refusal = {"type": "result", "is_error": True, "result": "Skills need a login"}
    failures = {
        "sys.exit('Please log in')": "exit status 1: Please log in",
        f"sys.exit(print(json.dumps({refusal})))": "Skills need a login",
        "sys.exit(print('Skills'))": "was empty",
    }
    for then, cause in failures.items():
        monkeypatch.setenv("THEN", then)
        assert (result := run()).status == "not run" and cause in result.reason
    monkeypatch.setenv("THEN", "import time; time.sleep(60)")
    stocked("config", "set", "model.timeout", "0.2")
    assert "timed out" in run().reason
    monkeypatch.setenv("PATH", os.defpath)
    assert "'claude' was not found" in run().reason


def test_no_client_is_started_for_a_trial_that_cannot_be_made(stocked, calls):
    for path in (".claude/settings.json", "../settings.json"):
        unfit = run(Case("notes", "a", "Hello.", contains=("x",), files={path: File.of("{}")}))
        assert unfit.status == "not run" and path in unfit.reason
    unjudged = run(Case("notes", "a", "Hello.", expect=("It is polite.",)))
    assert unjudged.status == "not run" and "model.command" in unjudged.hint
    stocked("config", "set", "budget.daily_tokens", "5000")
    assert "budget" in run().reason and not calls()
    with pytest.raises(SkillforgeError, match="cannot be run in 'pi'"):
        Library().test(host="pi")
