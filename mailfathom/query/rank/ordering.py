"""The final order of the best few, by their scores rather than their ranks."""

import numpy as np

from mailfathom.index.messages import StoredMail
from mailfathom.inference.engine import Engine
from mailfathom.mail.passages import gist
from mailfathom.query.rank.fusion import Candidate
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.snippets import Highlighter

_LEAD, _WINDOW = 150, 270  # characters of a mail that the reranker reads


def by_scores(
    candidates: list[Candidate], trust: float | None, ranking: Ranking
) -> list[Candidate]:
    """`trust` is None where the models have no say."""
    # The models do not know whose mail was asked for, so against them the name counts for more.
    words, name = (
        (1, ranking.name_bonus) if trust is None else (trust, ranking.name_bonus_against_models)
    )
    head = candidates[: ranking.final_depth]
    for candidate in head:
        by_words = candidate.bm25 * (1 + name * candidate.is_named)
        candidate.blend = words * by_words + ranking.cosine_weight * candidate.nearness
    return _best_first(head) + candidates[len(head) :]


def in_doubt(candidates: list[Candidate], trust: float, ranking: Ranking) -> list[Candidate]:
    """Those near enough to the first that the reranker could put them above it."""
    reach = ranking.rerank_reach * _weight(trust, ranking)
    head = candidates[: min(ranking.rerank_depth, ranking.final_depth)]
    return [candidate for candidate in head if candidate.blend >= head[0].blend - reach]


def rerank(
    engine: Engine,
    query: str,
    texts: list[str],
    doubtful: list[Candidate],
    trust: float,
    ranking: Ranking,
) -> list[Candidate]:
    scores = engine.run([(query, text) for text in texts]).ravel().tolist()
    for candidate, score in zip(doubtful, scores, strict=True):
        candidate.answers = score
        candidate.blend += _weight(trust, ranking) * score
    return _best_first(doubtful)


def reranker_text(mail: StoredMail, highlighter: Highlighter) -> str:
    """The subject, the sender, the first words, and the stretch with most of the query."""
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


def _weight(trust: float, ranking: Ranking) -> float:
    return float(np.interp(trust, (0, 1), ranking.rerank_weights))


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.blend, -candidate.received_at))
