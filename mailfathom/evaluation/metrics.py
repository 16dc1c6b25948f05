"""Ranking metrics as trec_eval defines them, and their uncertainty."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

CUTOFF = 10
NAMES = {"mrr": "MRR@10", "ndcg": "nDCG@10", "recall": "recall@10"}
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def score(ranked: Sequence[int], grades: Mapping[int, float]) -> dict[str, float]:
    """`grades` holds only relevant items. An item that is ranked twice counts once."""
    top = list(ranked[:CUTOFF])
    gains = [grades.get(item, 0) if item not in top[:i] else 0 for i, item in enumerate(top)]
    return {
        "mrr": next((1 / rank for rank, gain in enumerate(gains, 1) if gain), 0),
        "ndcg": _discounted(gains) / _discounted(sorted(grades.values(), reverse=True)[:CUTOFF]),
        "recall": sum(map(bool, gains)) / len(grades),
    }


def _discounted(gains: Sequence[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def bootstrap(values: Sequence[float]) -> Estimate:
    """Seeded, so that a report repeats. Of differences between two runs, it is a paired test."""
    random = np.random.default_rng(0)
    sample = np.asarray(values, float)
    means = [random.choice(sample, len(sample)).mean() for _ in range(_RESAMPLES)]
    return Estimate(float(sample.mean()), *np.percentile(means, [2.5, 97.5]).tolist())
