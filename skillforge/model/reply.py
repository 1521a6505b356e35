"""Read a chat completion, in the shapes that OpenAI-compatible endpoints give it."""

import json
from typing import Any

from skillforge.model.answer import without_thinking
from skillforge.model.backend import Completion, Usage


def read_completion(body: bytes) -> Completion | None:
    """Return None if the body is something else. One that reports usage is a completion, however empty."""
    try:
        reply = json.loads(body)
        usage, hidden = _usage(reply.get("usage"))
    except (ValueError, AttributeError, RecursionError):
        return None
    match reply:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = choice.get("finish_reason")
        case _:
            return Completion("", usage) if usage else None
    content = message.get("content")
    text, refusal = _joined(content, "text"), str(message.get("refusal") or _joined(content, "refusal"))
    thinking = _joined(content, "thinking") + _joined(
        message.get("reasoning_content") or message.get("reasoning"), "text"
    )
    cut_off, answer = finish in ("length", "model_length"), without_thinking(text)
    return Completion(
        refusal or text,
        usage,
        refused=bool(refusal) or finish == "content_filter",
        cut_off=cut_off,
        thinking=thinking,
        reasoned=bool(hidden or thinking) or answer != text or (cut_off and not answer.strip()),
    )


def _joined(content: object, kind: str) -> str:
    """Join the parts of one kind. Plain text is a `text` part, and a `thinking` part has parts of its own."""
    if isinstance(content, list):
        return "".join(_joined(part, kind) for part in content)
    if isinstance(content, dict) and content.get("type", "text") == kind:
        return _joined(content.get(kind), "text")
    return content if isinstance(content, str) and kind == "text" else ""


def _usage(reported: object) -> tuple[Usage | None, int]:
    """Return the usage and how much of it is reasoning. Some servers report zeros, which is no report."""
    read, written, total = (_count(reported, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    details = reported.get("completion_tokens_details") if isinstance(reported, dict) else None
    reasoning = _count(details, "reasoning_tokens")
    if not (read or total):
        return None, reasoning
    # OpenAI counts reasoning among the completion's tokens, and xAI only in the total.
    charged = max(total - read, written + reasoning if reasoning > written else written)
    return Usage(read, charged), reasoning or (charged - written if read and written else 0)


def _count(table: Any, name: str) -> int:
    value = table.get(name) if isinstance(table, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 10**9 else 0
