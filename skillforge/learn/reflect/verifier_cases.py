"""Try the verifier on a few built-in cases, because a small model agrees with nearly anything."""

import tomllib
from pathlib import Path

from skillforge.learn.reflect.verify import judge
from skillforge.learn.verifier import record_result, require_verifier
from skillforge.library.context import Context


def try_verifier(context: Context) -> str:
    """Return the first case that the verifier fails, or nothing, and keep the result. No text is the user's.

    A call that fails raises `ModelError`, and leaves the last result standing.
    """
    model = require_verifier(context).model
    cases = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["cases"]
    missed = (one for one in cases if (judge(model, one["question"]).verdict == "follows") != one["follows"])
    failed: str = next((one["name"] for one in missed), "")
    record_result(context, not failed)
    return failed
