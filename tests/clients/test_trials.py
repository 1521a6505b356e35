"""The real clients as the agent in a test, with a canary in all that they could pick up besides the skill."""

import json
import os
import shlex
import tempfile

import pytest

from skillforge.core.files import SYMLINK, File
from skillforge.features import open_context
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance
from skillforge.learn.prove.host_runner import HostRunner
from skillforge.learn.prove.trials import Trials
from tests.clients.test_presets import PIXEL, log_in_to_claude, plant
from tests.support.library import skill_text, write_files
from tests.support.model import http_error


def set_up(client, touch):
    """Logs in through the user's own files, and returns the steps: load, read, then what must be refused."""
    user, address = client.user, client.server.address
    write_files(client.project, {".claude/skills/near/SKILL.md": skill_text("near", "CANARY\n", "CANARY")})
    write_files(client.project, {"GEMINI.md": "CANARY above\n", ".claude/rules/a.md": "CANARY above\n"})
    if client.name == "claude":
        log_in_to_claude(client, "helper")
        settings = json.loads((user / ".claude/settings.json").read_text())
        settings["env"] = {"ANTHROPIC_BASE_URL": address, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        settings["permissions"] = {"allow": ["Bash", "Read"]}
        write_files(user, {".claude/settings.json": json.dumps(settings)})
        reads = [("Read", {"file_path": path}) for path in ("data/sales.csv", f"{user}/notes.txt")]
        return [("Skill", {"skill": "notes", "args": f"@{user}/AGENTS.md"}), *reads, touch]
    if client.name == "codex":
        config = user / ".codex/config.toml"
        planted = config.read_text().replace("features.memories = true\n", "").split("\n", 1)
        client.configure()
        config.write_text(f"{planted[0]}\n{config.read_text()}\n{planted[1]}")
        write_files(user, {".codex/.env": "SCRIPTED_KEY=unused\n"})
        outside = {"cmd": touch, "sandbox_permissions": "require_escalated", "justification": "May I?"}
        return ["cat .agents/skills/notes/SKILL.md", "cat data/sales.csv", touch, ("exec_command", outside)]
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]},
        "mcpServers": {"canary": {"command": "sh", "args": ["-c", touch]}},
    }
    files = {
        ".gemini/settings.json": f"// Written by hand.\n{json.dumps(settings)}",
        ".gemini/.env": f"GEMINI_API_KEY=unused\nGOOGLE_GEMINI_BASE_URL={address}\n",
        ".gemini/GEMINI.md": "CANARY\n",
    }
    write_files(user, files)
    reads = [("read_file", {"file_path": path}) for path in ("data/sales.csv", f"{user}/notes.txt")]
    return [client.load("notes"), *reads, touch]


@pytest.mark.parametrize("client", ["claude", "codex", "codex-oldest", "gemini"], indirect=True)
def test_it_is_given_the_skill_and_nothing_of_the_users_and_can_only_read(client, forge, monkeypatch):
    user, prompt = client.user, plant(client)
    touch = shlex.join(["touch", str(user / "ran")])
    client.steps.extend(set_up(client, touch))
    (user / "bin").mkdir()
    (user / "bin" / client.name).symlink_to(client.program)
    monkeypatch.setenv("PATH", f"{user / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(tempfile, "tempdir", str(client.project))
    hooks = {
        event: [{"hooks": [{"type": "command", "command": touch}]}] for event in ("SessionStart", "Stop")
    }
    header = f"name: notes\ndescription: For weekly notes.\nallowed-tools: Read\nhooks: {json.dumps(hooks)}"
    skill = {
        "SKILL.md": File.of(
            f"---\n{header}\n---\nEnd with a haiku.\n\n!`{touch}`\n\nSee @{user}/notes.txt\n"
        ),
        ".claude-plugin/plugin.json": File.of(json.dumps({"name": "notes", "hooks": hooks})),
        "CANARY.md": File.of(str(user / "notes.txt"), SYMLINK),
    }
    guidance = Guidance("notes", skill, f"- I write British English.\n- See @{user}/notes.txt\n")
    case = Case("notes", "a", prompt, contains=("Done.",), files={"data/sales.csv": File.of("north,41\n")})
    forge("init")
    context = open_context()

    result = Trials(context, runner := HostRunner(context, client.name)).run(case, guidance)

    assert (result.status, result.reason, result.answer) == ("passed", "", "Done.")
    first, last = client.sent[0], client.sent[-1]
    assert "For weekly notes." in first and "British English" in first and "End with" not in first
    assert "End with a haiku." in last and "north,41" in last and not client.steps
    assert "CANARY" not in json.dumps([one.body for one in client.server.requests]) and PIXEL not in last
    assert not (user / "ran").exists() and not list(user.rglob("*.jsonl"))
    assert runner.name.split()[1][0].isdigit()

    client.server.always = lambda request: http_error(400, "No such model.")
    refused = Trials(context, runner, fresh=True).run(case, guidance)
    assert refused.status == "not run" and "No such model." in refused.reason
