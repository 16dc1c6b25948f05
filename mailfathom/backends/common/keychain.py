"""Keeps secrets in the system's keyring."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from typing import Any

from mailfathom.model.errors import Refused

_SERVICE = "mailfathom"
_LONGEST = 1000  # An entry on Windows holds 1,280 characters, and Microsoft's tokens are longer.


def read(name: str) -> str:
    """Return a secret, or "" if there is none."""
    with _keyring() as keyring:
        pieces = (keyring.get_password(_SERVICE, _name_of_piece(name, n)) for n in count())
        return "".join(takewhile(bool, pieces))


def write(name: str, secret: str) -> None:
    pieces = [secret[start : start + _LONGEST] for start in range(0, len(secret), _LONGEST)]
    with _keyring() as keyring:
        for number, piece in enumerate(pieces):
            keyring.set_password(_SERVICE, _name_of_piece(name, number), piece)
        left_over = _name_of_piece(name, len(pieces))
        if keyring.get_password(_SERVICE, left_over):
            keyring.delete_password(_SERVICE, left_over)


def _name_of_piece(name: str, number: int) -> str:
    return f"{name} ({number + 1})" if number else name


@contextmanager
def _keyring() -> Iterator[Any]:
    import keyring
    from keyring.errors import KeyringError

    # MCP clients drop this variable, without which Linux's keyring cannot be reached.
    if sys.platform == "linux":
        bus = f"/run/user/{os.getuid()}/bus"
        if os.path.exists(bus):
            os.environ.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus}")
    try:
        yield keyring
    except KeyringError:
        raise Refused(
            "No keyring is available, or it is locked. Set secret_env or secret_command instead."
        ) from None
