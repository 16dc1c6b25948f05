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
class Nearness:
    """How near each message is to a query, by row. It is -1 where that is not known."""

    vectors: Vectors
    query: NDArray[np.int8]
    cosines: NDArray[np.float32]
    best_cosines: NDArray[np.float32]  # These are of the nearest passage alone.

    def best_passages(self, rows: list[int]) -> dict[int, int]:
        return self.vectors.best_positions(self.query, rows)


def nearness_to(
    query: NDArray[np.float32],
    vectors: Vectors,
    allowed: Mask,
    wanted: Integers,
    best_passage_share: float,
) -> Nearness:
    """The first passage says what a mail is about, and the best one finds what else is in it."""
    quantised = quantise(query)
    first, best = vectors.similarities(quantised, allowed, wanted)
    return Nearness(vectors, quantised, first + best_passage_share * (best - first), best)


def is_gibberish(engine: Engine, text: str) -> bool:
    """Every text is near some vector, but only real words are near it for a reason."""
    return engine.count_tokens(text) * _BYTES_IN_A_WORD_PIECE > len(text.replace(" ", "").encode())


def semantic_coverage(snapshot: Snapshot) -> float:
    """Return the share of the served messages that have a vector."""

    def compute() -> float:
        served = everything(snapshot).messages
        if not (total := int(served.sum())) or not snapshot.has_vectors_of_embedder:
            return 0.0
        lacking = int(served[snapshot.messages.without_vector()].sum())
        return min(round(1 - lacking / total, 3), 0.999) if lacking else 1.0

    return snapshot.until_any_write("coverage", compute)
