"""mail.db: the copy of one remote account.

Queries name their index, since SQLite would rather walk all of an account's entries.
"""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mailfathom.sources.source import Entry, Flag, Folder
from mailfathom.store.database import IN, Database, among
from mailfathom.store.records import compress, decompress

_PARTIAL = f"(flags & {Flag.PARTIAL:d} > 0)"
_MAIL_OF_ENTRY = (
    f"mails.account = entries.account AND mails.stamp = entries.stamp AND is_partial = {_PARTIAL}"
)
_COLUMNS = "feed, key, entries.stamp, folders, size, flags, keywords, arrived_at, remote_id"

Filed = tuple[str, Entry]  # with the feed that it is in


class State(NamedTuple):
    revision: int
    folders: list[Folder]
    is_listed: bool
    synced_at: int
    paused_until: int


def _filed(row: Sequence[Any]) -> Filed:
    feed, key, stamp, folders, size, flags, keywords, *rest = row
    return feed, Entry(
        key, stamp, _folders(folders), size, flags, tuple(keywords.splitlines()), *rest
    )


@lru_cache(maxsize=1024)
def _folders(text: str) -> tuple[Folder, ...]:
    return tuple(Folder(*folder) for folder in json.loads(text))


class Copy:
    """Methods that write run inside the caller's transaction."""

    def __init__(self, database: Database, account: str) -> None:
        self._db, self._account = database, account

    def begin(self, settings: str) -> bool:
        """Returns whether the settings differ from the last sync's."""
        before = self._db.value("SELECT settings FROM accounts WHERE id = ?", self._account)
        if before != settings:
            self._db.rows(
                "INSERT OR IGNORE INTO accounts (id, settings, revision) VALUES (?, '', random())",
                self._account,
            )
            self._db.rows("UPDATE cursors SET cursor = NULL WHERE account = ?", self._account)
            self.note(settings=settings, is_listed=False)
        return before not in (None, settings)

    def drop_excluded(self, excludes: Callable[[str], bool]) -> None:
        placings = self._db.values(
            "SELECT DISTINCT folders FROM entries WHERE account = ?", self._account
        )
        excluded = among(
            text for text in placings if any(excludes(folder.path) for folder in _folders(text))
        )
        if self._db.rows(
            f"DELETE FROM entries WHERE account = ? AND folders {IN} RETURNING 1",
            self._account,
            excluded,
        ):
            self.collect()
            self.revise()

    def set_flags(self, feed: str, key: str, flags: int, keywords: Sequence[str]) -> None:
        self._db.rows(
            "UPDATE entries SET flags = ?, keywords = ? WHERE account = ? AND feed = ? AND key = ?",
            *(flags, "\n".join(keywords), self._account, feed, key),
        )

    def state(self) -> State:
        rows = self._db.rows(
            "SELECT revision, folders, is_listed, synced_at, paused_until FROM accounts WHERE"
            " id = ?",
            self._account,
        )
        revision, folders, *rest = rows[0] if rows else (0, "[]", False, 0, 0)
        return State(revision, list(_folders(folders)), *rest)

    def note(self, **columns: str | int) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self._db.rows(
            f"UPDATE accounts SET {changes} WHERE id = ?", *columns.values(), self._account
        )

    def revise(self) -> str:
        return str(
            self._db.value(
                "UPDATE accounts SET revision = random() WHERE id = ? RETURNING revision",
                self._account,
            )
        )

    def cursors(self) -> dict[str, str | None]:
        return dict(
            self._db.rows("SELECT feed, cursor FROM cursors WHERE account = ?", self._account)
        )

    def set_cursor(self, feed: str, cursor: str | None) -> None:
        self._db.rows(
            "INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", self._account, feed, cursor
        )

    def drop_cursor(self, feed: str) -> None:
        self._db.rows("DELETE FROM cursors WHERE account = ? AND feed = ?", self._account, feed)

    def keys(self, feed: str) -> list[str]:
        return self._db.values(
            "SELECT key FROM entries WHERE account = ? AND feed = ?", self._account, feed
        )

    def has_entries(self, outside: Iterable[str] = ()) -> bool:
        return bool(
            self._db.value(
                f"SELECT 1 FROM entries WHERE account = ? AND feed NOT {IN} LIMIT 1",
                self._account,
                among(outside),
            )
        )

    def entries(self, feed: str, keys: Iterable[str]) -> dict[str, Entry]:
        rows = self._db.rows(
            f"SELECT {_COLUMNS} FROM entries WHERE account = ? AND feed = ? AND key {IN}",
            self._account,
            feed,
            among(keys),
        )
        return {entry.key: entry for _, entry in map(_filed, rows)}

    def put(self, feed: str, entries: Sequence[Entry]) -> list[Filed]:
        """Returns those whose mail is held already: restated, moved or copied ones."""
        self._db.executemany(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            [
                (
                    self._account,
                    feed,
                    e.key,
                    e.stamp,
                    json.dumps(e.folders),
                    e.size,
                    e.flags,
                    "\n".join(e.keywords),
                    e.arrived_at,
                    e.remote_id,
                )
                for e in entries
            ],
        )
        return self._mark_held(entry.stamp for entry in entries)

    def remove(self, feed: str, keys: Collection[str]) -> None:
        self._db.rows(
            f"DELETE FROM entries WHERE account = ? AND feed = ? AND key {IN}",
            self._account,
            feed,
            among(keys),
        )

    def held(self) -> Iterator[Filed]:
        return map(
            _filed,
            self._db.rows(
                f"SELECT {_COLUMNS} FROM entries WHERE account = ? AND is_held", self._account
            ),
        )

    def count(self, is_held: bool) -> int:
        condition = "is_held" if is_held else "NOT is_held"
        return int(
            self._db.value(
                f"SELECT count(*) FROM entries WHERE account = ? AND {condition}", self._account
            )
        )

    def wanted(self, limit: int, since: int = 0, but: Iterable[str] = ()) -> list[Filed]:
        """What is still to be downloaded, the newest first, except the stamps `but`."""
        rows = self._db.rows(
            f"SELECT {_COLUMNS} FROM entries INDEXED BY entries_wanted WHERE account = ? AND NOT"
            " is_held"
            f" AND arrived_at >= ? AND stamp NOT {IN} ORDER BY arrived_at DESC LIMIT ?",
            *(self._account, since, among(but), limit),
        )
        return list(map(_filed, rows))

    def not_held(self, stamps: Iterable[str]) -> list[str]:
        return self._db.values(
            "SELECT stamp FROM entries INDEXED BY entries_by_stamp WHERE account = ? AND stamp"
            f" {IN} AND NOT is_held",
            self._account,
            among(stamps),
        )

    def keep(self, downloads: Sequence[tuple[Entry, bytes]]) -> list[Filed]:
        """Returns the entries that are now held."""
        self._db.executemany(
            "INSERT OR REPLACE INTO mails VALUES (NULL, ?, ?, ?, ?)",
            [
                (self._account, entry.stamp, bool(entry.flags & Flag.PARTIAL.value), compress(raw))
                for entry, raw in downloads
            ],
        )
        self._db.rows(
            "INSERT INTO downloads VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes ="
            " bytes + ?3",
            *(self._account, _hour(), sum(len(raw) for _, raw in downloads)),
        )
        return self._mark_held(entry.stamp for entry, _ in downloads)

    def _mark_held(self, stamps: Iterable[str]) -> list[Filed]:
        rows = self._db.rows(
            "UPDATE entries INDEXED BY entries_by_stamp SET is_held = 1 WHERE account = ? AND"
            f" stamp {IN} AND NOT is_held"
            f" AND EXISTS (SELECT 1 FROM mails WHERE {_MAIL_OF_ENTRY}) RETURNING {_COLUMNS}",
            *(self._account, among(stamps)),
        )
        return list(map(_filed, rows))

    def bytes_in_last_day(self) -> int:
        return int(
            self._db.value(
                "SELECT total(bytes) FROM downloads WHERE account = ? AND hour >= ?",
                self._account,
                _hour() - 24,
            )
        )

    def read(self, feed: str, key: str) -> bytes | None:
        raw = self._db.value(
            f"SELECT raw FROM entries JOIN mails ON {_MAIL_OF_ENTRY} WHERE entries.account = ?"
            " AND feed = ? AND key = ?",
            self._account,
            feed,
            key,
        )
        return None if raw is None else decompress(raw)

    def collect(self) -> None:
        """Delete the mail that no entry names. Only after all feeds, so that a move keeps it."""
        self._db.rows(
            "DELETE FROM mails WHERE account = ? AND NOT EXISTS"
            f" (SELECT 1 FROM entries INDEXED BY entries_by_stamp WHERE {_MAIL_OF_ENTRY})",
            self._account,
        )
        self._db.rows("DELETE FROM downloads WHERE hour < ?", _hour() - 24)

    def forget(self) -> None:
        for table in ("cursors", "entries", "mails", "drafts"):
            self._db.rows(f"DELETE FROM {table} WHERE account = ?", self._account)
        self._db.rows("DELETE FROM accounts WHERE id = ?", self._account)


def _hour() -> int:
    return int(time.time() // 3600)
