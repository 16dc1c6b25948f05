"""Tracks the messages whose copies differ, so that each can lose what a deleted copy gave it.

All functions that write run inside the caller's transaction.
"""

from collections.abc import Iterable

from mailfathom.index.database import IN, Database, Integers, among


def add(db: Database, messages: Iterable[int]) -> None:
    """Note that the copies of these messages differ, and have to be merged."""
    db.rows(
        "INSERT OR REPLACE INTO merged_messages SELECT value, random() FROM json_each(?)",
        among(messages),
    )


def outdate(db: Database, messages: Iterable[int]) -> None:
    """Note that these messages have lost a copy."""
    db.rows(f"UPDATE merged_messages SET request = random() WHERE message {IN}", among(messages))


def with_copy_in(db: Database, folders: Iterable[int]) -> Integers:
    """Return the merged messages that may hold something of a copy in one of these folders."""
    source = (
        f"merged_messages CROSS JOIN locations USING (message) WHERE stamp != '' AND folder {IN}"
    )
    return db.integers("message", source, among(folders))[0]


def requests(db: Database) -> dict[int, int]:
    """Return the messages that have to be derived again, each with the number of its request."""
    return dict(db.rows("SELECT message, request FROM merged_messages WHERE request IS NOT NULL"))


def among_them(db: Database, messages: list[int]) -> list[int]:
    """Return those of these messages that are still there, and still merged."""
    return db.values(f"SELECT message FROM merged_messages WHERE message {IN}", among(messages))


def finish(db: Database, message: int, request: int, is_merged: bool) -> bool:
    """Close a request, and tell whether it was still the latest."""
    change = (
        "UPDATE merged_messages SET request = NULL" if is_merged else "DELETE FROM merged_messages"
    )
    return bool(
        db.rows(f"{change} WHERE message = ? AND request = ? RETURNING 1", message, request)
    )


def read_again(db: Database, locations: Iterable[int]) -> None:
    """Have the next sync of their accounts read these locations."""
    ids = among(locations)
    db.rows(
        f"UPDATE feeds SET cursor = NULL WHERE id IN (SELECT feed FROM locations WHERE id {IN})",
        ids,
    )
    db.rows(f"UPDATE locations SET stamp = '' WHERE id {IN}", ids)


def drop(db: Database, message: int) -> None:
    """Take a message out of the index until its copies can be read again."""
    db.rows("DELETE FROM locations WHERE message = ?", message)
    db.announce("mail", "locations", "may_have_orphans")
