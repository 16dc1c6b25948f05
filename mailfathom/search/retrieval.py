"""Runs the two legs for one query, and fuses them."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.inference.engine import Engine
from mailfathom.library import View
from mailfathom.search import fusion, ordering
from mailfathom.search.fusion import Candidate
from mailfathom.search.lexical import Lexical
from mailfathom.search.ranking import Ranking
from mailfathom.search.semantic import Semantic
from mailfathom.search.verbatim import holds_verbatim
from mailfathom.store.database import Integers, Mask
from mailfathom.store.words import Phrase

_TOP = 5
_BYTES_IN_A_WORD_PIECE = 3  # gibberish falls into shorter ones


class Retrieval:
    def __init__(
        self,
        view: View,
        lexical: Lexical,
        allowed: Mask,
        required: list[list[Phrase]],
        ranking: Ranking,
    ) -> None:
        """Runs the lexical leg."""
        self._view, self._lexical, self._allowed, self._ranking = view, lexical, allowed, ranking
        self._required = required
        rows, scores = lexical.scores(allowed if ranking.lexical else allowed & False, ranking)
        self._bm25 = np.zeros(len(allowed), np.float32)
        self._bm25[rows] = scores / (scores.max(initial=0) or 1)
        self.lexical_rows = self._leg(rows, scores)
        # When some mail holds most of the query, its words are the writer's own and BM25 is right.
        coverage = lexical.coverage(self.lexical_rows[:_TOP]).max(initial=0)
        self.trust = float(np.interp(coverage, ranking.coverage_range, (0, 1)))

    def _leg(self, rows: Integers, scores: NDArray[np.floating]) -> Integers:
        depth = fusion.DEPTH * (5 if self._required else 1)  # some will fail the check
        rows = rows[fusion.in_order(self._view, rows, scores, depth)]
        for phrases in self._required:
            rows = rows[holds_verbatim(self._view, rows, phrases)]
        return rows[: fusion.DEPTH]

    def candidates(self, semantic: Semantic | None, least_cosine: float) -> list[Candidate]:
        ranking = self._ranking
        legs = [(self.lexical_rows, float(np.interp(self.trust, (0, 1), ranking.lexical_weights)))]
        if semantic:
            rows = np.flatnonzero(self._allowed & (semantic.best >= least_cosine))
            legs.append((self._leg(rows, semantic.cosines[rows]), 1))
        candidates = fusion.fuse(self._view, legs, ranking.rrf_k)
        rows = np.array([candidate.row for candidate in candidates], np.int64)
        columns = (
            self._bm25[rows],
            self._lexical.coverage(rows),
            self._nearness(semantic, rows),
            self._lexical.named(rows),
        )
        for candidate, *values in zip(
            candidates, *(column.tolist() for column in columns), strict=True
        ):
            candidate.bm25, candidate.coverage, candidate.nearness, candidate.is_named = values
        return ordering.by_scores(candidates, self.trust if semantic else 1, ranking)

    def _nearness(self, semantic: Semantic | None, rows: Integers) -> NDArray[np.float32]:
        """A mail that has no vector yet is given a typical one, so as not to be passed over."""
        if not semantic:
            return np.zeros(len(rows), np.float32)
        model, cosines = self._view.embedder, semantic.cosines[rows]
        known = cosines[cosines > -1][:_TOP]
        cosines = np.where(cosines > -1, cosines, known.mean() if len(known) else model.related)
        return np.asarray((cosines - model.related) / (model.close - model.related), np.float32)


def is_gibberish(engine: Engine, text: str) -> bool:
    """Every text is near some vector, but only real words are near it for a reason."""
    return engine.count_tokens(text) * _BYTES_IN_A_WORD_PIECE > len(text.replace(" ", "").encode())
