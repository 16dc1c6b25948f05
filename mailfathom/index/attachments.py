"""Reads the attachments of a snapshot, whose text is indexed apart from the bodies."""

from collections.abc import Iterable, Iterator
from typing import Literal

from mailfathom.index.columns import Column, Table
from mailfathom.index.database import IN, among
from mailfathom.index.zstd import decompress
from mailfathom.model.arrays import Integers
from mailfathom.model.stored import StoredAttachment

State = Literal["pending", "read", "cut", "unreadable"]

_COLUMNS = "id, message, position, name, media_type, size, is_inline"


class Attachments(Table):
    name = "attachments"

    message = Column()
    size = Column()

    def load(self, rows: list[int]) -> list[StoredAttachment]:
        found = self.db.rows(f"SELECT {_COLUMNS} FROM attachments WHERE id {IN}", among(rows))
        by_row = {columns[0]: StoredAttachment(*columns) for columns in found}
        return [by_row[row] for row in rows]

    def names_and_types(self) -> list[tuple[int, str, str, bool]]:
        """Return each attachment's row, name and media type, and whether it is inline."""
        return self.db.rows("SELECT id, name, media_type, is_inline FROM attachments")

    def names_in(self, messages: Iterable[int]) -> list[tuple[int, str]]:
        """Return the message's row and the file name for each attachment of these messages."""
        return self.db.rows(
            f"SELECT message, name FROM attachments WHERE message {IN}", among(messages)
        )

    def in_state(self, state: State) -> Integers:
        return self.db.integers("id", "attachments WHERE state = ? AND NOT is_inline", state)[0]

    def messages_with_type(self, part_of_type: str) -> Integers:
        source = "attachments WHERE instr(media_type, ?) AND NOT is_inline"
        return self.db.integers("message", source, part_of_type)[0]

    def messages_with_pending(self) -> list[int]:
        """Return the messages that have an attachment still to be read, the last indexed first."""
        return self.db.values(
            "SELECT DISTINCT message FROM attachments WHERE state = 'pending' AND NOT is_inline"
            " ORDER BY 1 DESC"
        )

    def pending_in(self, message: int) -> list[StoredAttachment]:
        query = f"SELECT {_COLUMNS} FROM attachments WHERE message = ? AND state = 'pending'"
        return [StoredAttachment(*columns) for columns in self.db.rows(query, message)]

    def names_and_texts(self, rows: Iterable[int]) -> Iterator[tuple[int, str, str]]:
        """Yield each attachment's row, name and text, one at a time, since a text may be long."""
        found = self.db.execute(
            "SELECT id, name, text FROM attachments LEFT JOIN attachment_texts ON attachment = id"
            f" WHERE id {IN}",
            (among(rows),),
        )
        return ((row, name, decompress(text).decode() if text else "") for row, name, text in found)
