"""The command `serve`."""

import socket
from argparse import Namespace

import anyio

from mailfathom.api.setup.preflight import check_config
from mailfathom.cli.server_options import options_of
from mailfathom.mcp.app import App
from mailfathom.model.account import is_loopback
from mailfathom.model.errors import Refused


def run_serve(arguments: Namespace) -> None:
    options = options_of(arguments)
    check_config(options.home)
    if arguments.http is None:
        anyio.run(App(options).run_on_stdio)
        return
    from mailfathom.cli.terminal import tell
    from mailfathom.mcp.http import serve_http, token_file

    listener, host = _listen(arguments.http, bool(arguments.allow_host))
    token = token_file(options.home)
    tell(
        f"Serving MCP at http://{host}:{listener.getsockname()[1]}/mcp, with the bearer token in"
        f" {token}"
    )
    hosts = [*arguments.allow_host, host] if is_loopback(host) else arguments.allow_host
    serve_http(App(options), listener, token, hosts)


def _listen(address: str, may_be_public: bool) -> tuple[socket.socket, str]:
    host, _, port = address.rpartition(":")
    host = host or "127.0.0.1"
    if not port.isdecimal() or int(port) > 65_535:
        raise Refused("--http takes a port, or HOST:PORT.")
    if not is_loopback(host.strip("[]")) and not may_be_public:
        raise Refused(
            f"{host} can be reached from other machines, and this server speaks no TLS. If you mean"
            " it, name the host that clients will use with --allow-host."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host.strip("[]"), int(port)), family=family), host
