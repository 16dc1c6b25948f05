"""Ranking quality: our modes, each stage switched off in turn, and the peers.

Run `eval.train` first, for the networks that have not seen the queries.
"""

import random
import re
from dataclasses import replace
from functools import cache, partial

import anyio
import numpy as np

from eval import textbook
from eval.bench import MAILFATHOM, Bench, row, run, snapshot_of
from eval.corpora import message_id
from eval.peers import AppleMailMcp, Notmuch, keywords
from eval.sets import SETS, queries_of
from eval.train import half_of, held_out
from mailfathom import Mailbox
from mailfathom.evaluation import harness
from mailfathom.evaluation.queries import LabelledQuery, read_queries
from mailfathom.inference.manifest import MANIFESTS, RERANKER
from mailfathom.inference.network import RANKER
from mailfathom.mail import subjects

HYBRID, LEXICAL = harness.MODES["hybrid"], harness.MODES["lexical"]
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def labelled(bench):
    """Return the corpus, the mailbox, the labels and the metric of each set."""
    return [
        (corpus, mailbox_of(bench, corpus), labels_of(bench, name), metric)
        for name, (corpus, metric, _) in SETS.items()
    ]


@cache
def mailbox_of(bench, corpus):
    return bench.mailbox(corpus)


def labels_of(bench, name, is_wanted=lambda query: True):
    queries = list(filter(is_wanted, queries_of(bench, name)))
    return harness.Labels(mailbox_of(bench, SETS[name].corpus), queries)


def unseen(bench, name, ranking, with_alternatives=False, only_with_alternatives=False):
    """Run a set so that no query is ordered by a network that was trained on its mail's queries."""
    corpus, _, is_model_labelled = SETS[name]
    outcomes = []
    for half in (0, 1):

        def is_wanted(query, half=half):
            is_left_out = only_with_alternatives and not query.alternatives
            return half_of(query) == half and not is_left_out

        chosen = ranking
        if is_model_labelled and ranking.network == RANKER:
            chosen = replace(ranking, network=held_out(bench, half))
        labels, mailbox = labels_of(bench, name, is_wanted), mailbox_of(bench, corpus)
        outcomes += harness.run(mailbox, labels, chosen, with_alternatives=with_alternatives)
    return outcomes


def mean(outcomes, metric):
    return f"{np.mean([outcome.scores[metric] for outcome in outcomes]):.3f}"


def strong(qualities):
    return f"{np.mean([quality == 'strong' for quality in qualities]):.0%}"


def modes(bench):
    """Known-item, questions, vague, topics (nDCG@10), recalled and gist (MRR@10)"""
    for mode, ranking in harness.MODES.items():
        runs = {name: unseen(bench, name, ranking) for name in SETS}
        row(mode, *(mean(runs[name], SETS[name].metric) for name in SETS))
        if mode != "semantic":
            row("share `strong`", *(strong(o.quality for o in runs[name]) for name in SETS))
            row("of right first matches", *(strong(_of_right_firsts(runs[name])) for name in SETS))


def _of_right_firsts(outcomes):
    return [outcome.quality for outcome in outcomes if outcome.scores["mrr"] == 1] or ["none"]


def alternatives(bench):
    """The queries that have alternatives: questions, vague, topics, recalled and gist"""
    names = list(SETS)[1:]
    for mode, ranking in (("hybrid", HYBRID), ("lexical", LEXICAL)):
        without = unseen(bench, "questions", ranking, only_with_alternatives=True)
        row(f"{mode}, those questions without", mean(without, "mrr"))
        runs = {name: unseen(bench, name, ranking, True, True) for name in names}
        row(f"{mode}, with", *(mean(runs[name], SETS[name].metric) for name in names))
        row("right first matches, `strong`", *(strong(_of_right_firsts(runs[n])) for n in names))


def misled(bench):
    """Recalled and gist, when each query has the alternatives of another, with the sets left out"""
    for mode, ranking in (("hybrid", HYBRID), ("lexical", LEXICAL)):
        scores = []
        for name in ("recalled", "gist"):
            queries, mailbox = queries_of(bench, name), mailbox_of(bench, SETS[name].corpus)
            swapped = [
                query.model_copy(update={"alternatives": other.alternatives})
                for query, other in zip(queries, reversed(queries), strict=True)
            ]
            labels = harness.Labels(mailbox, swapped)
            left_out = replace(ranking, network=held_out(bench, "all"))
            scores.append(
                mean(harness.run(mailbox, labels, left_out, with_alternatives=True), "mrr")
            )
        row(mode, *scores)


def stages(bench):
    """Hybrid, with a stage switched off, or with none of the sets trained on"""
    for title, ranking in {
        "without the learned order": replace(HYBRID, network=None),
        "with the sets left out": replace(HYBRID, network=held_out(bench, "all")),
        "lexical, with the sets left out": replace(LEXICAL, network=held_out(bench, "all")),
    }.items():
        row(title, *(mean(unseen(bench, name, ranking), SETS[name].metric) for name in SETS))


def reranker(bench):
    """Hybrid, with the cross-encoder"""
    homes = {corpus: mailbox_of(bench, corpus).home for corpus, *_ in SETS.values()}
    configs = {home.config_file: home.config_file.read_text() for home in homes.values()}
    try:
        for path, text in configs.items():
            path.write_text(f"{text}\n[semantic]\nrerank = true\n")
        row("with it", *(mean(unseen(bench, name, HYBRID), SETS[name].metric) for name in SETS))
    finally:
        for path, text in configs.items():
            path.write_text(text)


def peers(bench):
    """The peers, which are given keywords"""
    table = {"textbook hybrid": [], "apple-mail-mcp 0.5.0": [], "notmuch": []}
    for corpus, mailbox, labels, metric in labelled(bench):
        queries = [query.query for query, _ in labels.queries]
        baseline = textbook.Textbook(
            bench.made(
                f"textbook-{corpus}",
                partial(textbook.build, mailbox.home),
            )
        )
        (notmuch := Notmuch(bench, corpus)).index()
        answers = (
            [[hit["id"] for hit in baseline.search(query, 10)] for query in queries],
            anyio.run(_ask_apple, bench, corpus, queries),
            [notmuch.search(keywords(query)) for query in queries],
        )
        for scores, rankings in zip(table.values(), answers, strict=True):
            each = [score[metric] for score in labels.scores(rankings)]
            scores.append(f"{np.mean(each):.3f}")
    for peer, scores in table.items():
        row(peer, *scores)


async def _ask_apple(bench, corpus, queries):
    files = bench.files(corpus)
    (peer := AppleMailMcp(bench, corpus, files)).index(afresh=False)
    async with peer.client() as client:
        results = [
            (
                await client.call_tool("search", {"query": keywords(query), "limit": 10})
            ).structured_content["result"]
            for query in queries
        ]
    return [
        [message_id(files[hit["id"] - 1].read_bytes()) for hit in hits]
        if isinstance(hits, list)
        else []
        for hits in results
    ]


def slipped(query, chance):
    """One key beside the right one, missed, doubled or swapped, in the longest word."""
    if len(word := max(re.findall("[a-z]+", query), key=len, default="")) < 2:
        return query
    at = chance.randrange(len(word) - 1)
    keys = next(line for line in KEYBOARD if word[at] in line)
    beside = chance.choice(
        [key for key in keys if abs(keys.index(key) - keys.index(word[at])) == 1]
    )
    middle = chance.choice(
        [beside + word[at + 1], word[at + 1], word[at] + word[at : at + 2], word[at + 1] + word[at]]
    )
    return query.replace(word, word[:at] + middle + word[at + 2 :], 1)


def slips(bench):
    """Known-item with one keyboard slip: MRR@10, and its share of the clean score"""
    _, mailbox, clean, metric = labelled(bench)[0]
    chance = random.Random(0)
    queries = read_queries(bench.data / "known-item.jsonl")
    typed = harness.Labels(
        mailbox, [q.model_copy(update={"query": slipped(q.query, chance)}) for q in queries]
    )
    for mode in ("lexical", "hybrid"):
        before, after = (
            float(mean(harness.run(mailbox, labels, harness.MODES[mode]), metric))
            for labels in (clean, typed)
        )
        row(mode, f"{after:.3f}", f"{after / before:.1%}")


def honesty(bench):
    """Unanswerable queries that are called `strong`, in lexical and in hybrid mode"""
    queries = (bench.data / "unanswerable.txt").read_text().splitlines()
    for corpus in ("enron-inboxes", "enron-kaminski"):
        mailbox, shares = bench.mailbox(corpus), []
        for mode in ("lexical", "hybrid"):
            mailbox.ranking = harness.MODES[mode]
            shares.append(strong(mailbox.search(query).match_quality for query in queries))
        row(corpus, *shares)


def languages(bench):
    """Other languages: MRR@10 in lexical, semantic and hybrid mode, and hybrid's share `strong`"""
    for corpus, length in (("chinese-ham", 10), ("formats/r-help-es", 45)):
        mailbox = bench.mailbox(corpus)
        with snapshot_of(mailbox.home.data) as snapshot:
            model = snapshot.embedder.name
            sets = _queries_from(snapshot.messages.load(range(1, len(snapshot.messages))), length)
        for kind, queries in sets.items():
            labels = harness.Labels(mailbox, queries)
            runs = [harness.run(mailbox, labels, ranking) for ranking in harness.MODES.values()]
            row(
                corpus,
                model,
                f"{len(labels.queries)} {kind}",
                *(mean(outcomes, "mrr") for outcomes in runs),
                strong(o.quality for o in runs[-1]),
            )


def _queries_from(mails, length):
    """There are no labelled queries, so they are cut from the mail: subjects, and bits of text."""
    chance, by_topic, excerpts = random.Random(0), {}, []
    for mail in mails:
        by_topic.setdefault(subjects.topic(mail.subject), {})[mail.internet_id] = 1
    for mail in chance.sample([mail for mail in mails if len(mail.body.text) > 8 * length], 200):
        start = chance.randrange(4 * length)
        if (
            len(
                words := re.sub(
                    r"\W+", " ", excerpt := mail.body.text[start : start + length]
                ).strip()
            )
            > length / 2
        ):
            excerpts.append(
                LabelledQuery(
                    query=words,
                    relevant={m.internet_id: 1 for m in mails if excerpt in m.body.text},
                )
            )
    topics = [
        LabelledQuery(query=topic.replace("-", " "), relevant=ids)
        for topic, ids in by_topic.items()
        if len(topic) > 3
    ]
    return {"subjects": chance.sample(topics, min(200, len(topics))), "excerpts": excerpts}


def embedders(bench):
    """Seconds to embed enron-kaminski; semantic and hybrid MRR@10 on questions, and on vague"""
    for model in sorted(path.stem for path in MANIFESTS.glob("*.toml") if path.stem != RERANKER):
        home = bench.fresh("embedder")
        (home / "config.toml").write_text(f'[semantic]\nmodel = "{model}"\n')
        run(MAILFATHOM, "index", bench.corpus("enron-kaminski"), "--no-embed", "--home", home)
        seconds, mailbox = run(MAILFATHOM, "index", "--home", home), Mailbox(home)
        sets = [
            harness.Labels(mailbox, read_queries(bench.data / f"{name}.jsonl"))
            for name in ("questions", "vague")
        ]
        row(
            model,
            seconds,
            *(
                mean(harness.run(mailbox, labels, harness.MODES[mode]), "mrr")
                for labels in sets
                for mode in ("semantic", "hybrid")
            ),
        )


if __name__ == "__main__":
    Bench(
        __doc__,
        [
            modes,
            alternatives,
            misled,
            stages,
            reranker,
            peers,
            slips,
            honesty,
            languages,
            embedders,
        ],
    ).run()
