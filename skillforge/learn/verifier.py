"""The model that gives a second opinion, and whether that opinion may decide anything."""

from typing import NamedTuple

from skillforge.core.state import read_state, write_state
from skillforge.library.context import Context
from skillforge.model import Budget, Model
from skillforge.model.budget import Purpose

DISTRUST_HINT = "Set model.verifier to a stronger model, or model.trust_verifier to true."
_SCHEMA = "CREATE TABLE IF NOT EXISTS verifiers (model TEXT PRIMARY KEY, passed INTEGER);"


class Verifier(NamedTuple):
    model: Model
    is_trusted: bool  # if not, whatever it says, a change can only be proposed


def find_verifier(context: Context) -> Verifier | None:
    """Return the verifier, or None when no model is set. It is trusted until it fails the built-in cases."""
    return require_verifier(context) if context.settings.has_model else None


def require_verifier(context: Context, purpose: Purpose = "verifying") -> Verifier:
    return Verifier(
        Model(context.settings, Budget.of(context, purpose), as_verifier=True), not distrust(context)
    )


def distrust(context: Context) -> str:
    """Say that the verifier failed and so can only make proposals, if that is so."""
    if context.settings.model.trust_verifier or has_passed(context) is not False:
        return ""
    return "The verifier failed its built-in cases, so every lesson waits as a proposal."


def has_passed(context: Context) -> bool | None:
    """Whether the verifier passed the built-in cases, or None if it has not been tried."""
    query = "SELECT passed FROM verifiers WHERE model = ?"
    rows = read_state(context.home, _SCHEMA, query, _identity(context))
    return bool(rows[0][0]) if rows else None


def record_result(context: Context, passed: bool) -> None:
    row = (_identity(context), passed)
    write_state(context.home, _SCHEMA, "INSERT OR REPLACE INTO verifiers VALUES (?, ?)", row)


def _identity(context: Context) -> str:
    model = context.settings.model
    return f"{model.command}\n{model.base_url}\n{model.verifier or model.name}"
