"""The copy of one remote account in mail.db.

Queries name their index, since SQLite would rather walk all of an account's entries.
"""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, NamedTuple

from mailfathom.index.database import IN, among
from mailfathom.index.mirror.database import MailDatabase, naming_damage
from mailfathom.index.zstd import compress, decompress
from mailfathom.model.location import Entry, Flag, Folder, Known
from mailfathom.system.home import Home

_PARTIAL = f"(flags & {Flag.PARTIAL:d} > 0)"
_MAIL_OF_ENTRY = (
    f"mails.account = entries.account AND mails.stamp = entries.stamp AND is_partial = {_PARTIAL}"
)
_COLUMNS = "feed, key, entries.stamp, folders, size, flags, keywords, arrived_at, remote_id"

Filed = tuple[str, Entry]  # This is the name of a feed, and an entry in that feed.


class State(NamedTuple):
    revision: int
    folders: list[Folder]
    is_listed: bool
    synced_at: int
    paused_until: int
    pause_reason: str


def key_of(feed: str, key: str) -> str:
    """Return the key under which the index has an entry of one of the server's feeds."""
    return f"{key} {feed}"


def place_of(key: str) -> tuple[str, str]:
    """Return the feed and the key on the server."""
    key, _, feed = key.partition(" ")
    return feed, key


def _filed(row: Sequence[Any]) -> Filed:
    feed, key, stamp, folders, size, flags, keywords, *rest = row
    entry = Entry(key, stamp, _folders(folders), size, flags, tuple(keywords.splitlines()), *rest)
    return feed, entry


@lru_cache(maxsize=1024)
def _folders(text: str) -> tuple[Folder, ...]:
    return tuple(Folder(*folder) for folder in json.loads(text))


class MirrorStore:
    """The copy of one account. Its methods that write run inside the caller's transaction."""

    def __init__(self, home: Home, account: str) -> None:
        self._db, self._account = MailDatabase(home), account

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self._db.writing()

    def erase_deleted(self) -> None:
        """Leave no trace in the files of what has been deleted."""
        self._db.checkpoint()

    def begin(self, settings: str) -> bool:
        """Note the start of a sync, and tell whether the settings differ from the last one's."""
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
        """Remove the mail of excluded folders, and what may be a copy of it in another folder.

        The listing that follows brings back those copies that may be served.
        """
        query = "SELECT DISTINCT folders FROM entries WHERE account = ?"
        excluded = among(
            text
            for text in self._db.values(query, self._account)
            if any(excludes(folder.path) for folder in _folders(text))
        )
        size_and_day = "size, arrived_at / 86400"
        deleted = self._db.rows(
            f"DELETE FROM entries WHERE account = ?1 AND ({size_and_day}) IN"
            f" (SELECT {size_and_day} FROM entries WHERE account = ?1 AND folders {IN})"
            " RETURNING 1",
            self._account,
            excluded,
        )
        if deleted:
            self.collect()
            self.revise()

    def set_flags(self, feed: str, key: str, flags: int, keywords: Sequence[str]) -> None:
        self._db.rows(
            "UPDATE entries SET flags = ?, keywords = ? WHERE account = ? AND feed = ? AND key = ?",
            flags,
            "\n".join(keywords),
            self._account,
            feed,
            key,
        )

    def state(self) -> State:
        ((revision, folders, *rest),) = self._db.rows(
            "SELECT revision, folders, is_listed, synced_at, paused_until, pause_reason"
            " FROM accounts WHERE id = ?",
            self._account,
        )
        return State(revision, list(_folders(folders)), *rest)

    def note_folders(self, folders: Iterable[Folder]) -> None:
        self.note(folders=json.dumps(sorted(folders)))

    def note(self, **columns: str | int) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self._db.rows(
            f"UPDATE accounts SET {changes} WHERE id = ?", *columns.values(), self._account
        )

    def revise(self) -> str:
        """Give the copy a new revision and return it. The index uses it as its cursor."""
        update = "UPDATE accounts SET revision = random() WHERE id = ? RETURNING revision"
        return str(self._db.value(update, self._account))

    def cursors(self) -> dict[str, str | None]:
        query = "SELECT feed, cursor FROM cursors WHERE account = ?"
        return dict(self._db.rows(query, self._account))

    def set_cursor(self, feed: str, cursor: str | None) -> None:
        """Note that a feed exists, and save its cursor. None leaves the cursor where it was."""
        self._db.rows(
            "INSERT INTO cursors VALUES (?1, ?2, ?3)"
            " ON CONFLICT DO UPDATE SET cursor = coalesce(?3, cursor)",
            self._account,
            feed,
            cursor,
        )

    def drop_cursor(self, feed: str) -> None:
        self._db.rows("DELETE FROM cursors WHERE account = ? AND feed = ?", self._account, feed)

    def keys(self, feed: str) -> list[str]:
        return self._db.values(
            "SELECT key FROM entries WHERE account = ? AND feed = ?", self._account, feed
        )

    def has_mail(self, feeds: Iterable[str]) -> bool:
        query = f"SELECT 1 FROM entries WHERE account = ? AND feed {IN} LIMIT 1"
        return bool(self._db.value(query, self._account, among(feeds)))

    def known(self, feed: str, keys: Sequence[str]) -> dict[str, Known]:
        query = f"SELECT {_COLUMNS} FROM entries WHERE account = ? AND feed = ? AND key {IN}"
        rows = self._db.rows(query, self._account, feed, among(keys))
        return {entry.key: Known(entry) for _, entry in map(_filed, rows)}

    def put(self, feed: str, entries: Sequence[Entry]) -> list[Filed]:
        """Store entries, and return those whose mail is held already.

        Such an entry has only had its flags changed, or has been moved or copied.
        """
        rows = [
            (
                self._account,
                feed,
                entry.key,
                entry.stamp,
                json.dumps(entry.folders),
                entry.size,
                entry.flags,
                "\n".join(entry.keywords),
                entry.arrived_at,
                entry.remote_id,
            )
            for entry in entries
        ]
        self._db.executemany(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", rows
        )
        return self._mark_held(entry.stamp for entry in entries)

    def remove(self, feed: str, keys: Collection[str]) -> list[str]:
        """Delete these entries, and return the keys of those that were there."""
        query = f"DELETE FROM entries WHERE account = ? AND feed = ? AND key {IN} RETURNING key"
        return self._db.values(query, self._account, feed, among(keys))

    def held(self) -> Iterator[Filed]:
        """Return the entries whose mail has been downloaded."""
        query = f"SELECT {_COLUMNS} FROM entries WHERE account = ? AND is_held"
        return map(_filed, self._db.rows(query, self._account))

    def count(self, is_held: bool) -> int:
        condition = "is_held" if is_held else "NOT is_held"
        query = f"SELECT count(*) FROM entries WHERE account = ? AND {condition}"
        return int(self._db.value(query, self._account))

    def wanted(self, limit: int, since: int = 0, but: Iterable[str] = ()) -> list[Filed]:
        """Return what is still to be downloaded, the newest first, except the stamps in `but`."""
        rows = self._db.rows(
            f"SELECT {_COLUMNS} FROM entries INDEXED BY entries_wanted"
            f" WHERE account = ? AND NOT is_held AND arrived_at >= ? AND stamp NOT {IN}"
            " ORDER BY arrived_at DESC LIMIT ?",
            self._account,
            since,
            among(but),
            limit,
        )
        return list(map(_filed, rows))

    def not_held(self, stamps: Iterable[str]) -> list[Filed]:
        rows = self._db.rows(
            f"SELECT {_COLUMNS} FROM entries INDEXED BY entries_by_stamp"
            f" WHERE account = ? AND stamp {IN} AND NOT is_held",
            self._account,
            among(stamps),
        )
        return list(map(_filed, rows))

    def keep(self, downloads: Sequence[tuple[Entry, bytes]]) -> list[Filed]:
        """Store downloaded mail, and return the entries that are now held."""
        self._db.executemany(
            "INSERT OR REPLACE INTO mails VALUES (NULL, ?, ?, ?, ?)",
            [
                (self._account, entry.stamp, bool(entry.flags & Flag.PARTIAL.value), compress(raw))
                for entry, raw in downloads
            ],
        )
        self._db.rows(
            "INSERT INTO downloads VALUES (?1, ?2, ?3)"
            " ON CONFLICT DO UPDATE SET bytes = bytes + ?3",
            self._account,
            _hour(),
            sum(len(raw) for _, raw in downloads),
        )
        return self._mark_held(entry.stamp for entry, _ in downloads)

    def _mark_held(self, stamps: Iterable[str]) -> list[Filed]:
        rows = self._db.rows(
            "UPDATE entries INDEXED BY entries_by_stamp SET is_held = 1"
            f" WHERE account = ? AND stamp {IN} AND NOT is_held"
            f" AND EXISTS (SELECT 1 FROM mails WHERE {_MAIL_OF_ENTRY}) RETURNING {_COLUMNS}",
            self._account,
            among(stamps),
        )
        return list(map(_filed, rows))

    def bytes_in_last_day(self) -> int:
        query = "SELECT total(bytes) FROM downloads WHERE account = ? AND hour >= ?"
        return int(self._db.value(query, self._account, _hour() - 24))

    @naming_damage()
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
        """Delete the mail that no entry names.

        Call it only after all feeds have been listed, so that a mail that has moved is kept.
        """
        self._db.rows(
            "DELETE FROM mails WHERE account = ? AND NOT EXISTS"
            f" (SELECT 1 FROM entries INDEXED BY entries_by_stamp WHERE {_MAIL_OF_ENTRY})",
            self._account,
        )
        self._db.rows("DELETE FROM downloads WHERE hour < ?", _hour() - 24)


def _hour() -> int:
    return int(time.time() // 3600)
