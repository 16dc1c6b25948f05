"""Keeps something that is slow to start, such as a worker, for a while after it was used."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar


class _Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


class Standby(Generic[T]):
    def __init__(self, seconds: float) -> None:
        self._seconds, self._lock = seconds, threading.Lock()
        self._idle: tuple[T, threading.Timer] | None = None

    @contextmanager
    def borrowed(self, create: Callable[[], T]) -> Iterator[T]:
        """Nobody waits: while one thread has it, another gets a new one."""
        thing = self._exchange(None) or create()
        try:
            yield thing
        finally:
            if other := self._exchange(thing):
                other.close()

    def close(self) -> None:
        if thing := self._exchange(None):
            thing.close()

    def _exchange(self, thing: T | None) -> T | None:
        """Put this on standby, and return what was there."""
        with self._lock:
            before, self._idle = self._idle, None
            if before:
                before[1].cancel()
            if thing:
                timer = threading.Timer(self._seconds, self.close)
                timer.daemon = True
                timer.start()
                self._idle = thing, timer
        return before[0] if before else None
