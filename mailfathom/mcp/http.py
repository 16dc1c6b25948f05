"""Streamable HTTP, always behind a bearer token and checks of Host and Origin."""

import secrets
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mailfathom.mcp.app import App
from mailfathom.model.errors import Refused
from mailfathom.system.files import write_privately
from mailfathom.system.home import Home
from mailfathom.system.locks import job_lock

_SHORTEST_TOKEN = 16


def token_file(home: Home) -> Path:
    """Return the path of the bearer token, and create the token on first use."""
    path = home.data / "http.token"
    with job_lock(home, "token"):
        if not path.exists():
            write_privately(path, secrets.token_urlsafe(32).encode() + b"\n")
    return path


def serve_http(
    app: App, listener: socket.socket, token_path: Path, other_hosts: Sequence[str]
) -> None:
    token = token_path.read_bytes().strip()
    if len(token) < _SHORTEST_TOKEN:
        raise Refused(
            f"The token in {token_path} is too short. Delete the file to have a new one made."
        )
    hosts = [
        f"{host}{port}"
        for host in ("127.0.0.1", "localhost", "[::1]", *other_hosts)
        for port in ("", ":*")
    ]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    checks = TransportSecuritySettings(
        enable_dns_rebinding_protection=True, allowed_hosts=hosts, allowed_origins=origins
    )
    inner = app.server.streamable_http_app(
        transport_security=checks, stateless_http=True, json_response=True
    )
    settings = uvicorn.Config(
        _with_token(inner, token), log_level="error", access_log=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(settings).run([listener])


def _with_token(inner: ASGIApp, token: bytes) -> ASGIApp:
    """Wrap an ASGI app so that it answers 401 to any request without the bearer token."""

    async def guarded(scope: Scope, receive: Receive, respond: Send) -> None:
        headers = dict(scope.get("headers", ()))
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        has_token = scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), token)
        if scope["type"] == "lifespan" or has_token:
            await inner(scope, receive, respond)
        else:
            refusal = PlainTextResponse(
                "A bearer token is needed.", 401, {"WWW-Authenticate": "Bearer"}
            )
            await refusal(scope, receive, respond)

    return guarded
