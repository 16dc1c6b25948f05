"""A copy of the vectors in memory, which is scanned many times faster than sqlite-vec is.

Up to a few hundred thousand passages it holds them whole. Beyond that it holds only their signs,
an eighth of the size, which pick candidates whose whole vectors are then read from the index.
"""

from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from mailfathom.index.database import IN, Database, Integers, Mask, among

Scores = NDArray[np.float32]
Vectors = NDArray[np.int8]

_MOST_EXACT = 300_000  # passages: 115 MB, and 10 ms a scan
_BY_SIGNS, _BY_QUERY = 12_000, 1500  # candidates after each of the two cheap steps
_READ_AT_ONCE = 16_384
_CHUNKS = "vectors_vector_chunks00"  # sqlite-vec's own table, ten times faster than row by row


class Similarities(NamedTuple):
    """A query's cosine to each message, by row. -1 where there is no vector, or no candidate."""

    first: Scores  # of its first passage
    best: Scores


class _Growing:
    """An array that is appended to without being copied each time."""

    def __init__(self) -> None:
        self._room: NDArray[Any] = np.zeros(0, np.int32)
        self.values = self._room

    def reserve(self, count: int, like: NDArray[Any]) -> None:
        if (size := len(self.values)) + count > len(self._room):
            # Pages that are never touched cost nothing.
            self._room = np.empty((2 * (size + count), *like.shape[1:]), like.dtype)
            self._room[:size] = self.values if size else 0

    def extend(self, more: NDArray[Any]) -> None:
        self.reserve(len(more), more)
        size = len(self.values)
        self._room[size : size + len(more)] = more
        self.values = self._room[: size + len(more)]


class VectorCache:
    """Follows the index by appending. What was deleted stays, but no selection includes it."""

    def __init__(self, database: Database, most_exact: int = _MOST_EXACT) -> None:
        self._db, self._most_exact = database, most_exact
        self._is_exact, self._width = True, 0
        self._matrix, self._passages = _Growing(), _Growing()  # the passages' ids, ascending
        # Which passage of which message each row of the matrix is; a row may serve several.
        self._messages, self._positions, self._rows = _Growing(), _Growing(), _Growing()
        self._first_rows = np.zeros(0, np.int32)  # by message; -1 if it has none
        self._last_link = 0

    def __len__(self) -> int:
        return len(self._passages.values)

    def catch_up(self) -> None:
        last_link = self._db.next_id("message_passages") - 1
        if last_link <= self._last_link:
            return
        self._append_vectors()
        unknown = np.full(self._db.next_id("messages") - len(self._first_rows), -1, np.int32)
        self._first_rows = np.append(self._first_rows, unknown)
        for start in range(self._last_link, last_link, _READ_AT_ONCE):
            messages, positions, passages = self._db.integers(
                "message, position, passage",
                "message_passages WHERE id > ?1 AND id <= ?1 + ?2",
                start,
                _READ_AT_ONCE,
            )
            rows = np.searchsorted(self._passages.values, passages.astype(np.int32)).astype(
                np.int32
            )
            self._messages.extend(messages.astype(np.int32))
            self._positions.extend(positions.astype(np.int8))
            self._rows.extend(rows)
            self._first_rows[messages[positions == 0]] = rows[positions == 0]
        self._last_link = last_link

    def _append_vectors(self) -> None:
        last, end = int(self._passages.values[-1:].sum()), self._db.next_id("passages")
        if self._is_exact and len(self) + end - 1 - last > self._most_exact:
            whole, self._matrix, self._is_exact = self._matrix.values, _Growing(), False
            if len(whole):
                self._matrix.extend(_signs(whole))
        for start in range(last, end, _READ_AT_ONCE):
            ids, chunks, offsets = self._db.integers(
                "rowid, chunk_id, chunk_offset",
                "vectors_rowids WHERE rowid > ?1 AND rowid <= ?1 + ?2",
                start,
                _READ_AT_ONCE,
            )
            if len(ids):
                found = self._read_chunks(int(ids[0]), chunks, offsets)
                kept = found if self._is_exact else _signs(found)
                self._matrix.reserve(end - 1 - start, kept)
                self._matrix.extend(kept)
                self._passages.extend(ids.astype(np.int32))

    def _read_chunks(self, passage: int, chunks: Integers, offsets: Integers) -> Vectors:
        self._width = self._db.value("SELECT length(vector) FROM vectors WHERE rowid = ?", passage)
        wanted, places = np.unique(chunks, return_inverse=True)
        blobs = self._db.values(
            f"SELECT vectors FROM {_CHUNKS} WHERE rowid {IN} ORDER BY rowid", among(wanted)
        )
        return np.frombuffer(b"".join(blobs), np.int8).reshape(len(wanted), -1, self._width)[
            places, offsets
        ]

    def _whole(self, rows: NDArray[np.integer[Any]]) -> Vectors:
        if self._is_exact:
            return np.asarray(self._matrix.values[rows])
        passages = self._passages.values[rows]
        places = self._db.rows(
            f"SELECT rowid, chunk_id, chunk_offset * ? FROM vectors_rowids WHERE rowid {IN}",
            self._width,
            among(passages),
        )
        found = dict(
            zip(
                (place[0] for place in places),
                self._db.slices(_CHUNKS, "vectors", (place[1:] for place in places), self._width),
                strict=True,
            )
        )
        deleted = bytes(self._width)
        return np.frombuffer(
            b"".join([found.get(p, deleted) for p in passages.tolist()]), np.int8
        ).reshape(-1, self._width)

    def similarities(self, query: Vectors, selected: Mask, wanted: Integers) -> Similarities:
        """Of the nearest selected messages at least, and of the `wanted` ones."""
        messages, rows = self._messages.values, self._rows.values
        if self._is_exact:
            by_row = _cosines(query, self._matrix.values)
        else:
            needed = np.zeros(len(selected), bool)
            needed[wanted] = True
            links = np.union1d(
                self._candidate_links(query, selected), np.flatnonzero(needed[messages])
            )
            messages, rows = messages[links], rows[links]
            read = np.union1d(rows, self._first_rows[messages])
            by_row = np.full(len(self), -1, np.float32)
            by_row[read] = _cosines(query, self._whole(read))
        first, best = np.full((2, len(selected)), -1, np.float32)
        np.maximum.at(best, messages, by_row[rows])
        has_first = np.flatnonzero((self._first_rows >= 0) & (best[: len(self._first_rows)] > -1))
        first[has_first] = by_row[self._first_rows[has_first]]
        return Similarities(first, np.maximum(first, best))

    def _candidate_links(self, query: Vectors, selected: Mask) -> Integers:
        """Filters apply before any cut, so a narrow one loses nothing."""
        signs, rows = self._matrix.values, self._rows.values
        links = np.flatnonzero(selected[self._messages.values])
        if len(links) > _BY_SIGNS:
            distances = simsimd.cdist(
                _signs(query[None]), signs, "hamming", dtype="bin8", out_dtype="float32"
            )
            links = _smallest(links, np.asarray(distances).ravel()[rows[links]], _BY_SIGNS)
        if len(links) > _BY_QUERY:
            unpacked = np.unpackbits(signs[rows[links]], axis=1, count=len(query)).view(np.int8)
            links = _smallest(
                links, -np.asarray(simsimd.cdist(query[None], unpacked, "dot")).ravel(), _BY_QUERY
            )
        return links

    def best_positions(self, query: Vectors, messages: list[int]) -> dict[int, int]:
        """Which passage of each message is nearest."""
        links = np.flatnonzero(np.isin(self._messages.values, messages, kind="table"))
        links = links[np.argsort(_cosines(query, self._whole(self._rows.values[links])))]
        return dict(
            zip(
                self._messages.values[links].tolist(),
                self._positions.values[links].tolist(),
                strict=True,
            )
        )

    def centre(self, messages: Integers) -> NDArray[np.float32] | None:
        """The mean direction of these messages' first passages."""
        rows = self._first_rows[messages[messages < len(self._first_rows)]]
        if not len(rows := rows[rows >= 0]):
            return None
        vectors = self._whole(rows).astype(np.float32)
        return np.asarray(
            (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)).mean(axis=0)
        )


def _signs(vectors: Vectors) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=1)


def _smallest(items: Integers, values: NDArray[Any], count: int) -> Integers:
    # A sample tells roughly where the cut is, which spares partitioning millions.
    if len(items) > 32 * count:
        near = values <= np.partition(values[::16], count // 8)[count // 8]
        items, values = items[near], values[near]
    return items[np.argpartition(values, count)[:count]] if len(items) > count else items


def _cosines(query: Vectors, matrix: Vectors) -> Scores:
    if not len(matrix):
        return np.zeros(0, np.float32)
    distances = simsimd.cdist(query[None], matrix, "cosine", out_dtype="float32")
    return 1 - np.asarray(distances, np.float32).ravel()
