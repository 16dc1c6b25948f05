"""Joins messages into threads, so that every thread id that was ever given out still resolves."""

from collections.abc import Sequence

from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import Record


class _UnionFind:
    """Sets of the keys of references, one set a thread, starting from the stored threads."""

    def __init__(self, db: Database, keys: set[int]) -> None:
        self._db = db
        self._stored = dict(
            db.rows(f"SELECT key, thread FROM thread_references WHERE key {IN}", among(keys))
        )
        self._parents = dict(self._stored)

    def is_known(self, key: int) -> bool:
        return key in self._parents

    def root(self, key: int) -> int:
        top = key
        while top in self._parents:
            top = self._parents[top]
        if top != key:
            self._parents[key] = top
        return top

    def join(self, key: int, into: int) -> None:
        if self.root(key) != self.root(into):
            self._parents[self.root(key)] = self.root(into)

    def save(self) -> None:
        db = self._db
        # Each of these was a root until now. Its id still resolves, through its new row.
        joined = [(self.root(key), key) for key in list(self._parents) if key not in self._stored]
        merged = db.values(
            f"SELECT DISTINCT thread FROM messages WHERE thread {IN}",
            among(key for _, key in joined),
        )
        if merged:
            moves = [(self.root(thread), thread) for thread in merged]
            db.executemany("UPDATE messages SET thread = ? WHERE thread = ?", moves)
            db.announce("threads")
        db.executemany("UPDATE thread_references SET thread = ? WHERE thread = ?", joined)
        db.executemany("INSERT INTO thread_references (thread, key) VALUES (?, ?)", joined)


def threads_of(db: Database, records: Sequence[Record]) -> list[int]:
    """Return each record's thread, after joining all its references into that of its first."""
    keys = {key for record in records for key in (*record.lineage, record.gmail_thread)}
    threads = _UnionFind(db, keys)
    for record in records:
        first, *others = record.lineage
        for other in others:
            threads.join(other, into=first)
        # A later mail joins Gmail's thread, so that the thread keeps its id.
        if threads.is_known(record.gmail_thread):
            threads.join(first, into=record.gmail_thread)
        elif record.gmail_thread:
            threads.join(record.gmail_thread, into=first)
    threads.save()
    return [threads.root(record.lineage[0]) for record in records]


def merge(db: Database, thread: int, into: int) -> None:
    threads = _UnionFind(db, {thread, into})
    threads.join(thread, into)
    threads.save()
