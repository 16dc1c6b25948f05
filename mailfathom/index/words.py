"""Looks up words in FTS5. Every FTS query is built here, and only from folded words."""

from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np

from mailfathom.index.database import IN, Database, among
from mailfathom.index.memo import Memo
from mailfathom.model.arrays import Floats, Integers, Mask
from mailfathom.text.words import Phrase


class Part(Enum):
    """Where in a mail or an attachment a word has to stand, as a column filter of FTS5."""

    ANYWHERE = ""
    SUBJECT = "subject"
    SENDER = "sender"
    RECIPIENTS = "recipients"
    PEOPLE = "{sender recipients}"
    BODY = "{own quoted}"
    FILE_NAMES = "file_names"
    NAME_OF_FILE = "name"
    TEXT_OF_FILE = "text"


def _quoted(phrase: Phrase) -> str:
    return '"{}"'.format(" ".join(phrase).replace('"', '""'))


class WordIndex:
    def __init__(self, database: Database, table: str, postings: Memo | None = None) -> None:
        self._db, self._table, self._postings = database, table, postings

    def holding(self, phrase: Phrase, part: Part = Part.ANYWHERE) -> Integers:
        """Return the rows that hold a phrase, in ascending order."""
        if self._postings is None:
            return self.holding_all([phrase], part)
        return self._postings.get((phrase, part), lambda: self.holding_all([phrase], part))

    def holding_all(self, phrases: Iterable[Phrase], part: Part = Part.ANYWHERE) -> Integers:
        query = " AND ".join(map(_quoted, phrases))
        return self._matching(f"{part.value}: ({query})" if part.value else query)

    def near(self, first: Phrase, second: Phrase, gap: int) -> Integers:
        """Return the rows in which at most `gap` words stand between two phrases."""
        return self._matching(f"NEAR({_quoted(first)} {_quoted(second)}, {gap:d})")

    def _matching(self, query: str) -> Integers:
        return self._db.integers("rowid", f"{self._table}(?)", query)[0]

    def bm25(
        self, phrases: Iterable[Phrase], weights: Sequence[float], rows: Mask
    ) -> tuple[Integers, Floats]:
        """Return those of `rows` that hold any of the phrases, and their scores."""
        weight_placeholders = ", ?" * len(weights)
        # The mask is passed as a blob that has one byte for each row.
        found = self._db.rows(
            f"SELECT rowid, -bm25({self._table}{weight_placeholders}) FROM {self._table}(?)"
            " WHERE substr(?, rowid + 1, 1) = x'01'",
            *weights,
            " OR ".join(map(_quoted, phrases)),
            rows.tobytes(),
        )
        scored = np.array([row for row, _ in found], np.int64)
        return scored, np.array([score for _, score in found])

    def frequencies(self, stems: Iterable[str]) -> dict[str, int]:
        """Return those of the stems that some messages have, and how many have each."""
        query = f"SELECT term, doc FROM vocabulary WHERE term {IN}"
        return dict(self._db.rows(query, among(stems)))
