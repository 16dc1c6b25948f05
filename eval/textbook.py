"""The hybrid that tutorials build: all words required, one float vector a mail, RRF with k = 60.

Queries are embedded by sentence-transformers. The mails' text and vectors (of the first
passage) are taken from MailFathom's index, which saves a quarter of an hour and is no handicap.
Run as a module it is an MCP server.
"""

import re
import sys
from collections import Counter
from contextlib import closing

import apsw
import numpy as np
import sqlite_vec

from mailfathom.index.database import Database
from mailfathom.index.records import unpack_body


def _open(folder):
    db = apsw.Connection(f"{folder}/textbook.db")
    db.enable_load_extension(True)
    db.load_extension(sqlite_vec.loadable_path())
    return db


def build(home, folder):
    with closing(Database(home.index_file)) as ours, _open(folder) as db:
        db.execute(
            "CREATE VIRTUAL TABLE words USING fts5 (subject, body, id UNINDEXED, tokenize ="
            " porter);"
            "CREATE VIRTUAL TABLE vectors USING vec0 (vector float[384])"
        )
        for row, id_, subject, body, vector in ours.execute(
            "SELECT m.id, internet_id, subject, body, vector FROM messages m"
            " JOIN bodies b ON b.message = m.id JOIN message_passages p ON p.message = m.id AND"
            " position = 0"
            " CROSS JOIN vectors ON vectors.rowid = passage ORDER BY 1"
        ):
            floats = np.frombuffer(vector, np.int8).astype(np.float32)
            db.execute(
                "INSERT INTO words (rowid, subject, body, id) VALUES (?, ?, ?, ?)",
                (row, subject, unpack_body(body).text, id_),
            )
            db.execute(
                "INSERT INTO vectors (rowid, vector) VALUES (?, ?)",
                (row, (floats / np.linalg.norm(floats)).tobytes()),
            )


class Textbook:
    def __init__(self, folder):
        from sentence_transformers import SentenceTransformer

        self._db, self._model = (
            _open(folder),
            SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"),
        )

    def search(self, query: str, limit: int = 20) -> list[dict]:
        words = " ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        vector = self._model.encode(
            query, normalize_embeddings=True, show_progress_bar=False
        ).tobytes()
        scores = Counter()
        for leg in (
            self._db.execute("SELECT rowid FROM words(?) ORDER BY rank LIMIT 100", (words,)),
            self._db.execute(
                "SELECT rowid FROM vectors WHERE vector MATCH ? AND k = 100", (vector,)
            ),
        ):
            scores.update({row: 1 / (60 + rank) for rank, (row,) in enumerate(leg, 1)})
        find = "SELECT id, subject, substr(body, 1, 200) FROM words WHERE rowid = ?"
        rows = (self._db.execute(find, (row,)).get for row, _ in scores.most_common(limit))
        return [dict(zip(("id", "subject", "snippet"), row, strict=True)) for row in rows]


if __name__ == "__main__":
    from mcp.server import MCPServer

    server = MCPServer("textbook")
    server.tool()(Textbook(sys.argv[1]).search)
    server.run()
