import json

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from mailfathom.evaluation import metrics
from mailfathom.evaluation.harness import evaluate
from mailfathom.evaluation.queries import read_queries
from mailfathom.evaluation.sample import SAMPLE
from mailfathom.model.errors import Refused

ITEMS = st.integers(0, 25)


@given(
    st.lists(ITEMS, unique=True, min_size=1), st.dictionaries(ITEMS, st.integers(1, 3), min_size=1)
)
def test_the_metrics_are_those_of_ir_measures(ranked, grades):
    names = {
        "mrr": ir_measures.RR @ 10,
        "ndcg": ir_measures.nDCG @ 10,
        "recall": ir_measures.R @ 10,
    }
    run = {"q": {str(item): -float(rank) for rank, item in enumerate(ranked)}}
    theirs = ir_measures.calc_aggregate(
        names.values(), {"q": {str(item): grade for item, grade in grades.items()}}, run
    )
    assert metrics.score(ranked, grades) == pytest.approx(
        {name: theirs[measure] for name, measure in names.items()}
    )


def test_the_bootstrap_interval_is_the_expected_one():
    assert metrics.bootstrap([0, 1] * 200) == pytest.approx((0.5, 0.451, 0.549), abs=0.006)


def test_quality_on_the_sample_does_not_fall(sample):
    result = evaluate(sample.mailbox, read_queries(SAMPLE / "queries.jsonl"))
    mrr = {mode: found["mrr"]["mean"] for mode, found in result["modes"].items()}
    assert result["labelsNotInIndex"] == []
    assert mrr["lexical"] >= 0.74 and mrr["semantic"] >= 0.68 and mrr["hybrid"] >= 0.86, mrr


def test_the_command_reports_missing_labels_and_writes_one_page(sample, tmp_path):
    lines = [
        {
            "query": "pipeline outage approved",
            "relevant": {"outage-3@sample.example": 1, "<absent@x>": 1},
        },
        {"query": "<script>alert(1)</script>", "relevant": {"<absent@x>": 1}},
    ]
    (queries := tmp_path / "q.jsonl").write_text(
        "\r\n\r\n".join(map(json.dumps, lines)), "utf-8-sig"
    )
    result = json.loads(
        sample.run("eval", queries, "--json", "--html", tmp_path / "page.html").stdout
    )
    assert (
        result["queryCount"],
        result["labelsNotInIndex"],
        result["modes"]["hybrid"]["recall"]["mean"],
    ) == (1, ["<absent@x>"], 1)
    page = html.parse(tmp_path / "page.html")
    assert len(page.xpath("//svg")) == 4 and page.xpath("//script | //@src | //@href") == []
    queries.write_text('{"query": "a", "relevant": {}}\n{"query": "b"}')
    with pytest.raises(Refused, match=r"line 2.*relevant"):
        read_queries(queries)
