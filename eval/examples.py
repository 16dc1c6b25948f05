"""Turns labelled queries into what the learned order is trained on: signals and right answers."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mailfathom import Mailbox
from mailfathom.api.context import Context
from mailfathom.evaluation.queries import LabelledQuery
from mailfathom.inference.engines import Engines
from mailfathom.inference.network import inputs_from
from mailfathom.query.filter.selection import select
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.evidence import Evidence
from mailfathom.query.rank.fusion import fuse
from mailfathom.query.rank.ordering import HEAD
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.retrieval import retrieve
from mailfathom.query.rank.signals import signals_of
from mailfathom.query.rank.understanding import understand
from mailfathom.system.home import Home


class Example(NamedTuple):
    query: LabelledQuery
    signals: list[str]
    inputs: np.ndarray  # It has a row for each candidate.
    grades: np.ndarray  # These are all 0 if no candidate is an answer.


def examples_of(home, queries):
    """Return an example for each query in lexical mode, and one in hybrid mode."""
    context = Context(Home.locate(home), lexical=False, export_folder=Path(), patience=None)
    engines, examples = context.engines(), []
    groups = Mailbox(home).copy_groups([id_ for query in queries for id_ in query.relevant])
    with context.snapshot() as snapshot:
        for query in queries:
            grades = {groups[id_]: grade for id_, grade in query.relevant.items() if id_ in groups}
            for is_hybrid in (False, True):
                retrieved = _retrieved(snapshot, query, engines if is_hybrid else Engines())
                if head := fuse(retrieved)[:HEAD] if retrieved else []:
                    evidence = Evidence(retrieved, head)
                    signals = signals_of(evidence)
                    keys = snapshot.messages.copy_key[evidence.rows].tolist()
                    found = np.array([max(grades.get(key, 0), 0) for key in keys], np.float32)
                    inputs = inputs_from(signals, list(signals))
                    examples.append(Example(query, list(signals), inputs, found))
    return examples


def _retrieved(snapshot, query, engines):
    request = SearchRequest(query.query, alternatives=query.alternatives, include_junk_mail=True)
    understood = understand(snapshot, request, engines.embedder)
    mails = MailLoader(snapshot, select(snapshot, request, understood.filter))
    if not understood.has_words:
        return None
    return retrieve(mails, understood, engines.embedder, Ranking())
