"""Lets only the user's own browser in, and keeps mail from running or loading anything."""

import secrets
from hashlib import sha256

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailfathom.system.http import LOOPBACK_NAMES, is_same_token
from mailfathom.web.templating import locked_page

_COOKIE_SECONDS = 400 * 86_400  # Browsers keep none for longer.
_PUBLIC = "/static/"  # These files hold no mail, and the page that asks for the token needs them.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # Looking up a link's host would tell its sender.
}


class Guard:
    def __init__(self, inner: ASGIApp, token: str, own_host: str) -> None:
        self._inner, self._token = inner, token
        self._hosts = {*LOOPBACK_NAMES, own_host}
        # All ports of a host share its cookies, so each home needs a name of its own.
        self._cookie = f"mailfathom-{sha256(token.encode()).hexdigest()[:8]}"
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """Return a token that works once, since other users can see a browser's arguments."""
        self._tickets.add(ticket := secrets.token_urlsafe(32))
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._inner(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._interception(Request(scope)) or self._inner
        await app(scope, receive, send_with_headers)

    def _interception(self, request: Request) -> Response | None:
        """Return the answer to a request that may not reach the page."""
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in self._hosts:
            return PlainTextResponse("This page answers only under a loopback name.", 421)
        if _is_from_elsewhere(request, host):
            return PlainTextResponse("This page answers only to itself.", 403)
        if given := request.query_params.get("token"):
            if given in self._tickets or is_same_token(given, self._token):
                self._tickets.discard(given)
                return self._with_cookie(RedirectResponse(_without_token(request), 303))
        elif request.scope["path"].startswith(_PUBLIC):
            return None
        if not is_same_token(request.cookies.get(self._cookie, ""), self._token):
            is_from_link = request.headers.get("sec-fetch-site") == "cross-site"
            return locked_page(_without_token(request) if is_from_link else "")
        return RedirectResponse(_without_token(request), 303) if given else None

    def _with_cookie(self, response: Response) -> Response:
        response.set_cookie(
            self._cookie, self._token, _COOKIE_SECONDS, httponly=True, samesite="strict"
        )
        return response


def _is_from_elsewhere(request: Request, host: str) -> bool:
    """A page on another port is of the same site, so it would be given the cookie."""
    headers = request.headers
    if "origin" in headers:
        return headers["origin"] != f"http://{host}"
    is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    is_followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return not (is_own or is_followed_link)


def _without_token(request: Request) -> str:
    """Return the address within this page. Two slashes at its start would name another host."""
    path = "/" + request.scope["raw_path"].decode("latin-1").lstrip("/\\")
    query = request.url.remove_query_params("token").query
    return f"{path}?{query}" if query else path
