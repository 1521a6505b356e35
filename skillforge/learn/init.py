"""`init`: create the library and choose a model, knowing what it will be sent."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from skillforge.core import settings
from skillforge.core.config import Config, set_value
from skillforge.core.errors import SkillforgeError
from skillforge.core.settings import Settings, Value
from skillforge.learn.checkup import check_verifier
from skillforge.learn.journal import Journal
from skillforge.library.context import Context
from skillforge.model import Budget, Model
from skillforge.model.discover import ANY_QUOTA, LOCAL_SERVERS, ModelOffer, discover, offers_at, try_model
from skillforge.model.endpoint import LOOPBACK
from skillforge.observe.watch import watched


def find_models(context: Context, servers: Mapping[str, str] | None) -> list[ModelOffer]:
    """List the model that is set, or those of an endpoint that is set, then the others on this machine."""
    addresses = {name: _origin(url) for name, url in (LOCAL_SERVERS | dict(servers or {})).items() if url}
    found, chosen = discover(addresses, context.remark), _model_settings(context.settings)
    command, address, name = _identity(chosen)
    if address and not (name or command):
        own = offers_at(chosen, context.remark)
        return [
            *own,
            *(offer for offer in found if not own or offer.settings.get("model.base_url") != address),
        ]
    if not context.settings.has_model:
        return found
    same = [offer for offer in found if _identity(offer.settings) == _identity(chosen)]
    current = replace(same[0] if same else _set_by_hand(chosen), settings=chosen, current=True)
    return [current, *(offer for offer in found if offer not in same)]


def transcripts_sent(context: Context, this_agent: bool) -> dict[str, list[str]]:
    """By agent, list the transcript folders that a model chosen with `init` would be sent parts of."""
    alone = this_agent or _has_own_model(context)
    sharing = [
        name for name in context.store.agents() if not (alone or _has_own_model(context.for_agent(name)))
    ]
    return {
        name: [str(path) for path in watched(context.for_agent(name))[0]]
        for name in sorted({context.agent, *sharing})
    }


def init(context: Context, model: ModelOffer | None, this_agent: bool) -> str:
    """Create the library, and return its worktree. A model is saved once it has passed a test call."""
    if context.store.exists():
        context.store.draft(context.agent)  # refuses a misspelt name
    if model:
        try_model(Model(Settings(model.settings), Budget.of(context, "setup")))
    context.save_hand_edits()  # before the model is saved, since it may refuse
    if model:
        if not model.current:
            _save(context, model, context.agent if this_agent or _has_own_model(context) else None)
        Journal(context).clear_failures()
        verifier = check_verifier(context)
        tell = context.remark if verifier.level == "ok" else context.notify
        tell(f"{verifier.text.rstrip('.')}. {verifier.fix}".strip())
    return str(context.home.worktree(context.agent))


def _save(context: Context, model: ModelOffer, agent: str | None) -> None:
    """Make this the model, for one agent or for all, leaving nothing of the one before."""
    for key, value in (_model_settings(Settings()) | model.settings).items():
        # An agent's table must spell out defaults, or the shared settings would show through.
        set_value(context.home, key, value if agent or key in model.settings else None, agent)


def _model_settings(source: Settings) -> dict[str, Value]:
    return {one.key: source.value(one) for one in settings.Model.declared().values()}


def _has_own_model(context: Context) -> bool:
    shared = Config(context.home, "")
    return _identity(_model_settings(context.settings)) != _identity(_model_settings(shared))


def _identity(values: Mapping[str, Value]) -> list[Value]:
    return [values.get(f"model.{key}", "") for key in ("command", "base_url", "name")]


def _origin(url: str) -> str:
    """Read a local server's address, which people write with or without its scheme, a slash, or /v1."""
    origin = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
    try:
        parts = urlsplit(origin)
        is_local = parts.hostname in LOOPBACK and parts.port != 0
    except ValueError:
        is_local = False
    if not is_local:
        raise SkillforgeError(
            f"'{url}' is not an address on this machine, such as http://127.0.0.1:8080.",
            "For a server elsewhere, set model.base_url, then run `skillforge init`.",
        )
    return origin


def _set_by_hand(values: dict[str, Value]) -> ModelOffer:
    command, address, name = map(str, _identity(values))
    if command:
        return ModelOffer(command, f"wherever `{command}` sends them", "that command's quota", values)
    key = values["model.api_key_env"]
    return ModelOffer(name, address, f"the account of {key}" if key else ANY_QUOTA, values)
