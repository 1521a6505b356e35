"""Each test looks for models only at servers that it has started, and PATH holds no host's program."""

import os
import pty
import shutil
import time

import pytest

from skillforge import Library
from skillforge.core.config import Config, set_value
from skillforge.features import open_context
from skillforge.model import ModelError, require_model
from skillforge.model.discover import OLLAMA, discover, try_model
from tests.support.library import skill_text, write_files
from tests.support.model import BAD_ANSWERS, ScriptedModel, http_error, picking
from tests.support.reflection import CORRECTION, FACT, FISCAL, QUOTE, transcript, update
from tests.support.transcripts import Exchange


@pytest.fixture(autouse=True)
def nothing_to_find(sealed, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for program in ("git", "skillforge"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with ScriptedModel() as empty:
        empty.pages = {}
        monkeypatch.setenv("SKILLFORGE_OLLAMA_URL", empty.address)
        monkeypatch.setenv("SKILLFORGE_LLAMA_CPP_URL", empty.address)
        yield


@pytest.fixture
def server():
    with ScriptedModel(always={"ok": True}, name="qwen") as running:
        yield running


def test_with_no_model_it_makes_the_library_and_says_how_to_get_one(forge):
    assert "Found no model" in forge("init").words
    assert forge("status", "--json").json["path"] == str(forge.worktree)


def test_it_says_whose_transcripts_go_where_and_chooses_nothing_unasked(forge, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    forge("config", "set", "observe.paths", "/logs/shared")
    for agent in ("default", "helper", "private"):
        forge("agent", "new", agent)
    forge("--agent", "private", "config", "set", "model.command", "my-model")
    said = forge("init", "--ollama", server.base_url).words
    host = server.address.removeprefix("http://")
    assert f"Transcripts go to {host}. It uses the API account of OPENAI_API_KEY." in said
    assert "2. Ollama: qwen Transcripts go to Ollama on this machine." in said
    assert "default /logs/shared helper /logs/shared" in said and "private" not in said
    assert (server.requests, forge("config", "get", "model.name").out) == ([], "\n")


@pytest.mark.parametrize("choice", ["1", "qwen", "LLAMA"])
def test_the_chosen_model_gets_one_test_call_and_is_saved(forge, server, choice):
    forge("init", "--llama-cpp", server.address, "--model", choice)
    assert len(server.requests) == 1
    assert forge("config", "get", "model.base_url").out.strip() == server.base_url
    again = forge("init", "--llama-cpp", server.address, "--json").json
    assert [(model["label"], model["current"]) for model in again["models"]] == [("llama.cpp: qwen", True)]
    assert len(server.requests) == 2


def test_a_model_that_fails_its_test_is_not_saved(forge, server):
    server.queue(BAD_ANSWERS["html"])
    forge.refuses("init", "--ollama", server.address, "--model", "1")
    assert len(server.requests) == 1


def test_a_dry_run_calls_nothing(forge, server):
    assert "Would test" in forge("init", "--ollama", server.address, "--model", "1", "--dry-run").words
    assert (server.requests, forge.home.exists()) == ([], False)


def test_one_agent_can_have_its_own_model(forge, server):
    forge("init")
    forge("agent", "new", "private")
    forge("--agent", "private", "init", "--ollama", server.address, "--model", "1")
    assert forge("--agent", "private", "config", "get", "model.name").out == "qwen\n"
    assert forge("config", "get", "model.name").out == "\n"


def test_a_model_set_by_hand_is_described_and_tested(forge, server, home):
    server.configure(home)
    assert f"Transcripts go to {server.base_url}" in forge("init").words
    assert len(server.requests) == 1


def test_a_terminal_is_asked(forge, server):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n1\n")
    done = forge.process("init", "--ollama", server.address, stdin=terminal, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0 and "not in the range" in done.stdout
    assert forge("config", "get", "model.name").out == "qwen\n"


def test_a_wrong_choice_or_address_is_refused(forge, server):
    assert "None of the models" in forge.refuses("init", "--ollama", server.address, "--model", "2")
    assert "not an address on this machine" in forge.refuses("init", "--ollama", "http://[")


@pytest.mark.parametrize("this_agent", [False, True])
def test_an_offer_is_tried_and_then_replaces_the_model(home, this_agent):
    set_value(home, "model.command", "claude")
    set_value(home, "model.api_key_env", "OLD_KEY")
    with ScriptedModel("Hello!", always={"ok": True}) as server:
        *_, offer = discover({OLLAMA: server.address})
        with pytest.raises(ModelError):
            Library().init(offer, this_agent)
        assert Config(home, "default").model.command == "claude"
        Library().init(offer, this_agent)
        try_model(require_model(open_context()))
    assert len(server.requests) == 3


def test_a_key_is_offered_what_its_endpoint_lists_and_has_not_retired(forge, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "opensesame")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    server.pages["/v1/models"]["data"] = [
        {"id": "retired", "created": 9, "shutdown_date": "2020-12-11"},
        {"id": "retiring", "created": 8, "shutdown_date": "2999-01-01"},
        {"id": "older", "created": 1, "shutdown_date": None},
        *({"id": name, "created": 5} for name in ("newer-2030-01-02", "newer", "text-embedding-9", "tts-9")),
    ]
    found = forge("init", "--model", "openai", "--json").json
    assert [one["settings"]["model.name"] for one in found["models"]] == ["newer", "older", "retiring"]
    assert forge("config", "get", "model.name").out == "newer\n"
    assert server.requests[0].headers["authorization"] == "Bearer opensesame"
    server.pages["/v1/models"] = http_error(401, "Unknown key opensesame.")
    ran = forge("init", "--dry-run")
    said = ran.out + ran.err
    assert "did not list its models" in said and "401" in said and "opensesame" not in said


def test_an_endpoint_with_no_name_set_is_asked_for_its_models(forge, server):
    forge("config", "set", "model.base_url", server.base_url)
    forge("config", "set", "model.reasoning_effort", "low")
    assert "No model was chosen" in forge("init").words
    forge("init", "--model", "qwen")
    assert forge("config", "get", "model.name").out == "qwen\n"
    assert forge("config", "get", "model.reasoning_effort").out == "low\n"


@pytest.fixture
def newcomer(tmp_path, server):
    """A host with a skill of its own, two conversations of this week and one of last month."""
    host = write_files(tmp_path / "user/.claude", {"skills/notes/SKILL.md": skill_text("notes")})
    for name, days, exchange in (
        ("old", 30, Exchange("Never use tabs.")),
        ("a", 3, CORRECTION),
        ("b", 2, FISCAL),
    ):
        start = time.time() - days * 86400
        transcript(host / f"projects/app/{name}.jsonl", exchange, start=start)
    os.utime(host / "projects/app/old.jsonl", (start - 28 * 86400,) * 2)
    server.listens = picking("")
    server.always = lambda request: (
        update() if QUOTE in request.user else {"facts": [FACT]} if "April" in request.user else {"ok": True}
    )
    return host


def test_a_script_gets_only_what_it_asks_for(forge, server, newcomer):
    init = ("init", "--ollama", server.address)
    assert "needs a model" in forge.refuses(*init, "--past")
    planned = forge(*init, "--model", "1", "--yes", "--dry-run").words
    assert "claude, with 1 skill of its own: notes" in planned and "Would send" in planned
    assert not forge.home.exists()
    forge(*init, "--model", "1")
    assert not server.heard and not (newcomer / "settings.json").exists()
    forge(*init, "--connect")
    assert not server.heard and not (newcomer / "skills/notes").is_symlink()
    forge("observe")  # which passes over the conversations from before

    forge("config", "set", "reflect.conversations", "1")
    forge("config", "set", "budget.daily_runs", "1")
    ran = forge(*init, "--yes", "--json", status=3)
    assert "stopped early" in ran.err and (newcomer / "skills/notes").is_symlink()
    assert ([one["target"] for one in ran.json["learned"]["proposed"]], ran.json["learned"]["left"]) == (
        ["notes"],
        1,
    )
    assert not any("tabs" in request.prompt for request in server.heard + server.requests)

    forge("config", "set", "budget.daily_runs", "9")
    later = forge("reflect", "--json").json
    assert (later["applied"], [one["target"] for one in later["proposed"]]) == ([], ["facts"])
    transcript(
        newcomer / "projects/app/new.jsonl",
        CORRECTION._replace(prompt=f"Again: {QUOTE}."),
        start=time.time() + 1,
    )
    server.always = update("Name the version in the title, with breaking changes at the top.")
    assert forge("reflect", "--json").json["applied"]


def test_a_terminal_is_asked_before_each_step(forge, server, newcomer):
    def answer(*keys):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, "".join(f"{key}\n" for key in keys).encode())
        done = forge.process("init", "--ollama", server.address, stdin=terminal, text=True, timeout=60)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "add skillforge's hooks to" in answer("1", "n")
    assert not (newcomer / "settings.json").exists()
    assert "Found 2 transcripts from the past two weeks" in answer("", "y", "n", "n")
    assert (newcomer / "settings.json").exists() and not (newcomer / "skills/notes").is_symlink()
    assert not server.heard
