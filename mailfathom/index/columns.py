"""The columns that filters, sorting and counting need, kept in memory as arrays.

Each is loaded when first needed, and then follows the index by appending.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Database, Integers, Mask
from mailfathom.index.records import FIELD_BITS, FIELD_MASK, PACKED
from mailfathom.index.vectors import VectorCache

T = TypeVar("T")
_MOST_DERIVED = 32
_FEWEST_POSTINGS, _MOST_POSTED = 8, 1_000_000  # lists, and rows in them


class Locations(NamedTuple):
    id: Integers  # ascending
    message: Integers
    folder: Integers
    flags: Integers


class Recipients(NamedTuple):
    message: NDArray[np.int32]  # ascending
    person: NDArray[np.int32]
    field: NDArray[np.int8]


class Catalog:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._version = None
        self._settings: object = None
        self._meta: dict[str, Any] = {}
        self._columns: dict[tuple[str, str], Integers] = {}
        self._locations = Locations(*np.zeros((4, 0), np.int64))
        self._recipients: tuple[int, Recipients] | None = None
        self._vectors = VectorCache(self._db)
        self._derived: dict[Hashable, Any] = {}
        self._postings: dict[Hashable, Any] = {}
        self._current: dict[Hashable, Any] = {}
        self.size = 0  # one more than the largest row of a message

    def refresh(self, settings: object) -> None:
        """Call first in each read transaction. What was remembered under other settings goes."""
        if settings is not self._settings:
            self._settings, self._derived, self._current = settings, {}, {}
        version = self._db.value("PRAGMA data_version")
        if version == self._version:
            return
        meta = dict(self._db.rows("SELECT key, value FROM meta"))
        changed = {key for key in meta | self._meta if meta.get(key) != self._meta.get(key)}
        if "born" in changed:  # the file was emptied, and ids started over
            self._locations = Locations(*np.zeros((4, 0), np.int64))
            changed |= {"messages", "vectors", "mail"}
        if changed & {"messages", "people"}:
            self._columns, self._recipients = {}, None
        if "threads" in changed:
            self._columns.pop(("messages", "thread"), None)
        if "vectors" in changed:
            self._vectors = VectorCache(self._db)
        if "mail" in changed or self._version is None:
            self.size = self._db.next_id("messages")
            self._follow_locations(some_are_gone="locations" in changed)
            self._derived, self._postings = {}, {}
        self._current.clear()
        self._version, self._meta = version, meta

    def _follow_locations(self, some_are_gone: bool) -> None:
        held = self._locations
        if some_are_gone and len(held.id):
            kept = np.isin(held.id, self._db.integers("id", "locations")[0], kind="table")
            held = Locations(*(column[kept] for column in held))
        last = int(held.id[-1]) if len(held.id) else 0
        new = self._db.integers("id, message, folder, flags", "locations WHERE id > ?", last)
        self._locations = Locations(*map(np.concatenate, zip(held, new, strict=True)))

    @property
    def locations(self) -> Locations:
        return self._locations

    def meta(self, key: str) -> Any:
        return self._meta.get(key)

    def messages(self, column: str) -> Integers:
        """A column of `messages`, indexed by row."""
        return self._column("messages", column, self.size)

    def people(self, column: str) -> Integers:
        return self._column("people", column, self._db.next_id("people"))

    def attachments(self, column: str) -> Integers:
        return self._column("attachments", column, self._db.next_id("attachments"))

    def _column(self, table: str, column: str, size: int) -> Integers:
        held = self._columns.get((table, column), np.zeros(0, np.int64))
        if len(held) < size:
            rows, values = self._db.integers(
                f"id, {column}", f"{table} NOT INDEXED WHERE id >= ?", len(held)
            )
            held = np.concatenate([held, np.zeros(size - len(held), np.int64)])
            held[rows] = values
            self._columns[table, column] = held
        return held

    @property
    def recipients(self) -> Recipients:
        start, held = self._recipients or (0, None)
        if held is None or start < self.size:
            rows, lengths = self._db.integers(
                "message, length(packed)", "recipients WHERE message >= ?", start
            )
            blobs = self._db.values("SELECT packed FROM recipients WHERE message >= ?", start)
            packed = np.frombuffer(b"".join(blobs), PACKED)
            owners = np.repeat(rows.astype(np.int32), lengths // packed.itemsize)
            new = Recipients(owners, packed >> FIELD_BITS, (packed & FIELD_MASK).astype(np.int8))
            held = Recipients._make(np.append(held[i], new[i]) for i in range(3)) if held else new
            self._recipients = self.size, held
        return held

    @property
    def vectors(self) -> VectorCache:
        self.until_any_write("vectors", self._vectors.catch_up)
        return self._vectors

    def mask(self, rows: NDArray[np.integer[Any]]) -> Mask:
        """Rows of messages as a mask."""
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask

    def until_mail_changes(self, key: Hashable, compute: Callable[[], T]) -> T:
        return _remembered(self._derived, key, compute)

    def postings(self, key: Hashable, compute: Callable[[], Integers]) -> Integers:
        while (
            len(self._postings) > _FEWEST_POSTINGS
            and sum(map(len, self._postings.values())) > _MOST_POSTED
        ):
            del self._postings[next(iter(self._postings))]
        return _remembered(self._postings, key, compute)

    @property
    def message_count(self) -> int:
        return self.until_mail_changes(
            "count", lambda: int(self.mask(self._locations.message).sum())
        )

    @property
    def folder_sizes(self) -> dict[int, int]:
        return self.until_mail_changes(
            "sizes", lambda: dict(enumerate(np.bincount(self._locations.folder).tolist()))
        )

    def until_any_write(self, key: Hashable, compute: Callable[[], T]) -> T:
        return _remembered(self._current, key, compute)


def _remembered(memory: dict[Hashable, Any], key: Hashable, compute: Callable[[], T]) -> T:
    value: T = memory.pop(key) if key in memory else compute()
    memory[key] = value  # last in order, as the most recently used
    if len(memory) > _MOST_DERIVED:
        del memory[next(iter(memory))]
    return value
