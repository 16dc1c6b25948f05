"""Where the words of a wording stand in the candidates, and the measures that follow from that."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import MessageColumn, Occurrences
from mailfathom.model.arrays import Floats, Integers, Mask
from mailfathom.query.rank.lexical import Postings

_K1, _B = 1.2, 0.75  # These are the usual parameters of BM25.
_FAR = 2**24  # No column has so many words.


class Hits:
    """Each measure is an array with an item for each candidate."""

    def __init__(self, postings: Postings, found: Occurrences, terms: Integers) -> None:
        """`terms` has for each phrase of `found` the term that it spells, or -1."""
        self.postings, self.lengths = postings, found.lengths
        term = terms[found.phrase]
        is_ours = term >= 0
        self._term, self._row = term[is_ours], found.row[is_ours]
        self._column, self._offset = found.column[is_ours], found.offset[is_ours]
        shape = (len(self.lengths), len(MessageColumn), len(postings.terms))
        cells = np.ravel_multi_index((self._row, self._column, self._term), shape)
        # This says how often each term stands in each column of each candidate.
        self.counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def holds(self, *columns: MessageColumn) -> Floats:
        """Return for each candidate and term 1 if one of the columns has the term, and else 0."""
        return np.asarray(self.counts[:, columns].any(axis=1), np.float64)

    def coverage(self, *columns: MessageColumn) -> Floats:
        """Return the share of the wording's information that stands in these columns."""
        return np.asarray(self.holds(*columns) @ self.postings.shares)

    def bm25(self, *columns: MessageColumn) -> Floats:
        """Return BM25 over these columns, as a share of the most that is possible."""
        counts = self.counts[:, columns].sum(axis=1)
        lengths = self.lengths[:, columns].sum(axis=1) + 1
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        return np.asarray(counts / (counts + damping[:, None]) @ self.postings.shares)

    def bm25f(self, weights: Sequence[float], typical_length: int) -> Floats:
        """Return BM25 with a weight for each column, which is how FTS5 computes it."""
        counts = np.asarray(weights) @ self.counts
        damping = _K1 * (1 - _B + _B * self.lengths.sum(axis=1) / typical_length)
        return np.asarray(counts / (counts + damping[:, None]) @ self.postings.shares)

    def density(self, column: MessageColumn) -> Floats:
        """Return the share of a column's words that are words of the wording."""
        counts = self.counts[:, column] @ self.postings.essential
        return np.asarray(counts / np.maximum(self.lengths[:, column], 1)).clip(max=1)

    def best_window(self, width: int, *columns: MessageColumn) -> Floats:
        """Return the highest coverage of any stretch of so many words."""
        coverage = self.postings.shares @ (self._distances < width)
        return self._highest(coverage * self._is_in(columns))

    def pairs(self, gap: int, *columns: MessageColumn) -> Floats:
        """Return the share of the wording's neighbouring words that follow each other so near."""
        shares, essential = self.postings.shares, np.flatnonzero(self.postings.essential)
        first, second = essential[:-1], essential[1:]
        starts_pair = (self._term == first[:, None]) & (self._distances[second] <= gap + 1)
        pair, hit = np.nonzero(starts_pair & self._is_in(columns))
        has_pair = np.zeros((len(self.lengths), len(first)))
        has_pair[self._row[hit], pair] = 1
        weights = np.minimum(shares[first], shares[second])
        return np.asarray(has_pair @ weights / (weights.sum() or 1))

    def earliness(self, column: MessageColumn) -> Floats:
        """Return the coverage of a column, where a word counts less the later it first stands."""
        is_there = self._column == column
        nearness = np.zeros((len(self.lengths), len(self.postings.terms)))
        places = self._row[is_there], self._term[is_there]
        np.maximum.at(nearness, places, 15 / (15 + self._offset[is_there]))
        return np.asarray(nearness @ self.postings.shares)

    @cached_property
    def _distances(self) -> Integers:
        """Return for each term and hit how many words further on that term next stands."""
        places = (self._row * len(MessageColumn) + self._column) * 2 * _FAR + self._offset
        distances = np.full((len(self.postings.terms), len(places)), _FAR)
        for term in self.postings.used:
            of_term = np.append(np.sort(places[self._term == term]), np.iinfo(np.int64).max)
            distances[term] = of_term[np.searchsorted(of_term, places)] - places
        return distances

    def _is_in(self, columns: Sequence[MessageColumn]) -> Mask:
        is_wanted = np.zeros(len(MessageColumn), bool)
        is_wanted[list(columns)] = True
        return is_wanted[self._column]

    def _highest(self, values: Floats) -> Floats:
        """Return for each candidate the highest of the values of its hits."""
        highest = np.zeros(len(self.lengths))
        np.maximum.at(highest, self._row, values)
        return highest


def hits_in(snapshot: Snapshot, wordings: list[Postings], rows: Integers) -> list[Hits]:
    """Look up the words of all wordings at once, since they share many."""
    terms_by_phrase = [
        {phrase: term for term in postings.used for phrase in postings.spellings_held(term)}
        for postings in wordings
    ]
    phrases = list(dict.fromkeys(phrase for terms in terms_by_phrase for phrase in terms))
    found = snapshot.words.occurrences(phrases, rows)
    return [
        Hits(postings, found, np.array([terms.get(phrase, -1) for phrase in phrases], np.int64))
        for postings, terms in zip(wordings, terms_by_phrase, strict=True)
    ]
