"""Reads the messages of a snapshot."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.boilerplate import LearntBlocks
from mailfathom.index.columns import Column, Table
from mailfathom.index.database import IN, among
from mailfathom.index.people import People
from mailfathom.index.records import FIELD_BITS, FIELD_MASK, PACKED, unpack_body, unpack_event
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.event import Event
from mailfathom.model.location import Location
from mailfathom.model.message import Attachment, Body, Field, Person, Trait
from mailfathom.model.stored import StoredMail

_FIRST_RECIPIENTS = 3
_LOADED_AT_ONCE = 500


class Messages(Table):
    name = "messages"

    received_at = Column()  # It is 0 for undated mail.
    sender = Column()  # It is a row of `people`.
    thread = Column()
    copy_key = Column()  # Messages that differ only in their Message-ID share it.
    topic_key = Column()  # It is the key of the subject without "Re:", or 0 if that is empty.
    internet_key = Column()  # It is the key of the Message-ID.
    parent_key = Column()  # It is the key of the Message-ID that the mail answers, or 0.
    traits = Column()

    def having(self, *traits: Trait) -> Mask:
        """Return the messages that have any of these traits."""
        return np.asarray(self.traits & sum(traits) != 0)

    def mask(self, rows: NDArray[np.integer[Any]]) -> Mask:
        """Return a mask over messages that is true for these rows."""
        mask = np.zeros(len(self), bool)
        mask[rows] = True
        return mask

    def row_of(self, stored_id: str) -> int | None:
        """Return the row of the message that has this id now, or had it in an earlier release."""
        row: int | None = self.db.value(
            "SELECT id FROM messages WHERE stored_id = ?1"
            " UNION ALL SELECT message FROM former_ids WHERE stored_id = ?1",
            stored_id,
        )
        return row

    def current_thread(self, key: int) -> int:
        """Return the thread that a reference, or an earlier thread, now belongs to."""
        return int(self.db.value("SELECT thread FROM thread_references WHERE key = ?", key) or key)

    def load(self, rows: Sequence[int]) -> list[StoredMail]:
        """Return these mails in the same order, with their attachments and locations."""
        mails, wanted = self._load_headers(rows), among(rows)
        for row, *attachment in self.db.rows(
            f"SELECT message, name, media_type, size, is_inline FROM attachments WHERE message {IN}"
            " ORDER BY message, position",
            wanted,
        ):
            mails[row].attachments.append(Attachment(*attachment))
        for row, id_, folder, flags, keywords, *rest in self.db.rows(
            "SELECT message, l.id, folder, flags, keywords, account, name, key, size, remote_id"
            f" FROM locations l JOIN feeds ON feeds.id = feed WHERE message {IN}",
            wanted,
        ):
            mails[row].locations.append(Location(id_, folder, flags, keywords.splitlines(), *rest))
        return [mails[row] for row in rows]

    def _load_headers(self, rows: Sequence[int]) -> dict[int, StoredMail]:
        found = self.db.rows(
            "SELECT id, sender, packed, edge_keys, body, parts, variant_of,"
            " stored_id, thread, internet_id, subject, received_at, sent_at"
            " FROM messages JOIN recipients r ON r.message = id JOIN bodies b ON b.message = id"
            f" WHERE id {IN}",
            among(rows),
        )
        learnt = LearntBlocks(self.db, (edge_keys for _, _, _, edge_keys, *_ in found))
        to, via, people_rows = {}, {}, []
        for row, sender, packed, *_ in found:
            recipients = np.frombuffer(packed, PACKED).tolist()
            to[row] = _in_field(recipients, Field.TO)
            via[row] = _in_field(recipients[-1:], Field.VIA)  # Field.VIA is stored last.
            people_rows += [sender, *to[row][:_FIRST_RECIPIENTS], *via[row]]
        people = People(self.db, self.columns).load(people_rows)
        mails = {}
        for row, sender, _, edge_keys, body, parts, variant_of, *headers in found:
            stored_id, thread, internet_id, subject, received_at, sent_at = headers
            mails[row] = StoredMail(
                row=row,
                stored_id=stored_id,
                thread=thread,
                internet_id=internet_id,
                subject=subject,
                received_at=received_at,
                sent_at=sent_at,
                sender=people[sender],
                first_to=[people[person] for person in to[row][:_FIRST_RECIPIENTS]],
                to_count=len(to[row]),
                via=people[via[row][0]].address if via[row] else "",
                parts=parts or b"",
                variant_of=variant_of,
                load_body=partial(learnt.body, body, edge_keys),
            )
        return mails

    def load_existing(self, rows: Sequence[int]) -> list[StoredMail]:
        """Return those of these mails that have not been deleted since their rows were read."""
        return self.load(self.db.values(f"SELECT id FROM messages WHERE id {IN}", among(rows)))

    def load_each(self, rows: Sequence[int]) -> Iterator[StoredMail]:
        """Yield these mails, loading them in batches so that they are not all in memory at once."""
        for start in range(0, len(rows), _LOADED_AT_ONCE):
            yield from self.load(rows[start : start + _LOADED_AT_ONCE])

    def recipients_of(self, row: int) -> list[tuple[Field, Person]]:
        blob = self.db.value("SELECT packed FROM recipients WHERE message = ?", row)
        packed = np.frombuffer(blob, PACKED).tolist()
        people = People(self.db, self.columns).load(entry >> FIELD_BITS for entry in packed)
        return [(Field(entry & FIELD_MASK), people[entry >> FIELD_BITS]) for entry in packed]

    def subjects(self, rows: Iterable[int]) -> dict[int, str]:
        return dict(self.db.rows(f"SELECT id, subject FROM messages WHERE id {IN}", among(rows)))

    def bodies(self, rows: Iterable[int]) -> Iterator[tuple[int, Body]]:
        """Yield each body as it is stored, without the boilerplate that has been learnt since."""
        query = f"SELECT message, body FROM bodies WHERE message {IN}"
        return ((row, unpack_body(body)) for row, body in self.db.execute(query, (among(rows),)))

    def unsubscribe_addresses(self, rows: Iterable[int]) -> dict[int, str]:
        query = f"SELECT message, unsubscribe FROM bodies WHERE message {IN}"
        return dict(self.db.rows(query, among(rows)))

    def events_of_series_between(self, start: float, end: float) -> list[tuple[int, Event]]:
        """Return each mail's row and word on any series that some mail puts into this period."""
        found = self.db.rows(
            "SELECT message, event FROM events WHERE series_key IN"
            " (SELECT series_key FROM events WHERE first < ? AND last >= ?) ORDER BY rowid",
            end,
            start,
        )
        return [(row, unpack_event(event)) for row, event in found]

    def with_subject_fragment(self, fragment: str) -> Integers:
        escaped = fragment.casefold().replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_")
        source = r"messages WHERE coalesce(folded_subject, subject) LIKE ? ESCAPE '\'"
        return self.db.integers("id", source, f"%{escaped}%")[0]

    def without_vector(self) -> Integers:
        """Return the messages whose first passage has not been embedded yet."""
        return self.db.integers("message", "backlog WHERE stage = 0")[0]

    def merged_from(self, folders: Iterable[int]) -> Integers:
        """Return the merged messages that may hold something of a copy in one of these folders."""
        source = (
            "merged_messages CROSS JOIN locations USING (message)"
            f" WHERE stamp != '' AND folder {IN}"
        )
        return self.db.integers("message", source, among(folders))[0]


def _in_field(packed: list[int], field: Field) -> list[int]:
    """Return the rows of the people whom these packed recipients name in one header."""
    return [entry >> FIELD_BITS for entry in packed if entry & FIELD_MASK == field]
