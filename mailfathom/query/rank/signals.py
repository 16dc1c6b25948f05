"""The signals whose sum orders the best candidates. A function with `@signal` adds one."""

from collections.abc import Callable

import numpy as np

from mailfathom.model.arrays import Floats, Integers
from mailfathom.query.rank.retrieval import Retrieved

Signal = Callable[[Retrieved, Integers], Floats]

SIGNALS: list[Signal] = []
_TYPICAL_OF = 5


def signal(function: Signal) -> Signal:
    SIGNALS.append(function)
    return function


@signal
def words(retrieved: Retrieved, rows: Integers) -> Floats:
    """BM25 counts as far as the query's words can be trusted, or fully if there is nothing else."""
    trust = retrieved.trust if retrieved.by_meaning else 1.0
    return trust * retrieved.by_words.bm25[rows].astype(np.float64)


@signal
def named_person(retrieved: Retrieved, rows: Integers) -> Floats:
    """The models do not know whose mail was asked for, so against them a name counts for more."""
    ranking = retrieved.ranking
    bonus = ranking.name_bonus_against_models if retrieved.by_meaning else ranking.name_bonus
    return np.asarray(bonus * words(retrieved, rows) * retrieved.by_words.postings.named(rows))


@signal
def meaning(retrieved: Retrieved, rows: Integers) -> Floats:
    return retrieved.ranking.cosine_weight * closeness(retrieved, rows)


def closeness(retrieved: Retrieved, rows: Integers) -> Floats:
    """Return 0 for a mail that is unrelated in meaning and 1 for a close one, for any model."""
    if not retrieved.by_meaning:
        return np.zeros(len(rows))
    model, cosines = retrieved.snapshot.embedder, retrieved.by_meaning.nearness.cosines[rows]
    # A mail that has no vector yet is given a typical cosine, so that it is not passed over.
    known = cosines[cosines > -1][:_TYPICAL_OF]
    cosines = np.where(cosines > -1, cosines, known.mean() if len(known) else model.related)
    return np.asarray((cosines - model.related) / (model.close - model.related), np.float64)
