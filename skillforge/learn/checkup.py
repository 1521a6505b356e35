"""What `doctor` asks about the model."""

from collections.abc import Iterator

from skillforge.core.text import count
from skillforge.learn.outlook import outlook
from skillforge.learn.reflect.verifier_cases import try_verifier
from skillforge.learn.verifier import DISTRUST_HINT, distrust, has_passed
from skillforge.library.context import Context
from skillforge.library.doctor import Checkup, Finding
from skillforge.model import BudgetError, ModelError, find_model
from skillforge.model.discover import try_model


def check_model(checkup: Checkup) -> Iterator[Finding]:
    """Check that a model is set, that it has not been failing and, if allowed, that it answers."""
    context, call = checkup.context, checkup.call_model
    model = find_model(context, "setup")
    if model is None:
        yield Finding("model", "advice", "None is set, so nothing is learned unasked.", "skillforge init")
        return
    if (last := outlook(context.home, context.agent)).failures:
        text = f"{count(last.failures, 'reflection')} in a row failed: {last.error}"
        yield Finding("model", "advice", text, "skillforge reflect tries again now.")
    try:
        if call:
            try_model(model)
    except BudgetError as error:
        yield Finding("model", "advice", error.message, error.hint)
    else:
        yield Finding("model", "ok", f"{model.name} {'answers' if call else 'is set (not called)'}")
        yield check_verifier(context, call)


def check_verifier(context: Context, call: bool = True) -> Finding:
    """Say how the verifier does on its built-in cases: now if we may `call`, or else when last tried."""
    try:
        failed = try_verifier(context) if call else ""
    except ModelError as error:
        return Finding("model", "advice", f"The verifier could not be tried. {error.message}", error.hint)
    if text := distrust(context):
        return Finding("model", "advice", f"{text} It misjudged {failed}." if failed else text, DISTRUST_HINT)
    results = {
        True: "passed its built-in cases",
        False: "failed its built-in cases, but model.trust_verifier is set",
        None: "has not been tried",
    }
    return Finding("model", "ok", f"The verifier {results[has_passed(context)]}")
