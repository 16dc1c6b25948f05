"""The public sets of labelled queries."""

import json
from typing import NamedTuple

from mailfathom.evaluation.queries import read_queries


class QuerySet(NamedTuple):
    corpus: str
    metric: str
    is_model_labelled: bool  # The others are for non-commercial use, so nothing is trained on them.


SETS = {
    "known-item": QuerySet("enron-inboxes", "mrr", False),
    "questions": QuerySet("enron-kaminski", "mrr", True),
    "vague": QuerySet("enron-kaminski", "mrr", True),
    "topics": QuerySet("enron-berkeley", "ndcg", False),
    "recalled": QuerySet("usrp-users", "mrr", True),
    "gist": QuerySet("usrp-users", "mrr", True),
}


def queries_of(bench, name):
    """Return the queries of a set, each with its alternatives if some have been written."""
    rows = map(json.loads, (bench.data / "alternatives.jsonl").read_text("utf-8").splitlines())
    alternatives = {row["query"].strip(): row["alternatives"] for row in rows}
    return [
        query.model_copy(update={"alternatives": alternatives.get(query.query, [])})
        for query in read_queries(bench.data / f"{name}.jsonl")
    ]
