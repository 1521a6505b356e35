"""The model that gives a second opinion, and whether that opinion may decide anything."""

from typing import NamedTuple

from skillforge.core.state import open_state
from skillforge.library.context import Context
from skillforge.model import Budget, Model

_SCHEMA = "CREATE TABLE IF NOT EXISTS verifiers (model TEXT PRIMARY KEY, passed INTEGER);"


class Verifier(NamedTuple):
    model: Model
    is_trusted: bool  # if not, whatever it says, a change can only be proposed


def find_verifier(context: Context) -> Verifier | None:
    """Return the verifier, or None when no model is set. It is trusted until it fails the built-in cases."""
    settings = context.settings
    if not settings.has_model:
        return None
    is_trusted = settings.model.trust_verifier or has_passed(context) is not False
    return Verifier(Model(settings, Budget.of(context), as_verifier=True), is_trusted)


def has_passed(context: Context) -> bool | None:
    """Whether the verifier passed the built-in cases, or None if it has not been tried."""
    if not context.home.state.exists():
        return None
    with open_state(context.home, _SCHEMA) as state:
        row = state.execute("SELECT passed FROM verifiers WHERE model = ?", (_identity(context),)).fetchone()
    return bool(row[0]) if row else None


def record_result(context: Context, passed: bool) -> None:
    with open_state(context.home, _SCHEMA) as state:
        state.execute("INSERT OR REPLACE INTO verifiers VALUES (?, ?)", (_identity(context), passed))


def _identity(context: Context) -> str:
    model = context.settings.model
    return f"{model.command}\n{model.base_url}\n{model.verifier or model.name}"
