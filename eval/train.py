"""Trains the learned order, and writes it to models/ranker.safetensors.

It also writes three networks to the work folder, with which `eval.quality` scores the sets that
the shipped one has seen: one for each half of those sets, and one trained without them.
"""

import json
import os
import random
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from eval.bench import Bench, row
from eval.examples import examples_of
from eval.sets import SETS, queries_of
from mailfathom.evaluation.queries import read_queries
from mailfathom.evaluation.sample import write_sample
from mailfathom.inference.network import RANKER, Network
from mailfathom.query.rank.ordering import HEAD

TRAINING = Path(__file__).with_name("training")
CORPORA = [
    "spamassassin-ham",
    "usrp-users",
    *(f"enron-mailboxes/{owner}" for owner in ("hain-m", "delainey-d", "lay-k", "white-s")),
    "sample",
    "formats/r-help-es",
    "chinese-ham",
]
SEEDS, HIDDEN_UNITS, EPOCHS, BATCH = 3, 48, 8, 128


def half_of(query):
    """All queries for one mail fall into the same half."""
    return zlib.crc32(json.dumps(sorted(query.relevant)).encode()) % 2


def variants(queries, strangers):
    """Return the queries without, with and with bad alternatives, and some without an answer."""
    chance, with_alternatives = random.Random(0), [query for query in queries if query.alternatives]

    def misled(query):
        wrong = chance.choice(with_alternatives).alternatives
        return query.model_copy(update={"alternatives": wrong})

    unanswerable = chance.sample(strangers, min(len(strangers), len(queries) // 10))
    return [
        *(query.model_copy(update={"alternatives": []}) for query in queries),
        *with_alternatives,
        *map(misled, chance.sample(queries, len(with_alternatives) // 2)),
        *(query.model_copy(update={"relevant": {}}) for query in unanswerable),
    ]


def all_examples(bench):
    """Return the name of its set and an example, for each variant of each query."""
    write_sample(bench.work / "corpora" / "sample")
    ours = {name: read_queries(TRAINING / f"{name.replace('/', '-')}.jsonl") for name in CORPORA}
    jobs = []
    for corpus, queries in ours.items():
        # A query for another kind of English mail almost surely has no answer here.
        others = [name for name in CORPORA[:-2] if name.split("/")[0] != corpus.split("/")[0]]
        jobs.append(("ours", corpus, variants(queries, [q for name in others for q in ours[name]])))
    for name, (corpus, _, is_model_labelled) in SETS.items():
        if is_model_labelled:
            jobs.append((name, corpus, variants(queries_of(bench, name), [])))
    homes = [bench.home(corpus) for _, corpus, _ in jobs]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = pool.map(examples_of, homes, [queries for *_, queries in jobs])
        return [(job[0], one) for job, some in zip(jobs, found, strict=True) for one in some]


def fit(examples):
    """Return the mean of a few networks, as one wider network."""
    import torch

    signals = examples[0][1].signals
    inputs = torch.zeros(len(examples), HEAD, 2 * len(signals))
    # The place after the last candidate stands for "none of these", and always scores 0.
    exists, is_right = torch.zeros(2, len(examples), HEAD + 1, dtype=torch.bool)
    for number, (_, example) in enumerate(examples):
        count = len(example.grades)
        inputs[number, :count] = torch.from_numpy(example.inputs)
        exists[number, :count] = True
        is_right[number, :count] = torch.from_numpy(example.grades > 0)
    exists[:, HEAD], is_right[:, HEAD] = True, ~is_right.any(dim=1)
    real = inputs[exists[:, :HEAD]]
    mean, spread = real.mean(dim=0), real.std(dim=0) + 1e-3
    inputs = (inputs - mean) / spread
    layers = [_fit_one(inputs, exists, is_right, seed) for seed in range(SEEDS)]

    # Scaling the inputs is folded into the weights.
    hidden, output, direct = zip(*layers, strict=True)
    hidden_weights = (torch.cat([layer.weight for layer in hidden]) / spread).T
    direct_weights = sum(layer.weight[0] for layer in direct) / SEEDS / spread
    arrays = (
        hidden_weights,
        torch.cat([layer.bias for layer in hidden]) - mean @ hidden_weights,
        torch.cat([layer.weight[0] for layer in output]) / SEEDS,
        direct_weights,
        sum(layer.bias for layer in output) / SEEDS - mean @ direct_weights,
    )
    return Network(signals, *(np.ascontiguousarray(array.detach().numpy()) for array in arrays))


def _fit_one(inputs, exists, is_right, seed):
    """Raise the chance that a softmax over the candidates gives to the right ones together."""
    import torch
    from torch import nn

    torch.manual_seed(seed)
    width = inputs.shape[2]
    hidden, output = nn.Linear(width, HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, 1)
    direct = nn.Linear(width, 1, bias=False)
    nn.init.zeros_(direct.weight)
    optimiser = torch.optim.AdamW(
        nn.ModuleList([hidden, output, direct]).parameters(), weight_decay=0.05
    )
    steps = EPOCHS * len(torch.arange(len(inputs)).split(BATCH))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            features = nn.functional.dropout(hidden(inputs[batch]).tanh(), 0.2)
            scores = nn.functional.pad((output(features) + direct(inputs[batch]))[..., 0], (0, 1))
            of_all = scores.masked_fill(~exists[batch], -1e4).logsumexp(dim=1)
            of_right = scores.masked_fill(~is_right[batch], -1e4).logsumexp(dim=1)
            optimiser.zero_grad()
            (of_all - of_right).mean().backward()
            optimiser.step()
            schedule.step()
    return hidden, output, direct


def held_out(bench, part):
    """Return the path of the network that has not seen a half (0 or 1) of the sets, or "all"."""
    return bench.work / f"ranker-without-{part}.safetensors"


def train(bench):
    """The networks, and how many examples each was trained on"""
    examples = all_examples(bench)
    ours = [(name, example) for name, example in examples if name == "ours"]
    public = [(name, example) for name, example in examples if name != "ours"]
    chosen = {RANKER: examples, held_out(bench, "all"): ours}
    for half in (0, 1):
        others = [(name, one) for name, one in public if half_of(one.query) != half]
        chosen[held_out(bench, half)] = ours + others
    for path, some in chosen.items():
        fit(some).save(path)
        row(path.name, len(some))


if __name__ == "__main__":
    Bench(__doc__, [train]).run()
