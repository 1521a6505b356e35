"""Serve the page on loopback, to whoever has the token."""

import logging
import secrets
import socket
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from skillforge.core.errors import SkillforgeError
from skillforge.web.app import add_pages

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    # With "no-referrer", browsers would send our own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Server:
    """`agent` is the one shown first."""

    def __init__(self, agent: str, port: int = 0) -> None:
        # Bound here, because Werkzeug answers a port in use by ending the process.
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise SkillforgeError(
                f"Cannot listen on port {port}: {(error.strerror or str(error)).partition(' (')[0].lower()}.",
                "Choose another with --port, or leave it out to get a free one.",
            ) from error
        with listener:
            port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
            app = Flask(__name__)
            _guard(app, port, token)
            add_pages(app, agent)
            self._server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        self.url = f"http://{LOOPBACK}:{port}/?token={token}"
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)  # each line of its log would hold the token

    def serve(self) -> None:
        """Until an interrupt, or `stop`."""
        self._server.serve_forever(poll_interval=0.05)

    def stop(self) -> None:
        self._server.shutdown()


def _guard(app: Flask, port: int, token: str) -> None:
    """The token is in every link and not in a cookie, which a browser would give to other local ports too."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    def refuse(reason: str) -> None:
        abort(
            Response(
                f"{reason} Open the address that `skillforge web` printed.\n", 403, mimetype="text/plain"
            )
        )

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host")
        if host not in hosts:
            refuse("This is not the page's host name.")
        if request.headers.get("Origin") not in (None, f"http://{host}"):
            refuse("This request came from another site.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            refuse("The token is missing, or is from an earlier run.")

    @app.url_defaults
    def add_token(_: str, values: dict[str, Any]) -> None:
        values["token"] = token

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
