"""Turns raw mail into records, on all cores once there is enough of it."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TypeVar

from mailfathom.errors import UnreadableMail
from mailfathom.ingest.workers import Worker, WorkerDied
from mailfathom.mail.parse import parse
from mailfathom.store.records import Record, record_of

T = TypeVar("T")
Raw = tuple[bytes, int | None]  # a mail, and when its source says that it arrived
Parsed = Record | str  # or why it cannot be read

_MOST_WORKERS = 4  # more would wait for the one writer
_WITHOUT_WORKERS = 300  # mails that are parsed faster than workers start
_AHEAD_MAILS = 4000  # keeps the workers busy during a commit
_AHEAD_BYTES = 24 * 1024 * 1024


def parse_batch(batch: list[Raw]) -> list[Parsed]:
    return [_parse_one(*raw) for raw in batch]


def _parse_one(raw: bytes, arrived_at: int | None) -> Parsed:
    try:
        return record_of(parse(raw, arrived_at))
    except UnreadableMail as error:
        return str(error)
    except Exception as error:  # its text might quote the mail
        return f"it cannot be parsed ({type(error).__name__})"


class Parser:
    def __init__(self) -> None:
        self._workers: deque[Worker] = deque()
        self._mails = 0

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def in_order(self, jobs: Iterable[tuple[T, list[Raw]]]) -> Iterator[tuple[T, list[Parsed]]]:
        queue: deque[tuple[T, list[Raw], Future[list[Parsed]]]] = deque()
        ahead = 0.0
        for job, batch in jobs:
            queue.append((job, batch, self._submit(batch)))
            ahead += _share(batch)
            while queue and (ahead > 1 or queue[0][2].done()):
                job, batch, future = queue.popleft()
                ahead -= _share(batch)
                yield job, self._result(batch, future)
        for job, batch, future in queue:
            yield job, self._result(batch, future)

    def _submit(self, batch: list[Raw]) -> Future[list[Parsed]]:
        self._mails += len(batch)
        if not batch or self._mails <= _WITHOUT_WORKERS:
            done: Future[list[Parsed]] = Future()
            done.set_result(parse_batch(batch))
            return done
        return self._next_worker().submit(parse_batch, batch)

    def _next_worker(self) -> Worker:
        """Return each worker in turn, and replace one that has died."""
        while len(self._workers) < min(os.cpu_count() or 1, _MOST_WORKERS):
            self._workers.append(Worker())
        self._workers.rotate()
        if not self._workers[0].is_alive:
            self._workers[0].close()
            self._workers[0] = Worker()
        return self._workers[0]

    def _result(self, batch: list[Raw], future: Future[list[Parsed]]) -> list[Parsed]:
        try:
            return future.result()
        except WorkerDied:
            return _around_crash(batch)


def _around_crash(batch: list[Raw]) -> list[Parsed]:
    """A worker died, perhaps of one of these mails. Halve them until it is found."""
    with suppress(WorkerDied), closing(Worker()) as worker:
        return worker.submit(parse_batch, batch).result()
    if len(batch) == 1:
        return ["it crashes the parser"]
    return _around_crash(batch[: len(batch) // 2]) + _around_crash(batch[len(batch) // 2 :])


def _share(batch: list[Raw]) -> float:
    """How much of the room ahead of the writer a batch takes."""
    return max(len(batch) / _AHEAD_MAILS, sum(len(raw) for raw, _ in batch) / _AHEAD_BYTES)
