"""The numbers that ranking depends on. docs/evaluation.md shows what each stage is worth."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Ranking:
    """The harness switches stages off by replacing fields. Searches use the defaults."""

    lexical: bool = True
    # subject, sender, recipients, own text, quoted text, file names, lead
    field_weights: tuple[float, ...] = (2.5, 2, 0.5, 0.8, 0.8, 1, 1.8)
    near_bonuses: tuple[tuple[int, float], ...] = ((0, 0.3), (7, 0.5))  # for each gap, in words
    part_bonus: float = 0.5  # for "gas-fired" as a whole, or a part of an id
    name_bonus: float = 0.4  # for "from karen" in the sender

    semantic: bool = True
    best_passage_share: float = 0.5

    # Trust in the query's words rises from 0 to 1 as the best coverage crosses this range.
    coverage_range: tuple[float, float] = (0.6, 0.8)
    # The lexical leg's weight at no trust and at full trust, against the semantic leg's 1.
    lexical_weights: tuple[float, float] = (0.01, 6)
    rrf_k: int = 5

    # The final order of the best few: trust * BM25 as a share of the best + these.
    final_depth: int = 20
    cosine_weight: float = 0.12  # for the way from unrelated to close, which differs by model
    name_bonus_against_models: float = 1.0
    rerank: bool = True
    rerank_weights: tuple[float, float] = (0.002, 0.09)  # at no trust and at full trust
    rerank_depth: int = 10
    rerank_reach: float = 3.5  # how far the reranker's scores for good candidates tend to differ

    def for_other_languages(self) -> "Ranking":
        """Without stemming, a good match holds less of a query.

        And the multilingual model does not improve on words that match, so it decides only
        where they do not.
        """
        return replace(self, coverage_range=(0.25, 0.45), cosine_weight=0.001)
