"""What the index knows of one account's source: its feeds, folders, locations and failures."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import PIPELINE
from mailfathom.index.writing import people
from mailfathom.index.writing.merged import MergedMessages
from mailfathom.model.location import Entry, Folder, Known, Reach

_OWN_FEEDS = "IN (SELECT id FROM feeds WHERE account = ?)"


class SyncState:
    """The state of one account. Its methods that write run inside the caller's transaction."""

    def __init__(self, database: Database, account: str) -> None:
        self._db, self._account = database, account
        rows = database.rows("SELECT path, role, id FROM folders WHERE account = ?", account)
        self._folder_ids: dict[Folder, int] = {Folder(path, role): id_ for path, role, id_ in rows}
        self._folders = {id_: folder for folder, id_ in self._folder_ids.items()}
        self._feed_ids: dict[str, int] = dict(
            database.rows("SELECT name, id FROM feeds WHERE account = ?", account)
        )
        # It turns true when a mail leaves an excluded folder, so that its copies may be indexed.
        self.has_released = False

    def begin(self, settings: str) -> bool:
        """Note the start of a sync, and tell whether the settings differ from the last one's."""
        people.bring_up_to_date(self._db)
        settings = f"{PIPELINE} {settings}"
        before = self._column("settings")
        if before != settings:
            self._db.rows("INSERT OR IGNORE INTO accounts (id) VALUES (?)", self._account)
            self._set_column("settings", settings)
            self._forget_cursors()
            self._db.rows(f"DELETE FROM skipped WHERE feed {_OWN_FEEDS}", self._account)
            self._db.rows(
                f"UPDATE locations SET stamp = '' WHERE feed {_OWN_FEEDS}"
                " AND (SELECT pipeline FROM messages WHERE id = message) != ?",
                self._account,
                PIPELINE,
            )
        return before not in (None, settings)

    def outdate(self) -> None:
        """Have the next sync read all mail again. Until then, searches see it as it is."""
        self._db.rows(
            "UPDATE messages SET pipeline = 0"
            f" WHERE id IN (SELECT message FROM locations WHERE feed {_OWN_FEEDS})",
            self._account,
        )
        self._set_column("settings", "")
        self._db.set_meta("people_pipeline", None)

    def cursors(self) -> dict[str, str | None]:
        query = "SELECT name, cursor FROM feeds WHERE account = ?"
        return dict(self._db.rows(query, self._account))

    def set_cursor(self, feed: str, cursor: str) -> None:
        if not self.has_released:
            self._db.rows("UPDATE feeds SET cursor = ? WHERE id = ?", cursor, self._feed_id(feed))

    def known(self, feed: str, keys: Sequence[str]) -> dict[str, Known]:
        """Return, by their keys, those of these entries that have been indexed or skipped."""
        known: dict[str, Known] = {}
        feed_id, wanted = self._feed_ids.get(feed), among(keys)
        located = self._db.rows(
            "SELECT key, stamp, flags, keywords, folder FROM locations"
            f" WHERE feed = ? AND key {IN}",
            feed_id,
            wanted,
        )
        for key, stamp, flags, keywords, folder in located:
            other_folders = known[key].entry.folders if key in known else ()
            folders = (self._folders[folder], *other_folders)
            known[key] = Known(Entry(key, stamp, folders, 0, flags, tuple(keywords.splitlines())))
        # A mail that was withheld counts as new once no excluded folder holds it any more.
        skipped = self._db.rows(
            f"SELECT key, stamp, excluded_id IS NOT NULL FROM skipped WHERE feed = ? AND key {IN}"
            " AND (withheld_id IS NULL"
            " OR withheld_id IN (SELECT excluded_id FROM skipped WHERE excluded_id IS NOT NULL))",
            feed_id,
            wanted,
        )
        for key, stamp, is_excluded in skipped:
            entry = Entry(key, stamp, (), 0)
            known[key] = Known(entry, is_skipped=True, is_excluded=bool(is_excluded))
        return known

    def keys(self, feed: str) -> Iterator[str]:
        """Yield a feed's keys one by one, since an mbox file may hold a million."""
        for table in ("locations", "skipped"):
            query = f"SELECT key FROM {table} WHERE feed = ?"
            for (key,) in self._db.execute(query, (self._feed_ids.get(feed),)):
                yield key

    def has_mail(self, feeds: Iterable[str]) -> bool:
        query = f"SELECT 1 FROM locations WHERE feed {IN} LIMIT 1"
        return bool(self._db.value(query, self._ids_of(feeds)))

    def place(self, feed: str, placed: Sequence[tuple[Entry, int]]) -> None:
        """Record that each entry holds a message, in place of whatever it held."""
        if placed:
            self.remove(feed, [entry.key for entry, _ in placed])
            self._insert_locations(feed, placed)

    def restate(self, feed: str, entries: Sequence[Entry]) -> None:
        """Give entries their new flags and folders, unless they have been withheld meanwhile."""
        if not entries:
            return
        deleted = self._db.rows(
            f"DELETE FROM locations WHERE feed = ? AND key {IN} RETURNING key, message",
            self._feed_id(feed),
            among(entry.key for entry in entries),
        )
        rows = dict(deleted)
        placed = [(entry, rows[entry.key]) for entry in entries if entry.key in rows]
        self._insert_locations(feed, placed)
        self._db.announce("locations")

    def remove(self, feed: str, keys: Collection[str]) -> int:
        """Forget these entries, and return how many of them were in the index."""
        if not keys or feed not in self._feed_ids:
            return 0
        condition = f"feed = ? AND key {IN}"
        feed_id, wanted = self._feed_ids[feed], among(keys)
        if self._db.value("SELECT 1 FROM skipped WHERE feed = ? LIMIT 1", feed_id):
            forget = f"DELETE FROM skipped WHERE {condition} RETURNING excluded_id"
            if any(self._db.values(forget, feed_id, wanted)):
                self._forget_cursors()
                self.has_released = True
        return self._delete_locations(condition, feed_id, wanted)

    def drop_feed(self, feed: str) -> None:
        self.remove(feed, list(self.keys(feed)))
        self._db.rows("DELETE FROM feeds WHERE id = ?", self._feed_ids.pop(feed))

    def fail(self, feed: str, key: str, stamp: str, problem: str) -> None:
        """Skip an entry until its stamp changes. What it held before is kept."""
        self._skip("REPLACE", [(self._feed_id(feed), key, stamp, problem, None, None)])

    def drop_excluded(self, excludes: Callable[[str], bool]) -> int:
        """Remove the mail of excluded folders, from all the account's other folders too.

        The sync that follows brings back those copies that may be served.
        """
        folders = among(id_ for folder, id_ in self._folder_ids.items() if excludes(folder.path))
        # Mail that was deleted from such a folder earlier may have left traces too.
        self._db.announce("must_purge")
        return self._delete_locations(
            f"message IN (SELECT message FROM locations WHERE folder {IN}) AND feed {_OWN_FEEDS}",
            folders,
            self._account,
        )

    def exclude(self, feed: str, entry: Entry, stored_id: str) -> None:
        """Keep a message that is in an excluded folder out of the account's other folders."""
        self._skip(
            "REPLACE", [(self._feed_id(feed), entry.key, entry.stamp, None, stored_id, None)]
        )
        copies = (
            "message IN (SELECT id FROM messages WHERE stored_id = ?1 OR variant_of = ?1)"
            f" AND feed {_OWN_FEEDS}"
        )
        query = f"SELECT feed, key, stamp, NULL, NULL, ?1 FROM locations WHERE {copies}"
        self._skip("IGNORE", self._db.rows(query, stored_id, self._account))
        if self._delete_locations(copies, stored_id, self._account):
            self._db.announce("must_purge")

    def withhold(self, feed: str, entry: Entry, stored_id: str) -> bool:
        """Skip an entry if its message is in an excluded folder too, and tell whether it is."""
        query = f"SELECT 1 FROM skipped WHERE excluded_id = ? AND feed {_OWN_FEEDS}"
        if not self._db.value(query, stored_id, self._account):
            return False
        self._skip(
            "REPLACE", [(self._feed_id(feed), entry.key, entry.stamp, None, None, stored_id)]
        )
        return True

    def matched_exclusions(self) -> set[str]:
        """Return the exclusions that have matched a folder at some time."""
        return set(json.loads(self._column("matched_exclusions")))

    def save_matched_exclusions(self, matched: set[str]) -> None:
        if matched != self.matched_exclusions():
            with self._db.writing():
                self._set_column("matched_exclusions", among(sorted(matched)))
                self._db.announce("mail")

    def set_complete_since(self, moment: int | None) -> None:
        self._set_column("complete_since", moment)

    def finish(
        self,
        folders: Iterable[Folder],
        failed_feeds: Iterable[str],
        problem: str | None,
        reach: Reach,
    ) -> None:
        """Note the end of a sync, and drop the folders that are gone."""
        if reach.as_of is None:
            synced_at: int | None = int(time.time())
        else:
            synced_at = reach.as_of or None  # A copy gives 0 if it has never been synced.
        self.set_complete_since(reach.complete_since)
        if reach.is_live:
            self._set_column("notices", "\n".join(reach.notices))
        else:  # Only the local copy was read, so an earlier problem with the server still stands.
            problem = problem or self._column("problem")
        self._keep_only(folders)
        in_failed = f"SELECT DISTINCT folder FROM locations WHERE feed {IN}"
        stale = among(self._db.values(in_failed, self._ids_of(failed_feeds)))
        self._db.rows(
            f"UPDATE folders SET is_stale = id {IN}, synced_at = iif(id {IN}, synced_at, ?)"
            " WHERE account = ?",
            stale,
            stale,
            synced_at,
            self._account,
        )
        self._db.rows(
            "UPDATE accounts SET problem = ?1, synced_at = iif(?1 IS NULL, ?2, synced_at),"
            " pipeline = ?3 WHERE id = ?4",
            problem,
            synced_at,
            PIPELINE,
            self._account,
        )

    def give_up(self, problem: str) -> None:
        """Note a sync that could not go on. All the account's mail stays."""
        self._db.rows("UPDATE folders SET is_stale = 1 WHERE account = ?", self._account)
        self._set_column("problem", problem)

    def forget(self) -> None:
        self._delete_locations(f"feed {_OWN_FEEDS}", self._account)
        self._db.rows(f"DELETE FROM skipped WHERE feed {_OWN_FEEDS}", self._account)
        for table in ("feeds", "folders"):
            self._db.rows(f"DELETE FROM {table} WHERE account = ?", self._account)
        self._db.rows("DELETE FROM accounts WHERE id = ?", self._account)
        self._db.announce("mail", "must_purge")

    def _column(self, name: str) -> Any:
        return self._db.value(f"SELECT {name} FROM accounts WHERE id = ?", self._account)

    def _set_column(self, name: str, value: str | int | None) -> None:
        self._db.rows(f"UPDATE accounts SET {name} = ? WHERE id = ?", value, self._account)

    def _forget_cursors(self) -> None:
        self._db.rows("UPDATE feeds SET cursor = NULL WHERE account = ?", self._account)

    def _ids_of(self, feeds: Iterable[str]) -> str:
        return among(self._feed_ids[feed] for feed in feeds if feed in self._feed_ids)

    def _feed_id(self, feed: str) -> int:
        if feed not in self._feed_ids:
            insert = "INSERT INTO feeds (account, name) VALUES (?, ?) RETURNING id"
            self._feed_ids[feed] = self._db.value(insert, self._account, feed)
        return self._feed_ids[feed]

    def _folder_id(self, folder: Folder) -> int:
        if folder not in self._folder_ids:
            id_ = self._db.value(
                "INSERT INTO folders (account, path, role) VALUES (?1, ?2, ?3)"
                " ON CONFLICT DO UPDATE SET role = ?3 RETURNING id",
                self._account,
                folder.path,
                folder.role,
            )
            self._folder_ids[folder], self._folders[id_] = id_, folder
            self._db.announce("mail")
        return self._folder_ids[folder]

    def _keep_only(self, folders: Iterable[Folder]) -> None:
        """Add these folders, and delete every other one that is empty."""
        kept = among(map(self._folder_id, folders))
        others = f"SELECT id FROM folders WHERE account = ? AND id NOT {IN}"
        if not (undeclared := self._db.values(others, self._account, kept)):
            return
        gone = self._db.values(
            f"DELETE FROM folders WHERE id {IN} AND id NOT IN (SELECT folder FROM locations)"
            " RETURNING id",
            among(undeclared),
        )
        if gone:
            self._folder_ids = {f: id_ for f, id_ in self._folder_ids.items() if id_ not in gone}
            self._db.announce("mail")

    def _skip(self, on_conflict: str, rows: Sequence[Any]) -> None:
        self._db.executemany(
            f"INSERT OR {on_conflict} INTO skipped VALUES (?, ?, ?, ?, ?, ?)", rows
        )

    def _insert_locations(self, feed: str, placed: Sequence[tuple[Entry, int]]) -> None:
        feed_id = self._feed_id(feed)
        rows = [
            (
                message,
                self._folder_id(folder),
                entry.flags,
                "\n".join(entry.keywords),
                feed_id,
                entry.key,
                entry.stamp,
                entry.size,
                entry.remote_id,
            )
            for entry, message in placed
            for folder in entry.folders
        ]
        self._db.executemany("INSERT INTO locations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._db.announce("mail")

    def _delete_locations(self, condition: str, *parameters: int | str) -> int:
        """Delete the locations that meet a condition, and return how many entries they were."""
        deleted = self._db.rows(
            f"DELETE FROM locations WHERE {condition} RETURNING feed, key, message", *parameters
        )
        if deleted:
            MergedMessages(self._db).outdate([message for *_, message in deleted])
            self._db.announce("mail", "locations", "may_have_orphans")
        return len({(feed, key) for feed, key, _ in deleted})


def set_flags(db: Database, changes: Sequence[tuple[int, int, list[str]]]) -> None:
    """Give locations the flags and keywords that we have just set at their source."""
    ids = among(id_ for id_, *_ in changes)
    with db.writing():
        db.executemany(
            "INSERT INTO locations SELECT NULL, message, folder, ?2, ?3, feed, key, stamp, size,"
            " remote_id FROM locations WHERE id = ?1",
            [(id_, flags, "\n".join(keywords)) for id_, flags, keywords in changes],
        )
        # The next sync lists these feeds in full, in case someone has changed the flags back.
        db.rows(
            f"UPDATE feeds SET cursor = NULL"
            f" WHERE id IN (SELECT feed FROM locations WHERE id {IN})",
            ids,
        )
        db.rows(f"DELETE FROM locations WHERE id {IN}", ids)
        db.announce("mail", "locations")
