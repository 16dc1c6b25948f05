"""Asks FTS5 about words. Every FTS query is built here, from folded tokens only."""

from collections.abc import Iterable, Sequence
from functools import cache

import apsw
import numpy as np

from mailfathom.store.database import IN, Database, Integers, Mask, among

Phrase = tuple[str, ...]  # tokens in a row, as mail/folding.py makes them; most often one


def _quoted(phrase: Phrase) -> str:
    return '"{}"'.format(" ".join(phrase).replace('"', '""'))


class WordIndex:
    def __init__(self, database: Database, table: str) -> None:
        self._db = database
        self._table = table

    def holding(self, phrase: Phrase, column: str = "", is_prefix: bool = False) -> Integers:
        """The rows that hold a phrase, ascending."""
        query = f"{column and f'{column}: '}{_quoted(phrase)}{'*' * is_prefix}"
        return self._db.integers("rowid", f"{self._table}(?)", query)[0]

    def bm25(self, phrases: Iterable[Phrase], weights: Sequence[float], rows: Mask) -> tuple[Integers, list[float]]:
        """The score of each of `rows` that holds any of the phrases."""
        found = self._db.rows(
            f"SELECT rowid, -bm25({self._table}{', ?' * len(weights)}) FROM {self._table}(?)"
            " WHERE substr(?, rowid + 1, 1) = x'01'",
            *weights,
            " OR ".join(map(_quoted, phrases)),
            rows.tobytes(),
        )
        return np.array([row for row, _ in found], np.int64), [score for _, score in found]

    def frequencies(self, stems: Iterable[str]) -> dict[str, int]:
        """Those of the stems that the messages have, and in how many."""
        return dict(self._db.rows(f"SELECT term, doc FROM vocabulary WHERE term {IN}", among(stems)))


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def stems(tokens: Sequence[str]) -> list[str]:
    """What the index makes of each token."""
    found = _tokenizer()(
        " ".join(tokens).encode(), apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False, include_colocated=False
    )
    return found  # type: ignore[return-value]
