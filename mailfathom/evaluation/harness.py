"""Runs labelled queries through the search that the server uses."""

import time
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from mailfathom.api.mailbox import Mailbox, Ranking
from mailfathom.evaluation import metrics
from mailfathom.evaluation.queries import LabelledQuery
from mailfathom.model.errors import Refused
from mailfathom.model.progress import Progress, unwatched

MODES = {
    "lexical": Ranking(semantic=False),
    "semantic": Ranking(lexical=False, network=None),
    "hybrid": Ranking(),
}
_WITH_ALTERNATIVES = " with alternatives"
_WORST = 10


class Labels:
    """Labels name Message-IDs, but search shows copies as one, so sets of copies are scored."""

    def __init__(self, mailbox: Mailbox, queries: list[LabelledQuery]) -> None:
        self._mailbox = mailbox
        named = {id_ for query in queries for id_, grade in query.relevant.items() if grade > 0}
        self._groups = mailbox.copy_groups(list(named))
        self.missing = sorted(named - self._groups.keys())
        graded = [(query, self._grades(query)) for query in queries]
        self.queries = [(query, grades) for query, grades in graded if grades]
        self.skipped = [query.query for query, grades in graded if not grades]
        if not self.queries:
            raise Refused("No query has a relevant mail in the index. Is this the right --home?")

    def _grades(self, query: LabelledQuery) -> dict[int, float]:
        """Return the highest grade that the query gives to a mail of each set of copies."""
        in_order = sorted(query.relevant.items(), key=lambda label: label[1])
        return {
            self._groups[id_]: grade for id_, grade in in_order if grade > 0 and id_ in self._groups
        }

    def scores(self, rankings: list[list[str]]) -> list[dict[str, float]]:
        """Score one list of Message-IDs for each of the queries."""
        groups = self._mailbox.copy_groups([id_ for ranking in rankings for id_ in ranking])
        return [
            metrics.score([groups.get(id_, 0) for id_ in ranking], grades)
            for ranking, (_, grades) in zip(rankings, self.queries, strict=True)
        ]


@dataclass
class Outcome:
    scores: dict[str, float]
    milliseconds: float
    quality: str


def run(
    mailbox: Mailbox,
    labels: Labels,
    ranking: Ranking,
    title: str = "",
    progress: Progress = unwatched,
    with_alternatives: bool = False,
) -> list[Outcome]:
    usual, mailbox.ranking = mailbox.ranking, ranking
    mailbox.warm_up()
    rankings, times, qualities = [], [], []
    try:
        with progress(title, len(labels.queries)) as advance:
            for query, _ in labels.queries:
                started = time.perf_counter()
                result = mailbox.search(
                    query.query,
                    alternatives=query.alternatives if with_alternatives else [],
                    limit=metrics.CUTOFF,
                    scope="all",
                    include_junk_mail=True,
                )
                times.append(1000 * (time.perf_counter() - started))
                rankings.append([match.summary.internet_message_id for match in result.matches])
                qualities.append(result.match_quality)
                advance(1)
    finally:
        mailbox.ranking = usual
    return list(map(Outcome, labels.scores(rankings), times, qualities))


def evaluate(
    mailbox: Mailbox, queries: list[LabelledQuery], progress: Progress = unwatched
) -> dict[str, Any]:
    labels = Labels(mailbox, queries)
    probe = mailbox.search(labels.queries[0][0].query, limit=1)
    coverage, notices = probe.semantic_coverage, []
    if probe.semantic_search == "degraded":
        coverage, notices = 0, probe.notices
    elif probe.semantic_search == "available" and coverage < 1:
        notices = [
            f"Only {coverage:.0%} of the mail has vectors."
            " Run `mailfathom index` to embed the rest."
        ]
    runs = {
        mode: run(mailbox, labels, MODES[mode], f"Evaluating {mode}", progress)
        for mode in (MODES if coverage else ["lexical"])
    }
    main = list(runs.values())[-1]
    pairs = list(combinations(runs, 2))
    if any(query.alternatives for query, _ in labels.queries):
        for mode in [mode for mode in runs if mode != "semantic"]:
            name = mode + _WITH_ALTERNATIVES
            runs[name] = run(mailbox, labels, MODES[mode], f"Evaluating {name}", progress, True)
            pairs.append((mode, name))
    worst = sorted(range(len(main)), key=lambda i: main[i].scores["ndcg"])[:_WORST]
    return {
        "queryCount": len(labels.queries),
        "modes": {mode: _summary(outcomes) for mode, outcomes in runs.items()},
        "comparisons": [
            {"mode": b, "against": a, **_difference(runs[b], runs[a])} for a, b in pairs
        ],
        "worstQueries": [
            {
                "query": labels.queries[i][0].query,
                "ndcg": {mode: outcomes[i].scores["ndcg"] for mode, outcomes in runs.items()},
            }
            for i in worst
            if main[i].scores["ndcg"] < 1
        ],
        "labelsNotInIndex": labels.missing,
        "skippedQueries": labels.skipped,
        "notices": notices,
    }


def _summary(outcomes: list[Outcome]) -> dict[str, Any]:
    p50, p95 = np.percentile([outcome.milliseconds for outcome in outcomes], [50, 95]).tolist()
    return {
        **{
            name: metrics.bootstrap([o.scores[name] for o in outcomes])._asdict()
            for name in metrics.NAMES
        },
        "latencyMs": {"p50": p50, "p95": p95},
        "strongShare": sum(outcome.quality == "strong" for outcome in outcomes) / len(outcomes),
    }


def _difference(these: list[Outcome], those: list[Outcome]) -> dict[str, Any]:
    pairs = list(zip(these, those, strict=True))
    return {
        name: metrics.bootstrap([a.scores[name] - b.scores[name] for a, b in pairs])._asdict()
        for name in metrics.NAMES
    }
