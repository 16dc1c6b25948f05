"""Answers a query that has operators or a date, but no words, with the newest mail that passes."""

from collections import Counter

import numpy as np

from mailfathom.query.located import MailLoader
from mailfathom.query.rank.matches import Found, opening_of
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.shortlist import Shortlister
from mailfathom.query.rank.understanding import Understood


def newest(mails: MailLoader, understood: Understood, request: SearchRequest) -> list[Found]:
    snapshot, query = mails.snapshot, understood.query
    rows = np.flatnonzero(query.restrict(mails.selection.messages, snapshot.words))
    moments = snapshot.messages.received_at[rows]
    scores = moments / (moments.max(initial=0) + 1)
    if understood.period:
        scores = (scores + 2 * understood.period.nearness(moments)) / 3
    best = Shortlister(snapshot, query, request.group_by_thread).best(rows, scores)[: request.limit]
    copy_key = snapshot.messages.copy_key
    copies = Counter(copy_key[rows][np.isin(copy_key[rows], copy_key[best])].tolist())
    return [
        Found(located, float(score), opening_of(located.mail), [], copies[copy_key[row]])
        for row, located, score in zip(
            best, mails.load(best.tolist()), scores[np.searchsorted(rows, best)], strict=True
        )
    ]
