import socket

import pytest
from pydantic import BaseModel

from skillforge.model import ModelError
from tests.support.model import ScriptedModel, http_error


class Anything(BaseModel):
    pass


def test_the_environments_credentials_stay_at_home(server, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private\nauthorization: Bearer private")
    server.queue({})
    model().ask("", "", Anything)
    assert "private" not in str(server.requests[0].headers)


def test_the_named_key_is_sent_and_never_shown(server, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "opensesame\r\n")
    server.queue(http_error(401, "Unknown key opensesame.\nTry another."))
    with pytest.raises(ModelError, match=r"HTTP 401: Unknown key \[redacted\]. Try another."):
        model(api_key_env="MY_KEY").ask("", "", Anything)
    assert server.requests[0].headers["authorization"] == "Bearer opensesame"


def test_a_missing_key_is_not_replaced_by_another(server, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with pytest.raises(ModelError, match=r"MY_KEY.*holds no key"):
        model(api_key_env="MY_KEY").ask("", "", Anything)
    assert server.requests == []


def test_a_local_model_is_not_reached_through_a_proxy(server, model, monkeypatch):
    server.queue({})
    with ScriptedModel(always={}) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        model().ask("", "", Anything)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


def test_parameters_that_the_server_rejects_are_changed(server, model):
    server.queue(
        http_error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."),
        http_error(400, "This response_format type is unavailable."),
        {},
    )
    model().ask("", "", Anything)
    assert set(server.requests[2].body) == {"model", "messages", "max_completion_tokens"}


def test_a_server_that_rejects_everything_is_not_asked_for_ever(server, model):
    server.always = http_error(400, "Bad max_completion_tokens and response_format.")
    with pytest.raises(ModelError, match="HTTP 400"):
        model().ask("", "", Anything)
    assert len(server.requests) == 3


def test_a_server_that_is_down_costs_nothing(model):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        asked = model(base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", name="m", timeout=5)
        with pytest.raises(ModelError, match=r"connection to 127.0.0.1:\d+ failed"):
            asked.ask("", "", Anything)
    assert asked.budget.spending().tokens == 0


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_address_keeps_its_query(server, model, monkeypatch, ending):
    monkeypatch.setenv("MY_KEY", "opensesame")
    server.always = {}
    model(api_key_env="MY_KEY", base_url=f"{server.base_url}{ending}#top").ask("", "", Anything)
    model(base_url=f"{server.address}/openai/deployments/d{ending}?api-version=2024-10-21").ask(
        "", "", Anything
    )
    assert [(request.path, request.headers.get("api-key")) for request in server.requests] == [
        ("/v1/chat/completions", None),
        ("/openai/deployments/d/chat/completions?api-version=2024-10-21", "opensesame"),
    ]


def test_ollama_is_assumed_to_hold_little(model):
    assert model(base_url="http://localhost:11434/v1", name="m").context_tokens == 4096
    assert model(context_tokens=64_000).context_tokens == 64_000
