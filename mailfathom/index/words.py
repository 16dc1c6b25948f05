"""Asks FTS5 about words. Every FTS query is built here, from folded tokens only."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast

import apsw
import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import IN, Database, Integers, Mask, among

Phrase = tuple[str, ...]  # tokens in a row, as mail/folding.py makes them; most often one


def _quoted(phrase: Phrase) -> str:
    return '"{}"'.format(" ".join(phrase).replace('"', '""'))


class WordIndex:
    def __init__(self, database: Database, table: str) -> None:
        self._db = database
        self._table = table

    def holding(self, phrase: Phrase, column: str = "") -> Integers:
        """The rows that hold a phrase, ascending."""
        return self.holding_all([phrase], column)

    def holding_all(self, phrases: Iterable[Phrase], column: str = "") -> Integers:
        query = " AND ".join(map(_quoted, phrases))
        return self._db.integers(
            "rowid", f"{self._table}(?)", f"{column}: ({query})" if column else query
        )[0]

    def near(self, first: Phrase, second: Phrase, gap: int) -> Integers:
        """The rows in which at most `gap` words stand between two phrases, ascending."""
        return self._db.integers(
            "rowid", f"{self._table}(?)", f"NEAR({_quoted(first)} {_quoted(second)}, {gap:d})"
        )[0]

    def bm25(
        self, phrases: Iterable[Phrase], weights: Sequence[float], rows: Mask
    ) -> tuple[Integers, NDArray[np.float64]]:
        """The score of each of `rows` that holds any of the phrases."""
        found = self._db.rows(
            f"SELECT rowid, -bm25({self._table}{', ?' * len(weights)}) FROM {self._table}(?)"
            " WHERE substr(?, rowid + 1, 1) = x'01'",
            *weights,
            " OR ".join(map(_quoted, phrases)),
            rows.tobytes(),
        )
        return np.array([row for row, _ in found], np.int64), np.array(
            [score for _, score in found]
        )

    def frequencies(self, stems: Iterable[str]) -> dict[str, int]:
        """Those of the stems that the messages have, and in how many."""
        return dict(
            self._db.rows(f"SELECT term, doc FROM vocabulary WHERE term {IN}", among(stems))
        )


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def stems(tokens: Sequence[str]) -> list[str]:
    """What the index makes of each token."""
    text, reason = " ".join(tokens).encode(), apsw.FTS5_TOKENIZE_QUERY
    return cast(
        list[str], _tokenizer()(text, reason, None, include_offsets=False, include_colocated=False)
    )
