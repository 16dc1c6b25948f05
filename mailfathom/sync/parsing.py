"""Turns raw mail into records, on all cores once there is enough of it."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from mailfathom.index.records import Record, record_of
from mailfathom.mail.parse import parse
from mailfathom.model.errors import UnreadableMail
from mailfathom.system.workers import Limits, OverLimit, Worker, WorkerDied

T = TypeVar("T")
# This is a mail, and the time at which its source says that it arrived.
Raw = tuple[bytes, int | None]
Parsed = Record | str  # A string says why the mail cannot be read.

_CRASHES = "it crashes the parser"
_MOST_WORKERS = 4  # More workers would only wait for the single index writer.
_WITHOUT_WORKERS = 300  # This many mails are parsed in less time than workers take to start.
_LARGE_BYTES = 1024 * 1024  # A larger mail is parsed under the limits.
_LIMITS = Limits(seconds=9, memory_bytes=960 * 1024 * 1024, is_cpu_time=True)
_AHEAD_MAILS = 4000  # Parsing may run this far ahead, which keeps the workers busy during a commit.
_AHEAD_BYTES = 24 * 1024 * 1024


def parse_batch(batch: list[Raw]) -> list[Parsed]:
    return [_parse_one(*raw) for raw in batch]


def _parse_one(raw: bytes, arrived_at: int | None) -> Parsed:
    try:
        return record_of(parse(raw, arrived_at))
    except UnreadableMail as error:
        return str(error)
    # Only the error's type is reported, since its text might quote the mail.
    except Exception as error:
        return f"it cannot be parsed ({type(error).__name__})"


class Parser:
    def __init__(self) -> None:
        self._workers: deque[Worker] = deque()
        self._limited_worker: Worker | None = None
        self._mails = 0

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
        if self._limited_worker:
            self._limited_worker.close()

    def in_order(self, jobs: Iterable[tuple[T, list[Raw]]]) -> Iterator[tuple[T, list[Parsed]]]:
        """Parse each job's batch, and yield the jobs with their results in the order given."""
        queue: deque[_Submitted[T]] = deque()
        ahead = 0.0
        for job, batch in jobs:
            small = [mail for mail in batch if len(mail[0]) <= _LARGE_BYTES]
            future = self._submit(small)
            large = {
                i: self._parse_large(*mail)
                for i, mail in enumerate(batch)
                if len(mail[0]) > _LARGE_BYTES
            }
            queue.append(_Submitted(job, small, future, large, _share(batch)))
            ahead += queue[-1].share
            while queue and (ahead > 1 or queue[0].future.done()):
                ahead -= queue[0].share
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()

    def _parse_large(self, raw: bytes, arrived_at: int | None) -> Parsed:
        if not (self._limited_worker and self._limited_worker.is_alive):
            self._limited_worker = Worker()
        try:
            return self._limited_worker.call_within(_LIMITS, _parse_one, raw, arrived_at)
        except OverLimit:
            return "reading it takes more than 10 seconds or 1 GB of memory"
        except WorkerDied:
            self._limited_worker.close()
            return _CRASHES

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


@dataclass
class _Submitted(Generic[T]):
    job: T
    small: list[Raw]
    future: Future[list[Parsed]]
    large: dict[int, Parsed]  # These are keyed by their position in the batch.
    share: float

    def result(self) -> tuple[T, list[Parsed]]:
        try:
            parsed = self.future.result()
        except WorkerDied:
            parsed = _isolate_crash(self.small)
        for position, record in self.large.items():
            parsed.insert(position, record)
        return self.job, parsed


def _isolate_crash(batch: list[Raw]) -> list[Parsed]:
    """Parse a batch whose worker died, halving it to find a mail that crashes the parser."""
    with suppress(WorkerDied), closing(Worker()) as worker:
        return worker.submit(parse_batch, batch).result()
    if len(batch) == 1:
        return [_CRASHES]
    return _isolate_crash(batch[: len(batch) // 2]) + _isolate_crash(batch[len(batch) // 2 :])


def _share(batch: list[Raw]) -> float:
    """Return the fraction of the read-ahead limit that a batch takes up."""
    return max(len(batch) / _AHEAD_MAILS, sum(len(raw) for raw, _ in batch) / _AHEAD_BYTES)
