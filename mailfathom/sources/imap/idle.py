"""Waits for news of the inbox, on a connection of its own (RFC 2177)."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mailfathom.config.settings import Account
from mailfathom.errors import MailFathomError, Refused
from mailfathom.sources.imap.connection import connect, disconnect, translating

_RENEW_SECONDS = 9 * 60  # servers allow 29 minutes, but routers often less
_LOOK_SECONDS = 5


@contextmanager
def idling(name: str, account: Account, wake: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_keep_idling, args=(name, account, wake, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _keep_idling(
    name: str, account: Account, wake: Callable[[], None], stopped: threading.Event
) -> None:
    pause = 1
    while not stopped.is_set():
        started = time.monotonic()
        try:
            _idle(name, account, wake, stopped)
            return
        except Refused:
            return  # the next sync reports it
        except MailFathomError:
            pause = 1 if time.monotonic() - started > 60 else min(2 * pause, 300)
            stopped.wait(pause)


def _idle(name: str, account: Account, wake: Callable[[], None], stopped: threading.Event) -> None:
    client = connect(name, account)
    try:
        with translating("watch the inbox"):
            if not client.has_capability("IDLE"):
                return
            client.select_folder("INBOX", readonly=True)
            wake()  # for what came while no one was listening
            while not stopped.is_set():
                client.idle()
                news: list[tuple[object, ...]] = []
                renew_at = time.monotonic() + _RENEW_SECONDS
                while not (news or stopped.is_set()) and (asked := time.monotonic()) < renew_at:
                    news = client.idle_check(_LOOK_SECONDS)
                    if not news and time.monotonic() - asked < _LOOK_SECONDS / 2:
                        break  # a closed socket is always readable; DONE will fail on it
                if any(item[0] != b"OK" for item in [*news, *client.idle_done()[1]]):
                    wake()
    finally:
        disconnect(client)
