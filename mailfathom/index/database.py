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
_BUSY_MILLISECONDS = 120_000  # the longest write is the merge of a very large FTS index

IN = "IN (SELECT value FROM json_each(?))"  # with among(), for any number of values


class Database:
    """One connection. It may move between threads, but serves one at a time."""

    def __init__(self, path: Path, migrations: Path = MIGRATIONS / "index") -> None:
        self.path = path
        private_folder(path.parent)
        if not path.exists():  # closing a descriptor would drop this process's locks on the file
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

    def close(self) -> None:
        self._connection.close()

    def _migrate(self, scripts: list[Path]) -> None:
        """The schema's version is the number of scripts that have run."""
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
            self.execute("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL").fetchall()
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
        """Everything read inside belongs to one moment."""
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
        return next(iter(self.values(sql, *parameters)), None)

    def integers(self, columns: str, source: str, *parameters: Any) -> list[Integers]:
        """Whole columns as arrays. Joining them in SQLite is far faster than fetching rows."""
        joined = ", ".join(f"group_concat({column})" for column in columns.split(", "))
        row = self.rows(f"SELECT {joined} FROM {source}", *parameters)[0]
        return [np.fromstring(text or "", np.int64, sep=",") for text in row]

    def slices(
        self, table: str, column: str, places: Iterable[tuple[int, int]], length: int
    ) -> Iterator[bytes]:
        """Parts of blobs, each by its row and offset, without reading the rest of them."""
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


def _with_wider_fields(*arguments: Any) -> bytes:
    """Repack recipients for the index's second migration, which SQL alone cannot do."""
    entries = np.frombuffer(arguments[0], "<i4")
    return bytes((entries >> 2 << 3 | entries & 3).astype("<i4"))


def among(values: Iterable[int | str]) -> str:
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))
