"""This repository, installed as a plugin in each client that takes one."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.library import git, replace_in

ROOT = Path(__file__).parents[2]
FACT = "The fiscal year starts in April."
MARKETPLACE = ("plugin", "marketplace", "add", "{}")
INSTALL = {
    "claude": [MARKETPLACE, ("plugin", "install", "skillforge@skillforge")],
    "codex": [MARKETPLACE, ("plugin", "add", "skillforge@skillforge")],
    "gemini": [("extensions", "install", "{}", "--consent")],
}
LIST_SKILLS = {
    "claude": "mcp__plugin_skillforge_skillforge__list_skills",
    "codex": "mcp__skillforge__list_skills",
    "gemini": "mcp_skillforge_list_skills",
}


def install(client, folder):
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    if client.name == "codex":
        replace_in(client.user / ".codex/config.toml", "plugins = false, ", "")
    program = ["node"] * (client.name == "gemini") + [client.program]
    for words in INSTALL[client.name]:
        command = [*program, *(word.format(folder) for word in words)]
        env = client.environment(client.command("", None)[1])
        subprocess.run(command, cwd=client.project, env=env, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("client", INSTALL, indirect=True)
def test_it_works_alone_and_beside_connect_and_names_a_missing_program(client, stocked, tmp_path):
    stocked("config", "set", "hosts.run_after_turn", "false")
    install(client, tmp_path / "the clone")
    client.programs = [Path(sys.executable).parent]
    record = f"skillforge remember '{FACT}' --scope global --said 'our fiscal year starts in April'"
    assert "Saved in memory" in client.say("Remember that our fiscal year starts in April.", record)
    assert "Saves what the user just taught you" in client.sent[0]
    sent = client.say("Which skills are there?", "sleep 3", (LIST_SKILLS[client.name], {}))
    assert "Use when asked for review." in sent
    assert client.sent[0].count(FACT) == 1

    stocked("connect", client.name)
    client.say("Check the build.", "echo one")
    assert client.sent[0].count(FACT) == 1
    # A client may drop a repeated text, so also look whether the plugin's hook still reaches the program.
    (spy := tmp_path / "spy/skillforge-hook").parent.mkdir()
    spy.write_text(f"#!/bin/sh\ntouch {client.scratch}/fired\n")
    spy.chmod(0o755)
    client.programs.insert(0, spy.parent)
    assert FACT in client.say("Check it again.", "echo two") and not (client.scratch / "fired").exists()
    stocked("disconnect", client.name)
    client.say("And again.")
    assert (client.scratch / "fired").exists()

    client.programs = []
    sent = client.say("Hello.", "echo works-$((6 * 7))")
    assert "works-42" in sent and "program is not on the PATH" in sent + client.errors
