"""Keeps the index fresh for as long as it runs: behind a server, or as `index --watch`."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from mailfathom.config.locks import job_lock
from mailfathom.config.settings import Account, Config
from mailfathom.errors import MailFathomError, Refused
from mailfathom.ingest import accounts
from mailfathom.ingest.embedding import embed
from mailfathom.ingest.extraction import index_attachments
from mailfathom.ingest.mirror import open_account
from mailfathom.library import Library
from mailfathom.store.faults import describe

_log = logging.getLogger(__name__)
_DEBOUNCE_SECONDS = 0.05
_FIRST_RETRY_SECONDS = 2
_LOOK_SECONDS = 1.0  # between looks at the config and the index


def keep_fresh(library: Library) -> None:
    """Never returns. Each account has a thread, so that a slow server holds up no other."""
    followers: dict[str, _Follower] = {}
    slow_work = [_Job(partial(job, library)) for job in (embed, index_attachments)]
    has_synced = threading.Event()
    seen = None
    with library.writer() as db:
        while True:
            with suppress(MailFathomError):  # the config may be half edited; tools report that
                configured = library.config.accounts
                for name in followers.keys() | configured.keys():
                    if name in followers and followers[name].is_outdated(library.config):
                        followers.pop(name).stop()
                    if name in configured and name not in followers:
                        followers[name] = _Follower(library, name, configured[name], has_synced.set)
                # Whoever added mail, it is embedded here, even while a long sync goes on.
                if seen != (seen := (db.meta("mail"), library.config.semantic)):
                    for job in slow_work:
                        job.wake.set()
            has_synced.wait(_LOOK_SECONDS)
            has_synced.clear()


def do_slow_work(library: Library) -> None:
    for job in (embed, index_attachments):
        logged(partial(job, library))


def logged(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        _log.error("%s", describe(error))


class _Job:
    """Work that runs whenever it is woken, and now and then in case it failed."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.wake = threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[], None]) -> None:
        while True:
            self.wake.wait(600)
            self.wake.clear()
            logged(work)


class _Follower:
    """Syncs one account whenever it may have changed."""

    def __init__(
        self, library: Library, name: str, account: Account, on_sync: Callable[[], None]
    ) -> None:
        self.account = account
        self._library, self._name, self._on_sync = library, name, on_sync
        self._wake, self._stopped = threading.Event(), threading.Event()
        self._failures = 0
        self.config, self.has_given_up = library.config, False
        threading.Thread(target=self._run, daemon=True).start()

    def is_outdated(self, config: Config) -> bool:
        return self.account != config.accounts.get(self._name) or (
            self.has_given_up and config is not self.config
        )

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            logged(self._follow)
            self._failures += 1
            self._stopped.wait(min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures - 1, 10), 300))

    def _follow(self) -> None:
        """Returns when a sync fails, and so lets a process that can read the source take over."""
        home, name = self._library.home, self._name
        with (
            job_lock(home, f"watch {name}"),
            closing(open_account(home, name, self.account)) as source,
            ExitStack() as watching,
        ):
            is_watching = False
            while not self._stopped.is_set():
                self._wake.clear()
                faults = [
                    report.fault for report in accounts.sync(self._library, [name]) if report.fault
                ]
                self._on_sync()
                if faults:
                    # A rejected password is not tried again until the config is saved anew.
                    if isinstance(faults[0], Refused):
                        self.has_given_up = True
                        self._stopped.set()
                    raise MailFathomError(f"{name}: {describe(faults[0])}")
                self._failures = 0
                if not is_watching:  # only now, since the login has worked
                    watching.enter_context(source.watch(self._wake.set))
                    is_watching = True
                self._wake.wait(source.poll_seconds)
                time.sleep(_DEBOUNCE_SECONDS)
