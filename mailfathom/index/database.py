"""Opens a database, and brings its schema up to date."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import apsw
import numpy as np
import sqlite_vec

from mailfathom.model.arrays import Integers
from mailfathom.model.errors import MailFathomError
from mailfathom.system.files import private_folder
from mailfathom.system.locks import locked

MIGRATIONS = Path(__file__).with_name("migrations")
_BUSY_MILLISECONDS = 120_000  # The longest write is the merge of a very large FTS index.

# With `among()` as its parameter, this matches any number of values.
IN = "IN (SELECT value FROM json_each(?))"


class Database:
    """One connection. It may move between threads, but serves one at a time."""

    def __init__(self, path: Path, migrations: Path = MIGRATIONS / "index") -> None:
        self.path = path
        private_folder(path.parent)
        # An existing file is not opened here, since closing it would drop this process's locks.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        self._connection = apsw.Connection(str(path))
        self._connection.set_busy_timeout(_BUSY_MILLISECONDS)
        self._connection.enable_load_extension(True)
        self._connection.load_extension(sqlite_vec.loadable_path())
        self._connection.enable_load_extension(False)
        self.execute = self._connection.execute
        self.execute(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
            "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 67108864"
        ).fetchall()
        self._migrate(sorted(migrations.glob("*.sql")))
        # With this, a query can hand each row that FTS5 matches to a function of its own.
        self._connection.register_fts5_function("visit", _visit)

    def close(self) -> None:
        self._connection.close()

    def _migrate(self, scripts: list[Path]) -> None:
        """Run the scripts that have not run yet. The schema's version counts those that have."""
        version = self.value("PRAGMA user_version")
        if version > len(scripts):
            raise MailFathomError(
                f"{self.path} was written by a newer MailFathom. Upgrade to open it."
            )
        if version == len(scripts):
            return
        self._connection.create_scalar_function("with_wider_fields", _with_wider_fields, 1)
        # SQLite does not wait for another process that is switching to WAL.
        with locked(private_folder(self.path.parent / "locks") / "migrate"):
            self.execute(
                "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;"
                "PRAGMA journal_mode = WAL"
            ).fetchall()
            with self.writing():
                for script in scripts[self.value("PRAGMA user_version") :]:
                    self.execute(script.read_text("utf-8")).fetchall()
                self.execute(f"PRAGMA user_version = {len(scripts)}")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        """Return a transaction in which every read sees the same state of the database."""
        return self._transaction("BEGIN")

    def scrub(self) -> None:
        """Rewrite the file and empty the log, so that neither holds what was deleted."""
        self.execute("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")
        self.checkpoint()

    def checkpoint(self) -> None:
        """Empty the log, which still holds the pages that were overwritten."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        return self.execute(sql, parameters).fetchall()

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def values(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.execute(sql, parameters)]

    def value(self, sql: str, *parameters: Any) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next(iter(self.values(sql, *parameters)), None)

    def integers(self, columns: str, source: str, *parameters: Any) -> list[Integers]:
        """Return whole columns as arrays. Joining them in SQLite is far faster than row by row."""
        joined = ", ".join(f"group_concat({column})" for column in columns.split(", "))
        row = self.rows(f"SELECT {joined} FROM {source}", *parameters)[0]
        return [np.fromstring(text or "", np.int64, sep=",") for text in row]

    def slices(
        self, table: str, column: str, places: Iterable[tuple[int, int]], length: int
    ) -> Iterator[bytes]:
        """Yield parts of blobs, each given by its row and offset, without reading the rest."""
        blob = None
        for row, offset in places:
            if blob:
                blob.reopen(row)
            else:
                blob = self._connection.blob_open("main", table, column, row, False)
            blob.seek(offset)
            yield blob.read(length)
        if blob:
            blob.close()

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: str | int | None) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def announce(self, *changes: str) -> None:
        """Tell readers which of the things that they keep in memory have changed."""
        for change in changes:
            self.execute("INSERT OR REPLACE INTO meta VALUES (?, random())", (change,))

    def next_id(self, table: str) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0) + 1


def _visit(match: apsw.FTS5ExtensionApi, *functions: Any) -> None:
    functions[0](match)


def _with_wider_fields(*arguments: Any) -> bytes:
    """Repack recipients for the index's second migration, which SQL alone cannot do."""
    entries = np.frombuffer(arguments[0], "<i4")
    return bytes((entries >> 2 << 3 | entries & 3).astype("<i4"))


def among(values: Iterable[int | str]) -> str:
    """Return the values as the JSON array that `IN` takes as its parameter."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))
