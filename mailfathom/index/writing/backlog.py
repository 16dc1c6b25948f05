"""The embedding backlog, and the passages and vectors that come out of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.boilerplate import LearntBlocks
from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import unpack_body
from mailfathom.model.message import Body

FIRST, REST = 0, 1  # the stages of the backlog


class Waiting(NamedTuple):
    message: int
    stage: int
    subject: str
    body: Body


def use_model(db: Database, fingerprint: str, dimensions: int) -> None:
    """Start over if the stored vectors are another model's: they must never mix."""
    with db.writing():
        if db.meta("model") != fingerprint:
            db.execute(
                "DROP TABLE IF EXISTS vectors; DELETE FROM passages; DELETE FROM message_passages;"
                "INSERT OR REPLACE INTO backlog SELECT id, 0, received_at FROM messages;"
                f"CREATE VIRTUAL TABLE vectors USING vec0 (vector int8[{dimensions:d}],"
                " chunk_size=64)"
            )
            db.set_meta("model", fingerprint)
            db.announce("vectors")


def backlog_size(db: Database, stage: int) -> int:
    return int(db.value("SELECT count(*) FROM backlog WHERE stage <= ?", stage))


def waiting(db: Database, limit: int) -> list[Waiting]:
    """The next messages to embed: first passages before others, and the newest first."""
    rows = db.rows(
        "SELECT b.message, b.stage, subject, body, edge_keys FROM backlog b"
        " CROSS JOIN messages m ON m.id = b.message CROSS JOIN bodies USING (message)"
        " ORDER BY b.stage, b.received_at DESC LIMIT ?",
        limit,
    )
    learnt = LearntBlocks(db, (row[4] for row in rows))
    return [
        Waiting(row, stage, subject, learnt.body(body, edge_keys))
        for row, stage, subject, body, edge_keys in rows
        if stage == rows[0][1]
    ]


def sample_bodies(db: Database, size: int) -> list[Body]:
    step = db.next_id("messages") // size + 1
    spread = "SELECT body FROM bodies WHERE message IN (SELECT id FROM messages WHERE id % ? = 0)"
    return [unpack_body(body) for body in db.values(spread, step)]


def passage_ids(db: Database, keys: Iterable[int]) -> dict[int, int]:
    return dict(db.rows(f"SELECT text_key, id FROM passages WHERE text_key {IN}", among(keys)))


def save(
    db: Database,
    fingerprint: str,
    stage: int,
    keys: Mapping[int, Sequence[int]],
    new: Mapping[int, NDArray[np.int8]],
) -> None:
    """Store new vectors, and give each message the passages with these keys."""
    with db.writing():
        if db.meta("model") != fingerprint:
            return
        ids = passage_ids(db, {key for listed in keys.values() for key in listed})
        still_waiting = db.values(
            f"SELECT message FROM backlog WHERE stage = ? AND message {IN}", stage, among(keys)
        )
        # Since the texts were read, a sync may have deleted a message or a passage.
        done = [m for m in still_waiting if all(key in ids or key in new for key in keys[m])]
        for key in dict.fromkeys(
            key for message in done for key in keys[message] if key not in ids
        ):
            ids[key] = db.value("INSERT INTO passages (text_key) VALUES (?) RETURNING id", key)
            db.rows(
                "INSERT INTO vectors (rowid, vector) VALUES (?, vec_int8(?))",
                ids[key],
                new[key].tobytes(),
            )
        held = f"SELECT id, passage, message, position FROM message_passages WHERE message {IN}"
        wanted = {(ids[key], m, position) for m in done for position, key in enumerate(keys[m])}
        before = {tuple(row[1:]): row[0] for row in db.rows(held, among(done))}
        db.executemany(
            "INSERT INTO message_passages (passage, message, position) VALUES (?, ?, ?)",
            sorted(wanted - before.keys()),
        )
        # After a change of the pipeline a message may have other passages than before.
        outdated = [
            row
            for link, row in before.items()
            if link not in wanted and (stage == REST or not link[2])
        ]
        if outdated:
            _unlink(db, f"id {IN}", among(outdated))
        if stage == FIRST:
            db.rows(f"UPDATE backlog SET stage = {REST} WHERE message {IN}", among(done))
        else:
            db.rows(f"DELETE FROM backlog WHERE message {IN}", among(done))


def forget(db: Database, messages: list[int]) -> None:
    _unlink(db, f"message {IN}", among(messages))


def _unlink(db: Database, condition: str, parameter: str) -> None:
    """Delete links, and the vectors that no other message needs."""
    passages = set(
        db.values(f"DELETE FROM message_passages WHERE {condition} RETURNING passage", parameter)
    )
    if passages:
        passages -= set(
            db.values(f"SELECT passage FROM message_passages WHERE passage {IN}", among(passages))
        )
        db.rows(f"DELETE FROM passages WHERE id {IN}", among(passages))
        db.executemany("DELETE FROM vectors WHERE rowid = ?", [(passage,) for passage in passages])
