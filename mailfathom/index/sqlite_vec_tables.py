"""Reads vectors straight from sqlite-vec's own tables, ten times as fast as its queries do.

These tables are private to sqlite-vec, and no other module knows them.
"""

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import IN, Database, among
from mailfathom.model.arrays import Integers

_CHUNKS = "vectors_vector_chunks00"


def width_of_vectors(db: Database) -> int:
    """Return the number of dimensions, or 0 if there is no vector."""
    query = "SELECT length(vector) FROM vectors WHERE rowid = (SELECT min(id) FROM passages)"
    return db.value(query) or 0


def read_range(db: Database, after: int, count: int) -> tuple[Integers, NDArray[np.int8]]:
    """Return those of the `count` passages after an id that exist, and their vectors."""
    source = "vectors_rowids WHERE rowid > ?1 AND rowid <= ?1 + ?2"
    passages, chunks, offsets = db.integers("rowid, chunk_id, chunk_offset", source, after, count)
    if not len(passages):
        return passages, np.zeros((0, 0), np.int8)
    width = width_of_vectors(db)
    wanted, chunk_positions = np.unique(chunks, return_inverse=True)
    blobs = db.values(
        f"SELECT vectors FROM {_CHUNKS} WHERE rowid {IN} ORDER BY rowid", among(wanted)
    )
    by_chunk = np.frombuffer(b"".join(blobs), np.int8).reshape(len(wanted), -1, width)
    return passages, by_chunk[chunk_positions, offsets]


def read_scattered(db: Database, passages: list[int], width: int) -> NDArray[np.int8]:
    """Return the vectors of these passages. One that has been deleted is all zeros."""
    query = f"SELECT rowid, chunk_id, chunk_offset * ? FROM vectors_rowids WHERE rowid {IN}"
    rows = db.rows(query, width, among(passages))
    vectors = db.slices(_CHUNKS, "vectors", ((chunk, offset) for _, chunk, offset in rows), width)
    found = dict(zip((passage for passage, _, _ in rows), vectors, strict=True))
    deleted = bytes(width)
    joined = b"".join([found.get(passage, deleted) for passage in passages])
    return np.frombuffer(joined, np.int8).reshape(-1, width)
