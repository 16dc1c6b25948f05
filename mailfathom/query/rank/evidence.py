"""What is known about the best candidates of a search. The signals are computed from this."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mailfathom.index.words import MessageColumn
from mailfathom.model.arrays import Floats, Mask
from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.hits import hits_in
from mailfathom.query.rank.retrieval import Retrieved

_WORDS_IN_A_PASSAGE = 75


class Closeness(NamedTuple):
    """Cosines on a scale that suits any model: 0 is unrelated, and 1 is clearly on the subject.

    The first three have a row for each wording, and a last one for their blend.
    """

    first: Floats  # This is of each candidate's first passage, and `best` of its nearest.
    best: Floats
    best_own: Floats  # This leaves out the passages that are quoted.
    mutual: Floats  # This is of each candidate to each other one.
    agreement: float  # This is of the query to the mean of its alternatives.


class Evidence:
    def __init__(self, retrieved: Retrieved, candidates: list[Candidate]) -> None:
        self.retrieved, self.messages = retrieved, retrieved.snapshot.messages
        self.rows = rows_of(candidates)
        self.fused = np.array([candidate.score for candidate in candidates])
        self.query, *self.alternatives = hits_in(retrieved.snapshot, retrieved.postings, self.rows)

    @cached_property
    def follows(self) -> Mask:
        """Return for each two candidates whether the second is a later mail of the same talk."""
        threads, topics = self.messages.thread[self.rows], self.messages.topic_key[self.rows]
        moments = self.messages.received_at[self.rows]
        is_related = (threads[:, None] == threads) | ((topics[:, None] == topics) & (topics != 0))
        return np.asarray(is_related & (moments[:, None] < moments))

    @cached_property
    def closeness(self) -> Closeness:
        meanings, count = self.retrieved.meanings, len(self.rows)
        if not meanings:
            nothing = np.zeros((2, count))
            return Closeness(nothing, nothing, nothing, np.zeros((count, count)), 0)
        passages = meanings.vectors.of_messages(self.rows)
        by_row = np.argsort(self.rows)
        owners = by_row[np.searchsorted(self.rows, passages.message, sorter=by_row)]
        wordings = _directions(np.vstack([meanings.wordings, meanings.blend]))
        vectors, is_first = _directions(passages.vector), passages.position == 0

        # A mail that has no vector yet is taken for a typical candidate, so that it keeps a chance.
        firsts = np.zeros((count, wordings.shape[1]))
        firsts[:] = vectors[is_first].mean(axis=0) if is_first.any() else 0
        firsts[owners[is_first]] = vectors[is_first]
        first = firsts @ wordings.T
        best, best_own, cosines = first.copy(), first.copy(), vectors @ wordings.T
        np.maximum.at(best, owners, cosines)
        # The sender's own words come first, so their number tells which passages hold them.
        own_words = self.query.lengths[owners, MessageColumn.OWN]
        is_own = passages.position.astype(int) * _WORDS_IN_A_PASSAGE < own_words
        np.maximum.at(best_own, owners[is_own], cosines[is_own])
        agreement = self._scaled(wordings[1:-1] @ wordings[0]).mean() if len(wordings) > 2 else 0
        return Closeness(
            first=self._scaled(first.T),
            best=self._scaled(best.T),
            best_own=self._scaled(best_own.T),
            mutual=self._scaled(firsts @ firsts.T),
            agreement=float(agreement),
        )

    def _scaled(self, cosines: Floats) -> Floats:
        model = self.retrieved.snapshot.embedder
        return (cosines - model.related) / (model.close - model.related)


def _directions(vectors: np.ndarray) -> Floats:
    floats = vectors.astype(np.float64)
    return np.asarray(floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(1))
