"""A copy of the vectors in memory, which is scanned many times faster than sqlite-vec is."""

from typing import NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from mailfathom.store.database import Database, Integers, Mask

Scores = NDArray[np.float32]


class Similarities(NamedTuple):
    """A query's cosine to each message, by row. -1 where there is no vector."""

    first: Scores  # of its first passage
    best: Scores


class VectorCache:
    """Follows the index by appending. What was deleted stays, but no selection includes it."""

    def __init__(self) -> None:
        self._matrix = np.zeros((0, 0), np.int8)  # with room to grow
        self._passages: Integers = np.zeros(0, np.int64)  # the id of each row, ascending
        self._last_link = 0
        self._links = np.zeros((3, 0), np.int32)  # message, position, row of the matrix

    def catch_up(self, db: Database) -> None:
        if db.next_id("message_passages") - 1 <= self._last_link:
            return
        self._append_vectors(db)
        *links, passages = db.integers(
            "message, position, passage", "message_passages WHERE id > ?", self._last_link
        )
        new = np.array([*links, np.searchsorted(self._passages, passages)], np.int32)
        self._links = np.concatenate([self._links, new], axis=1)
        self._last_link = db.next_id("message_passages") - 1

    def _append_vectors(self, db: Database) -> None:
        """Reads sqlite-vec's own tables a chunk at a time, ten times faster than row by row."""
        last = int(self._passages[-1]) if len(self._passages) else 0
        ids, chunks, offsets = db.integers(
            "rowid, chunk_id, chunk_offset", "vectors_rowids WHERE rowid > ?", last
        )
        if not len(ids):
            return
        start, width = (
            len(self._passages),
            db.value("SELECT length(vector) FROM vectors WHERE rowid = ?", int(ids[0])),
        )
        if start + len(ids) > len(self._matrix):
            grown = np.empty(
                (2 * (start + len(ids)), width), np.int8
            )  # untouched pages cost nothing
            grown[:start] = self._matrix[:start].reshape(start, width)
            self._matrix = grown
        order = np.argsort(chunks, kind="stable")
        chunk_ids, firsts = np.unique(chunks[order], return_index=True)
        for chunk, rows in zip(chunk_ids.tolist(), np.split(order, firsts[1:]), strict=True):
            blob = db.value("SELECT vectors FROM vectors_vector_chunks00 WHERE rowid = ?", chunk)
            self._matrix[start + rows] = np.frombuffer(blob, np.int8).reshape(-1, width)[
                offsets[rows]
            ]
        self._passages = np.concatenate([self._passages, ids])

    def __len__(self) -> int:
        return len(self._passages)

    def similarities(self, query: NDArray[np.int8], selected: Mask) -> Similarities:
        messages, positions, rows = self._links
        cosines = _cosines(query, self._matrix[: len(self)])[rows]
        first, best = np.full((2, len(selected)), -1, np.float32)
        np.maximum.at(best, messages, cosines)
        first[messages[positions == 0]] = cosines[positions == 0]
        return Similarities(first, best)

    def best_positions(self, query: NDArray[np.int8], messages: list[int]) -> dict[int, int]:
        """Which passage of each message is nearest."""
        owners, positions, rows = self._links[:, np.isin(self._links[0], messages)]
        order = np.argsort(_cosines(query, self._matrix[rows])) if len(rows) else rows
        return dict(zip(owners[order].tolist(), positions[order].tolist(), strict=True))

    def centre(self, messages: Integers) -> NDArray[np.float32] | None:
        """The mean direction of these messages' first passages."""
        rows = self._links[2, np.isin(self._links[0], messages) & (self._links[1] == 0)]
        if not len(rows):
            return None
        vectors = self._matrix[rows].astype(np.float32)
        return np.asarray((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0))


def _cosines(query: NDArray[np.int8], matrix: NDArray[np.int8]) -> Scores:
    distances = simsimd.cdist(query[None], matrix, "cosine", out_dtype="float32")
    return 1 - np.asarray(distances, np.float32).ravel()
