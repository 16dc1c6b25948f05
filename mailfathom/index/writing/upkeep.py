"""Maintains the index after a sync: deletes orphaned mail, compacts FTS5, and purges traces."""

import time

from mailfathom.index import blocks, boilerplate
from mailfathom.index.database import Database
from mailfathom.index.writing import messages

# The index is compacted after a sync that adds so many mails, if they are also a fifth of it.
_COMPACT_AFTER = 2000
_TRACE_SECONDS = 86_400  # The words of deleted mail stay in FTS5's segments at most this long.


def tidy(db: Database, added: int) -> None:
    if messages.collect(db):
        db.rows("INSERT OR IGNORE INTO meta VALUES ('has_traces_since', ?)", int(time.time()))
    boilerplate.learn(db)
    blocks.keep_ready(db)
    has_grown = added >= max(_COMPACT_AFTER, db.next_id("messages") / 5)
    since = db.meta("has_traces_since")
    if has_grown or (since is not None and since < time.time() - _TRACE_SECONDS):
        _compact(db)
        db.checkpoint()


def purge(db: Database, request: int) -> None:
    """Leave no trace of deleted mail in the file. A request made meanwhile stays open."""
    _compact(db)
    db.scrub()
    db.rows("DELETE FROM meta WHERE key = 'must_purge' AND value = ?", request)


def _compact(db: Database) -> None:
    """Merge FTS5's segments, so that searches get faster and deleted words finally go."""
    with db.writing():
        for table in ("message_words", "attachment_words"):
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        db.rows("DELETE FROM meta WHERE key = 'has_traces_since'")
        db.rows("PRAGMA incremental_vacuum")  # The old segments leave their pages free.
