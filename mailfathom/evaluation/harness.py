"""Runs labelled queries through the search that the server uses."""

import time
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from mailfathom.evaluation import metrics
from mailfathom.evaluation.queries import LabelledQuery
from mailfathom.inference.engines import load_engines
from mailfathom.model.errors import Refused
from mailfathom.model.ids import key_of
from mailfathom.model.progress import Progress, unwatched
from mailfathom.query.filter.selection import everything
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.search import SearchRequest, search
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.workspace import Library

MODES = {
    "lexical": Ranking(semantic=False, rerank=False),
    "semantic": Ranking(lexical=False, rerank=False),
    "hybrid": Ranking(),
}
_WORST = 10


class Labels:
    """Labels name Message-IDs, but search shows copies as one, so sets of copies are scored."""

    def __init__(self, library: Library, queries: list[LabelledQuery]) -> None:
        with library.view() as view:
            rows = np.flatnonzero(everything(view).messages)
            columns = [
                view.catalog.messages(name)[rows].tolist() for name in ("internet_key", "copy_key")
            ]
        self._copy_keys: dict[int, int] = dict(zip(*columns, strict=True))
        self.missing = sorted(
            {
                id_
                for q in queries
                for id_, grade in q.relevant.items()
                if grade > 0 and self.item(id_) is None
            }
        )
        graded = [(query.query, self._grades(query)) for query in queries]
        self.queries = [(text, grades) for text, grades in graded if grades]
        self.skipped = [text for text, grades in graded if not grades]
        if not self.queries:
            raise Refused("No query has a relevant mail in the index. Is this the right --home?")

    def item(self, message_id: str) -> int | None:
        return self._copy_keys.get(key_of(message_id.strip().strip("<>")))

    def _grades(self, query: LabelledQuery) -> dict[int, float]:
        in_order = sorted(query.relevant.items(), key=lambda label: label[1])
        return {
            item: grade
            for id_, grade in in_order
            if grade > 0 and (item := self.item(id_)) is not None
        }


@dataclass
class Outcome:
    scores: dict[str, float]
    milliseconds: float
    quality: str


def run(
    library: Library,
    labels: Labels,
    ranking: Ranking,
    title: str = "",
    progress: Progress = unwatched,
) -> list[Outcome]:
    engines, outcomes = load_engines(library), []
    with progress(title, len(labels.queries)) as advance:
        for text, grades in labels.queries:
            request = SearchRequest.model_validate(
                {
                    "queryText": text,
                    "resultLimit": metrics.CUTOFF,
                    "scope": "all",
                    "includeJunkMail": True,
                }
            )
            started = time.perf_counter()
            with library.view() as view:
                results = search(view, request, engines, ranking)
                seconds = time.perf_counter() - started
                copy_keys = view.catalog.messages("copy_key")
            mails = [match.shown.mail for match in results.matches]
            ranked = [labels.item(mail.internet_id) or int(copy_keys[mail.row]) for mail in mails]
            outcomes.append(Outcome(metrics.score(ranked, grades), 1000 * seconds, results.quality))
            advance(1)
    return outcomes


def evaluate(
    library: Library, queries: list[LabelledQuery], progress: Progress = unwatched
) -> dict[str, Any]:
    labels, engines = Labels(library, queries), load_engines(library)
    with library.view() as view:
        coverage = semantic_coverage(view, everything(view).messages) if engines.embedder else 0
    notices = list(engines.notices)
    if engines.state != "inactive" and coverage < 1:
        notices.append(
            f"Only {coverage:.0%} of the mail has vectors. Run `mailfathom index` to embed"
            " the rest."
        )
    runs = {
        mode: run(library, labels, MODES[mode], f"Evaluating {mode}", progress)
        for mode in (MODES if coverage else ["lexical"])
    }
    main = list(runs.values())[-1]
    worst = sorted(range(len(main)), key=lambda i: main[i].scores["ndcg"])[:_WORST]
    return {
        "queryCount": len(labels.queries),
        "modes": {mode: _summary(outcomes) for mode, outcomes in runs.items()},
        "comparisons": [
            {"mode": b, "against": a, **_difference(runs[b], runs[a])}
            for a, b in combinations(runs, 2)
        ],
        "worstQueries": [
            {
                "query": labels.queries[i][0],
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
