"""Attachments' rows, and their text, which is indexed apart from the bodies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mailfathom.index.database import IN, Database, Integers, among
from mailfathom.index.records import compress, decompress
from mailfathom.mail.documents.kinds import Document
from mailfathom.text.words import indexed_text


class StoredAttachment(NamedTuple):
    id: int
    message: int
    position: int
    name: str
    media_type: str
    size: int
    state: str
    is_inline: bool


def by_id(db: Database, ids: list[int]) -> list[StoredAttachment]:
    rows = {row[0]: row for row in db.rows(f"SELECT * FROM attachments WHERE id {IN}", among(ids))}
    return [StoredAttachment(*rows[id_]) for id_ in ids]


def names_and_types(db: Database) -> list[tuple[int, str, str, bool]]:
    """Return each attachment's id, name and media type, and whether it is inline."""
    return db.rows("SELECT id, name, media_type, is_inline FROM attachments")


def in_state(db: Database, state: str) -> Integers:
    return db.integers("id", "attachments WHERE state = ? AND NOT is_inline", state)[0]


def messages_with_type(db: Database, part_of_type: str) -> Integers:
    source = "attachments WHERE instr(media_type, ?) AND NOT is_inline"
    return db.integers("message", source, part_of_type)[0]


def messages_pending(db: Database) -> list[int]:
    return db.values(
        "SELECT DISTINCT message FROM attachments WHERE state = 'pending' AND NOT is_inline"
        " ORDER BY 1 DESC"
    )


def pending_of(db: Database, message: int) -> list[StoredAttachment]:
    rows = db.rows("SELECT * FROM attachments WHERE message = ? AND state = 'pending'", message)
    return [StoredAttachment(*row) for row in rows]


def save_text(db: Database, attachment: StoredAttachment, document: Document | None) -> None:
    """None says that it cannot be read."""
    state, text = "unreadable", ""
    if document is not None:
        state, text = "cut" if document.is_cut else "read", document.text
    with db.writing():
        is_held = db.rows(
            "UPDATE attachments SET state = ? WHERE id = ? RETURNING 1", state, attachment.id
        )
        if is_held and text:
            db.rows(
                "INSERT OR REPLACE INTO attachment_texts VALUES (?, ?)",
                attachment.id,
                compress(text.encode()),
            )
            db.rows(
                "INSERT OR REPLACE INTO attachment_words (rowid, name, text) VALUES (?, ?, ?)",
                attachment.id, indexed_text(attachment.name), indexed_text(text),
            )  # fmt: skip


def texts(db: Database, ids: Iterable[int]) -> dict[int, str]:
    rows = db.rows(
        f"SELECT attachment, text FROM attachment_texts WHERE attachment {IN}", among(ids)
    )
    return {id_: decompress(text).decode() for id_, text in rows}


def names_and_texts(db: Database, ids: Iterable[int]) -> Iterator[tuple[int, str, str]]:
    """Yield each attachment's id, name and text, one at a time, since a text may be long."""
    rows = db.execute(
        "SELECT id, name, text FROM attachments LEFT JOIN attachment_texts ON attachment = id"
        f" WHERE id {IN}",
        (among(ids),),
    )
    return ((id_, name, decompress(text).decode() if text else "") for id_, name, text in rows)
