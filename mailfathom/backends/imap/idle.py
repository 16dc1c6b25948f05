"""Waits for news of the folder that is open (RFC 2177)."""

import time
from threading import Event

from imapclient import IMAPClient

_LOOK_SECONDS = 0.25


def idle(client: IMAPClient, woken: Event, seconds: float) -> None:
    """Return when the server has news, when `woken` is set, or after `seconds`."""
    deadline = time.monotonic() + seconds
    client.idle()
    while not woken.is_set() and (asked := time.monotonic()) < deadline:
        news = client.idle_check(_LOOK_SECONDS)
        # A closed socket is always readable, and has no news. DONE will fail on it.
        is_closed = not news and time.monotonic() - asked < _LOOK_SECONDS / 2
        if is_closed or any(item[0] != b"OK" for item in news):
            break
    client.idle_done()
