"""The lexical leg of a search: BM25 over any of a wording's words."""

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.model.arrays import Floats, Integers, Mask, is_in_sorted
from mailfathom.query.parsing import QueryTerm
from mailfathom.text.words import Phrase

_CANDIDATES = 400
_MOST_CANDIDATES = 3000
_MOST_TERMS = 32
# These only choose the candidates. They are in the order of MessageColumn.
_COLUMN_WEIGHTS = (2.5, 2, 0.5, 0.8, 0.7, 1, 1.8)
_OPTIONAL_BONUS = 0.5  # It is for "gas-fired" as a whole, or for a part of an id.
_NAME_BONUS = 0.4  # It is for "from karen" where Karen is the sender.


class Postings:
    """Which mail holds which of a wording's terms."""

    def __init__(self, snapshot: Snapshot, terms: list[QueryTerm]) -> None:
        self._snapshot = snapshot
        self.terms = terms
        words = snapshot.words
        self._spellings_held = [
            [phrase for phrase in term.spellings if len(words.holding(phrase))] for term in terms
        ]
        self.holders = [words.holding_any(phrases) for phrases in self._spellings_held]
        counts = np.array([len(rows) for rows in self.holders])
        self.idf = np.log(1 + (max(snapshot.message_count, 1) - counts + 0.5) / (counts + 0.5))
        self.essential = np.array([term.is_essential for term in terms], bool)
        # Each term has a share of the wording's information, and the shares add up to 1.
        self.shares = self.idf * self.essential / (self.idf @ self.essential or 1)
        rarest_first = np.argsort(-self.idf, kind="stable")
        self.used: list[int] = sorted(rarest_first[counts[rarest_first] > 0][:_MOST_TERMS].tolist())

    def spellings_held(self, term: int) -> list[Phrase]:
        return self._spellings_held[term]

    def held_by(self, rows: Integers) -> Mask:
        """Return for each term whether each of the rows holds it."""
        held = np.array([is_in_sorted(rows, holders) for holders in self.holders], bool)
        return held.reshape(len(self.terms), len(rows))

    def coverage(self, rows: Integers) -> Floats:
        """Return the share of the wording's information that each row holds."""
        return np.asarray(self.shares @ self.held_by(rows))

    def missing_words(self, rows: Integers) -> list[list[str]]:
        lacking = ~self.held_by(rows) & self.essential[:, None]
        return [
            list(dict.fromkeys(self.terms[term].word for term in np.flatnonzero(column)))
            for column in lacking.T
        ]

    def scores(self, allowed: Mask) -> tuple[Integers, Floats]:
        """Return the most promising of the allowed rows, and their scores."""
        rows = self._candidates(allowed)
        held = self.held_by(rows)
        scores = _OPTIONAL_BONUS * (self.idf * ~self.essential) @ held + self._bm25(rows, held)
        return rows, scores * (1 + _NAME_BONUS * self.named(rows))

    def _bm25(self, rows: Integers, held: Mask) -> Floats:
        """Return FTS5's BM25 for each row.

        FTS5 gives almost no weight to a word that most mail has, and its list is the longest to
        walk. So such a word is scored only for the rows that have no other.
        """
        terms = sorted((t for t in self.used if self.essential[t]), key=lambda t: -self.idf[t])
        telling = [t for t in terms if len(self.holders[t]) <= len(self._snapshot.messages) / 2]
        without_telling = held & ~held[telling].any(axis=0)
        of_others = self._bm25_of(terms[len(telling) :], rows, without_telling)
        return self._bm25_of(telling, rows, held) + of_others

    def _bm25_of(self, terms: list[int], rows: Integers, held: Mask) -> Floats:
        """Score by some terms, of which the rarest must come first.

        A query for "a rare term and a common one" lets FTS5 skip through the common terms' lists.
        The rows that have only rare terms get a second query.
        """
        scores, has_any = np.zeros(len(rows)), held[terms].any(axis=0)
        if not has_any.any():
            return scores
        rarest_of_each_row = held[terms].argmax(axis=0)
        count = rarest_of_each_row.max() + 1
        rare, common = terms[:count], terms[count:]
        has_common = held[common].any(axis=0)
        for groups, chosen in (([rare, common], has_common), ([rare], has_any & ~has_common)):
            if chosen.any():
                phrases = [[p for t in group for p in self.spellings_held(t)] for group in groups]
                mask = self._snapshot.messages.mask(rows[chosen])
                scored, bm25 = self._snapshot.words.bm25(phrases, _COLUMN_WEIGHTS, mask)
                scores[np.searchsorted(rows, scored)] = bm25
        return scores

    def named(self, rows: Integers, only: Part | None = None) -> Mask:
        """Tell for each row whether it is from, or to, someone whom the wording names as such."""
        named = np.zeros(len(rows), bool)
        for term in self.terms:
            if term.part and term.is_essential and only in (None, term.part):
                named |= is_in_sorted(rows, self._snapshot.words.holding(term.likeliest, term.part))
        return named

    def _candidates(self, allowed: Mask) -> Integers:
        """BM25 is costly, so it is computed only for the mail that holds most of the wording."""
        mass = np.zeros(len(allowed), np.float32)
        for term in self.used:
            mass[self.holders[term]] += self.idf[term]
        rows = np.flatnonzero(allowed & (mass > 0))
        if len(rows) > _CANDIDATES:
            masses = mass[rows]
            rows = rows[masses >= np.partition(masses, -_CANDIDATES)[-_CANDIDATES]]
        if len(rows) > _MOST_CANDIDATES:  # Much mail holds the same words, so the newest will do.
            order = mass[rows].astype(np.float64) * 1e13 + self._snapshot.messages.received_at[rows]
            rows = np.sort(rows[np.argpartition(-order, _MOST_CANDIDATES)[:_MOST_CANDIDATES]])
        return rows
