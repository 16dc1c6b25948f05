"""Runs all background work of one process: a thread for each account, and one for each slow job."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mailfathom.jobs.background import Mode
from mailfathom.jobs.follower import Follower, logging_failure
from mailfathom.model.errors import MailFathomError
from mailfathom.sync.embedding import embed
from mailfathom.sync.extraction import index_attachments
from mailfathom.sync.indexer import Report
from mailfathom.workspace import Workspace

_POLL_SECONDS = 1.0  # The config and the index are looked at this often.
_RETRY_SECONDS = 600


class Ticket(NamedTuple):
    """Names the sync that answers a request."""

    account: str
    number: int


class Scheduler:
    def __init__(self, workspace: Workspace, mode: Mode) -> None:
        self._workspace, self._mode = workspace, mode
        self._followers: dict[str, Follower] = {}
        self._jobs = [_Job(workspace, embed), _Job(workspace, index_attachments)]

    def start(self) -> None:
        self._update_followers()
        threading.Thread(target=self._poll_for_changes, daemon=True).start()

    def stop(self) -> None:
        """Log out of the servers. A sync that is running is not waited for."""
        followers = list(self._followers.values())
        for follower in followers:
            follower.stop()
        for follower in followers:
            follower.join_if_idle()

    def request(self, names: list[str], rebuild: bool) -> list[Ticket]:
        self._update_followers()
        followed = [name for name in names if name in self._followers]
        return [Ticket(name, self._followers[name].request(rebuild)) for name in followed]

    def reports(self, tickets: list[Ticket]) -> list[Report] | None:
        """Return a report for each ticket, or None while one of the syncs has not ended."""
        reports = [self._followers[name].report(number) for name, number in tickets]
        if not all(reports):
            return None
        # The fault is dropped, since an exception may hold what cannot be sent to another process.
        return [replace(report, fault=None) for report in reports if report]

    @property
    def is_idle(self) -> bool:
        """Tell whether there is nothing to do until the next request."""
        workers: list[Follower | _Job] = [*self._followers.values(), *self._jobs]
        return self._mode != Mode.WATCH and all(worker.is_idle for worker in workers)

    def _update_followers(self) -> None:
        with suppress(MailFathomError):  # The config may be half edited, which the tools report.
            for name in self._workspace.config.accounts.keys() - self._followers.keys():
                follower = Follower(self._workspace, name, self._mode, self._wake_jobs)
                # Of two threads that get here together, only one starts its follower.
                if self._followers.setdefault(name, follower) is follower:
                    follower.start()

    def _wake_jobs(self) -> None:
        for job in self._jobs:
            job.wake()

    def _poll_for_changes(self) -> None:
        """Wake the followers when the config changes, and the slow jobs when the mail does."""
        config: object = None
        last_seen: object = None
        while True:
            # The followers and the tools report a bad config or a damaged index.
            with suppress(Exception):
                now = self._workspace.config
                if now is not config:
                    if config:
                        for follower in list(self._followers.values()):
                            follower.notice_config()
                    config = now
                    self._update_followers()
                with self._workspace.snapshot() as snapshot:
                    seen = snapshot.mail_version, now.semantic
                    stored = snapshot.accounts.stored
                for name, follower in list(self._followers.items()):
                    if name in stored and not stored[name].problem:
                        follower.notice_success(stored[name].synced_at or 0)
                # New mail is embedded here whichever process added it, even during a long sync.
                if seen != last_seen:
                    last_seen = seen
                    self._wake_jobs()
            time.sleep(_POLL_SECONDS)


class _Job:
    """Work that runs whenever it is woken, and now and then in case it has failed."""

    def __init__(self, workspace: Workspace, work: Callable[[Workspace], None]) -> None:
        self._woken = threading.Event()
        self._is_running = False
        self.wake = self._woken.set
        self.wake()
        threading.Thread(target=self._run, args=(workspace, work), daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._woken.is_set() and not self._is_running

    def _run(self, workspace: Workspace, work: Callable[[Workspace], None]) -> None:
        while True:
            self._woken.wait(_RETRY_SECONDS)
            self._is_running = True
            self._woken.clear()
            with logging_failure():
                work(workspace)
            self._is_running = False
