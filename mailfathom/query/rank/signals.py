"""The signals from which the learned order is computed. A function with `@signal` adds one.

A signal has a value for each candidate, or one for the whole search. It takes effect when
`python -m eval.train` has been run. The network also sees how far each value is from the highest.
"""

from collections.abc import Callable, Iterable

import numpy as np

from mailfathom.index.words import MessageColumn
from mailfathom.model.arrays import Floats, Integers
from mailfathom.model.message import Trait
from mailfathom.query.rank.evidence import Evidence
from mailfathom.query.rank.hits import Hits

SUBJECT, SENDER, RECIPIENTS, OWN, QUOTED, FILE_NAMES, LEAD = MessageColumn
SAID = (SUBJECT, SENDER, OWN, FILE_NAMES)  # The sender of a mail is behind these.
TEXT = (SUBJECT, OWN, QUOTED)
ANYWHERE = (SUBJECT, SENDER, RECIPIENTS, OWN, QUOTED, FILE_NAMES)

Values = dict[str, Floats | float]
Signal = Callable[[Evidence], Values]

SIGNALS: list[Signal] = []


def signal(function: Signal) -> Signal:
    SIGNALS.append(function)
    return function


def signals_of(evidence: Evidence) -> Values:
    return {name: value for one in SIGNALS for name, value in one(evidence).items()}


@signal
def the_search(evidence: Evidence) -> Values:
    retrieved, postings = evidence.retrieved, evidence.query.postings
    return {
        "has vectors": bool(retrieved.meanings),
        "has alternatives": bool(evidence.alternatives),
        "is English": retrieved.is_english,
        "terms": np.log1p(postings.essential.sum()),
        "information": np.log1p(postings.idf @ postings.essential),
        "share in the mailbox": postings.shares[postings.used].sum(),
        "fused": evidence.fused,
        "rank by words": _reciprocal_ranks(retrieved.legs[0].rows, evidence.rows),
    }


@signal
def coverage(evidence: Evidence) -> Values:
    """Tell a sender's own words from quoted ones. In a thread, every reply has the words."""
    hits = evidence.query
    postings, holds = hits.postings, hits.holds(*ANYWHERE)
    optional = postings.idf * ~postings.essential
    # A word that all candidates have says nothing about which of them is meant.
    telling = postings.shares * (1.05 - hits.holds(*SAID).mean(axis=0))
    return {
        **{f"in {column.name.lower()}": hits.coverage(column) for column in MessageColumn},
        "said": hits.coverage(*SAID),
        "in own or sender": hits.coverage(OWN, SENDER),
        "anywhere": hits.coverage(*ANYWHERE),
        "telling words said": hits.holds(*SAID) @ telling / (telling.sum() or 1),
        "terms anywhere": holds @ postings.essential / max(postings.essential.sum(), 1),
        "largest share missing": ((1 - holds) * postings.shares).max(axis=1),
        "optional words": holds @ optional / (optional.sum() or 1),
        "named person": postings.named(evidence.rows).astype(np.float64),
    }


@signal
def frequency(evidence: Evidence) -> Values:
    hits = evidence.query
    return {
        "BM25": hits.bm25(*ANYWHERE),
        "BM25 of what was said": hits.bm25(*SAID, LEAD),
        "BM25 of own": hits.bm25(OWN),
        "BM25F": hits.bm25f((2.5, 2, 0.5, 0.8, 0.8, 1, 1.8), typical_length=400),
        "BM25F of long mail": hits.bm25f((2.5, 2, 0.5, 0.8, 0.8, 1, 1.8), typical_length=2000),
        "density in subject": hits.density(SUBJECT),
        "density in own": np.sqrt(hits.density(OWN)),
        "early in own": hits.earliness(OWN),
    }


@signal
def proximity(evidence: Evidence) -> Values:
    hits = evidence.query
    return {
        "in 10 own words": hits.best_window(10, OWN),
        "in 50 own words": hits.best_window(50, OWN),
        "in 30 words": hits.best_window(30, *TEXT),
        "pairs in own": hits.pairs(0, OWN),
        "pairs in subject": hits.pairs(1, SUBJECT),
        "pairs": hits.pairs(0, *ANYWHERE),
        "loose pairs": hits.pairs(4, *TEXT),
    }


@signal
def the_mail(evidence: Evidence) -> Values:
    lengths, traits = np.log1p(evidence.query.lengths), evidence.messages.traits[evidence.rows]
    kinds = (Trait.REPLY, Trait.FORWARD)
    return {
        **{f"length of {one.name.lower()}": lengths[:, one] for one in (SUBJECT, OWN, QUOTED)},
        "length": np.log1p(evidence.query.lengths.sum(axis=1)),
        # A quotation in a mail that names no parent is often the only copy of those words.
        "names its parent": (evidence.messages.parent_key[evidence.rows] != 0).astype(np.float64),
        **{f"is {kind.name.lower()}": np.minimum(traits & kind, 1.0) for kind in kinds},
    }


@signal
def place_in_the_thread(evidence: Evidence) -> Values:
    """Tell the mail that first said something from the replies that repeat or quote it."""
    hits, follows = evidence.query, evidence.follows
    own, shares = hits.holds(OWN), hits.postings.shares
    said_before = follows.T @ own > 0
    quoted_later = follows @ hits.holds(QUOTED) > 0
    return {
        "first seen here": (hits.holds(*TEXT) * ~(follows.T @ hits.holds(*TEXT) > 0)) @ shares,
        "first said here": (own * ~said_before) @ shares,
        "quoted later": (own * quoted_later) @ shares,
        "earlier candidates": np.log1p(follows.sum(axis=0)),
        "later candidates": np.log1p(follows.sum(axis=1)),
        "said elsewhere in the thread": ((follows | follows.T) * hits.coverage(*SAID)).max(axis=1),
    }


@signal
def meaning(evidence: Evidence) -> Values:
    first, best, best_own, mutual, _ = evidence.closeness
    others, related = 1 - np.eye(len(mutual)), evidence.follows | evidence.follows.T
    return {
        "close first": first[0],
        "close best": best[0],
        "close best own": best_own[0],
        "closer elsewhere in the thread": (related * (best_own[0] - best_own[0][:, None])).max(1),
        "mean closeness": best[0].mean(),
        "like the other candidates": mutual.mean(axis=1),
        "like the best candidates": (mutual * others) @ evidence.fused / evidence.fused.sum(),
    }


@signal
def words_of_alternatives(evidence: Evidence) -> Values:
    measures: dict[str, Callable[[Hits], Floats]] = {
        "said": lambda hits: hits.coverage(*SAID),
        "anywhere": lambda hits: hits.coverage(*ANYWHERE),
        "BM25 of what was said": lambda hits: hits.bm25(*SAID, LEAD),
        "BM25 of own": lambda hits: hits.bm25(OWN),
        "in 30 own words": lambda hits: hits.best_window(30, OWN),
        "pairs": lambda hits: hits.pairs(1, SUBJECT, OWN),
    }
    values: Values = {}
    for name, measure in measures.items():
        values |= _summary(name, map(measure, evidence.alternatives))
    return values


@signal
def support_for_alternatives(evidence: Evidence) -> Values:
    """Good alternatives find some of the same mail as the query, and bad ones find other mail."""
    if not evidence.alternatives:
        return {"alternatives find the same": 0, "best by the query fits alternatives": 0}
    own = evidence.query.bm25(*ANYWHERE)
    others = np.mean([hits.bm25(*ANYWHERE) for hits in evidence.alternatives], axis=0)
    return {
        "alternatives find the same": own[others.argmax()] / (own.max() or 1),
        "best by the query fits alternatives": others[own.argmax()] / (others.max() or 1),
    }


@signal
def meaning_of_alternatives(evidence: Evidence) -> Values:
    """Alternatives that have little to do with the query are less to be trusted."""
    first, best, best_own, _, agreement = evidence.closeness
    words = {phrase for term in evidence.query.postings.terms for phrase in term.spellings}
    shared = [
        hits.postings.shares @ [not words.isdisjoint(t.spellings) for t in hits.postings.terms]
        for hits in evidence.alternatives
    ]
    return {
        "blend close first": first[-1],
        "blend close best": best[-1],
        "blend close best own": best_own[-1],
        "alternatives agree": agreement,
        "alternatives share words": float(np.mean(shared or [0])),
        **_summary("close best own", best_own[1:-1]),
    }


def _reciprocal_ranks(ranking: Integers, rows: Integers) -> Floats:
    ranks = {row: rank for rank, row in enumerate(ranking.tolist())}
    return np.array([3 / (3 + ranks[row]) if row in ranks else 0 for row in rows.tolist()])


def _summary(name: str, of_alternatives: Iterable[Floats]) -> Values:
    values = np.array(list(of_alternatives) or [np.zeros(1)])
    return {
        f"alternatives, mean: {name}": values.mean(axis=0),
        f"alternatives, most: {name}": values.max(axis=0),
    }
