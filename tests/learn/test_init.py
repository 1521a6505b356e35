"""Each test looks for models only at servers that it has started, and PATH holds no host's program."""

import os
import pty
import shutil

import pytest

from skillforge import Library
from skillforge.core.config import Config, set_value
from skillforge.features import open_context
from skillforge.model import ModelError, require_model
from skillforge.model.discover import OLLAMA, discover, try_model
from tests.support.model import BAD_ANSWERS, ScriptedModel, http_error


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
