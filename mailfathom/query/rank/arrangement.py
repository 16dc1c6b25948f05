"""The stage of a search that sorts, groups and cuts the candidates as the request asks."""

import numpy as np

from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.shortlist import first_of_each

_ENOUGH_COVERAGE, _NEARLY_AS_COVERING = 0.7, 0.85
_NEARLY_AS_LIKELY = 2.0  # This is a difference between scores of the learned order.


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
    coverage = retrieved.postings[0].coverage(rows_of(ordered)).max(initial=0)
    has_only_words = not (retrieved.meanings or retrieved.understood.alternatives)
    if coverage >= _ENOUGH_COVERAGE or (coverage and has_only_words):
        return _newest_covering(coverage * _NEARLY_AS_COVERING, ordered, retrieved)
    good = [one for one in ordered if one.score >= ordered[0].score - _NEARLY_AS_LIKELY]
    return sorted(good, key=lambda candidate: -candidate.received_at)


def _newest_covering(
    least: float, ordered: list[Candidate], retrieved: Retrieved
) -> list[Candidate]:
    """Return the newest mail that holds this share of the query, however low its score is."""
    messages, postings = retrieved.snapshot.messages, retrieved.postings[0]
    rows = np.flatnonzero(retrieved.allowed & messages.mask(np.concatenate(postings.holders)))
    rows = rows[postings.coverage(rows) >= least]
    newest = retrieved.shortlister.best(rows, messages.received_at[rows].astype(np.float64))
    scored = {candidate.row: candidate for candidate in ordered}
    return [
        scored.get(row) or Candidate(row, int(messages.received_at[row]), ordered[-1].score)
        for row in newest.tolist()
    ]
