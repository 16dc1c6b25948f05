"""The stage of a search that judges whether its matches are answers."""

from typing import Literal

from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.signals import closeness
from mailfathom.query.rank.understanding import Understood

MatchQuality = Literal["strong", "weak", "none"]

ENOUGH_COVERAGE, _ENOUGH_WITHOUT_STEMMING = 0.7, 0.55
_JUDGED = 5
_SURELY_ANSWERS, _ANSWERS, _DOES_NOT_ANSWER = 3, 0, -5  # These are logits of the reranker.


def judge(ordered: list[Candidate], retrieved: Retrieved, understood: Understood) -> MatchQuality:
    if not ordered:
        return "none"
    if understood.has_ignored_operators:
        return "weak"
    best, was_reranked = ordered[:_JUDGED], ordered[0].reranker_logit is not None
    enough = ENOUGH_COVERAGE if retrieved.is_english else _ENOUGH_WITHOUT_STEMMING

    def is_answer(candidate: Candidate, coverage: float, close: float) -> bool:
        has_the_words, logit = coverage >= enough, candidate.reranker_logit
        if logit is None:
            return has_the_words or (not was_reranked and close >= 1)
        # The reranker is easily pleased by a mail that lacks just the rare name that was asked for.
        if not has_the_words:
            return logit > _SURELY_ANSWERS
        # Words that were guessed count for less than words that were typed.
        return logit > (_ANSWERS if understood.was_respelt else _DOES_NOT_ANSWER)

    rows = rows_of(best)
    coverages = retrieved.by_words.postings.coverage(rows)
    return "strong" if any(map(is_answer, best, coverages, closeness(retrieved, rows))) else "weak"
