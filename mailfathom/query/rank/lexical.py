"""The lexical leg of a search: BM25 over any of the query's words."""

import math
from itertools import pairwise, product

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Floats, Integers, Mask
from mailfathom.query.parsing import QueryTerm
from mailfathom.query.rank.ranking import Ranking

_CANDIDATES = 400
_MOST_CANDIDATES = 3000
_MOST_TERMS = 32


class Postings:
    """Which mail holds which of a query's terms."""

    def __init__(self, snapshot: Snapshot, terms: list[QueryTerm]) -> None:
        self._snapshot = snapshot
        self.terms = terms
        self.holders = [self._holders(term) for term in terms]
        total = max(snapshot.message_count, 1)
        self.idf = np.array(
            [math.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5)) for rows in self.holders]
        )
        self._essential = np.array([term.is_essential for term in terms], bool)

    def _holders(self, term: QueryTerm) -> Integers:
        each = [self._snapshot.words.holding(spelling) for spelling in term.spellings]
        return each[0] if len(each) == 1 else np.unique(np.concatenate(each))

    @property
    def are_empty(self) -> bool:
        return not any(map(len, self.holders))

    def held_by(self, rows: Integers) -> Mask:
        """For each term, whether each of the rows holds it."""
        return np.array([_among(rows, holders) for holders in self.holders], bool).reshape(
            len(self.terms), len(rows)
        )

    def coverage(self, rows: Integers) -> Floats:
        """The share of the query's information that each row holds."""
        weights = self.idf * self._essential
        return np.asarray(weights @ self.held_by(rows) / (weights.sum() or 1))

    def missing_words(self, rows: Integers) -> list[list[str]]:
        lacking = ~self.held_by(rows) & self._essential[:, None]
        return [
            [term.word for term, lacks in zip(self.terms, column, strict=True) if lacks]
            for column in lacking.T.tolist()
        ]

    def scores(self, allowed: Mask, ranking: Ranking) -> tuple[Integers, Floats]:
        """The most promising rows, and their scores."""
        used = [i for i in np.argsort(-self.idf).tolist() if len(self.holders[i])][:_MOST_TERMS]
        rows = self._candidates(used, allowed)
        scores = ranking.part_bonus * (self.idf * ~self._essential) @ self.held_by(rows)
        if not len(rows) or not (used := sorted(i for i in used if self._essential[i])):
            return rows, scores
        phrases = [spelling for i in used for spelling in self.terms[i].spellings]
        scored, bm25 = self._snapshot.words.bm25(
            phrases, ranking.field_weights, self._snapshot.messages.mask(rows)
        )
        scores[np.searchsorted(rows, scored)] += bm25
        for (first, second), (gap, bonus) in product(pairwise(used), ranking.near_bonuses):
            near = self._snapshot.words.near(
                self.terms[first].likeliest, self.terms[second].likeliest, gap
            )
            scores += _among(rows, near) * bonus * min(self.idf[first], self.idf[second])
        return rows, scores * (1 + ranking.name_bonus * self.named(rows))

    def named(self, rows: Integers) -> Mask:
        """Whether each row is from, or to, someone whom the query names as such."""
        named = np.zeros(len(rows), bool)
        for term in self.terms:
            if term.part and term.is_essential:
                named |= _among(rows, self._snapshot.words.holding(term.likeliest, term.part))
        return named

    def _candidates(self, used: list[int], allowed: Mask) -> Integers:
        """BM25 is costly, so it is computed only for the mail that holds most of the query."""
        mass = np.zeros(len(allowed), np.float32)
        for i in used:
            mass[self.holders[i]] += self.idf[i]
        rows = np.flatnonzero(allowed & (mass > 0))
        if len(rows) > _CANDIDATES:
            rows = rows[mass[rows] >= np.partition(mass[rows], -_CANDIDATES)[-_CANDIDATES]]
        if len(rows) > _MOST_CANDIDATES:  # a word that much mail holds: the newest will do
            order = mass[rows].astype(np.float64) * 1e13 + self._snapshot.messages.received_at[rows]
            rows = np.sort(rows[np.argpartition(-order, _MOST_CANDIDATES)[:_MOST_CANDIDATES]])
        return rows


def _among(rows: Integers, ascending: Integers) -> Mask:
    if not len(ascending):
        return np.zeros(len(rows), bool)
    return np.asarray(ascending.take(np.searchsorted(ascending, rows), mode="clip") == rows)
