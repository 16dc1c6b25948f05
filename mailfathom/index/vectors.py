"""A copy of the vectors in memory, which is scanned many times faster than sqlite-vec is.

Up to a few hundred thousand passages it holds them whole. Beyond that it holds only their signs,
an eighth of the size, which pick candidates whose whole vectors are then read from the index.
"""

import threading
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from mailfathom.index import blocks, sqlite_vec_tables
from mailfathom.index.blocks import signs_of
from mailfathom.index.database import Database
from mailfathom.model.arrays import Integers, Mask, distinct, positions_of

Scores = NDArray[np.float32]
Int8Matrix = NDArray[np.int8]

_MOST_EXACT = 300_000  # So many passages take 115 MB, and 10 ms to scan.
# Beyond that, two cheap steps narrow the candidates down to these numbers. The first compares their
# signs with the query's signs, and the second with the whole query.
_BY_SIGNS = 12_000
_BY_QUERY = 800
_SAMPLE_STEP = 29  # It is prime, so that it does not fall in with the passages of a mail.
_COMPARED_AT_ONCE = 32_768  # So many fit into the processor's cache.


class Similarities(NamedTuple):
    """A query's cosine to each message, by row.

    It is -1 for a message that has no vector, or that was not among the candidates.
    """

    first: Scores  # This is the cosine to the message's first passage.
    best: Scores


class Passages(NamedTuple):
    """Each array has one item for each passage."""

    message: NDArray[np.int32]
    position: NDArray[np.int8]
    vector: Int8Matrix


class _GrowingArray:
    """An array that is appended to without being copied each time. Earlier `values` stay valid."""

    def __init__(self, order: Literal["C", "F"] = "C") -> None:
        self._order = order
        self._buffer: NDArray[Any] = np.zeros(0, np.int32)
        self.values = self._buffer

    def reserve(self, count: int, like: NDArray[Any]) -> None:
        size = len(self.values)
        if size + count > len(self._buffer):
            # Doubling is cheap, since pages of memory that are never touched cost nothing.
            self._buffer = np.empty((2 * (size + count), *like.shape[1:]), like.dtype, self._order)
            self._buffer[:size] = self.values if size else 0

    def extend(self, more: NDArray[Any]) -> None:
        self.reserve(len(more), more)
        size = len(self.values)
        self._buffer[size : size + len(more)] = more
        self.values = self._buffer[: size + len(more)]


class VectorCache:
    """Follows the index by appending. Deleted vectors stay, but no selection includes them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_exact, self._width = True, 0
        self._matrix = _GrowingArray()
        self._passages = _GrowingArray()
        self._messages = _GrowingArray()
        self._positions = _GrowingArray()
        self._rows = _GrowingArray()
        self._first_rows = np.zeros(0, np.int32)
        self._next_link = 0

    def as_seen_by(self, db: Database) -> "Vectors":
        """Return at least the vectors that this connection sees, and perhaps some newer ones."""
        with self._lock:
            end = db.next_id("message_passages")
            if end > max(self._next_link, 1):
                self._append_vectors(db)
                self._append_links(db, end)
            return Vectors(
                db,
                self._is_exact,
                self._width,
                self._matrix.values,
                self._passages.values,
                self._messages.values,
                self._positions.values,
                self._rows.values,
                self._first_rows,
            )

    def _append_vectors(self, db: Database) -> None:
        held = self._passages.values
        start, end = int(held[-1]) + 1 if len(held) else 0, db.next_id("passages")
        query = "SELECT count(*) FROM (SELECT 1 FROM passages WHERE id >= ? LIMIT ?)"
        if self._is_exact and len(held) + db.value(query, start, _MOST_EXACT + 1) > _MOST_EXACT:
            whole = self._matrix.values
            # Signs are compared a column at a time, so each column is kept in one piece.
            self._matrix, self._is_exact = _GrowingArray("F"), False
            if len(whole):
                self._matrix.extend(signs_of(whole))
        kind = blocks.VECTORS if self._is_exact else blocks.SIGNS
        for passages, matrix in blocks.read_from(db, kind, start):
            if len(passages):
                self._matrix.reserve(end - int(passages[0]), matrix)
                self._matrix.extend(matrix)
                self._passages.extend(passages)
        self._width = self._width or sqlite_vec_tables.width_of_vectors(db)

    def _append_links(self, db: Database, end: int) -> None:
        unknown = np.full(db.next_id("messages") - len(self._first_rows), -1, np.int32)
        first_rows = np.append(self._first_rows, unknown)
        for messages, positions, passages in blocks.read_from(db, blocks.LINKS, self._next_link):
            rows = np.searchsorted(self._passages.values, passages).astype(np.int32)
            self._messages.extend(messages)
            self._positions.extend(positions.astype(np.int8))
            self._rows.extend(rows)
            first_rows[messages[positions == 0]] = rows[positions == 0]
        self._first_rows, self._next_link = first_rows, end


@dataclass(frozen=True)
class Vectors:
    """The vectors as one snapshot uses them."""

    _db: Database
    _is_exact: bool
    _width: int
    _matrix: NDArray[Any]  # It has a row for each passage: its vector, or the signs of that.
    _passages: NDArray[np.int32]  # These are the ids of those passages, in ascending order.
    # A link says which passage of which message a row of the matrix is. A row may have several.
    _messages: NDArray[np.int32]
    _positions: NDArray[np.int8]
    _rows: NDArray[np.int32]
    _first_rows: NDArray[np.int32]  # This is the row of each message's first passage, or -1.
    _scans: dict[bytes, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._passages)

    def similarities(self, query: Int8Matrix, selected: Mask) -> Similarities:
        """Return the cosines of at least the nearest selected messages."""
        messages, rows, size = self._messages, self._rows, len(selected)
        # Another snapshot may have added the vectors of mail that is newer than this one.
        selected = np.pad(selected, (0, max(0, len(self._first_rows) - size)))
        first, best = np.full((2, len(selected)), -1, np.float32)
        if self._is_exact:
            by_row = self.scan(query)
            np.maximum.at(best, messages, by_row[rows])
            first[: len(self._first_rows)] = np.append(by_row, -1)[self._first_rows]
        else:
            links = self._candidate_links(query, selected)
            has_first = messages[links][self._first_rows[messages[links]] >= 0]
            read = distinct(np.concatenate([rows[links], self._first_rows[has_first]]))
            cosines = _cosines(query, self._whole(read))
            np.maximum.at(best, messages[links], cosines[read.searchsorted(rows[links])])
            first[has_first] = cosines[read.searchsorted(self._first_rows[has_first])]
        return Similarities(first[:size], np.maximum(first, best)[:size])

    def scan(self, query: Int8Matrix) -> NDArray[Any]:
        """Return each passage's cosine to the query, or in how many signs it differs from it.

        It needs no connection, so another thread may do it ahead of `similarities`.
        """
        compare = _cosines if self._is_exact else _differing_signs
        if (key := query.tobytes()) not in self._scans:
            self._scans[key] = compare(query, self._matrix)
        return self._scans[key]

    def of_messages(self, messages: Integers) -> Passages:
        """Return the vectors of all passages of these messages."""
        links = positions_of(messages, self._messages)
        return Passages(
            self._messages[links], self._positions[links], self._whole(self._rows[links])
        )

    def best_positions(self, query: Int8Matrix, messages: list[int]) -> dict[int, int]:
        """Return which passage of each message is nearest to the query."""
        owners, positions, vectors = self.of_messages(np.array(messages))
        # The nearest passage of a message comes last, so it is the one that stays in the dict.
        order = np.argsort(_cosines(query, vectors))
        return dict(zip(owners[order].tolist(), positions[order].tolist(), strict=True))

    def centre(self, messages: Integers) -> NDArray[np.float32] | None:
        """Return the mean direction of these messages' first passages."""
        rows = self._first_rows[messages[messages < len(self._first_rows)]]
        rows = rows[rows >= 0]
        if not len(rows):
            return None
        vectors = self._whole(rows).astype(np.float32)
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return np.asarray(directions.mean(axis=0))

    def _whole(self, rows: NDArray[np.integer[Any]]) -> Int8Matrix:
        """Return the whole vectors of these rows, from the index if only signs are in memory."""
        if self._is_exact:
            return np.asarray(self._matrix[rows])
        passages = self._passages[rows].tolist()
        return sqlite_vec_tables.read_scattered(self._db, passages, self._width)

    def _candidate_links(self, query: Int8Matrix, selected: Mask) -> Integers:
        """Return the links of the selected messages that seem nearest to the query.

        The selection applies before any cut, so that a narrow filter loses nothing.
        """
        messages, rows = self._messages, self._rows
        # A sample tells roughly where the cut is, which spares sorting millions of values.
        sample = rows[::_SAMPLE_STEP][selected[messages[::_SAMPLE_STEP]]]
        if len(sample) > (wanted := _BY_SIGNS // _SAMPLE_STEP):
            distances = self.scan(query)
            is_near = distances <= np.partition(distances[sample], wanted)[wanted]
            links = np.flatnonzero(is_near.take(rows))
            links = links[selected[messages[links]]]
        else:
            links = np.flatnonzero(selected.take(messages))
        if len(links) > _BY_QUERY:
            signs = np.ascontiguousarray(self._matrix[rows[links]]).view(np.uint8)
            unpacked = np.unpackbits(signs, axis=1, count=len(query)).view(np.int8)
            products = np.asarray(simsimd.cdist(query[None], unpacked, "dot")).ravel()
            links = links[np.argpartition(-products, _BY_QUERY)[:_BY_QUERY]]
        return links


def _differing_signs(query: Int8Matrix, signs: NDArray[np.uint64]) -> NDArray[np.uint16]:
    of_query, counts = signs_of(query[None]).T, np.empty(len(signs), np.uint16)
    for start in range(0, len(signs), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        np.bitwise_count(signs.T[:, part] ^ of_query).sum(axis=0, dtype=np.uint16, out=counts[part])
    return counts


def _cosines(query: Int8Matrix, matrix: Int8Matrix) -> Scores:
    if not len(matrix):
        return np.zeros(0, np.float32)
    distances = simsimd.cdist(query[None], matrix, "cosine", out_dtype="float32")
    return 1 - np.asarray(distances, np.float32).ravel()
