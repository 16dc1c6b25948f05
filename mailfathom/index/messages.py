"""Looks up stored mail, people, folders and accounts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mailfathom.index.boilerplate import LearntBlocks
from mailfathom.index.database import IN, Database, Integers, among
from mailfathom.index.records import FIELD_BITS, FIELD_MASK, PACKED, PIPELINE, unpack_body
from mailfathom.index.writing.backlog import FIRST
from mailfathom.model.message import Attachment, Body, Field, Person

_FIRST_RECIPIENTS = 3


class StoredAccount(NamedTuple):
    synced_at: int | None = None
    problem: str | None = None
    complete_since: int | None = None
    notices: Sequence[str] = ()
    matched_exclusions: Sequence[str] = ()


class StoredFolder(NamedTuple):
    id: int
    account: str
    path: str
    role: str
    synced_at: int | None
    is_stale: bool


class Location(NamedTuple):
    id: int
    folder: int
    flags: int
    keywords: list[str]
    account: str
    feed: str
    key: str
    size: int
    remote_id: str


class Failure(NamedTuple):
    account: str
    name: str
    problem: str


@dataclass
class StoredMail:
    row: int
    stored_id: str
    thread: int
    internet_id: str
    subject: str
    received_at: int
    sent_at: int | None
    sender: Person
    first_to: list[Person]
    to_count: int
    via: str  # The address in From, if a list has put it in the place of the sender's.
    parts: bytes  # The digests by which its fullest copy is told from the others.
    variant_of: str | None
    load_body: Callable[[], Body]
    attachments: list[Attachment] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)

    @cached_property
    def body(self) -> Body:
        return self.load_body()

    @property
    def picture_count(self) -> int:
        """Return how many pictures stand in the text."""
        return sum(file.is_picture_in_text for file in self.attachments)

    @property
    def attachment_names(self) -> list[str]:
        """Return the names by position, without the inline pictures that follow the last file."""
        last = max((i for i, file in enumerate(self.attachments) if not file.is_inline), default=-1)
        return [file.name for file in self.attachments[: last + 1]]


class Reader:
    def __init__(self, database: Database) -> None:
        self._db = database

    def accounts(self) -> dict[str, StoredAccount]:
        rows = self._db.rows(
            "SELECT id, synced_at, problem, complete_since, notices, matched_exclusions"
            " FROM accounts"
        )
        return {
            name: StoredAccount(
                synced_at, problem, since, notices.splitlines(), json.loads(matched)
            )
            for name, synced_at, problem, since, notices, matched in rows
        }

    def folders(self) -> list[StoredFolder]:
        rows = self._db.rows(
            "SELECT id, account, path, role, synced_at, is_stale FROM folders ORDER BY"
            " account, path"
        )
        return [StoredFolder(*row) for row in rows]

    def failures(self) -> list[Failure]:
        rows = self._db.rows(
            "SELECT account, iif(name = '', key, name || ': ' || key), problem FROM skipped"
            " JOIN feeds ON feeds.id = feed WHERE problem IS NOT NULL ORDER BY 1, 2"
        )
        return [Failure(*row) for row in rows]

    def failure_counts(self) -> dict[str, int]:
        return dict(
            self._db.rows(
                "SELECT account, count(*) FROM skipped JOIN feeds ON feeds.id = feed WHERE"
                " problem IS NOT NULL GROUP BY 1"
            )
        )

    def row_of(self, stored_id: str) -> int | None:
        row: int | None = self._db.value(
            "SELECT id FROM messages WHERE stored_id = ?1"
            " UNION ALL SELECT message FROM former_ids WHERE stored_id = ?1",
            stored_id,
        )
        return row

    def outdated_accounts(self) -> list[str]:
        """Return the accounts that an earlier release indexed, and this one has not yet."""
        return self._db.values(f"SELECT id FROM accounts WHERE pipeline < {PIPELINE}")

    def current_thread(self, key: int) -> int:
        """The thread that a reference, or an earlier thread, now belongs to."""
        return int(self._db.value("SELECT thread FROM thread_references WHERE key = ?", key) or key)

    def without_vector(self) -> Integers:
        return self._db.integers("message", f"backlog WHERE stage = {FIRST}")[0]

    def mails(self, rows: Sequence[int]) -> list[StoredMail]:
        wanted = among(rows)
        found = self._db.rows(
            "SELECT id, stored_id, thread, internet_id, subject, received_at, sent_at, sender,"
            " packed, body, edge_keys, parts, variant_of"
            " FROM messages JOIN recipients r ON r.message = id JOIN bodies b ON b.message = id"
            f" WHERE id {IN}",
            wanted,
        )
        learnt = LearntBlocks(self._db, (row[10] for row in found))
        recipients = {row[0]: np.frombuffer(row[8], PACKED).tolist() for row in found}
        to = {row: _in_field(packed, Field.TO) for row, packed in recipients.items()}
        # A list that rewrites From is stored last.
        via = {row: _in_field(packed[-1:], Field.VIA) for row, packed in recipients.items()}
        people = self.people(
            [row[7] for row in found]
            + [person for row in to for person in to[row][:_FIRST_RECIPIENTS] + via[row]]
        )
        mails = {}
        for row, stored_id, thread, internet_id, subject, received_at, sent_at, *rest in found:
            sender, _, body, edge_keys, parts, variant_of = rest
            mails[row] = StoredMail(
                *(row, stored_id, thread, internet_id, subject, received_at, sent_at),
                sender=people[sender],
                first_to=[people[person] for person in to[row][:_FIRST_RECIPIENTS]],
                to_count=len(to[row]),
                via=people[via[row][0]].address if via[row] else "",
                parts=parts or b"",
                variant_of=variant_of,
                load_body=partial(learnt.body, body, edge_keys),
            )
        attachments = (
            f"SELECT message, name, media_type, size, is_inline FROM attachments WHERE message {IN}"
            " ORDER BY message, position"
        )
        for row, *attachment in self._db.rows(attachments, wanted):
            mails[row].attachments.append(Attachment(*attachment))
        for row, id_, folder, flags, keywords, *rest in self._db.rows(
            "SELECT message, l.id, folder, flags, keywords, account, name, key, size, remote_id"
            f" FROM locations l JOIN feeds ON feeds.id = feed WHERE message {IN}",
            wanted,
        ):
            mails[row].locations.append(Location(id_, folder, flags, keywords.splitlines(), *rest))
        return [mails[row] for row in rows]

    def each_mail(self, rows: Sequence[int]) -> Iterator[StoredMail]:
        """For more than should be in memory at once."""
        for start in range(0, len(rows), 500):
            yield from self.mails(rows[start : start + 500])

    def body_texts(self, rows: Iterable[int]) -> Iterator[tuple[int, str]]:
        found = self._db.execute(
            f"SELECT message, body FROM bodies WHERE message {IN}", (among(rows),)
        )
        return ((row, unpack_body(body).text) for row, body in found)

    def file_names(self, rows: Iterable[int]) -> list[tuple[int, str]]:
        return self._db.rows(
            f"SELECT message, name FROM attachments WHERE message {IN}", among(rows)
        )

    def subjects(self, rows: Iterable[int]) -> dict[int, str]:
        return dict(self._db.rows(f"SELECT id, subject FROM messages WHERE id {IN}", among(rows)))

    def recipients(self, row: int) -> list[tuple[Field, Person]]:
        blob = self._db.value("SELECT packed FROM recipients WHERE message = ?", row)
        packed = np.frombuffer(blob, PACKED).tolist()
        people = self.people(entry >> FIELD_BITS for entry in packed)
        return [(Field(entry & FIELD_MASK), people[entry >> FIELD_BITS]) for entry in packed]

    def people(self, ids: Iterable[int]) -> dict[int, Person]:
        rows = self._db.rows(f"SELECT id, address, name FROM people WHERE id {IN}", among(ids))
        return {row: Person(address, name) for row, address, name in rows}

    def people_called(self, words: Sequence[str]) -> Integers:
        """The people whose name or address has these folded words in a row."""
        phrase = f" {' '.join(words)} "
        return self._db.integers("id", "people WHERE instr(words, ?)", phrase)[0]

    def people_words(self) -> list[tuple[int, str]]:
        return self._db.rows("SELECT id, words FROM people")

    def with_subject_fragment(self, fragment: str) -> Integers:
        return self._db.integers(
            "id",
            r"messages WHERE coalesce(folded_subject, subject) LIKE ? ESCAPE '\'",
            _containing(fragment.casefold()),
        )[0]

    def locations_by_keyword(self) -> dict[str, list[int]]:
        """For each keyword, case-folded, the locations that have it."""
        by_keyword: dict[str, list[int]] = defaultdict(list)
        for keywords, ids in self._db.rows(
            "SELECT keywords, group_concat(id) FROM locations WHERE keywords != '' GROUP BY 1"
        ):
            for keyword in keywords.casefold().splitlines():
                by_keyword[keyword] += np.fromstring(ids, np.int64, sep=",").tolist()
        return dict(by_keyword)


def _in_field(packed: list[int], field: Field) -> list[int]:
    return [entry >> FIELD_BITS for entry in packed if entry & FIELD_MASK == field]


def _containing(text: str) -> str:
    return "%{}%".format(text.replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_"))
