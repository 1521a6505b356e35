import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from skillforge import Library
from skillforge.connect.faults import fault_log
from skillforge.core.state import open_state
from skillforge.learn.outlook import Outlook, outlook, save_outlook
from skillforge.store.message import iso_time
from tests.support.hooks import Host, claude_log, context, installed_command
from tests.support.library import Forge, replace_in, write_files

FACT = "The fiscal year starts in April."


@pytest.fixture
def forge(stocked):
    forge = stocked
    forge("config", "set", "hosts.run_after_turn", "false")
    forge("connect", "claude")
    yield forge
    assert not fault_log(forge.home).exists(), fault_log(forge.home).read_text()


def hollow(path):
    return lambda: path.write_text(path.read_text().partition("# ")[0])


def actors(forge):
    """Who saved each skill's uncommitted edits."""
    start = forge.head()
    forge("check", status=None)
    commits = [dict(forge.trailers(one)) for one in forge.git("rev-list", f"{start}..").split()]
    return {one["Skills"]: one["Actor"] for one in commits if one["Op"] == "snapshot"}


def test_the_installed_command_exits_0_whatever_goes_wrong(forge):
    command = installed_command("claude")
    program = shlex.split(command)[0]
    for line, payload in [
        (command.replace(program, "/uninstalled/skillforge-hook"), b"{}"),
        (command.replace(" claude ", " claude --unknown "), b'{"hook_event_name": "Other"}'),
        *((command, broken) for broken in (b"{", b"", b"[]", b"\xff\xfe")),
        (f"{program} --unknown", b"{}"),
    ]:
        done = subprocess.run(line, shell=True, input=payload, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "6 faults" in forge("doctor", status=3).words
    forge("doctor", "--fix")


def test_a_start_gives_memory_within_the_limit_and_records_the_offer(forge, home):
    facts = [f"- Service {number} listens on port {number + 4000}.\n" for number in range(600)]
    write_files(forge.worktree, {"memory/MEMORY.md": "".join(facts)})
    forge("config", "set", "context.characters", "50000")
    forge("disable", "review")
    given = context(Host().start())
    assert "Service 599" in given and 9000 < len(given) < 10_000
    with open_state(home) as db:
        assert db.execute("SELECT skills FROM listings").fetchone()[0] == '["notes"]'


def test_gemini_gets_memory_with_its_first_prompt_only(forge):
    write_files(forge.worktree, {"memory/MEMORY.md": f"- {FACT}\n"})
    forge("connect", "gemini")
    host = Host("gemini")
    assert not context(host.start())
    assert FACT in context(host.fire("BeforeAgent", prompt="Hello"))
    assert host.fire("BeforeAgent", prompt="Again") == {}


def test_the_person_is_told_each_thing_once(forge, home, upstream, tmp_path):
    library = Library()
    forge.teach("review", "Check the tests.")
    learned = library.record_lesson("notes", "Always name the owner of each action.").commit
    library.revert(library.record_lesson("notes", "Never quote a guest verbatim.").commit)
    library.propose_instruction("Always run the linter before a commit.", project=tmp_path)
    write_files(forge.worktree, {"skills/review/run.sh": "ours\n"})
    upstream.commit({"skills/review/run.sh": "theirs\n"})
    forge("update", status=3)
    save_outlook(home, "default", Outlook(0, 3, "No answer"))
    told = Host().start()["systemMessage"]
    for news in (f"skillforge revert {learned[:10]}", "1 proposal", "resolve review", "No answer"):
        assert news in told
    assert "verbatim" not in told and "Check the tests" not in told
    assert "systemMessage" not in Host(session="s2").start()


def test_a_skill_that_the_agent_hollowed_out_is_quarantined_at_the_next_start(forge):
    whole, through_link = forge.text("notes"), Path.home() / ".claude/skills/notes/SKILL.md"
    replace_in(forge.file("review"), "30", "45")
    Host().call("Write", {"file_path": str(through_link)}, hollow(through_link))
    with FileLock(forge.home / "library.lock"):
        assert "systemMessage" not in Host().start()
    answer = Host().start()
    assert "skillforge restore notes" in answer["systemMessage"]
    assert answer["hookSpecificOutput"]["reloadSkills"]
    assert forge.text("notes") == whole and "45" in forge.text("review")


@pytest.mark.parametrize(
    ("command", "actor"),
    [
        ("cd ~/.claude/skills/notes && sed -i s/30/45/ SKILL.md", "agent"),
        ("python tidy.py", "agent"),
        ("cat ~/.claude/skills/notes/SKILL.md", "human"),
    ],
)
def test_only_what_changed_during_a_writing_command_is_the_agents(forge, command, actor):
    replace_in(forge.file("review"), "30", "45")
    time.sleep(0.05)
    Host().call("Bash", {"command": command}, lambda: replace_in(forge.file("notes"), "30", "45"))
    assert actors(forge) == {"notes": actor, "review": "human"}


def test_a_persons_edit_after_the_agents_makes_the_file_theirs(forge):
    path = forge.file("notes")
    Host().call("Edit", {"file_path": str(path)}, lambda: replace_in(path, "30", "45"))
    time.sleep(0.05)
    hollow(path)()
    assert actors(forge) == {"notes": "human"}


def test_a_patch_that_deletes_a_file_is_the_agents(forge):
    forge("connect", "codex")
    patch = f"*** Begin Patch\n*** Delete File: {Path.home()}/.agents/skills/notes/SKILL.md\n*** End Patch\n"
    Host("codex").call("apply_patch", {"command": patch}, forge.file("notes").unlink)
    assert actors(forge) == {"notes": "agent"}
    assert forge.file("notes").exists()


def test_without_hooks_the_transcript_shows_who_wrote(forge, tmp_path):
    forge("connect", "openclaw")
    path = Path.home() / ".agents/skills/notes/SKILL.md"
    replace_in(path, "30", "45")
    replace_in(forge.file("review"), "30", "45")
    log = claude_log("one", tmp_path, "Go.", iso_time(time.time() - 5), ("Edit", {"file_path": str(path)}))
    write_files(Path.home(), {".openclaw/agents/main/sessions/one.jsonl": log.read_bytes()})
    assert actors(forge) == {"notes": "agent", "review": "human"}


def test_a_use_is_recorded_and_a_secret_is_not(forge):
    secret = "ghp_" + "a1B2" * 9
    Host().call("Skill", {"skill": "notes"})
    Host().call("Bash", {"command": f"TOKEN={secret} sh skills/review/run.sh"})
    assert not [
        path for path in forge.home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]
    assert forge("show", "notes", "--json").json["lastUsedAt"]
    assert not forge("show", "review", "--json").json["lastUsedAt"]
    assert not list((forge.home / "live/spool/default").iterdir())


def test_a_conversation_keeps_its_projects_agent(forge, tmp_path):
    (project := tmp_path / "shop").mkdir()
    forge("agent", "new", "shop")
    shop = Forge(forge.home, "shop")
    shop("connect", "claude", "--project", project, status=3)
    write_files(shop.worktree, {"memory/MEMORY.md": f"- {FACT}\n"})
    assert FACT in context(Host(cwd=project).start())
    assert not context(Host(session="s2").start())
    Host().call("Skill", {"skill": "notes"})
    assert shop("show", "notes", "--json").json["lastUsedAt"]


def test_the_end_of_a_turn_starts_a_run_when_one_is_due(forge, home, tmp_path):
    forge("config", "set", "hosts.run_after_turn", "true")
    claude_log("one", tmp_path, "Hello.", iso_time(time.time() + 1))
    assert Host().fire("Stop") == {}
    deadline = time.time() + 60
    while outlook(home, "default").next_run < time.time() + 1000:  # only a run sets it that far ahead
        assert time.time() < deadline
        time.sleep(0.05)
    with FileLock(home.root / "locks/run", timeout=60):
        assert forge("observe", "--json").json == []
    planned = outlook(home, "default")
    Host().fire("Stop")
    assert outlook(home, "default") == planned


def test_nothing_is_learned_from_our_own_model_calls(forge, tmp_path):
    script = tmp_path / "model.py"
    script.write_text(f"""\
import pathlib, sys, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.support.hooks import Host, claude_log
now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
claude_log(f"own-{{time.time_ns()}}", ".", sys.stdin.read(), now)
Host().start(), Host().fire("Stop")
print('{{"picks": [], "facts": []}}')
""")
    forge("config", "set", "model.command", f"{sys.executable} {script}")
    forge("config", "set", "model.trust_verifier", "true")
    forge("config", "set", "schedule.min_turns", 1)
    claude_log("real", tmp_path, "No, that's wrong. Always use tabs.", iso_time(time.time() + 1))
    head = forge.head()
    forge("run")
    forge("run")
    forge("reflect")
    assert len(list(Path.home().glob(".claude/projects/*/own-*"))) == 2  # the listener's and the scout's
    assert not (forge.home / "live/fired").exists()
    assert forge.head() == head


@pytest.mark.parametrize("mode", ["observe", "advise"])
def test_only_enforce_stops_a_stalled_agent(forge, mode):
    forge("config", "set", "stalls.mode", mode)
    answers = [Host().call("Bash", {"command": "ls"}, result="a") for _ in range(6)]
    assert [bool(context(after)) for _, after in answers[1:3]] == [False, mode == "advise"]
    assert all(before == {} and "continue" not in after for before, after in answers)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_enforce_stops_as_far_as_the_host_allows_and_leaves_a_note(forge, name):
    forge("connect", name)
    forge("config", "set", "stalls.mode", "enforce")
    forge("config", "set", "stalls.repeat_stop", "3")
    host, prompt = Host(name), "BeforeAgent" if name == "gemini" else "UserPromptSubmit"
    *_, (_, stopped), (refused, _) = [host.call("Bash", {"command": "ls"}, result="a") for _ in range(4)]
    assert "deny" in (
        refused.get("decision"),
        refused.get("hookSpecificOutput", {}).get("permissionDecision"),
    )
    assert stopped.get("continue") is refused.get("continue") is (None if name == "codex" else False)
    later = Host(name, "s2")
    assert "stalled" in (context(later.start()) or context(later.fire(prompt)))
    host.fire(prompt, prompt="Try again.")
    assert host.call("Bash", {"command": "ls"}, result="a") == ({}, {})


def test_a_tool_call_loads_nothing_slow(forge):
    payload = {"hook_event_name": "PostToolUse", "tool_name": "Skill", "tool_input": {"skill": "notes"}}
    for _ in range(2):  # the first reads the settings
        done = subprocess.run(
            ["skillforge-hook", "claude"],
            input=json.dumps(payload),
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
            capture_output=True,
            text=True,
        )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "skillforge.hook.events" in loaded
    assert not loaded & {"dataclasses", "sqlite3", "tomllib", "subprocess", "pygit2", "click"}


def test_the_script_that_the_first_release_installed_still_answers():
    script = "from skillforge.cli.hook import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert done.stdout.startswith("Usage: skillforge-hook claude|codex|gemini|")
