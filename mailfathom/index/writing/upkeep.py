"""Work on the index as a whole: compacting, purging, and starting afresh."""

import time
from contextlib import closing
from pathlib import Path

import apsw

from mailfathom.index.database import MIGRATIONS, Database
from mailfathom.index.faults import DAMAGE

_TRACE_SECONDS = 86_400


def note_traces(db: Database) -> None:
    """Note that mail has been deleted, whose words stay in FTS5's segments until they merge."""
    db.rows("INSERT OR IGNORE INTO meta VALUES ('has_traces_since', ?)", int(time.time()))


def has_old_traces(db: Database) -> bool:
    since = db.meta("has_traces_since")
    return since is not None and since < time.time() - _TRACE_SECONDS


def compact(db: Database) -> None:
    """Merge the FTS segments: searches get faster, and deleted words finally go."""
    with db.writing():
        for table in ("message_words", "attachment_words"):
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        db.rows("DELETE FROM meta WHERE key = 'has_traces_since'")


def purge(db: Database, request: int) -> None:
    """Leave no trace of deleted mail in the files. A later request stays for its own turn."""
    compact(db)
    db.scrub()
    db.rows("DELETE FROM meta WHERE key = 'must_purge' AND value = ?", request)


def is_sound(path: Path) -> bool:
    try:
        with closing(Database(path, MIGRATIONS / path.stem)) as db:
            return bool(db.value("PRAGMA quick_check(1)") == "ok")
    except (*DAMAGE, apsw.SQLError):
        return False


def reset_if_damaged(path: Path) -> None:
    if not is_sound(path):
        reset(path)


def reset(path: Path) -> None:
    """Empty a database in place, so that other processes that have it open follow."""
    with closing(apsw.Connection(str(path))) as connection:
        connection.set_busy_timeout(60_000)
        connection.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
        connection.execute("VACUUM")
        connection.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 0)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
