"""The numbers that ranking depends on. docs/evaluation.md shows what each stage is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ranking:
    """The harness switches stages off by replacing fields. Searches use the defaults."""

    lexical: bool = True
    semantic: bool = True
    rerank: bool = True
    # subject, sender, recipients, own text, quoted text, file names
    field_weights: tuple[float, ...] = (3, 2, 0.5, 1, 0.7, 1)
    near_bonus: float = 0.3
    name_bonus: float = 1.0
    best_passage_share: float = 0.5
    rrf_k: int = 10
    # The lexical leg's weight against the semantic leg's 1, at low and at high coverage.
    lexical_weights: tuple[float, float] = (0.1, 2.5)
    coverage_range: tuple[float, float] = (0.45, 0.75)
