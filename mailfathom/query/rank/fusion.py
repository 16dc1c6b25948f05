"""The stage of a search that joins its legs by reciprocal rank fusion."""

from typing import NamedTuple

import numpy as np

from mailfathom.model.arrays import Integers
from mailfathom.query.rank.retrieval import Retrieved


class Candidate(NamedTuple):
    """A mail that stands for its copies too, with the score that gave it its place."""

    row: int
    received_at: int
    score: float
    reranker_logit: float | None = None  # It says how sure the reranker is that this is an answer.


def fuse(retrieved: Retrieved) -> list[Candidate]:
    """The more of the query some mail holds, the more the leg by words counts."""
    ranking, messages = retrieved.ranking, retrieved.snapshot.messages
    legs = [
        (
            retrieved.by_words.rows,
            float(np.interp(retrieved.trust, (0, 1), ranking.lexical_weights)),
        )
    ]
    if retrieved.by_meaning:
        legs.append((retrieved.by_meaning.rows, 1.0))
    total_weight, k = sum(weight for rows, weight in legs if len(rows)), ranking.rrf_k
    row_of_copy: dict[int, int] = {}
    scores: dict[int, float] = {}
    for rows, weight in legs:
        copies = zip(rows.tolist(), messages.copy_key[rows].tolist(), strict=True)
        for rank, (row, copy_key) in enumerate(copies, 1):
            first = row_of_copy.setdefault(copy_key, row)
            scores[first] = scores.get(first, 0) + weight / total_weight * (k + 1) / (k + rank)
    times = messages.received_at[list(scores)].tolist()
    return best_first(list(map(Candidate, scores, times, scores.values())))


def best_first(candidates: list[Candidate]) -> list[Candidate]:
    """Sort by score. Ties go to the newest."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.received_at))


def rows_of(candidates: list[Candidate]) -> Integers:
    return np.array([candidate.row for candidate in candidates], np.int64)
