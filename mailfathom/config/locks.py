"""Lets one process at a time do a job. The system frees a lock when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from pathlib import Path

from mailfathom.config.home import Home, private_folder


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Raises BlockingIOError if another holds it and `wait` is false."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def job_lock(home: Home, job: str, wait: bool = True) -> AbstractContextManager[None]:
    folder = private_folder(private_folder(home.data) / "locks")
    return locked(folder / sha256(job.encode()).hexdigest()[:16], wait)


def is_being_done(home: Home, job: str) -> bool:
    try:
        with job_lock(home, job, wait=False):
            return False
    except BlockingIOError:
        return True
