"""Streamable HTTP, always behind a bearer token and checks of Host and Origin."""

from collections.abc import Sequence

from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mailfathom.mcp.app import App
from mailfathom.system.http import LOOPBACK_NAMES, is_same_token

PATH = "/mcp"


def over_http(app: App, token: str, other_hosts: Sequence[str]) -> ASGIApp:
    hosts = [f"{host}{port}" for host in (*LOOPBACK_NAMES, *other_hosts) for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    checks = TransportSecuritySettings(
        enable_dns_rebinding_protection=True, allowed_hosts=hosts, allowed_origins=origins
    )
    inner = app.server.streamable_http_app(
        streamable_http_path=PATH,
        transport_security=checks,
        stateless_http=True,
        json_response=True,
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _has_token(Headers(scope=scope), token):
            await inner(scope, receive, send)
        else:
            challenge = {"WWW-Authenticate": "Bearer"}
            await PlainTextResponse("A bearer token is needed.", 401, challenge)(
                scope, receive, send
            )

    return guarded


def _has_token(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_same_token(given.strip(), token)
