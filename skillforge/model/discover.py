"""The models on offer on this machine, for `init`. Nothing here sends a transcript."""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.settings import Value
from skillforge.hosts.presets import PRESETS
from skillforge.model.backend import DEFAULT_CONTEXT, ModelError
from skillforge.model.client import Model
from skillforge.model.endpoint import OLLAMA_CONTEXT, OLLAMA_PORT, Endpoint

OLLAMA = "Ollama"
LLAMA_CPP = "llama.cpp"
LOCAL_SERVERS = {OLLAMA: f"http://127.0.0.1:{OLLAMA_PORT}", LLAMA_CPP: "http://127.0.0.1:8080"}
ANY_QUOTA = "that server's quota, if any"
_OPENAI, _KEY = "https://api.openai.com/v1", "OPENAI_API_KEY"
# A listing does not say what a model is for. One that slips through fails the test call.
_NOT_CHAT = re.compile(
    r"embed|rerank|moderation|image|audio|realtime|transcribe|\b(?:tts|whisper|dall-e|sora)\b", re.I
)
_SNAPSHOT = re.compile(r"(.+)-\d{4}-\d\d-\d\d")
_PROBE_SECONDS, _LISTING_SECONDS = 2, 10
_LOCAL_TIMEOUT = 900.0  # a CPU reads a long prompt for minutes


@dataclass(frozen=True)
class ModelOffer:
    label: str
    provider: str  # where transcripts would go
    quota: str  # what pays for it
    settings: dict[str, Value]
    current: bool = False


class Check(BaseModel):
    ok: bool


def discover(
    servers: Mapping[str, str] = LOCAL_SERVERS, on_failure: Callable[[str], None] = lambda text: None
) -> list[ModelOffer]:
    """List the logins, then a key's models, then local models. `servers` has the local servers' addresses."""
    offers = [
        ModelOffer(
            f"{preset.product} login",
            preset.provider,
            f"the plan or key that {preset.product} is logged in with",
            {"model.command": program},
        )
        for program, preset in PRESETS.items()
        if shutil.which(program)
    ]
    if os.environ.get(_KEY, "").strip():
        # A key that is exported with an address is that server's, and must go to no other.
        address = os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI
        offers += offers_at({"model.base_url": address, "model.api_key_env": _KEY}, on_failure)
    return offers + [offer for server, address in servers.items() for offer in _served(server, address)]


def offers_at(settings: Mapping[str, Value], on_failure: Callable[[str], None]) -> list[ModelOffer]:
    """Ask the endpoint in these settings for its models."""
    address, key = str(settings["model.base_url"]).strip(), str(settings["model.api_key_env"])
    asked = f"The endpoint of {key}" if key else "The endpoint"
    try:
        endpoint = Endpoint(address, "", key)
        names = _chat_models(endpoint.page("/models", _LISTING_SECONDS))
    except SkillforgeError as error:
        on_failure(f"{asked} did not list its models. {error.message}")
        return []
    if not names:
        on_failure(f"{asked} lists no chat model. If it has one, set model.base_url and model.name.")
    is_openai = address.rstrip("/") == _OPENAI
    provider, quota = (
        "OpenAI" if is_openai else endpoint.host,
        f"the API account of {key}" if key else ANY_QUOTA,
    )
    source = "OpenAI API" if key == _KEY else provider
    return [
        ModelOffer(f"{source}: {name}", provider, quota, {**settings, "model.name": name}) for name in names
    ]


def try_model(model: Model) -> None:
    """Make one small call, with none of the user's text. Raises ModelError if the model is of no use."""
    model.ask("This is a test of the connection.", 'Answer {"ok": true}.', Check)


def _served(server: str, address: str) -> list[ModelOffer]:
    names, context = _chat_models(_page(address, "/v1/models")), OLLAMA_CONTEXT
    if names and server == LLAMA_CPP:
        match _page(address, "/props"):
            case {"default_generation_settings": {"n_ctx": int(size)}} if size > 0:
                context = size
    return [_server_offer(server, address, name, context) for name in names]


def _chat_models(page: Any) -> list[str]:
    """Name the listed models that are not retired: the newest first, and last those that will be."""
    listed, today = page.get("data") if isinstance(page, dict) else page, date.today().isoformat()
    order: dict[str, tuple[bool, float]] = {}
    for model in listed if isinstance(listed, list) else ():
        match model:
            case {"id": str(name)} if name.strip() and name.isprintable() and not _NOT_CHAT.search(name):
                ends, created = model.get("shutdown_date"), model.get("created")
                if not ends or str(ends)[:10] > today:
                    order[name] = bool(ends), -created if isinstance(created, int | float) else 0
    snapshots = {name for name in order if (dated := _SNAPSHOT.fullmatch(name)) and dated[1] in order}
    return sorted((name for name in order if name not in snapshots), key=order.__getitem__)


def _server_offer(server: str, address: str, name: str, context: int) -> ModelOffer:
    settings: dict[str, Value] = {"model.base_url": f"{address}/v1", "model.name": name}
    label = f"{server}: {name}"
    # Ollama lists its hosted models beside the local ones, and forwards their prompts.
    if server == OLLAMA and name.endswith((":cloud", "-cloud")):
        settings["model.context_tokens"] = DEFAULT_CONTEXT
        return ModelOffer(label, "Ollama's cloud", "your Ollama account", settings)
    settings |= {"model.context_tokens": context, "model.timeout": _LOCAL_TIMEOUT}
    return ModelOffer(label, f"{server} on this machine", "no quota", settings)


def _page(address: str, path: str) -> Any:
    """Fetch a server's JSON page. Return None when nothing, or something else, listens there."""
    try:
        return Endpoint(address, "", "").page(path, _PROBE_SECONDS)
    except ModelError:
        return None
