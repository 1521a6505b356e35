"""Stand between a library and its model, to see each request: a proxy on loopback, or a wrapper command."""

import json
import os
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from openai import DefaultHttpxClient

from . import calls
from .calls import Call, CallLog

Settings = dict[str, Any]
Forward = Callable[[bytes], tuple[int, bytes]]  # from a request to the status and body of its reply

_OLLAMA_PORT, _OLLAMA_CONTEXT = 11434, 4096


def is_preset(command: str) -> bool:
    program, *arguments = shlex.split(command)
    return Path(program).name in ("claude", "codex") and not arguments


def post(settings: Settings, body: bytes) -> tuple[int, bytes]:
    """Send a request to the endpoint in these settings, and return the status and body of its reply."""
    url = f"{settings['model.base_url'].rstrip('/')}/chat/completions"
    key = os.environ.get(settings.get("model.api_key_env", ""), "").strip()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key or 'none'}"}
    is_local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
    try:
        reply = _client(is_local).post(url, content=body, headers=headers, timeout=timeout(settings))
    except Exception as error:  # the HTTP library's classes are not among openai's public names
        return 502, error_body(f"The endpoint was not reached: {error}")
    return reply.status_code, reply.content


@cache
def _client(is_local: bool) -> DefaultHttpxClient:
    return DefaultHttpxClient(follow_redirects=False, trust_env=not is_local)


def timeout(settings: Settings) -> float:
    return float(settings.get("model.timeout", 300))


def read_reply(call: Call, status: int, body: bytes) -> str:
    """Note an endpoint's reply in the call, and return the answer's text."""
    try:
        reply = json.loads(body)
        answer = reply["choices"][0]["message"]["content"] or ""
        usage = reply.get("usage") or {}
        call.answered(answer, usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0))
        call.id = reply.get("id", "")
    except (ValueError, LookupError, TypeError):
        call.error = f"HTTP {status}: {' '.join(body.decode('utf-8', 'replace').split())[:200]}"
        return ""
    return answer


@contextmanager
def recorded(
    settings: Settings, log: CallLog, scratch_home: Path, forward: Forward | None = None
) -> Iterator[Settings]:
    """Give settings that reach the same models, and record each call in the log, or leave it to `forward`."""
    if command := settings.get("model.command"):
        has_second_command = settings.get("model.verifier") and not is_preset(command)
        keys = ["model.command", "model.verifier"] if has_second_command else ["model.command"]
        yield settings | {key: _wrapped(settings[key], log, log.folder / key, scratch_home) for key in keys}
    elif base_url := settings.get("model.base_url"):
        with proxy(forward or partial(_forward, settings, log)) as address:
            changed: Settings = {"model.base_url": address}
            # The library knows Ollama by its port, which the proxy hides.
            if urlsplit(base_url).port == _OLLAMA_PORT and not int(settings.get("model.context_tokens", 0)):
                changed["model.context_tokens"] = _OLLAMA_CONTEXT
            yield settings | changed
    else:
        yield settings


def _wrapped(command: str, log: CallLog, folder: Path, scratch_home: Path) -> str:
    """Write a script with the program's name, so that a preset is still one."""
    program, *arguments = shlex.split(command)
    program = os.path.expanduser(program)
    found = os.path.abspath(shutil.which(program) or program)
    folder.mkdir()
    script = folder / Path(program).name
    # The case runs in a scratch HOME, and the command needs its login. A preset's own HOME is left alone.
    scratch, real = (shlex.quote(str(path)) for path in (scratch_home, Path.home()))
    run = shlex.join([sys.executable, calls.__file__, str(log.folder), found])
    script.write_text(f'#!/bin/sh\n[ "$HOME" = {scratch} ] && HOME={real}\nexec {run} "$@"\n', "utf-8")
    script.chmod(0o755)
    return shlex.join([str(script), *arguments])


@contextmanager
def proxy(forward: Forward) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            status, body = forward(self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(ConnectionError):  # the library stopped waiting
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Keep the report clean."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _forward(settings: Settings, log: CallLog, request: bytes) -> tuple[int, bytes]:
    call = Call("\n\n".join(message["content"] for message in json.loads(request)["messages"]))
    if log.is_pointless(call):
        return 503, error_body("An earlier stage failed.")
    file = log.begin(call)
    status, body = post(settings, request)
    read_reply(call, status, body)
    log.save(call, file)
    return status, body


def error_body(message: str) -> bytes:
    return json.dumps({"error": {"message": message}}).encode()
