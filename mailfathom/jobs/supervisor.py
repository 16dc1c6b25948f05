"""Owns a server's one background process, and starts it again when it dies.

Syncing and embedding run there at low priority, so that searches do not share an interpreter with
them. The process is a `Scheduler`, and every call to it is answered at once.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, TypeVar

from filelock import Timeout

from mailfathom.jobs import background
from mailfathom.jobs.background import Mode
from mailfathom.model.errors import MailFathomError
from mailfathom.system.locks import BACKGROUND_DOWN, job_lock
from mailfathom.system.workers import Worker, WorkerDied
from mailfathom.workspace import Workspace

if TYPE_CHECKING:
    from mailfathom.sync.indexer import Report

T = TypeVar("T")

_log = logging.getLogger(__name__)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 300.0
_HEALTHY_SECONDS = 60  # Once a process has run this long, the pause before a restart is reset.
_IDLE_CHECK_SECONDS = 0.25
_POLL_SECONDS = 0.02
_STOP_SECONDS = 1.0  # This is enough to log out of a server that answers.


class Supervisor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._mode = workspace, Mode.ON_REQUEST
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._waiting_calls = 0
        self._is_closed = False
        self._is_needed = threading.Event()  # Setting it ends the pause before a restart.
        self._has_done_first_sync = False

    def start(self, watch: bool) -> None:
        """Sync every account now and, with `watch`, whenever it changes."""
        with self._lock:
            self._mode = Mode.WATCH if watch else Mode.ONCE
            self._ensure_started()

    @property
    def keeps_fresh(self) -> bool:
        """Tell whether the index is being brought up to date without anyone asking for it."""
        if self._mode == Mode.ONCE:
            return not self._has_done_first_sync
        return self._mode == Mode.WATCH

    def sync(self, names: list[str], rebuild: bool, seconds: float) -> list["Report"] | None:
        """Sync these accounts and return the reports.

        Return None if that takes longer than `seconds`. The sync then goes on in the background.
        """
        deadline = time.monotonic() + seconds
        with self._lock:
            worker = self._ensure_started()
            self._waiting_calls += 1
        try:
            tickets = self._ask(worker, background.request, names, rebuild)
            while (reports := self._ask(worker, background.reports, tickets)) is None:
                if time.monotonic() > deadline:
                    return None
                time.sleep(_POLL_SECONDS)
            return reports
        except WorkerDied:
            raise MailFathomError(
                "The background process died during the sync. It is started again; try once more."
            ) from None
        finally:
            with self._lock:
                self._waiting_calls -= 1

    def close(self) -> None:
        """Stop the process. Whatever it was doing resumes next time, as after any kill."""
        with self._lock:
            self._is_closed = True
            worker = self._worker
        if worker:
            with suppress(WorkerDied, TimeoutError):
                worker.submit(background.stop).result(_STOP_SECONDS)
            worker.close()

    def _ask(self, worker: Worker, function: Callable[..., T], *arguments: object) -> T:
        return worker.submit(function, *arguments).result()

    def _ensure_started(self) -> Worker:
        """Return the process, after starting it if there is none. The caller holds the lock."""
        if self._is_closed:
            raise MailFathomError("The server is shutting down.")
        if not self._worker:
            self._worker = self._start()
            threading.Thread(target=self._supervise, daemon=True).start()
        elif not self._worker.is_alive:
            self._worker = self._start()
            self._is_needed.set()
        return self._worker

    def _start(self) -> Worker:
        is_first_sync_over = self._mode == Mode.ONCE and self._has_done_first_sync
        mode = Mode.ON_REQUEST if is_first_sync_over else self._mode
        worker = Worker()
        worker.submit(background.start, self._workspace.home, self._workspace.lexical, mode)
        return worker

    def _supervise(self) -> None:
        """Restart the process each time that it dies, after a pause that doubles."""
        pause = _FIRST_PAUSE_SECONDS
        with ExitStack() as down:
            while worker := self._worker:
                started = time.monotonic()
                with suppress(WorkerDied):
                    self._watch(worker, on_answer=down.close)
                    return
                worker.close()
                if self._is_closed:
                    return
                if time.monotonic() - started > _HEALTHY_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                _log.error(
                    "The background process died (%s). It is started again in %g s.",
                    worker.cause_of_death,
                    pause,
                )
                # This lock tells other processes, such as `doctor`, that the background process is
                # down. It is released when the new one answers.
                with suppress(Timeout):
                    down.enter_context(job_lock(self._workspace.home, BACKGROUND_DOWN, seconds=0.1))
                self._is_needed.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                with self._lock, suppress(MailFathomError):
                    self._ensure_started()
                    self._is_needed.clear()

    def _watch(self, worker: Worker, on_answer: Callable[[], None]) -> None:
        """Wait until the process has no work left and end it, or raise WorkerDied if it dies."""
        while True:
            is_idle = self._ask(worker, background.is_idle)
            on_answer()
            # Without watching, there is no reason to keep a second copy of the model in memory.
            with self._lock:
                if is_idle and not self._waiting_calls and self._ask(worker, background.is_idle):
                    self._worker, self._has_done_first_sync = None, True
                    with suppress(WorkerDied):
                        self._ask(worker, background.stop)
                    worker.close()
                    return
            worker.wait(None if self._mode == Mode.WATCH else _IDLE_CHECK_SECONDS)
