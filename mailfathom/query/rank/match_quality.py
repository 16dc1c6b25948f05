"""Whether the matches are answers, and which are good enough to be sorted by date."""

from typing import Literal

from mailfathom.query.rank.fusion import Candidate

Quality = Literal["strong", "weak", "none"]

_ENOUGH_COVERAGE, _ENOUGH_WITHOUT_STEMMING = 0.7, 0.55
_JUDGED = 5
_SURELY_ANSWERS, _ANSWERS, _DOES_NOT_ANSWER = 3, 0, -5  # the reranker's logits
_NEARLY_AS_COVERING, _NEARLY_AS_NEAR = 0.85, 0.2


def quality(candidates: list[Candidate], is_english: bool, was_respelt: bool) -> Quality:
    if not candidates:
        return "none"
    enough = _ENOUGH_COVERAGE if is_english else _ENOUGH_WITHOUT_STEMMING
    was_reranked = candidates[0].answers is not None

    def is_answer(candidate: Candidate) -> bool:
        has_the_words = candidate.coverage >= enough
        if candidate.answers is None:
            return has_the_words or (not was_reranked and candidate.nearness >= 1)
        # The reranker is easily pleased by a mail that lacks just the rare name that was asked
        # for. And words that were guessed count for less than words that were typed.
        if not has_the_words:
            return candidate.answers > _SURELY_ANSWERS
        return candidate.answers > (_ANSWERS if was_respelt else _DOES_NOT_ANSWER)

    return "strong" if any(map(is_answer, candidates[:_JUDGED])) else "weak"


def good_coverage(candidates: list[Candidate], has_vectors: bool) -> float | None:
    """How much of the query a good match holds; None if the matches are by meaning."""
    best = max((candidate.coverage for candidate in candidates), default=0)
    return (
        best * _NEARLY_AS_COVERING
        if best >= _ENOUGH_COVERAGE or (best and not has_vectors)
        else None
    )


def good_by_meaning(candidates: list[Candidate]) -> list[Candidate]:
    least = max((candidate.nearness for candidate in candidates), default=0) - _NEARLY_AS_NEAR
    return [candidate for candidate in candidates if candidate.nearness >= least]
