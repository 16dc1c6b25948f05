"""What the index knows of one account's source: feeds, folders, locations and failures."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from mailfathom.sources.source import Entry, Folder, Horizon
from mailfathom.store import people
from mailfathom.store.database import IN, Database, among
from mailfathom.store.records import PIPELINE

_OWN_FEEDS = "IN (SELECT id FROM feeds WHERE account = ?)"


class Feed(NamedTuple):
    id: int
    name: str
    cursor: str | None


class Known(NamedTuple):
    """An entry as it was when last seen. One that was skipped has no message."""

    stamp: str
    message: int | None = None
    flags: int = 0
    keywords: str = ""
    folders: frozenset[int] = frozenset()
    is_excluded: bool = False


class Ledger:
    """Methods that write run inside the caller's transaction."""

    def __init__(self, database: Database, account: str) -> None:
        self._db = database
        self._account = account
        rows = database.rows("SELECT path, role, id FROM folders WHERE account = ?", account)
        self._folder_ids: dict[Folder, int] = {Folder(path, role): id_ for path, role, id_ in rows}
        self.has_released = False  # a mail has left an excluded folder, so its twins may be indexed

    def begin(self, settings: str) -> bool:
        """Note the start of a sync. Returns whether the settings differ from the last one's."""
        people.bring_up_to_date(self._db)
        settings = f"{PIPELINE} {settings}"
        before = self._db.value("SELECT settings FROM accounts WHERE id = ?", self._account)
        if before != settings:
            self._db.rows("INSERT OR IGNORE INTO accounts (id) VALUES (?)", self._account)
            self._db.rows("UPDATE accounts SET settings = ? WHERE id = ?", settings, self._account)
            self._db.rows("UPDATE feeds SET cursor = NULL WHERE account = ?", self._account)
            self._db.rows(f"DELETE FROM skipped WHERE feed {_OWN_FEEDS}", self._account)
            self._db.rows(
                f"UPDATE locations SET stamp = '' WHERE feed {_OWN_FEEDS}"
                " AND (SELECT pipeline FROM messages WHERE id = message) != ?",
                self._account,
                PIPELINE,
            )
        return before not in (None, settings)

    def drop_excluded(self, excludes: Callable[[str], bool]) -> int:
        """Remove every entry that is in an excluded folder, from its other folders too."""
        folders = among(id_ for folder, id_ in self._folder_ids.items() if excludes(folder.path))
        removed = self._delete_locations(
            f"(feed, key) IN (SELECT feed, key FROM locations WHERE folder {IN})", folders
        )
        if removed:
            self._db.announce("must_purge")
        return removed

    def outdate(self) -> None:
        """Have the next sync read all mail again. Until then searches see it as it is."""
        self._db.rows(
            "UPDATE messages SET pipeline = 0 WHERE id IN (SELECT message FROM locations WHERE"
            f" feed {_OWN_FEEDS})",
            self._account,
        )
        self._db.rows("UPDATE accounts SET settings = '' WHERE id = ?", self._account)
        self._db.set_meta("people_pipeline", None)

    def matched_exclusions(self, now: Iterable[str]) -> set[str]:
        """The excluded folders that have ever been seen, these included."""
        stored = self._db.value(
            "SELECT matched_exclusions FROM accounts WHERE id = ?", self._account
        )
        matched = {*json.loads(stored), *now}
        self._db.rows(
            "UPDATE accounts SET matched_exclusions = ? WHERE id = ?",
            among(sorted(matched)),
            self._account,
        )
        return matched

    def feeds(self, names: Iterable[str] = ()) -> dict[str, Feed]:
        """All the feeds of the account, after adding `names`."""
        rows = self._db.rows("SELECT id, name, cursor FROM feeds WHERE account = ?", self._account)
        feeds = {row[1]: Feed(*row) for row in rows}
        for name in names:
            if name not in feeds:
                row = self._db.value(
                    "INSERT INTO feeds (account, name) VALUES (?, ?) RETURNING id",
                    self._account,
                    name,
                )
                feeds[name] = Feed(row, name, None)
        return feeds

    def folder_id(self, folder: Folder) -> int:
        if folder not in self._folder_ids:
            find = "SELECT id, role FROM folders WHERE account = ? AND path = ?"
            if not (found := self._db.rows(find, self._account, folder.path)):
                add = (
                    "INSERT INTO folders (account, path, role) VALUES (?, ?, ?) RETURNING id, role"
                )
                found = self._db.rows(add, self._account, *folder)
                self._db.announce("mail")
            elif found[0][1] != folder.role:
                self._db.rows("UPDATE folders SET role = ? WHERE id = ?", folder.role, found[0][0])
                self._db.announce("mail")
            self._folder_ids[folder] = found[0][0]
        return self._folder_ids[folder]

    def known(self, feed: Feed, keys: Sequence[str]) -> dict[str, Known]:
        known: dict[str, Known] = {}
        for key, stamp, message, flags, keywords, folder in self._db.rows(
            "SELECT key, stamp, message, flags, keywords, folder FROM locations WHERE feed = ?"
            f" AND key {IN}",
            feed.id,
            wanted := among(keys),
        ):
            others = known[key].folders if key in known else ()
            known[key] = Known(stamp, message, flags, keywords, frozenset((folder, *others)))
        skipped = self._db.rows(
            f"SELECT key, stamp, excluded_id IS NOT NULL FROM skipped"
            f" WHERE feed = ? AND key {IN} AND (withheld_id IS NULL"
            " OR withheld_id IN (SELECT excluded_id FROM skipped WHERE excluded_id IS NOT NULL))",
            feed.id,
            wanted,
        )
        return known | {
            key: Known(stamp, is_excluded=bool(excluded)) for key, stamp, excluded in skipped
        }

    def is_current(self, entry: Entry, known: Known) -> bool:
        return (
            known.flags == entry.flags
            and known.keywords == "\n".join(entry.keywords)
            and known.folders == set(map(self._folder_ids.get, entry.folders))
        )

    def keys(self, feed: Feed) -> Iterator[str]:
        """One by one, since an mbox file may hold a million."""
        for table in ("locations", "skipped"):
            for (key,) in self._db.execute(f"SELECT key FROM {table} WHERE feed = ?", (feed.id,)):
                yield key

    def has_mail(self, feeds: Iterable[Feed]) -> bool:
        return bool(
            self._db.value(
                f"SELECT 1 FROM locations WHERE feed {IN} LIMIT 1", among(f.id for f in feeds)
            )
        )

    def place(self, feed: Feed, placed: Sequence[tuple[Entry, int]]) -> None:
        """Record that each entry holds a message, in place of whatever it held."""
        if not placed:
            return
        self.remove(feed, [entry.key for entry, _ in placed])
        self._db.executemany(
            "INSERT INTO locations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    message,
                    self.folder_id(folder),
                    e.flags,
                    "\n".join(e.keywords),
                    feed.id,
                    e.key,
                    e.stamp,
                    e.size,
                    e.remote_id,
                )
                for e, message in placed
                for folder in e.folders
            ],
        )
        self._db.announce("mail")

    def restate(self, feed: Feed, restated: Sequence[tuple[Entry, int]]) -> None:
        """As `place`, for entries that were known. One may have been withheld since."""
        if restated:
            held = self.known(feed, [entry.key for entry, _ in restated])
            self.place(
                feed, [(e, row) for e, row in restated if e.key in held and held[e.key].message]
            )

    def remove(self, feed: Feed, keys: Collection[str]) -> int:
        if not keys:
            return 0
        if self._db.value("SELECT 1 FROM skipped WHERE feed = ? LIMIT 1", feed.id):
            self._forget_skipped(f"feed = ? AND key {IN}", feed.id, among(keys))
        return self._delete_locations(f"feed = ? AND key {IN}", feed.id, among(keys))

    def _forget_skipped(self, condition: str, *parameters: int | str) -> None:
        if any(
            self._db.values(
                f"DELETE FROM skipped WHERE {condition} RETURNING excluded_id", *parameters
            )
        ):
            self._db.rows("UPDATE feeds SET cursor = NULL WHERE account = ?", self._account)
            self.has_released = True

    def _delete_locations(self, condition: str, *parameters: int | str) -> int:
        keys = set(
            self._db.values(f"DELETE FROM locations WHERE {condition} RETURNING key", *parameters)
        )
        if keys:
            self._db.announce("mail", "locations", "may_have_orphans")
        return len(keys)

    def fail(self, feed: Feed, key: str, stamp: str, problem: str) -> None:
        """The entry is tried again when its stamp is another. What it held before is kept."""
        self._db.rows(
            "INSERT OR REPLACE INTO skipped VALUES (?, ?, ?, ?, NULL, NULL)",
            feed.id,
            key,
            stamp,
            problem,
        )

    def exclude(self, feed: Feed, entry: Entry, stored_id: str) -> None:
        """Keep a message that is in an excluded folder out of the account's other folders."""
        self._db.rows(
            "INSERT OR REPLACE INTO skipped VALUES (?, ?, ?, NULL, ?, NULL)",
            feed.id,
            entry.key,
            entry.stamp,
            stored_id,
        )
        held = (
            "message IN (SELECT id FROM messages WHERE stored_id = ?1 OR variant_of = ?1)"
            f" AND feed {_OWN_FEEDS}"
        )
        twins = self._db.rows(
            f"SELECT feed, key, stamp FROM locations WHERE {held}", stored_id, self._account
        )
        self._db.executemany(
            "INSERT OR IGNORE INTO skipped VALUES (?, ?, ?, NULL, NULL, ?)",
            [(*twin, stored_id) for twin in twins],
        )
        if self._delete_locations(held, stored_id, self._account):
            self._db.announce("must_purge")

    def withhold(self, feed: Feed, entry: Entry, stored_id: str) -> bool:
        """Skip an entry if its message is in an excluded folder too."""
        find = f"SELECT 1 FROM skipped WHERE excluded_id = ? AND feed {_OWN_FEEDS}"
        if not self._db.value(find, stored_id, self._account):
            return False
        self._db.rows(
            "INSERT OR REPLACE INTO skipped VALUES (?, ?, ?, NULL, NULL, ?)",
            feed.id,
            entry.key,
            entry.stamp,
            stored_id,
        )
        return True

    def set_cursor(self, feed: Feed, cursor: str | None) -> None:
        if not self.has_released:
            self._db.rows("UPDATE feeds SET cursor = ? WHERE id = ?", cursor, feed.id)

    def set_complete_since(self, moment: int | None) -> None:
        self._db.rows("UPDATE accounts SET complete_since = ? WHERE id = ?", moment, self._account)

    def drop_feed(self, feed: Feed) -> int:
        self._forget_skipped("feed = ?", feed.id)
        self._db.rows("DELETE FROM feeds WHERE id = ?", feed.id)
        return self._delete_locations("feed = ?", feed.id)

    def finish(
        self,
        declared: Iterable[Folder],
        failed: Iterable[Feed],
        problem: str | None,
        horizon: Horizon,
    ) -> None:
        """Note the end of a sync, and drop the folders that are gone."""
        now = int(time.time()) if horizon.as_of is None else horizon.as_of or None
        self.set_complete_since(horizon.complete_since)
        if not horizon.is_live:  # reading a copy mends nothing
            problem = problem or self._db.value(
                "SELECT problem FROM accounts WHERE id = ?", self._account
            )
        stale = among(
            self._db.values(
                f"SELECT DISTINCT folder FROM locations WHERE feed {IN}",
                among(f.id for f in failed),
            )
        )
        self._db.rows(
            f"UPDATE folders SET is_stale = id {IN}, synced_at = iif(id {IN}, synced_at, ?) WHERE"
            " account = ?",
            stale, stale, now, self._account,
        )  # fmt: skip
        kept = among(map(self.folder_id, declared))
        undeclared = self._db.values(
            f"SELECT id FROM folders WHERE account = ? AND id NOT {IN}", self._account, kept
        )
        if undeclared and self._db.rows(
            f"DELETE FROM folders WHERE id {IN} AND id NOT IN (SELECT folder FROM locations)"
            " RETURNING 1",
            among(undeclared),
        ):
            self._db.announce("mail")
        self._db.rows(
            "UPDATE accounts SET problem = ?1, synced_at = iif(?1 IS NULL, ?2, synced_at),"
            " pipeline = ?3 WHERE id = ?4",
            problem, now, PIPELINE, self._account,
        )  # fmt: skip

    def give_up(self, problem: str) -> None:
        """Note a sync that could not go on. All the account's mail stays."""
        self._db.rows("UPDATE folders SET is_stale = 1 WHERE account = ?", self._account)
        self._db.rows("UPDATE accounts SET problem = ? WHERE id = ?", problem, self._account)

    def forget(self) -> None:
        for feed in self.feeds().values():
            self.drop_feed(feed)
        self._db.rows("DELETE FROM folders WHERE account = ?", self._account)
        self._db.rows("DELETE FROM accounts WHERE id = ?", self._account)
        self._db.announce("mail", "must_purge")


def set_flags(db: Database, changes: Sequence[tuple[int, int, list[str]]]) -> None:
    """Give locations the flags and keywords that we have just set at their source."""
    ids = among(id_ for id_, *_ in changes)
    with db.writing():
        db.executemany(
            "INSERT INTO locations SELECT NULL, message, folder, ?2, ?3, feed, key, stamp, size,"
            " remote_id FROM locations WHERE id = ?1",
            [(id_, flags, "\n".join(keywords)) for id_, flags, keywords in changes],
        )
        # The next sync compares all of it, in case someone has changed them back meanwhile.
        db.rows(
            "UPDATE feeds SET cursor = NULL WHERE id IN (SELECT feed FROM locations WHERE"
            f" id {IN})",
            ids,
        )
        db.rows(f"DELETE FROM locations WHERE id {IN}", ids)
        db.announce("mail", "locations")
