"""Runs the two legs for one query, and fuses them."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Integers, Mask
from mailfathom.query.parsing import Query
from mailfathom.query.phrases import holds_verbatim
from mailfathom.query.rank import fusion, ordering
from mailfathom.query.rank.fusion import Candidate
from mailfathom.query.rank.lexical import Lexical, allowed_by, holding
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.semantic import Semantic
from mailfathom.workspace import View

_TOP = 5


class Retrieval:
    def __init__(
        self, view: View, query: Query, selected: Mask, ranking: Ranking, by_thread: bool
    ) -> None:
        """Runs the lexical leg."""
        self._view, self._query, self.ranking, self._by_thread = view, query, ranking, by_thread
        self.allowed = allowed_by(query, selected, lambda phrase: holding(view, phrase))
        self.lexical = Lexical(view, query.terms)
        self._checked = np.zeros(len(selected), bool)
        self._lacks_phrase = np.zeros(len(selected), bool)
        self._rank_by_words()
        if query.required and len(self.lexical_rows) < fusion.DEPTH:
            # Mail that has only the stems of a phrase may have crowded out the mail that has it.
            rows = np.flatnonzero(self.allowed)
            if len(rows) > len(self.lexical_rows):
                self.allowed = view.catalog.mask(self._with_phrases(rows))
                self._rank_by_words()
        self._coverage = self.lexical.coverage(self.lexical_rows[:_TOP]).max(initial=0)

    def _rank_by_words(self) -> None:
        rows, scores = self.lexical.scores(self.allowed & self.ranking.lexical, self.ranking)
        self._bm25 = np.zeros(len(self.allowed), np.float32)
        self._bm25[rows] = scores / (scores.max(initial=0) or 1)
        self.lexical_rows = self._leg(rows, scores)

    @property
    def trust(self) -> float:
        """When some mail holds most of the query, its words are the writer's own: BM25 is right."""
        return float(np.interp(self._coverage, self.ranking.coverage_range, (0, 1)))

    def _leg(self, rows: Integers, scores: NDArray[np.floating]) -> Integers:
        """Return the best rows in order, looking as deep as it takes to find the phrases."""
        depth = fusion.DEPTH
        if not self._query.required:
            return rows[fusion.in_order(self._view, rows, scores, depth, self._by_thread)]
        while True:
            allowed = np.flatnonzero(~self._lacks_phrase[rows])
            order = fusion.in_order(
                self._view, rows[allowed], scores[allowed], depth, self._by_thread
            )
            best = rows[allowed[order]]
            if len(self._with_phrases(best)) == len(best):
                return best[: fusion.DEPTH]
            if self._lacks_phrase[best].mean() > 0.5:
                depth *= 2

    def _with_phrases(self, rows: Integers) -> Integers:
        """Return the rows that have the required phrases word for word. Each is read only once."""
        unchecked = rows[~self._checked[rows]]
        self._checked[unchecked] = True
        for phrases in self._query.required:
            holds = holds_verbatim(self._view, unchecked, phrases)
            self._lacks_phrase[unchecked[~holds]] = True
            unchecked = unchecked[holds]
        return rows[~self._lacks_phrase[rows]]

    def candidates(self, semantic: Semantic | None) -> list[Candidate]:
        ranking = self.ranking
        legs = [(self.lexical_rows, float(np.interp(self.trust, (0, 1), ranking.lexical_weights)))]
        if semantic:
            rows = np.flatnonzero(self.allowed & (semantic.best >= self._view.embedder.related))
            legs.append((self._leg(rows, semantic.cosines[rows]), 1))
        candidates = fusion.fuse(self._view, legs, ranking.rrf_k)
        rows = np.array([candidate.row for candidate in candidates], np.int64)
        columns = (
            self._bm25[rows],
            self.lexical.coverage(rows),
            self._nearness(semantic, rows),
            self.lexical.named(rows),
        )
        for candidate, *values in zip(
            candidates, *(column.tolist() for column in columns), strict=True
        ):
            candidate.bm25, candidate.coverage, candidate.nearness, candidate.is_named = values
        return ordering.by_scores(candidates, self.trust if semantic else None, ranking)

    def _nearness(self, semantic: Semantic | None, rows: Integers) -> NDArray[np.float32]:
        """A mail that has no vector yet is given a typical one, so as not to be passed over."""
        if not semantic:
            return np.zeros(len(rows), np.float32)
        model, cosines = self._view.embedder, semantic.cosines[rows]
        known = cosines[cosines > -1][:_TOP]
        cosines = np.where(cosines > -1, cosines, known.mean() if len(known) else model.related)
        return np.asarray((cosines - model.related) / (model.close - model.related), np.float32)

    def newest_covering(self, least: float, ranked: list[Candidate]) -> list[Candidate]:
        """The newest mail that holds this share of the query, however low its score."""
        received = self._view.catalog.messages("received_at")
        rows = np.flatnonzero(
            self.allowed & self._view.catalog.mask(np.concatenate(self.lexical.holders))
        )
        rows = rows[self.lexical.coverage(rows) >= least]
        known = {candidate.row: candidate for candidate in ranked}
        newest = self._leg(rows, received[rows].astype(np.float64)).tolist()
        return [known.get(row) or Candidate(row, int(received[row]), bm25=1) for row in newest]
