"""Writes messages, and deletes those that have no location."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import FIELD_BITS, PACKED, PIPELINE, Record
from mailfathom.index.writing import people, threads
from mailfathom.index.writing.backlog import Backlog
from mailfathom.index.writing.merged import MergedMessages
from mailfathom.model.message import split_digests
from mailfathom.text.words import indexed_text


class _Held(NamedTuple):
    """A message that is in the index, or is about to be."""

    row: int
    is_current: bool
    parts: bytes | None  # It is None if version 1 of the index stored the message.


class MessageWriter:
    """Adds and replaces messages. Its methods run inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._people = people.PeopleWriter(database)

    def add(self, records: Sequence[Record]) -> list[int]:
        """Store what is new or outdated, and return the row of each record."""
        ids = {id_ for record in records for id_ in (record.stored_id, record.variant_id)}
        found = self._db.rows(
            f"SELECT stored_id, id, pipeline = {PIPELINE}, parts FROM messages"
            f" WHERE stored_id {IN}",
            among(ids),
        )
        held = {stored_id: _Held(*columns) for stored_id, *columns in found}
        first_new = next_row = self._db.next_id("messages")
        rows, to_write = [], {}
        repeated = []  # These records are further copies of a message.
        completed = []  # These messages are replaced by a fuller copy.
        for record in records:
            stored_id = self._id_for(record, held)
            before = held.get(stored_id)
            row = before.row if before else next_row
            next_row = max(next_row, row + 1)
            if not before or self._replaces(record, before):
                if before and before.is_current:
                    completed.append(row)
                held[stored_id] = _Held(row, True, record.parts)
                to_write[row] = stored_id, record
            else:
                repeated.append((row, record))
            rows.append(row)
        self._clear([row for row in to_write if row < first_new])
        self._insert([(row, *to_write[row]) for row in sorted(to_write)])
        if repeated or completed:
            MergedMessages(self._db).add([*self._differing(repeated), *completed])
        return rows

    def replace(self, row: int, stored_id: str, record: Record) -> None:
        self._clear([row])
        self._insert([(row, stored_id, record)])
        self._db.announce("mail")

    def _clear(self, rows: list[int]) -> None:
        if rows:
            _delete_text(self._db, among(rows))
            self._db.set_meta("boilerplate_until", None)
            self._db.announce("messages", "may_have_orphans")

    def _differing(self, copies: list[tuple[int, Record]]) -> set[int]:
        """Return the messages that differ from one of these further copies."""
        found = self._db.rows(
            "SELECT id, parts, sender, packed FROM messages JOIN recipients ON message = id"
            f" WHERE id {IN} AND parts IS NOT NULL",
            among(row for row, _ in copies),
        )
        stored = {row: tuple(columns) for row, *columns in found}
        rows_of = self._people.rows_of(chain.from_iterable(copy.people for _, copy in copies))
        differing = set()
        for row, copy in copies:
            if row not in stored:
                continue
            sender = rows_of[copy.people[0]]
            if stored[row] != (copy.parts, sender, _packed_recipients(copy, rows_of)):
                differing.add(row)
        return differing

    def _replaces(self, record: Record, held: _Held) -> bool:
        if held.parts is None:
            return self._has_files_of(held.row, record)
        # A mail may come first without its attachments, and whole later.
        return not held.is_current or len(record.parts) > len(held.parts)

    def _id_for(self, record: Record, held: dict[str, _Held]) -> str:
        """Return the id to store a record under, which is its variant id if its own is taken.

        Two mails can agree in all that their id covers, and still carry different files.
        """
        if record.variant_id in held:
            return record.variant_id
        if not (other := held.get(record.stored_id)):
            return record.stored_id
        if other.parts is not None:
            is_same = _one_holds_the_other(split_digests(other.parts), split_digests(record.parts))
        else:
            is_same = self._has_files_of(other.row, record)
        return record.stored_id if is_same or not record.variant_id else record.variant_id

    def _has_files_of(self, row: int, record: Record) -> bool:
        """Tell whether a record is the mail that version 1 showed, of those that shared its id."""
        stored = self._db.rows("SELECT name, size FROM attachments WHERE message = ?", row)
        files = ((file.name, file.size) for file in record.attachments)
        return _comparable_files(stored) <= _comparable_files(files)

    def _insert(self, records: Sequence[tuple[int, str, Record]]) -> None:
        insert = self._db.executemany
        everyone = chain.from_iterable(record.people for *_, record in records)
        rows_of = self._people.rows_of(everyone)
        thread_keys = threads.threads_of(self._db, [record for *_, record in records])
        insert(
            "INSERT INTO messages (id, stored_id, variant_of, thread, sender, internet_key,"
            " parent_key, pipeline, folded_subject, received_at, copy_key, topic_key, traits,"
            f" sent_at, internet_id, subject, parts, edge_keys) VALUES ({', '.join('?' * 18)})",
            [
                (
                    row,
                    stored_id,
                    None if stored_id == record.stored_id else record.stored_id,
                    thread,
                    rows_of[record.people[0]],
                    record.lineage[-1],
                    record.lineage[-2] if len(record.lineage) > 1 else 0,
                    PIPELINE,
                    None if record.subject.isascii() else record.subject.casefold(),
                    record.received_at,
                    record.copy_key,
                    record.topic_key,
                    record.traits,
                    record.sent_at,
                    record.internet_id,
                    record.subject,
                    record.parts,
                    record.edge_keys,
                )
                for (row, stored_id, record), thread in zip(records, thread_keys, strict=True)
            ],
        )
        insert(
            "INSERT INTO bodies VALUES (?, ?, ?)",
            [(row, record.body, record.unsubscribe) for row, _, record in records],
        )
        insert(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
            [(row, *event) for row, _, record in records for event in record.events],
        )
        insert(
            "INSERT INTO backlog VALUES (?, 0, ?)",
            [(row, record.received_at) for row, _, record in records],
        )
        insert(
            "INSERT INTO recipients VALUES (?, ?)",
            [(row, _packed_recipients(record, rows_of)) for row, _, record in records],
        )
        files = [
            (row, position, *file)
            for row, _, record in records
            for position, file in enumerate(record.attachments)
        ]
        first = self._db.next_id("attachments")
        insert(
            "INSERT INTO attachments (message, position, name, media_type, size, is_inline)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            files,
        )
        insert(
            "INSERT INTO attachment_words (rowid, name) VALUES (?, ?)",
            [(row, indexed_text(name)) for row, (_, _, name, *_) in enumerate(files, first)],
        )
        insert(
            "INSERT INTO message_words (rowid, subject, sender, recipients, own, quoted,"
            " file_names, lead) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(row, *record.words) for row, _, record in records],
        )


def _one_holds_the_other(these: set[bytes], those: set[bytes]) -> bool:
    return these <= those or those <= these


def _comparable_files(files: Iterable[tuple[str, int]]) -> set[tuple[str, int]]:
    """Return the names and sizes of the files that are not empty.

    A name beyond ASCII is left blank, since version 1 may have decoded it differently.
    """
    return {(name if name.isascii() else "", size) for name, size in files if size}


def _packed_recipients(record: Record, rows_of: dict[tuple[str, str], int]) -> bytes:
    recipients = zip(record.people[1:], record.fields, strict=True)
    packed = [rows_of[person] << FIELD_BITS | field for person, field in recipients]
    return np.array(packed, PACKED).tobytes()


def collect(db: Database) -> int:
    """Delete the messages that have no location, with all that was derived from them."""
    if not db.meta("may_have_orphans"):
        return 0
    with db.writing():
        db.set_meta("may_have_orphans", None)
        rows = db.values("SELECT id FROM messages WHERE id NOT IN (SELECT message FROM locations)")
        if rows:
            _redirect_old_ids(db, among(rows))
            thread_keys = db.values(f"SELECT thread FROM messages WHERE id {IN}", among(rows))
            _delete_text(db, among(rows))
            Backlog(db).forget(rows)
            for table in ("former_ids", "merged_messages"):
                db.rows(f"DELETE FROM {table} WHERE message {IN}", among(rows))
            db.rows(
                f"DELETE FROM thread_references WHERE thread {IN}"
                " AND thread NOT IN (SELECT thread FROM messages)",
                among(set(thread_keys)),
            )
            db.announce("mail")
        people.collect(db)
    return len(rows)


def _redirect_old_ids(db: Database, orphans: str) -> None:
    """Keep the ids of version 1 resolving, where deriving a mail again has given it another.

    That version hashed a guessed file name, and took some mbox files for a single mail.
    """
    size = "(SELECT sum(size) FROM attachments WHERE message = {}.id AND NOT is_inline)"
    successors = db.rows(
        "SELECT old.stored_id, old.thread, min(new.id), new.thread"
        " FROM messages old CROSS JOIN messages new"
        " ON new.internet_id = old.internet_id AND new.sent_at IS old.sent_at"
        f" WHERE old.id {IN} AND old.parts IS NULL"
        " AND new.id >= (SELECT value FROM meta WHERE key = 'first_row_of_version_2')"
        f" AND (new.subject = old.subject OR {size.format('new')} = {size.format('old')})"
        " AND new.id IN (SELECT message FROM locations) GROUP BY old.id",
        orphans,
    )
    for stored_id, old_thread, row, thread in successors:
        db.rows("INSERT OR REPLACE INTO former_ids VALUES (?, ?)", stored_id, row)
        threads.merge(db, old_thread, into=thread)


def _delete_text(db: Database, rows: str) -> None:
    attachments = f"IN (SELECT id FROM attachments WHERE message {IN})"
    db.rows(f"DELETE FROM attachment_words WHERE rowid {attachments}", rows)
    db.rows(f"DELETE FROM attachment_texts WHERE attachment {attachments}", rows)
    for table in ("attachments", "bodies", "events", "recipients", "backlog"):
        db.rows(f"DELETE FROM {table} WHERE message {IN}", rows)
    db.rows(f"DELETE FROM message_words WHERE rowid {IN}", rows)
    db.rows(f"DELETE FROM messages WHERE id {IN}", rows)
