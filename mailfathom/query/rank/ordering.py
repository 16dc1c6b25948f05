"""The stage of a search that puts the best few in their final order, by scores and not by ranks."""

import numpy as np

from mailfathom.inference.engine import Engine
from mailfathom.mail.passages import gist
from mailfathom.model.stored import StoredMail
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.fusion import Candidate, best_first, rows_of
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.signals import SIGNALS
from mailfathom.query.snippets import Highlighter

_LEAD, _WINDOW = 150, 270  # The reranker reads so many characters of a mail's start and middle.
_FULL_COVERAGE = 0.9
_STEP = 0.001  # One tier of candidates is lifted at least this far above the next.


def order(
    fused: list[Candidate], retrieved: Retrieved, mails: MailLoader, reranker: Engine | None
) -> list[Candidate]:
    """Return the candidates in the order of their scores, of which the best is 1."""
    ranking = retrieved.ranking
    head, tail = fused[: ranking.final_depth], fused[ranking.final_depth :]
    scores = np.sum([signal(retrieved, rows_of(head)) for signal in SIGNALS], axis=0).tolist()
    head = best_first([one._replace(score=score) for one, score in zip(head, scores, strict=True)])
    reranked = []
    if reranker and ranking.rerank and retrieved.by_meaning and retrieved.is_english:
        reranked = _reranked(head, retrieved, mails, reranker)
    return _on_one_scale([reranked, head[len(reranked) :], tail])


def _reranked(
    head: list[Candidate], retrieved: Retrieved, mails: MailLoader, reranker: Engine
) -> list[Candidate]:
    """Score again those that are near enough to the first for the reranker to put them above it."""
    ranking = retrieved.ranking
    weight = float(np.interp(retrieved.trust, (0, 1), ranking.rerank_weights))
    reach = ranking.rerank_reach * weight
    doubtful = [one for one in head[: ranking.rerank_depth] if one.score >= head[0].score - reach]
    rows = rows_of(doubtful)
    # A clear winner is still read if only the reranker can tell whether it is an answer.
    if len(rows) < 2 and all(retrieved.by_words.postings.coverage(rows) >= _FULL_COVERAGE):
        return []
    texts = [
        _reranker_text(found.mail, retrieved.highlighter) for found in mails.load(rows.tolist())
    ]
    logits = reranker.run([(retrieved.query.text, text) for text in texts]).ravel().tolist()
    return best_first(
        [
            one._replace(score=one.score + weight * logit, reranker_logit=logit)
            for one, logit in zip(doubtful, logits, strict=True)
        ]
    )


def _on_one_scale(tiers: list[list[Candidate]]) -> list[Candidate]:
    """Join tiers that were scored in different ways, lifting each above all that follow it."""
    lifts: list[float] = []
    floor = 0.0
    for tier in reversed(tiers):
        lifts.insert(0, max(0.0, floor + _STEP - tier[-1].score) if tier else 0.0)
        floor = tier[0].score + lifts[0] if tier else floor
    return [
        Candidate(one.row, one.received_at, (one.score + lift) / floor, one.reranker_logit)
        for tier, lift in zip(tiers, lifts, strict=True)
        for one in tier
    ]


def _reranker_text(mail: StoredMail, highlighter: Highlighter) -> str:
    """Return the subject, the sender, the first words, and the stretch with most of the query."""
    text = mail.body.without_boilerplate().text
    run = highlighter.densest(highlighter.hits(text), _WINDOW * 3 // 4)
    start = (run[0].start + run[-1].end - _WINDOW) // 2 if run else 0
    if start <= _LEAD * 1.2:
        body = gist(text[: 3 * (_LEAD + _WINDOW)])[: _LEAD + _WINDOW]
    else:
        lead = gist(text[: 3 * _LEAD])[:_LEAD].rpartition(" ")[0]
        body = f"{lead} … {gist(text[start : start + 2 * _WINDOW]).partition(' ')[2][:_WINDOW]}"
    sender = mail.sender.name or mail.sender.address.partition("@")[0].replace(".", " ")
    return f"{mail.subject[:120]} (from {sender[:60]}) {body}"
