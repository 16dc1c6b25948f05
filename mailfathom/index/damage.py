"""Tells whether a database is damaged, and empties one that is."""

from contextlib import closing
from pathlib import Path

import apsw

from mailfathom.index.database import MIGRATIONS, Database
from mailfathom.index.faults import DAMAGE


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
