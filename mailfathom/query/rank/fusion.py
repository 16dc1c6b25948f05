"""The stage of a search that joins its legs by reciprocal rank fusion."""

from typing import NamedTuple

import numpy as np

from mailfathom.model.arrays import Floats, Integers
from mailfathom.query.rank.retrieval import Retrieved

_RRF_K = 5  # The usual 60 lets mail that is mediocre in all legs push out the best of one leg.


class Candidate(NamedTuple):
    """A mail that stands for its copies too, with the score that gave it its place."""

    row: int
    received_at: int
    score: float


def fuse(retrieved: Retrieved) -> list[Candidate]:
    """Return all that any leg has found. A mail that is first in every leg scores 1."""
    messages = retrieved.snapshot.messages
    total_weight = sum(leg.weight for leg in retrieved.legs if len(leg.rows))
    row_of_copy: dict[int, int] = {}
    scores: dict[int, float] = {}
    for rows, weight, _ in retrieved.legs:
        copies = zip(rows.tolist(), messages.copy_key[rows].tolist(), strict=True)
        for rank, (row, copy_key) in enumerate(copies, 1):
            first = row_of_copy.setdefault(copy_key, row)
            vote = weight / total_weight * (_RRF_K + 1) / (_RRF_K + rank)
            scores[first] = scores.get(first, 0) + vote
    times = messages.received_at[list(scores)].tolist()
    return best_first(list(map(Candidate, scores, times, scores.values())))


def best_first(candidates: list[Candidate]) -> list[Candidate]:
    """Sort by score. Ties go to the newest."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.received_at))


def rows_of(candidates: list[Candidate]) -> Integers:
    return np.array([candidate.row for candidate in candidates], np.int64)


def chances_of(ordered: list[Candidate]) -> Floats:
    """Return how likely each is the answer, given scores of the learned order. None may be."""
    odds = np.exp([candidate.score for candidate in ordered])
    return np.asarray(odds / (1 + odds.sum()))
