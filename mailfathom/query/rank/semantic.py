"""The semantic leg of a search: the mail whose passages are near the query's vector."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.vectors import Vectors
from mailfathom.inference.engine import Engine, quantise
from mailfathom.model.arrays import Integers, Mask
from mailfathom.query.filter.selection import everything

_BYTES_IN_A_WORD_PIECE = 3  # Gibberish falls into shorter pieces than that.


@dataclass(frozen=True)
class Meanings:
    """The vectors of a search's wordings, and the vectors of the mail to compare them with."""

    vectors: Vectors
    wordings: NDArray[np.int8]  # The first is the query's, if the model can read that.
    blend: NDArray[np.int8]  # It is the mean of the wordings, in which their quirks cancel out.

    @classmethod
    def of(cls, vectors: Vectors, wordings: NDArray[np.float32]) -> "Meanings":
        directions = wordings / np.linalg.norm(wordings, axis=1, keepdims=True)
        return cls(vectors, quantise(wordings), quantise(directions.mean(axis=0)))

    def nearest(
        self, vector: NDArray[np.int8], allowed: Mask, least: float
    ) -> tuple[Integers, NDArray[np.float32]]:
        """Return the allowed rows that have a passage with at least this cosine, and their scores.

        The first passage says what a mail is about, and the best one finds what else is in it.
        """
        first, best = self.vectors.similarities(vector, allowed)
        rows = np.flatnonzero(allowed & (best >= least))
        return rows, (first[rows] + best[rows]) / 2

    def best_passages(self, rows: list[int]) -> dict[int, int]:
        return self.vectors.best_positions(self.blend, rows)


def embed_and_scan(engine: Engine, texts: list[str], vectors: Vectors) -> NDArray[np.float32]:
    """Return the vectors of the texts, and do ahead what `nearest` will spend most time on."""
    embedded = engine.run(texts)
    meanings = Meanings.of(vectors, embedded)
    vectors.scan(meanings.wordings[0])
    if len(texts) > 1:
        vectors.scan(meanings.blend)
    return embedded


def is_gibberish(engine: Engine, text: str) -> bool:
    """Every text is near some vector, but only real words are near it for a reason."""
    return engine.count_tokens(text) * _BYTES_IN_A_WORD_PIECE > len(text.replace(" ", "").encode())


def semantic_coverage(snapshot: Snapshot) -> float:
    """Return the share of the served messages that have a vector."""

    def compute() -> float:
        served = everything(snapshot).messages
        total = int(served.sum())
        if not total or not snapshot.has_vectors_of_embedder:
            return 0.0
        lacking = int(served[snapshot.messages.without_vector()].sum())
        return min(round(1 - lacking / total, 3), 0.999) if lacking else 1.0

    return snapshot.until_any_write("coverage", compute)
