"""Tracks the messages whose copies differ, so that each can lose what a deleted copy gave it."""

from collections.abc import Iterable

from mailfathom.index.database import IN, Database, among


class MergedMessages:
    """The table of merged messages. Its methods that write run inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, messages: Iterable[int]) -> None:
        """Note that the copies of these messages differ, and have to be merged."""
        self._db.rows(
            "INSERT OR REPLACE INTO merged_messages SELECT value, random() FROM json_each(?)",
            among(messages),
        )

    def outdate(self, messages: Iterable[int]) -> None:
        """Note that these messages have lost a copy."""
        self._db.rows(
            f"UPDATE merged_messages SET request = random() WHERE message {IN}", among(messages)
        )

    def requests(self) -> dict[int, int]:
        """Return the messages that have to be derived again, each with its request's number."""
        query = "SELECT message, request FROM merged_messages WHERE request IS NOT NULL"
        return dict(self._db.rows(query))

    def finish(self, message: int, request: int, is_merged: bool) -> bool:
        """Close a request, and tell whether it was still the latest."""
        if is_merged:
            change = "UPDATE merged_messages SET request = NULL"
        else:
            change = "DELETE FROM merged_messages"
        statement = f"{change} WHERE message = ? AND request = ? RETURNING 1"
        return bool(self._db.rows(statement, message, request))

    def read_again(self, locations: Iterable[int]) -> None:
        """Have the next sync of their accounts read these locations."""
        ids = among(locations)
        self._db.rows(
            f"UPDATE feeds SET cursor = NULL"
            f" WHERE id IN (SELECT feed FROM locations WHERE id {IN})",
            ids,
        )
        self._db.rows(f"UPDATE locations SET stamp = '' WHERE id {IN}", ids)

    def drop(self, message: int) -> None:
        """Take a message out of the index until its copies can be read again."""
        self._db.rows("DELETE FROM locations WHERE message = ?", message)
        self._db.announce("mail", "locations", "may_have_orphans")
