"""The stage of a search that puts the best candidates in their final order, which is learned."""

from dataclasses import replace

import numpy as np

from mailfathom.index.words import Part
from mailfathom.inference.engine import Engine
from mailfathom.inference.network import Network, load_network
from mailfathom.model.arrays import Floats
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.evidence import Evidence
from mailfathom.query.rank.fusion import Candidate, best_first, fuse
from mailfathom.query.rank.lexical import Postings
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.reranking import is_worth_reranking, reranked
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.signals import signals_of

HEAD = 40  # So many of the fused candidates are ordered again.
# Few of the training queries name a time or a sender, so these preferences are not learnt.
_PERIOD_BONUS, _NAME_BONUS = 4.5, 10.0
# As the best coverage of the query crosses this range, its words are taken for the writer's own.
_COVERAGE_RANGE = (0.7, 0.95)
_WEIGHT_OF_BM25 = 6.0
_LONG_MAIL = 600  # The vectors of a mail with more words than this cover only its start.
_MUCH_LONG_MAIL = 0.4
_COST_OF_GUESSING = 0.5


def order(
    fused: list[Candidate],
    retrieved: Retrieved,
    mails: MailLoader,
    reranker: Engine | None,
    ranking: Ranking,
) -> list[Candidate]:
    """Score each candidate by the log of its odds against there being no answer at all."""
    if not fused or not ranking.network:
        return [one._replace(score=float(np.log(one.score))) for one in fused]
    evidence = Evidence(retrieved, fused[:HEAD])
    if retrieved.meanings and _is_beyond_vectors(evidence):
        retrieved = retrieved.by_words_alone()
        by_words = fuse(retrieved)[:HEAD]
        evidence, copy_key = Evidence(retrieved, by_words), retrieved.snapshot.messages.copy_key
        taken = set(copy_key[evidence.rows].tolist())
        fused = [*by_words, *(one for one in fused if copy_key[one.row] not in taken)]
    head, tail = fused[: len(evidence.rows)], fused[len(evidence.rows) :]
    network = load_network(ranking.network)
    scores = np.maximum(
        _scores(evidence, network), _scores_as_translations(evidence, head, network)
    )
    scores += _preferences(evidence)
    head = best_first([one._replace(score=s) for one, s in zip(head, scores.tolist(), strict=True)])
    if reranker and ranking.rerank and is_worth_reranking(head, retrieved):
        head = reranked(head, retrieved, mails, reranker)
    # A fused score is at most 1, so the rest follows in the order that it has.
    return [*head, *(one._replace(score=head[-1].score + float(np.log(one.score))) for one in tail)]


def _preferences(evidence: Evidence) -> Floats:
    """Lower the mail that is not from the time, or the person, that the query names."""
    postings = evidence.query.postings
    # The name alone is not enough, or all of that person's mail would come first.
    is_from_named = postings.named(evidence.rows, Part.SENDER)
    bonus = _NAME_BONUS * is_from_named * postings.coverage(evidence.rows) ** 4
    if period := evidence.retrieved.understood.period:
        bonus += _PERIOD_BONUS * period.nearness(evidence.messages.received_at[evidence.rows])
    return np.asarray(bonus - bonus.max())


def _is_beyond_vectors(evidence: Evidence) -> bool:
    """Where long mail holds the query's words, the models would only favour short mail over it."""
    best = np.isin(evidence.rows, evidence.retrieved.legs[0].rows[:10])
    is_long = evidence.query.lengths[best].sum(axis=1) > _LONG_MAIL
    return _trust(evidence) > 0.5 and is_long.sum() >= _MUCH_LONG_MAIL * 10


def _trust(evidence: Evidence) -> float:
    coverage = evidence.query.postings.coverage(evidence.rows).max()
    return float(np.interp(coverage, _COVERAGE_RANGE, (0, 1)))


def _scores(evidence: Evidence, network: Network) -> Floats:
    """The network has learnt from a model's queries, each of which asks for one mail.

    People also ask about a whole topic, so where some mail holds the query's words, BM25 gets a
    say of its own.
    """
    signals = signals_of(evidence)
    bm25 = (signals["BM25F"] + signals["BM25F of long mail"]) / 2
    bm25 += 0.1 * signals["pairs"] + 0.2 * signals["loose pairs"]
    shortfall = 1 - bm25 / (np.max(bm25) or 1)
    return np.asarray(network.scores(signals) - _WEIGHT_OF_BM25 * _trust(evidence) * shortfall)


def _scores_as_translations(evidence: Evidence, head: list[Candidate], network: Network) -> Floats:
    """Judge mail in another language by the alternative that is in its language, as if typed.

    It can have no word of an English query, so the network would take it for a stray match.
    """
    retrieved, scores = evidence.retrieved, np.full(len(head), -np.inf)
    languages = retrieved.snapshot.words.languages
    if not (evidence.alternatives and retrieved.is_english and languages):
        return scores
    is_foreign = np.isin(evidence.rows, np.concatenate(list(languages.values())))
    for postings, leg in zip(retrieved.postings[1:], retrieved.legs[1:], strict=False):
        coverage = postings.coverage(evidence.rows)
        if coverage.any() and is_foreign[coverage.argmax()]:
            # A guessed word that no mail has says nothing against the mail that has the others.
            held = Postings(retrieved.snapshot, [postings.terms[term] for term in postings.used])
            alone = replace(retrieved, postings=[held], legs=[leg], meanings=None)
            as_query = _scores(Evidence(replace(alone, is_english=False), head), network)
            scores[is_foreign] = np.maximum(scores, as_query - _COST_OF_GUESSING)[is_foreign]
    return scores
