"""The embedding backlog, and the passages and vectors that come out of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.boilerplate import LearntBlocks
from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import unpack_body
from mailfathom.model.message import Body

# The backlog has two stages: a message's first passage is embedded first, and the rest later.
FIRST, REST = 0, 1


class Waiting(NamedTuple):
    message: int
    stage: int
    subject: str
    body: Body


class Backlog:
    """The messages that wait to be embedded."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def use_model(self, fingerprint: str, dimensions: int) -> None:
        """Start over if the stored vectors are another model's: they must never mix."""
        with self._db.writing():
            if self._db.meta("model") != fingerprint:
                self._db.execute(
                    "DROP TABLE IF EXISTS vectors; DELETE FROM passages;"
                    "DELETE FROM message_passages;"
                    "INSERT OR REPLACE INTO backlog SELECT id, 0, received_at FROM messages;"
                    f"CREATE VIRTUAL TABLE vectors USING vec0 (vector int8[{dimensions:d}],"
                    " chunk_size=64)"
                )
                self._db.set_meta("model", fingerprint)
                self._db.announce("vectors")

    def size(self, stage: int) -> int:
        return int(self._db.value("SELECT count(*) FROM backlog WHERE stage <= ?", stage))

    def waiting(self, limit: int) -> list[Waiting]:
        """Return the next messages to embed, all of the earliest stage, the newest first."""
        rows = self._db.rows(
            "SELECT b.message, b.stage, subject, body, edge_keys FROM backlog b"
            " CROSS JOIN messages m ON m.id = b.message CROSS JOIN bodies USING (message)"
            " ORDER BY b.stage, b.received_at DESC LIMIT ?",
            limit,
        )
        learnt = LearntBlocks(self._db, (edge_keys for *_, edge_keys in rows))
        earliest_stage = rows[0][1] if rows else FIRST
        return [
            Waiting(row, stage, subject, learnt.body(body, edge_keys))
            for row, stage, subject, body, edge_keys in rows
            if stage == earliest_stage
        ]

    def sample_bodies(self, size: int) -> list[Body]:
        """Return about `size` bodies that are spread evenly over the index."""
        step = self._db.next_id("messages") // size + 1
        spread = (
            "SELECT body FROM bodies WHERE message IN (SELECT id FROM messages WHERE id % ? = 0)"
        )
        return [unpack_body(body) for body in self._db.values(spread, step)]

    def passage_ids(self, keys: Iterable[int]) -> dict[int, int]:
        query = f"SELECT text_key, id FROM passages WHERE text_key {IN}"
        return dict(self._db.rows(query, among(keys)))

    def save(
        self,
        fingerprint: str,
        stage: int,
        keys: Mapping[int, Sequence[int]],
        new: Mapping[int, NDArray[np.int8]],
    ) -> None:
        """Store new vectors, and give each message the passages with these keys."""
        with self._db.writing():
            if self._db.meta("model") != fingerprint:
                return
            ids = self.passage_ids({key for listed in keys.values() for key in listed})
            still_waiting = self._db.values(
                f"SELECT message FROM backlog WHERE stage = ? AND message {IN}", stage, among(keys)
            )
            # Since the texts were read, a sync may have deleted a message or a passage.
            done = [
                message
                for message in still_waiting
                if all(key in ids or key in new for key in keys[message])
            ]
            for message in done:
                for key in keys[message]:
                    if key not in ids:
                        ids[key] = self._add_passage(key, new[key])
            links = {
                (ids[key], message, position)
                for message in done
                for position, key in enumerate(keys[message])
            }
            self._set_links(done, links, stage)
            if stage == FIRST:
                self._db.rows(f"UPDATE backlog SET stage = {REST} WHERE message {IN}", among(done))
            else:
                self._db.rows(f"DELETE FROM backlog WHERE message {IN}", among(done))

    def forget(self, messages: list[int]) -> None:
        self._unlink(f"message {IN}", among(messages))

    def _add_passage(self, key: int, vector: NDArray[np.int8]) -> int:
        """Store a passage with its vector, and return its id."""
        id_: int = self._db.value("INSERT INTO passages (text_key) VALUES (?) RETURNING id", key)
        insert = "INSERT INTO vectors (rowid, vector) VALUES (?, vec_int8(?))"
        self._db.rows(insert, id_, vector.tobytes())
        return id_

    def _set_links(self, messages: list[int], links: set[tuple[int, int, int]], stage: int) -> None:
        """Give messages these links, each of which is a passage, a message and a position."""
        query = f"SELECT id, passage, message, position FROM message_passages WHERE message {IN}"
        before = {tuple(link): id_ for id_, *link in self._db.rows(query, among(messages))}
        self._db.executemany(
            "INSERT INTO message_passages (passage, message, position) VALUES (?, ?, ?)",
            sorted(links - before.keys()),
        )
        # After a change of the pipeline a message may have other passages than before.
        outdated = [
            id_
            for (passage, message, position), id_ in before.items()
            if (passage, message, position) not in links and (stage == REST or position == 0)
        ]
        if outdated:
            self._unlink(f"id {IN}", among(outdated))

    def _unlink(self, condition: str, parameter: str) -> None:
        """Delete links, and the vectors that no other message needs."""
        delete = f"DELETE FROM message_passages WHERE {condition} RETURNING passage"
        passages = set(self._db.values(delete, parameter))
        if passages:
            still_linked = f"SELECT passage FROM message_passages WHERE passage {IN}"
            passages -= set(self._db.values(still_linked, among(passages)))
            self._db.rows(f"DELETE FROM passages WHERE id {IN}", among(passages))
            self._db.executemany(
                "DELETE FROM vectors WHERE rowid = ?", [(passage,) for passage in passages]
            )

    def model(self) -> str | None:
        """Return the fingerprint of the model whose vectors are stored."""
        fingerprint: str | None = self._db.meta("model")
        return fingerprint

    def choice(self) -> tuple[str | None, int]:
        """Return the model that was chosen by language, and how many messages there were then."""
        return self._db.meta("chosen_model"), self._db.meta("chosen_at_count") or 0

    def choose(self, name: str, reason: str, message_count: int) -> None:
        with self._db.writing():
            self._db.set_meta("chosen_model", name)
            self._db.set_meta("chosen_because", reason)
            self._db.set_meta("chosen_at_count", message_count)

    def forget_choice(self) -> None:
        self._db.set_meta("chosen_at_count", None)
