"""A model behind an OpenAI-compatible endpoint."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import MASK
from skillforge.model.backend import (
    DEFAULT_CONTEXT,
    Completion,
    InvalidRequestError,
    ModelError,
    NotServedError,
    Question,
    excerpt,
    timed_out,
)
from skillforge.model.deadline import within
from skillforge.model.reply import read_completion
from skillforge.model.tokens import estimate_tokens, exact_tokens, openai_encoding

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

LOOPBACK = ("localhost", "127.0.0.1", "::1")
OLLAMA_PORT = 11434
OLLAMA_CONTEXT = 4096  # its smallest default; it cannot be raised or read through this API
_KEY_HINT = "Check the key in the variable that model.api_key_env names."
_INVALID = (400, 422)
_HINTS = {
    **dict.fromkeys(
        _INVALID, "If the prompt was too long, set model.context_tokens to what the model holds."
    ),
    401: _KEY_HINT,
    403: _KEY_HINT,
    404: "Check model.name, and that model.base_url is the API's root, which usually ends in /v1.",
    429: "The provider's rate limit or quota was reached. Try again later.",
}


class Endpoint:
    added_tokens = 50  # the chat template

    def __init__(self, base_url: str, name: str, key_variable: str, effort: str = "") -> None:
        try:
            url = urlsplit(base_url)
            if url.scheme not in ("http", "https") or not url.hostname or not base_url.isprintable():
                raise ValueError("it must start with http:// or https:// and a host")
            self.may_hold_more = url.port != OLLAMA_PORT
        except ValueError as error:
            raise SkillforgeError(
                f"model.base_url is not a URL: {error}.", "Ollama's, for one, is http://localhost:11434/v1."
            ) from error
        self.name = name
        self.default_context = DEFAULT_CONTEXT if self.may_hold_more else OLLAMA_CONTEXT
        self._effort = effort
        self._base_url = base_url
        self.host = url.netloc.rpartition("@")[2]
        self._is_openai = url.hostname == "api.openai.com"
        self._key_variable = key_variable

    def count_tokens(self, text: str) -> int:
        encoding = openai_encoding(self.name) if self._is_openai else None
        return exact_tokens(encoding, text) if encoding else estimate_tokens(text)

    def complete(self, question: Question, seconds: float) -> Completion:
        body = self._call(lambda client: self._post(client, question), seconds)
        if completion := read_completion(body):
            return completion
        raise self._not_a_completion(body, self._key())

    def page(self, path: str, seconds: float) -> Any:
        """Fetch a JSON page below the address. Return None if what comes is not JSON."""
        with suppress(ValueError, RecursionError):
            return json.loads(self._call(lambda client: client.get(path, cast_to=bytes), seconds))
        return None

    def _call(self, request: "Callable[[OpenAI], bytes]", seconds: float) -> bytes:
        import openai

        key = self._key()
        # Leaving the block closes the connection, which also ends a call that we stopped waiting for.
        with _connect(self._base_url, key, seconds) as client:
            try:
                return within(seconds, lambda: request(client))
            except (TimeoutError, openai.APITimeoutError) as error:
                raise timed_out(self.name or self.host, seconds) from error
            except openai.APIStatusError as error:
                raise self._rejected(error, key) from error
            except openai.APIConnectionError as error:
                cause = error.__cause__ or error
                # A connection that broke later may have been charged for.
                kind = NotServedError if type(cause).__name__ == "ConnectError" else ModelError
                raise kind(
                    f"The connection to {self.host} failed: {excerpt(str(cause))}",
                    "Check that the server is running, and model.base_url.",
                ) from error

    def _key(self) -> str:
        if not self._key_variable:
            return ""
        key = os.environ.get(self._key_variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise NotServedError(
                f"The variable {excerpt(self._key_variable)}, named by model.api_key_env, holds no key.",
                "Export it where skillforge runs. A scheduled run does not read your shell's profile.",
            )
        return key

    def _post(self, client: "OpenAI", question: Question) -> bytes:
        from openai import BadRequestError, UnprocessableEntityError

        request: dict[str, Any] = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.user},
            ],
            # Ollama ignores the newer name, and some of OpenAI's models reject the older.
            "max_completion_tokens" if self._is_openai else "max_tokens": question.answer_tokens,
        }
        if self._effort:
            request["reasoning_effort"] = self._effort
        if question.schema:
            shape = {"name": "answer", "schema": question.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        while True:
            try:
                return client.chat.completions.with_raw_response.create(**request).content
            except (BadRequestError, UnprocessableEntityError) as error:
                complaint = error.response.text
                if "max_tokens" in request and "max_completion_tokens" in complaint:
                    request["max_completion_tokens"] = request.pop("max_tokens")
                elif "response_format" in request and (
                    "response_format" in complaint or "schema" in complaint
                ):
                    del request["response_format"]
                else:
                    raise

    def _rejected(self, error: "APIStatusError", key: str) -> ModelError:
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
        status = error.status_code
        hint = _HINTS.get(status, "Try again later; if it lasts, check model.base_url.")
        if self._effort and status in _INVALID:
            hint += f" If the model does not take the effort '{self._effort}', change model.reasoning_effort."
        kind = InvalidRequestError if status in _INVALID else NotServedError
        return kind(
            f"{self.host} answered with HTTP {status}: {_shown(said, key) or 'no reason given'}", hint
        )

    def _not_a_completion(self, body: bytes, key: str) -> ModelError:
        text = body.decode(errors="replace")
        what = "an HTML page" if text.lstrip().startswith("<") else "something else"
        return NotServedError(
            f"{self.host} sent {what} in place of a chat completion: {_shown(text, key) or 'nothing'}",
            "Check model.base_url, which usually ends in /v1, and any proxy on the way.",
        )


def _shown(said: str, key: str) -> str:
    return excerpt(said.replace(key, MASK) if key else said)


def _connect(base_url: str, key: str, seconds: float) -> "OpenAI":
    """Make a client that sends this key alone. By default it sends the environment's to any address."""
    import ssl

    import openai

    ambient = [line.partition(":")[0] for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    headers: dict[str, Any] = {
        name.strip(): openai.omit for name in (*ambient, "OpenAI-Organization", "OpenAI-Project")
    }
    headers["Authorization"] = f"Bearer {key or 'none'}"
    url = urlsplit(base_url)
    root, query = url.path.rstrip("/").removesuffix("/chat/completions"), dict(parse_qsl(url.query))
    if key and "api-version" in query:
        headers["api-key"] = key  # where Azure's older API looks for it
    # Loading certificates is most of what a client costs, so plain HTTP gets a context that trusts none.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.scheme == "http" else True
    return openai.OpenAI(
        base_url=f"{url.scheme}://{url.netloc}{root}",
        default_query=query,
        api_key=key or "none",
        default_headers=headers,
        timeout=seconds,
        max_retries=0,
        # Neither a redirect nor a proxy in front of a local model may take transcripts elsewhere.
        http_client=openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=url.hostname not in LOOPBACK, verify=verify
        ),
    )
