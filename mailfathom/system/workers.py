"""Runs functions in a child process that ends with its parent and never prints.

`multiprocessing` does not suit us. Its children print a traceback when the parent is stopped while
they start, and they import the main module of whichever program uses this library.
"""

import faulthandler
import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import psutil

from mailfathom.system.platforms import apart_from_terminal

T = TypeVar("T")

# The child imports from the same places as its parent, and not from the current folder.
_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


_POLL_SECONDS = 0.01


class Limits(NamedTuple):
    seconds: float
    memory_bytes: int
    is_cpu_time: bool = False  # Counting CPU time keeps a busy machine from failing a call.


class WorkerDied(Exception):
    """The process ended before it answered."""


class OverLimit(Exception):
    """A call took too much time or memory, and its process was stopped."""


class Worker:
    """One child process, which answers calls in the order in which they were submitted."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            **apart_from_terminal(),  # Ctrl-C reaches only the parent, which stops its workers.
        )
        assert self._process.stdin and self._process.stdout
        self._calls, self._answers = self._process.stdin, self._process.stdout
        # With a thread for each direction, the next call is waiting when the child finishes one.
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._submitting = threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Return the function's result, its exception or WorkerDied, as a future."""
        call = pickle.dumps((function, arguments))
        with self._submitting:
            try:
                self._sender.submit(self._send, call)
                return self._receiver.submit(self._receive)
            except RuntimeError:  # Another thread has closed the worker.
                raise WorkerDied from None

    def call_within(self, limits: Limits, function: Callable[..., T], *arguments: object) -> T:
        """Return the function's result, or stop the process and raise OverLimit or WorkerDied."""
        # The parent enforces the limits, because native code in the child may hold the GIL.
        future: Future[T] = self.submit(_with_watchdog, limits.seconds, function, *arguments)
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)

            def clock() -> float:
                return sum(process.cpu_times()[:2]) if limits.is_cpu_time else time.monotonic()

            deadline = clock() + limits.seconds
            while not futures.wait([future], _POLL_SECONDS).done:
                if clock() > deadline or process.memory_info().rss > limits.memory_bytes:
                    self.close()
                    raise OverLimit
        return future.result()

    def wait(self, seconds: float | None) -> None:
        """Return when the process has ended, or after `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    @property
    def cause_of_death(self) -> str:
        status = self._process.wait()
        return f"signal {-status}" if status < 0 else f"status {status}"

    def close(self) -> None:
        """Stop the process at once. The calls that it has not answered fail with WorkerDied."""
        with suppress(psutil.Error):
            if self.is_alive:  # Its children include LibreOffice.
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
        self._process.kill()
        self._process.wait()
        self._sender.shutdown()
        self._receiver.shutdown()
        self._answers.close()
        with suppress(OSError):
            self._calls.close()

    def _send(self, call: bytes) -> None:
        with suppress(OSError):  # The receiver reports a dead process.
            self._calls.write(call)
            self._calls.flush()

    def _receive(self) -> Any:
        try:
            result, error = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self._process.wait()
            raise WorkerDied from None
        if error:
            raise error
        return result


def serve() -> None:
    """Answer calls until the parent closes its pipe or dies. This is the child's main loop."""
    gc.set_threshold(50_000)
    # Answers use a copy of standard output, so that what a library prints cannot corrupt them.
    answers = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)
    try:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            answer: tuple[object, Exception | None]
            try:
                answer = function(*arguments), None
            except Exception as error:
                answer = None, error
            answers.write(pickle.dumps(answer))
            answers.flush()
    finally:
        os._exit(0)


def _with_watchdog(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """End a call that goes on for ever, in case the parent that should stop it has been killed."""
    faulthandler.dump_traceback_later(30 * seconds, exit=True)
    try:
        return function(*arguments)
    finally:
        faulthandler.cancel_dump_traceback_later()
