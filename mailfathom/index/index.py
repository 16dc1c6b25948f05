"""index.db, as one process uses it: any number of snapshots, and writers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.config.settings import Config
from mailfathom.index.columns import Columns
from mailfathom.index.database import Database
from mailfathom.index.memo import Memo
from mailfathom.index.snapshot import Shared, Snapshot
from mailfathom.index.vectors import VectorCache

if TYPE_CHECKING:
    from mailfathom.index.writing.writer import IndexWriter

_BYTES_FOR_POSTINGS = 48_000_000
_MOST_IDLE_CONNECTIONS = 3


class Index:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()  # It is held only while a snapshot begins.
        self._idle: list[Database] = []
        # Values of data_version can be compared only on one connection, so one is kept for that.
        self._observer: Database | None = None
        self._shared: Shared | None = None
        self._version: int | None = None

    @contextmanager
    def snapshot(self, config: Config) -> Iterator[Snapshot]:
        with ExitStack() as stack:
            with self._lock:
                db = self._idle.pop() if self._idle else Database(self.path)
                stack.callback(self._give_back, db)
                shared = self._begin(stack, db, config)
            yield Snapshot(db, shared)

    def writer(self) -> closing["IndexWriter"]:
        from mailfathom.index.writing.writer import IndexWriter  # Most commands only read.

        return closing(IndexWriter(self.path))

    def close(self) -> None:
        with self._lock:
            for db in filter(None, [*self._idle, self._observer]):
                db.close()
            self._idle, self._observer, self._shared, self._version = [], None, None, None

    def _begin(self, stack: ExitStack, db: Database, config: Config) -> Shared:
        """Begin a read transaction, and return what is known about the state that it sees."""
        self._observer = self._observer or Database(self.path)
        version = self._observer.value("PRAGMA data_version")
        stack.enter_context(db.reading())
        meta = dict(db.rows("SELECT key, value FROM meta"))
        if self._observer.value("PRAGMA data_version") != version:
            version = None  # A write has come in between, and may or may not be seen.
        is_same_data = version is not None and version == self._version
        if not (self._shared and self._shared.config is config and is_same_data):
            self._shared = _next_state(db, config, meta, self._shared)
            self._version = version
        return self._shared

    def _give_back(self, db: Database) -> None:
        if len(self._idle) < _MOST_IDLE_CONNECTIONS:
            self._idle.append(db)
        else:
            db.close()


def _next_state(
    db: Database, config: Config, meta: dict[str, object], before: Shared | None
) -> Shared:
    """Return the new shared state, with all that is still true of the one before."""
    if before and all(before.meta.get(key) == meta.get(key) for key in ("born", "vectors")):
        vectors = before.vectors
    else:
        vectors = VectorCache()
    if before and before.columns.is_current(meta):
        derived = before.until_mail_changes if before.config is config else Memo()
        return Shared(config, meta, before.columns, vectors, before.postings, derived, Memo())
    columns = Columns(db, meta, before.columns if before else None)
    postings = Memo(_BYTES_FOR_POSTINGS, size_of=lambda kept: getattr(kept, "nbytes", 0) + 500)
    return Shared(config, meta, columns, vectors, postings, Memo(), Memo())
