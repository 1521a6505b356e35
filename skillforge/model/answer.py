"""From what a model wrote to its text, or a JSON object."""

import json
import re
from contextlib import suppress
from typing import Any

from skillforge.model.backend import Completion, ModelError, excerpt

RETRY_HINT = "Try again; if it keeps happening, choose a stronger model."
_THINKING_STARTS = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\])")
_THINKING_ENDS_OR_TEXT = re.compile(r'(</think(?:ing)?>|\[/THINK\])|(\{\s*")|(?<!`)`</think>`(?!`)')
# A JSON string cannot hold a raw line break, so a fence at the start of a line is never inside one.
_FENCE = re.compile(r"^[ \t]*```(?:json)?", re.MULTILINE | re.IGNORECASE)


def without_thinking(text: str) -> str:
    """Return what follows the last closing tag that is neither in a JSON object nor quoted as code.

    The opening tag may be missing, since some chat templates put it in the prompt.
    """
    answer = position = 0
    while found := _THINKING_ENDS_OR_TEXT.search(text, position):
        position = found.end()
        if found[1]:
            answer = position
        elif found[2]:
            with suppress(ValueError, RecursionError):
                position = json.JSONDecoder(strict=False).raw_decode(text, found.start())[1]
    return "" if _THINKING_STARTS.match(text, answer) else text[answer:]


def plain_text(completion: Completion, model: str) -> str:
    """Return a whole answer, without the model's thinking."""
    if completion.refused:
        raise ModelError(f"{model} refused to answer: {excerpt(completion.text) or 'no reason given'}")
    text = without_thinking(completion.text)
    if not text.strip():
        raise ModelError(f"The answer from {model} was empty.", RETRY_HINT)
    return text


def json_object(completion: Completion, model: str) -> dict[str, Any]:
    """Parse an answer, in a code fence or not. JSON is never repaired, since that would be a guess."""
    from pydantic_core import from_json

    text = plain_text(completion, model)
    parts = _FENCE.split(text)
    if len(parts) in (2, 3):
        text = parts[1].strip().removesuffix("```")
    try:
        answer = from_json(text.encode("utf-8", "replace"), allow_inf_nan=False)
    except ValueError as error:
        fault = "is truncated JSON" if str(error).startswith("EOF") else "is not valid JSON"
        raise ModelError(f"The answer from {model} {fault}: {excerpt(text)}", RETRY_HINT) from error
    if not isinstance(answer, dict):
        raise ModelError(f"The answer from {model} is not a JSON object: {excerpt(text)}", RETRY_HINT)
    return answer
