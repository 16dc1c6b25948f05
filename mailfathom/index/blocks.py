"""Reads ranges of rows as arrays. A large index keeps them ready, or it would take long to open.

A block that is missing is read from its rows instead, so none is ever needed.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from mailfathom.index import sqlite_vec_tables
from mailfathom.index.database import Database
from mailfathom.index.records import PACKED

Arrays = list[NDArray[Any]]

ROWS = 16_384  # The triggers of the schema know this number too.
_LEAST_ROWS = 150_000  # A smaller table is read quickly enough as it is.
_MESSAGE_COLUMNS = "received_at sender thread copy_key topic_key internet_key parent_key traits"


class Kind(NamedTuple):
    table: str
    name: str
    read: Callable[
        [Database, int, int], Arrays
    ]  # It takes the first id, and the one past the last.


def column(table: str, name: str) -> Kind:
    """Its one array has an item for each id. A row that does not exist has 0."""

    def read(db: Database, start: int, end: int) -> Arrays:
        rows, values = _integers(table, f"id, {name}", db, start, end)
        by_row = np.zeros(end - start, np.int64)
        by_row[rows - start] = values
        return [by_row]

    return Kind(table, name, read)


def _integers(table: str, columns: str, db: Database, start: int, end: int) -> Arrays:
    return db.integers(columns, f"{table} NOT INDEXED WHERE id >= ? AND id < ?", start, end)


def _links(db: Database, start: int, end: int) -> Arrays:
    columns = _integers("message_passages", "message, position, passage", db, start, end)
    return [one.astype(np.int32) for one in columns]


def _recipients(db: Database, start: int, end: int) -> Arrays:
    source = "recipients WHERE message >= ? AND message < ?"
    rows, lengths = db.integers("message, length(packed)", source, start, end)
    blobs = db.values(f"SELECT packed FROM {source}", start, end)
    packed = np.frombuffer(b"".join(blobs), PACKED)
    return [rows.astype(np.int32), lengths // packed.itemsize, packed]


def _vectors(db: Database, start: int, end: int) -> Arrays:
    passages, vectors = sqlite_vec_tables.read_range(db, start - 1, end - start)
    return [passages.astype(np.int32), vectors]


def _signs(db: Database, start: int, end: int) -> Arrays:
    passages, vectors = _vectors(db, start, end)
    return [passages, signs_of(vectors)]


def signs_of(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    """Return a row of words for each vector, with a bit for each of its dimensions."""
    packed = np.packbits(vectors > 0, axis=1)
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


LOCATIONS = Kind("locations", "all", partial(_integers, "locations", "id, message, folder, flags"))
RECIPIENTS = Kind("messages", "recipients", _recipients)
LINKS = Kind("message_passages", "all", _links)
VECTORS = Kind("passages", "vectors", _vectors)
SIGNS = Kind("passages", "signs", _signs)
_KEPT = [
    *(column("messages", name) for name in _MESSAGE_COLUMNS.split()),
    *(LOCATIONS, RECIPIENTS, LINKS, SIGNS),
]


def read_from(db: Database, kind: Kind, start: int) -> Iterator[Arrays]:
    """Yield the arrays of all rows from an id on, a block at a time."""
    end = db.next_id(kind.table)
    query = "SELECT arrays FROM blocks WHERE source = ? AND number = ? AND name = ?"
    while start < end:
        number, offset = divmod(start, ROWS)
        stop = min((number + 1) * ROWS, end)
        if not offset and (kept := db.value(query, kind.table, number, kind.name)):
            yield [array for _, array in sorted(safetensors.numpy.load(kept).items())]
        else:
            yield kind.read(db, start, stop)
        start = stop


def keep_ready(db: Database) -> None:
    """Store each block that is missing, unless rows are still to be added to it."""
    kept = set(db.rows("SELECT source, number, name FROM blocks"))
    for kind in _KEPT:
        end = db.next_id(kind.table)
        for number in range(end // ROWS if end > _LEAST_ROWS else 0):
            if (key := (kind.table, number, kind.name)) not in kept:
                with db.writing():
                    arrays = kind.read(db, number * ROWS, (number + 1) * ROWS)
                    packed = safetensors.numpy.save({str(n): a for n, a in enumerate(arrays)})
                    db.rows("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)", *key, packed)
