"""Remembers a few computed values, for any number of threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """An LRU cache: when it is full, it forgets the value that was used longest ago."""

    def __init__(self, capacity: int = 48, size_of: Callable[[Any], int] = lambda _: 1) -> None:
        self._capacity, self._size_of = capacity, size_of
        self._values: dict[Hashable, Any] = {}
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._values:
                value: T = self._values.pop(key)
                self._values[key] = value
                return value
        # No thread waits for another's computation. At worst, two compute the same value.
        value = compute()
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._size += self._size_of(value)
            while self._size > self._capacity and len(self._values) > 1:
                oldest = next(iter(self._values))
                self._size -= self._size_of(self._values.pop(oldest))
        return value

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if key in self._values:
                self._size -= self._size_of(self._values.pop(key))
