"""Waits for changes in the selected folder with IDLE (RFC 2177)."""

import time
from threading import Event

from imapclient import IMAPClient

_CHECK_SECONDS = 0.25


def idle(client: IMAPClient, woken: Event, seconds: float) -> None:
    """Return when the server reports a change, when `woken` is set, or after `seconds`."""
    deadline = time.monotonic() + seconds
    client.idle()
    while not woken.is_set() and (asked := time.monotonic()) < deadline:
        responses = client.idle_check(_CHECK_SECONDS)
        # A closed socket is always readable, so the check returns early and empty. `idle_done` then
        # fails, which reports the lost connection.
        is_closed = not responses and time.monotonic() - asked < _CHECK_SECONDS / 2
        if is_closed or any(response[0] != b"OK" for response in responses):
            break
    client.idle_done()
