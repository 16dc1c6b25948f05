"""Picks the best rows of a leg: one of each set of copies, and only those with the phrases."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers
from mailfathom.query.parsing import Query
from mailfathom.query.phrases import holds_verbatim

DEPTH = 100  # So many rows of each leg take part in the fusion.


class Shortlister:
    """It serves all legs of one search, so that each mail is checked for phrases only once."""

    def __init__(self, snapshot: Snapshot, query: Query, by_thread: bool) -> None:
        self._snapshot, self._required, self._by_thread = snapshot, query.required, by_thread
        size = len(snapshot.messages) if query.required else 0
        self._is_checked, self._lacks_phrase = np.zeros((2, size), bool)

    def best(self, rows: Integers, scores: NDArray[np.floating]) -> Integers:
        """Return the best rows in order, looking as deep as it takes to find the phrases."""
        if not self._required:
            return self._in_order(rows, scores, DEPTH)
        depth = DEPTH
        while True:
            is_possible = ~self._lacks_phrase[rows]
            best = self._in_order(rows[is_possible], scores[is_possible], depth)
            if len(self.with_phrases(best)) == len(best):
                return best[:DEPTH]
            if self._lacks_phrase[best].mean() > 0.5:
                depth *= 2

    def with_phrases(self, rows: Integers) -> Integers:
        """Return the rows that have the required phrases word for word."""
        unchecked = rows[~self._is_checked[rows]]
        self._is_checked[unchecked] = True
        for phrases in self._required:
            holds = holds_verbatim(self._snapshot, unchecked, phrases)
            self._lacks_phrase[unchecked[~holds]] = True
            unchecked = unchecked[holds]
        return rows[~self._lacks_phrase[rows]]

    def _in_order(self, rows: Integers, scores: NDArray[np.floating], depth: int) -> Integers:
        """Return one row for each set of copies or thread. Ties go to the newest.

        All legs do this alike before fusion, or they would split their votes among the copies.
        """
        messages, enough = self._snapshot.messages, 4 * depth
        while True:
            top = np.arange(len(rows))
            if len(rows) > enough:
                top = np.flatnonzero(scores >= np.partition(scores, -enough)[-enough])
            order = np.lexsort((rows[top], -messages.received_at[rows[top]], -scores[top]))
            best = first_of_each(rows[top[order]], messages.copy_key)
            if self._by_thread:
                best = first_of_each(best, messages.thread)
            if len(best) >= depth or len(top) == len(rows):
                return best[:depth]
            enough *= 8


def first_of_each(rows: Integers, column: Integers) -> Integers:
    """Return the rows in their order, without those whose value an earlier row has."""
    return rows[np.sort(np.unique(column[rows], return_index=True)[1])]
