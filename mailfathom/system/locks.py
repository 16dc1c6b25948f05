"""Lets one process at a time do a job. The system frees a lock when its holder dies."""

from hashlib import sha256
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from mailfathom.system.files import private_folder
from mailfathom.system.home import Home

BACKGROUND_DOWN = "down"  # A server holds this job's lock while its background process is dead.


def locked(path: Path, seconds: float = -1) -> BaseFileLock:
    """Return a lock that raises `filelock.Timeout` after `seconds`, or else waits for ever."""
    # A soft lock is only a marker file, which would stay behind if its holder crashed.
    return FileLock(path, seconds, mode=0o600, poll_interval=0.01, fallback_to_soft=False)


def job_lock(home: Home, job: str, seconds: float = -1) -> BaseFileLock:
    folder = private_folder(private_folder(home.data) / "locks")
    return locked(folder / sha256(job.encode()).hexdigest()[:16], seconds)


def is_being_done(home: Home, job: str) -> bool:
    """Tell whether the lock for this job is held right now."""
    try:
        with job_lock(home, job, seconds=0):
            return False
    except Timeout:
        return True
