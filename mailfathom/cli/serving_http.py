"""`serve --http`, which has the page beside MCP as long as only this machine can reach it."""

from dataclasses import replace

from starlette.types import ASGIApp, Receive, Scope, Send

from mailfathom.cli.terminal import tell
from mailfathom.mcp.app import App
from mailfathom.mcp.http import PATH, over_http
from mailfathom.mcp.options import Options
from mailfathom.model.account import is_loopback
from mailfathom.model.errors import Refused
from mailfathom.system.http import listen, run_server, token_in
from mailfathom.web.app import create_page


def serve_http(options: Options, address: str, other_hosts: list[str]) -> None:
    host, port = _host_and_port(address, may_be_public=bool(other_hosts))
    home, listener = options.home, listen(host, port)
    origin = f"http://{host}:{listener.getsockname()[1]}"
    app = App(options if other_hosts else replace(options, page=origin))
    hosts = [*other_hosts, host] if is_loopback(host) else other_hosts
    server = over_http(app, token_in(home, home.mcp_token_file), hosts)
    tell(f"Serving MCP at {origin}{PATH}, with the bearer token in {home.mcp_token_file}")
    if not other_hosts:
        page = create_page(
            lambda: app.service().mailbox, token_in(home, home.page_token_file), host
        )
        server = _side_by_side(server, page)
        # A service's output goes to a log, so the token itself is not printed.
        tell(f"The page is at {origin}/?token=TOKEN, with the token in {home.page_token_file}")
    run_server(server, listener)


def _host_and_port(address: str, may_be_public: bool) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    host = host or "127.0.0.1"
    if not port.isdecimal() or int(port) > 65_535:
        raise Refused("--http takes a port, or HOST:PORT.")
    if not is_loopback(host.strip("[]")) and not may_be_public:
        raise Refused(
            f"{host} can be reached from other machines, and this server speaks no TLS. If you mean"
            " it, name the host that clients will use with --allow-host."
        )
    return host, int(port)


def _side_by_side(mcp: ASGIApp, page: ASGIApp) -> ASGIApp:
    async def either(scope: Scope, receive: Receive, send: Send) -> None:
        is_for_mcp = scope["type"] == "lifespan" or scope["path"].rstrip("/") == PATH
        await (mcp if is_for_mcp else page)(scope, receive, send)

    return either
