"""The stage of a search that sorts, groups and cuts the candidates as the request asks."""

import numpy as np

from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.match_quality import ENOUGH_COVERAGE
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.shortlist import first_of_each
from mailfathom.query.rank.signals import closeness

_NEARLY_AS_COVERING, _NEARLY_AS_CLOSE = 0.85, 0.2


def arrange(
    ordered: list[Candidate], retrieved: Retrieved, request: SearchRequest
) -> list[Candidate]:
    if request.sort == "newest":
        ordered = _good_ones_by_date(ordered, retrieved)
    if request.group_by_thread:  # Each leg may have chosen another mail of a thread.
        firsts = set(first_of_each(rows_of(ordered), retrieved.snapshot.messages.thread).tolist())
        ordered = [candidate for candidate in ordered if candidate.row in firsts]
    return ordered[: request.limit]


def _good_ones_by_date(ordered: list[Candidate], retrieved: Retrieved) -> list[Candidate]:
    rows = rows_of(ordered)
    coverage = retrieved.by_words.postings.coverage(rows).max(initial=0)
    if coverage >= ENOUGH_COVERAGE or (coverage and not retrieved.by_meaning):
        return _newest_covering(coverage * _NEARLY_AS_COVERING, ordered, retrieved)
    close = closeness(retrieved, rows)
    is_good = close >= close.max(initial=-np.inf) - _NEARLY_AS_CLOSE
    good = [candidate for candidate, keep in zip(ordered, is_good, strict=True) if keep]
    return sorted(good, key=lambda candidate: -candidate.received_at)


def _newest_covering(
    least: float, ordered: list[Candidate], retrieved: Retrieved
) -> list[Candidate]:
    """Return the newest mail that holds this share of the query, however low its score is."""
    messages, postings = retrieved.snapshot.messages, retrieved.by_words.postings
    rows = np.flatnonzero(
        retrieved.by_words.allowed & messages.mask(np.concatenate(postings.holders))
    )
    rows = rows[postings.coverage(rows) >= least]
    newest = retrieved.shortlister.best(rows, messages.received_at[rows].astype(np.float64))
    scored = {candidate.row: candidate for candidate in ordered}
    return [
        scored.get(row) or Candidate(row, int(messages.received_at[row]), 0)
        for row in newest.tolist()
    ]
