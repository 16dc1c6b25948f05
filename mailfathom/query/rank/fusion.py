"""Puts each leg in order, and fuses the two by reciprocal rank."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Integers
from mailfathom.workspace import View

DEPTH = 100  # how many of each leg take part


@dataclass
class Candidate:
    """A mail and its copies, with what each stage found."""

    row: int
    received_at: int
    fused: float = 0
    bm25: float = 0  # as a share of the best
    nearness: float = 0  # by cosine: 0 is unrelated, 1 is close
    coverage: float = 0
    is_named: bool = False  # "from karen", and it is
    blend: float = 0
    relevance: float = 0  # as reported
    answers: float | None = None  # the reranker's logit that it answers the query


def in_order(
    view: View, rows: Integers, scores: NDArray[np.floating], depth: int, by_thread: bool
) -> Integers:
    """Positions of the best rows, one for each set of copies or thread.

    Ties go to the newest. Both legs do this alike before fusion, or they
    would split their votes among the copies.
    """
    copy_keys, received = view.catalog.messages("copy_key"), view.catalog.messages("received_at")
    enough = 4 * depth
    while True:
        top = np.arange(len(rows))
        if len(rows) > enough:
            top = np.flatnonzero(scores >= np.partition(scores, -enough)[-enough])
        top = top[np.lexsort((rows[top], -received[rows[top]], -scores[top]))]
        firsts = np.sort(np.unique(copy_keys[rows[top]], return_index=True)[1])
        if by_thread:
            threads = view.catalog.messages("thread")[rows[top[firsts]]]
            firsts = firsts[np.sort(np.unique(threads, return_index=True)[1])]
        if len(firsts) >= depth or len(top) == len(rows):
            return top[firsts[:depth]]
        enough *= 8


def fuse(view: View, legs: list[tuple[Integers, float]], k: int) -> list[Candidate]:
    """Each leg is its rows in order, and its weight."""
    copy_keys, received = view.catalog.messages("copy_key"), view.catalog.messages("received_at")
    by_copy: dict[int, Candidate] = {}
    total = sum(weight for rows, weight in legs if len(rows))
    for rows, weight in legs:
        columns = zip(rows.tolist(), copy_keys[rows].tolist(), received[rows].tolist(), strict=True)
        for rank, (row, copy_key, received_at) in enumerate(columns, 1):
            if copy_key not in by_copy:
                by_copy[copy_key] = Candidate(row, received_at)
            by_copy[copy_key].fused += weight / total * (k + 1) / (k + rank)
    return sorted(
        by_copy.values(), key=lambda candidate: (-candidate.fused, -candidate.received_at)
    )
