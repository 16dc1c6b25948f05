"""Looks up words in FTS5. Every FTS query is built here, and only from folded words."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum, IntEnum
from itertools import chain
from typing import Any, NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import IN, Database, among
from mailfathom.index.memo import Memo
from mailfathom.model.arrays import Floats, Integers, Mask, distinct
from mailfathom.text.language import LANGUAGES, Language
from mailfathom.text.stems import language_token
from mailfathom.text.words import WILDCARD, Phrase

_LONG_LIST = 20_000
_STEPS_OF_A_SEEK = 120  # Seeking a row in a list costs as much as walking past so many.
# Its parameter is a blob that has one byte for each row.
_IS_IN_MASK = "substr(?, rowid + 1, 1) = x'01'"


class MessageColumn(IntEnum):
    """The columns of the table message_words."""

    SUBJECT = 0
    SENDER = 1
    RECIPIENTS = 2
    OWN = 3
    QUOTED = 4
    FILE_NAMES = 5
    LEAD = 6  # It repeats the first words of OWN.


_COLUMNS = range(len(MessageColumn))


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


class Occurrences(NamedTuple):
    """Where phrases stand in some rows. The first four arrays have an item for each place."""

    row: Integers  # This is a position in the rows that were asked for.
    phrase: Integers  # This is a position in the phrases that were asked for.
    column: Integers
    offset: Integers  # It counts words from the start of the column.
    lengths: Integers  # This is the number of words for each row and column.


def _quoted(phrase: Phrase) -> str:
    words = " ".join(phrase).replace('"', '""')
    return f'"{words[:-1]}" *' if words.endswith(WILDCARD) else f'"{words}"'


def _any_of(phrases: Iterable[Phrase]) -> str:
    return " OR ".join(map(_quoted, phrases))


def _packed(rows: Integers) -> NDArray[Any]:
    """The lists that take longest to read are the ones that take least room as bits."""
    if len(rows) < _LONG_LIST:
        return rows
    is_held = np.zeros(rows[-1] + 1, bool)
    is_held[rows] = True
    return np.packbits(is_held)


def _unpacked(kept: NDArray[Any]) -> Integers:
    return np.flatnonzero(np.unpackbits(kept).view(bool)) if kept.dtype == np.uint8 else kept


class WordIndex:
    def __init__(self, database: Database, table: str, postings: Memo | None = None) -> None:
        self._db, self._table = database, table
        self._postings = postings or Memo()
        self._unpacked: dict[Hashable, Integers] = {}  # One search asks for a list many times.

    @property
    def languages(self) -> dict[Language, Integers]:
        """Return the languages other than English that rows are in, and those rows."""

        def look_up() -> dict[Language, Integers]:
            rows = {one: self.holding_all([(language_token(one),)]) for one in LANGUAGES.values()}
            return {language: rows[language] for language in rows if len(rows[language])}

        return self._postings.get("languages", look_up)

    def holding(self, phrase: Phrase, part: Part = Part.ANYWHERE) -> Integers:
        """Return the rows that hold a phrase, in ascending order."""
        return self._remembered((phrase, part), lambda: self.holding_all([phrase], part))

    def holding_any(self, phrases: Sequence[Phrase], part: Part = Part.ANYWHERE) -> Integers:
        found = [rows for phrase in phrases if len(rows := self.holding(phrase, part))]
        if len(found) < 2:
            return found[0] if found else np.zeros(0, np.int64)
        return self._remembered((*phrases, part), lambda: distinct(np.concatenate(found)))

    def holding_all(self, phrases: Iterable[Phrase], part: Part = Part.ANYWHERE) -> Integers:
        query = " AND ".join(map(_quoted, phrases))
        return self._matching(f"{part.value}: ({query})" if part.value else query)

    def _remembered(self, key: Hashable, look_up: Callable[[], Integers]) -> Integers:
        if (rows := self._unpacked.get(key)) is None:
            rows = self._unpacked[key] = _unpacked(
                self._postings.get(key, lambda: _packed(look_up()))
            )
        return rows

    def _matching(self, query: str) -> Integers:
        return self._db.integers("rowid", f"{self._table}(?)", query)[0]

    def bm25(
        self, groups: Iterable[Iterable[Phrase]], weights: Sequence[float], rows: Mask
    ) -> tuple[Integers, Floats]:
        """Return those of `rows` that hold a phrase of each group, and their scores."""
        weight_placeholders = ", ?" * len(weights)
        found = self._db.rows(
            f"SELECT rowid, -bm25({self._table}{weight_placeholders}) FROM {self._table}(?)"
            f" WHERE {_IS_IN_MASK}",
            *weights,
            " AND ".join(f"({_any_of(phrases)})" for phrases in groups),
            rows.tobytes(),
        )
        scored = np.array([row for row, _ in found], np.int64)
        return scored, np.array([score for _, score in found])

    def occurrences(self, phrases: Sequence[Phrase], rows: Integers) -> Occurrences:
        """Return every place where one of the phrases stands in one of these messages."""
        places: list[int] = []  # Each three numbers are a row, a phrase and a column.
        offsets: list[list[int]] = []
        lengths = np.zeros((len(rows), len(MessageColumn)), np.int64)
        positions = {row: position for position, row in enumerate(rows.tolist())}

        def visit(match: apsw.FTS5ExtensionApi) -> None:
            position = positions[match.rowid]
            lengths[position] = [match.column_size(column) for column in _COLUMNS]
            for phrase in range(len(phrases)):
                for column in match.phrase_columns(phrase):
                    places.extend((position, phrase, column))
                    offsets.append(match.phrase_column_offsets(phrase, column))

        if phrases and len(rows):
            # The "+" makes FTS5 walk the lists, where it would otherwise seek each row in them.
            rowid = "rowid" if self._is_worth_seeking(phrases, len(rows)) else "+rowid"
            self._db.rows(
                f"SELECT visit({self._table}, ?) FROM {self._table}(?) WHERE {rowid} {IN}",
                apsw.pyobject(visit),
                _any_of(phrases),
                among(rows),
            )
        counts = np.array([len(some) for some in offsets], np.int64)
        row, phrase, column = np.repeat(np.array(places, np.int64).reshape(-1, 3), counts, axis=0).T
        offset = np.fromiter(chain.from_iterable(offsets), np.int64)
        return Occurrences(row, phrase, column, offset, lengths)

    def _is_worth_seeking(self, phrases: Sequence[Phrase], rows: int) -> bool:
        """For a prefix it never is, since FTS5 gathers all its words anew for each seek."""
        steps = sum(len(self.holding(phrase)) for phrase in phrases)
        has_prefix = any(phrase[-1].endswith(WILDCARD) for phrase in phrases)
        return steps > _STEPS_OF_A_SEEK * rows * len(phrases) and not has_prefix

    def long_words(self) -> list[str]:
        """Return the stems that could be compounds. This reads the whole index of messages."""
        query = "SELECT term FROM vocabulary WHERE length(term) > 6 AND term NOT GLOB '*[0-9§]*'"
        return self._postings.get("long words", lambda: self._db.values(query))

    def frequencies(self, stems: Iterable[str]) -> dict[str, int]:
        """Return those of the stems that some messages have, and how many have each."""
        query = f"SELECT term, doc FROM vocabulary WHERE term {IN}"
        return dict(self._db.rows(query, among(stems)))
