"""Answers a query that has operators or a date, but no words, with the newest mail that passes."""

import numpy as np

from mailfathom.query.located import MailLoader
from mailfathom.query.rank.matches import Found, count_copies, opening_of
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.shortlist import Shortlister
from mailfathom.query.rank.understanding import Understood


def newest(mails: MailLoader, understood: Understood, request: SearchRequest) -> list[Found]:
    snapshot, query = mails.snapshot, understood.query
    allowed = query.restrict(mails.selection.messages, snapshot.words)
    rows = np.flatnonzero(allowed)
    moments = snapshot.messages.received_at[rows]
    scores = moments / (moments.max(initial=0) + 1)
    if understood.period:
        scores = (scores + 2 * understood.period.nearness(moments)) / 3
    best = Shortlister(snapshot, query, request.group_by_thread).best(rows, scores)[: request.limit]
    return [
        Found(located, score, opening_of(located.mail), [], copies)
        for located, score, copies in zip(
            mails.load(best.tolist()),
            scores[np.searchsorted(rows, best)].tolist(),
            count_copies(snapshot, best, allowed),
            strict=True,
        )
    ]
