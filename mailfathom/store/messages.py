"""Writes messages, with their people and threads, and collects those that have no location."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from mailfathom.mail.folding import fold, tokens
from mailfathom.mail.ids import key_of
from mailfathom.mail.message import Person
from mailfathom.store import vectors
from mailfathom.store.database import IN, Database, among
from mailfathom.store.records import PIPELINE, Record

PACKED = np.dtype("<i4")
_MOST_PEOPLE_REMEMBERED = 300_000


class MessageWriter:
    """Its methods run inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._people: dict[tuple[str, str], int] = {}
        self._people_version = None

    def add(self, records: Iterable[Record]) -> dict[str, int]:
        """Store what is new or outdated, and return the row of each stored id."""
        # A mail may come first without its attachments, and whole later.
        unique: dict[str, Record] = {}
        for record in records:
            first = unique.setdefault(record.stored_id, record)
            if first is not record and _attached(record) > _attached(first):
                unique[record.stored_id] = record
        held = self._db.rows(
            "SELECT stored_id, id, pipeline, (SELECT total(size) FROM attachments"
            f" WHERE message = messages.id) FROM messages WHERE stored_id {IN}",
            among(unique),
        )
        rows: dict[str, int] = {stored_id: row for stored_id, row, *_ in held}
        outdated = {
            stored_id: row
            for stored_id, row, pipeline, attached in held
            if pipeline != PIPELINE or attached < _attached(unique[stored_id])
        }
        if outdated:
            _delete_text(self._db, among(outdated.values()))
            self._db.announce("messages")
        new = [stored_id for stored_id in unique if stored_id not in rows]
        rows |= {stored_id: row for row, stored_id in enumerate(new, self._db.next_id("messages"))}
        self._insert(
            sorted((rows[stored_id], unique[stored_id]) for stored_id in (*outdated, *new))
        )
        return rows

    def _insert(self, records: Sequence[tuple[int, Record]]) -> None:
        insert = self._db.executemany
        people = self._people_of(record for _, record in records)
        threads = self._threads([record.lineage for _, record in records])
        insert(
            f"INSERT INTO messages VALUES ({', '.join('?' * 15)})",
            [
                (
                    *(row, r.received_at, r.copy_key, thread, people[r.people[0]], r.topic_key),
                    *(
                        r.lineage[-1],
                        r.lineage[-2] if len(r.lineage) > 1 else 0,
                        r.traits,
                        PIPELINE,
                    ),
                    *(r.stored_id, r.sent_at, r.internet_id, r.subject),
                    None if r.subject.isascii() else r.subject.casefold(),
                )
                for (row, r), thread in zip(records, threads, strict=True)
            ],
        )
        insert("INSERT INTO bodies VALUES (?, ?)", [(row, r.body) for row, r in records])
        insert("INSERT INTO backlog VALUES (?, 0, ?)", [(row, r.received_at) for row, r in records])
        insert(
            "INSERT INTO recipients VALUES (?, ?)",
            [
                (
                    row,
                    np.array(
                        [people[p] * 4 + f for p, f in zip(r.people[1:], r.fields, strict=True)],
                        PACKED,
                    ).tobytes(),
                )
                for row, r in records
            ],
        )
        files = [
            (row, position, *file)
            for row, r in records
            for position, file in enumerate(r.attachments)
        ]
        first = self._db.next_id("attachments")
        insert(
            "INSERT INTO attachments (message, position, name, media_type, size) VALUES (?, ?,"
            " ?, ?, ?)",
            files,
        )
        insert(
            "INSERT INTO attachment_words (rowid, name) VALUES (?, ?)",
            [(row, fold(file[2])) for row, file in enumerate(files, first)],
        )
        insert(
            "INSERT INTO message_words (rowid, subject, sender, recipients, own, quoted,"
            " file_names, lead)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(row, *r.words) for row, r in records],
        )

    def _people_of(self, records: Iterable[Record]) -> dict[tuple[str, str], int]:
        version = self._db.meta("people")
        if version != self._people_version or len(self._people) > _MOST_PEOPLE_REMEMBERED:
            self._people, self._people_version = {}, version
        named = dict.fromkeys(chain.from_iterable(record.people for record in records))
        unknown = {person: key_of(person[0]) for person in named if person not in self._people}
        held = self._db.rows(
            f"SELECT address, name, id FROM people WHERE address_key {IN}", among(unknown.values())
        )
        self._people |= {(address, name): row for address, name, row in held}
        new = list(
            enumerate((p for p in unknown if p not in self._people), self._db.next_id("people"))
        )
        self._db.executemany(
            "INSERT INTO people (id, address_key, domain_key, is_robot, address, name, words)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(row, unknown[person], *_describe(Person(*person))) for row, person in new],
        )
        self._people |= {person: row for row, person in new}
        return self._people

    def _threads(self, lineages: list[list[int]]) -> list[int]:
        """Join all the references of each message in the thread of its first."""
        keys = among({key for lineage in lineages for key in lineage})
        stored = dict(
            self._db.rows(f"SELECT key, thread FROM thread_references WHERE key {IN}", keys)
        )
        parents = dict(stored)

        def root(key: int) -> int:
            top = key
            while top in parents:
                top = parents[top]
            if top != key:
                parents[key] = top
            return top

        for first, *others in lineages:
            for other in others:
                if root(other) != root(first):
                    parents[root(other)] = root(first)
        # Each of these was a root until now. Its id still resolves, through its new row.
        joined = [(root(key), key) for key in list(parents) if key not in stored]
        merged = self._db.values(
            f"SELECT DISTINCT thread FROM messages WHERE thread {IN}", among(k for _, k in joined)
        )
        if merged:
            self._db.executemany(
                "UPDATE messages SET thread = ? WHERE thread = ?", [(root(k), k) for k in merged]
            )
            self._db.announce("threads")
        self._db.executemany("UPDATE thread_references SET thread = ? WHERE thread = ?", joined)
        self._db.executemany("INSERT INTO thread_references (thread, key) VALUES (?, ?)", joined)
        return [root(lineage[0]) for lineage in lineages]


def _attached(record: Record) -> int:
    return sum(attachment.size for attachment in record.attachments)


def _describe(person: Person) -> tuple[int, bool, str, str, str]:
    words = f" {' '.join(tokens(person.name))} | {' '.join(tokens(person.address))} "
    return key_of(person.address.rpartition("@")[2]), person.is_robot, *person, words


def collect(db: Database) -> int:
    """Delete the messages that have no location, with all that was derived from them."""
    orphans = "SELECT id FROM messages WHERE id NOT IN (SELECT message FROM locations)"
    if not db.meta("may_have_orphans"):
        return 0
    with db.writing():
        db.set_meta("may_have_orphans", None)
        if not (rows := db.values(orphans)):
            return 0
        threads = among(
            db.values(f"SELECT DISTINCT thread FROM messages WHERE id {IN}", among(rows))
        )
        _delete_text(db, among(rows))
        vectors.forget(db, rows)
        db.rows(
            f"DELETE FROM thread_references WHERE thread {IN} AND thread NOT IN (SELECT thread"
            " FROM messages)",
            threads,
        )
        _collect_people(db)
        db.announce("mail")
    return len(rows)


def _delete_text(db: Database, rows: str) -> None:
    attachments = f"IN (SELECT id FROM attachments WHERE message {IN})"
    db.rows(f"DELETE FROM attachment_words WHERE rowid {attachments}", rows)
    db.rows(f"DELETE FROM attachment_texts WHERE attachment {attachments}", rows)
    for table in ("attachments", "bodies", "recipients", "backlog"):
        db.rows(f"DELETE FROM {table} WHERE message {IN}", rows)
    db.rows(f"DELETE FROM message_words WHERE rowid {IN}", rows)
    db.rows(f"DELETE FROM messages WHERE id {IN}", rows)


def _collect_people(db: Database) -> None:
    used = np.zeros(db.next_id("people"), bool)
    used[np.frombuffer(b"".join(db.values("SELECT packed FROM recipients")), PACKED) >> 2] = True
    used[db.integers("sender", "messages")[0]] = True
    (people,) = db.integers("id", "people")
    if len(unused := people[~used[people]]):
        db.rows(f"DELETE FROM people WHERE id {IN}", among(unused))
        db.announce("people")
