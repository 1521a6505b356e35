import pytest

from skillforge.model.discover import LLAMA_CPP, OLLAMA, discover
from tests.support.model import BAD_ANSWERS, ScriptedModel


@pytest.fixture(autouse=True)
def nothing_on_path(sealed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_logins_and_keys_say_where_transcripts_go(tmp_path, monkeypatch):
    assert discover({}) == []
    for program in ("claude", "codex"):
        (tmp_path / program).touch(0o755)
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with ScriptedModel() as openai:
        monkeypatch.setattr("skillforge.model.discover._OPENAI", openai.base_url)
        claude, codex, key = discover({})
    assert (key.provider, key.label) == ("OpenAI", "OpenAI API: scripted")
    assert (claude.provider, claude.settings) == ("Anthropic", {"model.command": "claude"})
    assert (codex.provider, codex.settings) == ("OpenAI", {"model.command": "codex"})
    assert key.settings["model.api_key_env"] == "OPENAI_API_KEY" and "private" not in str(key)


def test_local_servers_offer_their_chat_models():
    with ScriptedModel() as ollama, ScriptedModel(name="model.gguf") as llama:
        ollama.pages["/v1/models"] = {"data": [{"id": n} for n in ("qwen3", "nomic-embed-text", "big:cloud")]}
        llama.pages["/props"] = {"default_generation_settings": {"n_ctx": 8192}}
        offers = discover({OLLAMA: ollama.address, LLAMA_CPP: llama.address})
    assert [(offer.label, offer.provider, offer.settings["model.context_tokens"]) for offer in offers] == [
        ("Ollama: qwen3", "Ollama on this machine", 4096),
        ("Ollama: big:cloud", "Ollama's cloud", 32_000),
        ("llama.cpp: model.gguf", "llama.cpp on this machine", 8192),
    ]


@pytest.mark.parametrize("page", [BAD_ANSWERS["html"], BAD_ANSWERS["500"], {"data": None}, {"data": [1]}, []])
def test_something_else_on_the_port_is_no_offer(page):
    with ScriptedModel() as other:
        other.pages["/v1/models"] = page
        assert discover({LLAMA_CPP: other.address}) == []
