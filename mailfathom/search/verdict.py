"""Whether the matches are answers, and which are good enough to be sorted by date."""

from typing import Literal

from mailfathom.search.fusion import Candidate

Quality = Literal["strong", "weak", "none"]

ENOUGH_COVERAGE = 0.65
_JUDGED = 5
_ANSWERS, _DOES_NOT_ANSWER = 0, -7  # the reranker's logits
_NEARLY_AS_COVERING, _NEARLY_AS_NEAR = 0.85, 0.2


def quality(candidates: list[Candidate]) -> Quality:
    if not candidates:
        return "none"
    return "strong" if any(map(_is_answer, candidates[:_JUDGED])) else "weak"


def _is_answer(candidate: Candidate) -> bool:
    has_the_words = candidate.coverage >= ENOUGH_COVERAGE
    if candidate.answers is None:
        return has_the_words or candidate.nearness >= 1
    return candidate.answers > (_DOES_NOT_ANSWER if has_the_words else _ANSWERS)


def good_coverage(candidates: list[Candidate], has_vectors: bool) -> float | None:
    """How much of the query a good match holds; None if the matches are by meaning."""
    best = max((candidate.coverage for candidate in candidates), default=0)
    return (
        best * _NEARLY_AS_COVERING
        if best >= ENOUGH_COVERAGE or (best and not has_vectors)
        else None
    )


def good_by_meaning(candidates: list[Candidate]) -> list[Candidate]:
    least = max((candidate.nearness for candidate in candidates), default=0) - _NEARLY_AS_NEAR
    return [candidate for candidate in candidates if candidate.nearness >= least]
