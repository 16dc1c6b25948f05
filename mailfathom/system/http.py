"""What the two servers over HTTP share: a socket, a token and the loop."""

import errno
import secrets
import socket
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from mailfathom.model.errors import Refused
from mailfathom.system.files import write_privately
from mailfathom.system.home import Home
from mailfathom.system.locks import job_lock

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_SHORTEST_TOKEN = 16


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise Refused(f"Cannot listen on port {port} of {host}: {reason}.") from None
    # Without this, a body waits 40 ms for the headers before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def token_in(home: Home, path: Path) -> str:
    """Return the token in a file, which is created on first use."""
    with job_lock(home, "token"):
        if not path.exists():
            write_privately(path, secrets.token_urlsafe(32).encode() + b"\n")
    token = path.read_text("utf-8-sig").strip()
    if len(token) < _SHORTEST_TOKEN:
        raise Refused(f"The token in {path} is too short. Delete the file to have a new one made.")
    return token


def is_same_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted. Requests are not logged, since their addresses hold queries."""
    settings = uvicorn.Config(
        app, log_level="error", access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(settings).run([listener])
