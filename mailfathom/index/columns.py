"""The columns that filtering, sorting and counting need, kept in memory as arrays.

An array is loaded when it is first needed, and is never changed afterwards. When mail arrives, the
next generation of the columns starts from these arrays, and reads only the new rows.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mailfathom.index import blocks
from mailfathom.index.database import Database
from mailfathom.index.records import FIELD_BITS, FIELD_MASK
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.message import Field

# A writer gives one of these keys of `meta` a new value when it changes what the key stands for.
_VERSION_KEYS = ("born", "mail", "messages", "people", "threads", "locations")


class Locations(NamedTuple):
    """Each array has one item for each location, in the order of their ids."""

    id: Integers
    message: Integers
    folder: Integers
    flags: Integers


class Recipients(NamedTuple):
    """Each array has one item for each recipient of each message, in the order of the messages."""

    message: NDArray[np.int32]
    person: NDArray[np.int32]
    field: NDArray[np.int8]

    def followed_by(self, more: "Recipients") -> "Recipients":
        return Recipients(
            np.append(self.message, more.message),
            np.append(self.person, more.person),
            np.append(self.field, more.field),
        )

    def of_messages(self, rows: Integers) -> Integers:
        """Return the positions of the recipients of a few messages."""
        wanted = rows.astype(np.int32)
        starts, ends = self.message.searchsorted(wanted), self.message.searchsorted(wanted, "right")
        return np.concatenate([np.arange(0), *map(np.arange, starts, ends)])

    def naming(self, people: Mask, *fields: Field) -> Integers:
        """Return the positions at which one of these people stands in one of these headers."""
        named = np.flatnonzero(people[self.person])
        return named[np.isin(self.field[named], fields)]


class Columns:
    """One generation of the columns. All connections that read it must see the same mail."""

    def __init__(self, db: Database, meta: Mapping[str, Any], before: "Columns | None") -> None:
        self._versions = {key: meta.get(key) for key in _VERSION_KEYS}
        self.sizes = {table: db.next_id(table) for table in ("messages", "people", "attachments")}
        self._arrays: dict[tuple[str, str], Integers] = {}
        # The number is the first message whose recipients have not been read.
        self._recipients = (
            0,
            Recipients(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int8)),
        )
        self._locations: Locations | None = None
        self._earlier_locations = Locations(*np.zeros((4, 0), np.int64))
        if before:
            self._inherit(before)

    def is_current(self, meta: Mapping[str, Any]) -> bool:
        return all(meta.get(key) == version for key, version in self._versions.items())

    def _inherit(self, before: "Columns") -> None:
        changed = {key for key in _VERSION_KEYS if before._versions[key] != self._versions[key]}
        if "born" in changed:  # The file was emptied, and its ids have started over.
            return
        if changed.isdisjoint(("messages", "people")):
            self._arrays, self._recipients = before._arrays.copy(), before._recipients
        if "threads" in changed:
            self._arrays.pop(("messages", "thread"), None)
        if "locations" not in changed:  # Some may have been added, but none has gone.
            self._earlier_locations = before._locations or before._earlier_locations

    def column(self, db: Database, table: str, name: str) -> Integers:
        """Return a column of a table, indexed by row. A deleted row has 0, or its last value."""
        held = self._arrays.get((table, name), np.zeros(0, np.int64))
        if len(held) < self.sizes[table]:
            new = blocks.read_from(db, blocks.column(table, name), len(held))
            held = np.concatenate([held, *(values for (values,) in new)])
            self._arrays[table, name] = held
        return held

    def locations(self, db: Database) -> Locations:
        if self._locations is None:
            held = self._earlier_locations
            new = blocks.read_from(
                db, blocks.LOCATIONS, int(held.id[-1]) + 1 if len(held.id) else 0
            )
            self._locations = Locations(*map(np.concatenate, zip(held, *new, strict=True)))
        return self._locations

    def recipients(self, db: Database) -> Recipients:
        start, held = self._recipients
        if start < self.sizes["messages"]:
            by_block = zip(*blocks.read_from(db, blocks.RECIPIENTS, start), strict=True)
            rows, counts, packed = (np.concatenate(list(arrays)) for arrays in by_block)
            fields = packed.astype(np.int8) & FIELD_MASK
            new = Recipients(np.repeat(rows, counts), packed >> FIELD_BITS, fields)
            held = held.followed_by(new) if start else new
            self._recipients = self.sizes["messages"], held
        return held


class Table:
    """The base of the classes that read one table of a snapshot."""

    name: str

    def __init__(self, db: Database, columns: Columns) -> None:
        self.db, self.columns = db, columns

    def __len__(self) -> int:
        """Return the length of its columns, which is one more than its largest row."""
        return self.columns.sizes[self.name]


class Column:
    """An attribute of a `Table` that gives the column of the same name, indexed by row."""

    def __set_name__(self, owner: type[Table], name: str) -> None:
        self._name = name

    def __get__(self, table: Table, owner: type[Table]) -> Integers:
        return table.columns.column(table.db, table.name, self._name)
