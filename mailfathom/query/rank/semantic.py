"""The semantic leg: mail whose passages are near the query's vector."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Integers, Mask
from mailfathom.index.vectors import VectorCache
from mailfathom.inference.engine import Engine, quantise
from mailfathom.query.rank.ranking import Ranking
from mailfathom.workspace import View

_BYTES_IN_A_WORD_PIECE = 3  # gibberish falls into shorter ones
_ASIDE = ThreadPoolExecutor(1)


def usable_vectors(view: View) -> VectorCache | None:
    """The stored vectors, if they are switched on and are the current model's."""
    if view.library.is_semantic and view.catalog.meta("model") == view.embedder.fingerprint:
        return view.catalog.vectors or None
    return None


def semantic_coverage(view: View, served: Mask) -> float:
    """The share of messages that have a vector."""

    def compute() -> float:
        total = int(served.sum())
        if not total or view.catalog.meta("model") != view.embedder.fingerprint:
            return 0.0
        lacking = int(served[view.reader.without_vector()].sum())
        return min(round(1 - lacking / total, 3), 0.999) if lacking else 1.0

    return view.catalog.until_any_write("coverage", compute)


def embed_aside(engine: Engine, text: str) -> Future[NDArray[np.float32]]:
    """On another core, while the lexical leg runs."""
    return _ASIDE.submit(engine.run, [text])


class Semantic:
    def __init__(
        self,
        vectors: VectorCache,
        query: NDArray[np.float32],
        allowed: Mask,
        wanted: Integers,
        ranking: Ranking,
    ) -> None:
        self._vectors, self._query = vectors, quantise(query)
        first, best = vectors.similarities(self._query, allowed, wanted)
        # The first passage says what a mail is about; the best one finds what else is in it.
        self.cosines: NDArray[np.float32] = first + ranking.best_passage_share * (best - first)
        self.best = best

    def best_passages(self, rows: list[int]) -> dict[int, int]:
        return self._vectors.best_positions(self._query, rows)


def is_gibberish(engine: Engine, text: str) -> bool:
    """Every text is near some vector, but only real words are near it for a reason."""
    return engine.count_tokens(text) * _BYTES_IN_A_WORD_PIECE > len(text.replace(" ", "").encode())
