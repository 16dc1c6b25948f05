"""Syncs one account on a thread of its own: when it may have changed, and when it is asked to."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import Timeout

from mailfathom.backends.common.source import Watchable
from mailfathom.backends.registry import open_local
from mailfathom.index.faults import describe
from mailfathom.jobs.background import Mode
from mailfathom.model.account import Account
from mailfathom.model.errors import Refused
from mailfathom.sync import runs
from mailfathom.sync.indexer import Report
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Workspace

_log = logging.getLogger(__name__)
_DEBOUNCE_SECONDS = 0.05
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2, 300
# A waiting process checks this often whether it can take over watching an account.
_TAKE_OVER_SECONDS = 0.5


@contextmanager
def logging_failure() -> Iterator[None]:
    """Log an exception instead of raising it, so that the thread goes on."""
    try:
        yield
    except Exception as error:
        _log.error("%s", describe(error))


class Follower:
    def __init__(
        self, workspace: Workspace, name: str, mode: Mode, on_sync: Callable[[], None]
    ) -> None:
        self._workspace = workspace
        self._name = name
        self._on_sync = on_sync
        self._watches = mode == Mode.WATCH
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._woken = threading.Event()
        self._lock = threading.Lock()  # This guards the requests and the counts of syncs.
        self._is_asked = mode == Mode.ONCE
        self._is_asked_to_rebuild = self._is_rebuilding = self._is_stopped = False
        self._syncs_begun = self._syncs_ended = 0
        self._report: Report | None = None
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._refused_at = math.inf

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._woken.set()

    def join_if_idle(self) -> None:
        if self.is_idle:
            self._thread.join()

    def notice_config(self) -> None:
        """Look at the config again, since it has been saved."""
        self._woken.set()

    def notice_success(self, synced_at: int) -> None:
        """Go on after a refusal, since another process has been able to sync the account."""
        if synced_at >= self._refused_at:
            self._woken.set()

    @property
    def is_idle(self) -> bool:
        with self._lock:
            return not self._is_asked and self._syncs_begun == self._syncs_ended

    def request(self, rebuild: bool) -> int:
        """Ask for a sync, and return its number. All requests that wait share the next sync."""
        with self._lock:
            if rebuild and self._is_rebuilding:
                return self._syncs_begun
            self._is_asked = True
            self._is_asked_to_rebuild |= rebuild
            self._woken.set()
            return self._syncs_begun + 1

    def report(self, number: int) -> Report | None:
        """Return the latest report, or None until the sync with this number has ended."""
        with self._lock:
            return self._report if self._syncs_ended >= number else None

    def _run(self) -> None:
        while not self._is_stopped:
            self._woken.clear()
            pause: float | None = self._retry_seconds
            with logging_failure():
                pause = self._take_turn()
            if not (self._is_asked or self._is_stopped):
                self._woken.wait(pause)

    def _take_turn(self) -> float | None:
        """Follow the account or answer a request, and return how long to wait afterwards."""
        self._refused_at = math.inf
        try:
            account = self._workspace.config.accounts.get(self._name)
        except Refused:  # The config is half edited, which the tools report.
            account = None
        if not account:
            # An empty report answers any request that is waiting.
            number, _ = self._begin()
            self._end(number, Report(self._name))
            return _TAKE_OVER_SECONDS if self._watches else None
        with ExitStack() as resources:
            is_following = self._watches and self._take_watch_lock(resources)
            if is_following or self._is_asked:
                sync = resources.enter_context(
                    closing(runs.AccountSync(self._workspace, self._name, account))
                )
                fault = self._follow(sync, account) if is_following else self._sync(sync).fault
                # A rejected password is not tried again until the config is saved, or on request.
                if isinstance(fault, Refused) and account.is_remote:
                    self._refused_at = time.time() // 1
                    return None
                if fault and self._watches:
                    pause = self._retry_seconds
                    self._retry_seconds = min(2 * pause, _LAST_RETRY_SECONDS)
                    return pause
            if is_following:
                return 0
        return _TAKE_OVER_SECONDS if self._watches else None

    def _take_watch_lock(self, resources: ExitStack) -> bool:
        """Try to become the one process on this index that follows the account."""
        try:
            resources.enter_context(
                job_lock(self._workspace.home, f"watch {self._name}", seconds=0)
            )
        except Timeout:
            return False
        return True

    def _follow(self, sync: runs.AccountSync, account: Account) -> Exception | None:
        """Sync at every change, until the follower stops or the account's settings change.

        Return a fault as soon as there is one, so that another process can take over.
        """
        source: Watchable = sync.session.remote if sync.session else open_local(account)
        if fault := self._sync(sync).fault:
            return fault
        with source.watch(self._woken.set):
            while True:
                if not self._is_asked and not self._is_stopped:
                    source.wait(self._woken)
                if self._is_stopped or self._workspace.config.accounts.get(self._name) != account:
                    return None
                time.sleep(_DEBOUNCE_SECONDS)
                self._woken.clear()
                if fault := self._sync(sync).fault:
                    return fault

    def _sync(self, sync: runs.AccountSync) -> Report:
        number, rebuild = self._begin()
        try:
            if rebuild:
                runs.outdate(self._workspace, [self._name])
            with self._workspace.index.writer() as index:
                report = sync.run(index, offline=rebuild)
                runs.tidy(self._workspace, index, report.read)
        except Exception as error:
            report = Report(self._name, problem=describe(error), fault=error)
        if report.fault:
            _log.error("%s: %s", self._name, report.problem)
        else:
            self._retry_seconds = _FIRST_RETRY_SECONDS
        self._on_sync()
        self._end(number, report)
        return report

    def _begin(self) -> tuple[int, bool]:
        """Start a sync for all waiting requests. Return its number, and whether it rebuilds."""
        with self._lock:
            self._is_rebuilding = self._is_asked_to_rebuild
            self._is_asked = self._is_asked_to_rebuild = False
            self._syncs_begun += 1
            return self._syncs_begun, self._is_rebuilding

    def _end(self, number: int, report: Report) -> None:
        with self._lock:
            self._syncs_ended = number
            self._report = report
            self._is_rebuilding = False
