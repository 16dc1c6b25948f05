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
    private_folder(private_folder(home.data) / "locks")
    return locked(_lock_file(home, job), seconds)


def _lock_file(home: Home, job: str) -> Path:
    return home.data / "locks" / sha256(job.encode()).hexdigest()[:16]


def is_being_done(home: Home, job: str) -> bool:
    """Tell whether the lock for this job is held right now."""
    if not _lock_file(home, job).exists():  # This is far quicker to tell.
        return False
    try:
        # Asking takes the lock for a moment, which another asker must not mistake for the job.
        with job_lock(home, "asking"), job_lock(home, job, seconds=0):
            return False
    except Timeout:
        return True
