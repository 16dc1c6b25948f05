"""The copy of the vectors in memory. The first test fails if sqlite-vec changes its tables."""

import numpy as np
import pytest

from mailfathom.index import vectors as vector_cache
from mailfathom.inference.engine import load_engine, quantise
from mailfathom.inference.manifest import ENGLISH, manifest_for
from mailfathom.query.filter.selection import everything


def test_the_vectors_in_memory_are_those_in_sqlite_vec(sample):
    query = quantise(load_engine(manifest_for(ENGLISH)).run(["a trip abroad"]))[0]
    with sample.workspace.snapshot() as snapshot, sample.database() as db:
        ours = snapshot.vectors.similarities(query, everything(snapshot).messages).best
        theirs = db.rows(
            "SELECT max(1 - vec_distance_cosine(vector, vec_int8(?))) FROM message_passages"
            " JOIN vectors ON vectors.rowid = passage GROUP BY message ORDER BY message",
            query.tobytes(),
        )
    assert ours[1:] == pytest.approx([cosine for (cosine,) in theirs], abs=1e-3)


def test_signs_pick_the_same_best_mail_as_whole_vectors_also_under_a_filter(sample, monkeypatch):
    monkeypatch.setattr(vector_cache, "_BY_SIGNS", 60)
    monkeypatch.setattr(vector_cache, "_BY_QUERY", 25)
    query = quantise(load_engine(manifest_for(ENGLISH)).run(["my flight booking"]))[0]
    with sample.workspace.snapshot() as snapshot, sample.database() as db:
        whole, rows = snapshot.vectors, np.arange(len(everything(snapshot).messages))
        monkeypatch.setattr(vector_cache, "_MOST_EXACT", 0)
        signs = vector_cache.VectorCache().as_seen_by(db)
        for selected in (rows % step == 0 for step in (1, 15)):
            exact, cheap = (
                sum(vectors.similarities(query, selected)) for vectors in (whole, signs)
            )
            best = np.argsort(-np.where(selected, exact, -9))[:3]
            assert cheap[best] == pytest.approx(exact[best])
