"""Stage two: works off the backlog of messages without vectors, a batch at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mailfathom.config.locks import job_lock
from mailfathom.inference.engine import Engine, quantise
from mailfathom.inference.manifest import ENGLISH, MULTILINGUAL, Manifest
from mailfathom.ingest.progress import Progress, unwatched
from mailfathom.library import Library
from mailfathom.mail.ids import key_of
from mailfathom.mail.language import is_foreign
from mailfathom.mail.passages import passages, with_subject
from mailfathom.store import vectors
from mailfathom.store.database import Database

_BATCH = {vectors.FIRST: 128, vectors.REST: 48}  # messages; about half a second's work
_TITLES = {vectors.FIRST: "Embedding the start of each mail", vectors.REST: "Embedding the rest"}
_LANGUAGE_SAMPLE = 1000
_FOREIGN_SHARE = 0.25


def embed(library: Library, progress: Progress = unwatched) -> None:
    """Raises ModelUnavailable. Processes that do this together take turns, and repeat nothing."""
    with library.writer() as db:
        if not library.is_semantic or not (manifest := _model_with_work(library, db)):
            return
        engine = library.engine(manifest, wait=True)
        vectors.use_model(db, manifest.fingerprint, engine.run(["how wide?"]).shape[1])
        for stage, title in _TITLES.items():
            left = vectors.backlog_size(db, stage)
            with progress(title, left) as advance:
                while left and db.meta("model") == manifest.fingerprint:
                    with job_lock(library.home, "embed"):
                        _embed_batch(db, manifest, engine)
                    before, left = left, vectors.backlog_size(db, stage)
                    advance(max(0, before - left))


def _model_with_work(library: Library, db: Database) -> Manifest | None:
    if not db.meta("chosen_model") and not library.config.semantic.model:
        _choose_model(db)
    manifest = library.embedder(db.meta("chosen_model"))
    has_work = db.meta("model") not in (None, manifest.fingerprint) or vectors.waiting(db, 1)
    return manifest if has_work else None


def _choose_model(db: Database) -> None:
    """Once, since a change of model means embedding everything again."""
    if sample := vectors.sample_bodies(db, _LANGUAGE_SAMPLE):
        share = sum(is_foreign(body.text) for body in sample) / len(sample)
        with db.writing():
            db.set_meta("chosen_model", MULTILINGUAL if share >= _FOREIGN_SHARE else ENGLISH)
            db.set_meta(
                "chosen_because", f"{share:.0%} of the mail was not English at the first index"
            )


def _embed_batch(db: Database, manifest: Manifest, engine: Engine) -> None:
    if not (batch := vectors.waiting(db, _BATCH[vectors.FIRST])):
        return
    stage = batch[0].stage
    texts: dict[int, str] = {}
    keys: dict[int, list[int]] = {}
    for mail in batch[: _BATCH[stage]]:
        own = [with_subject(mail.subject, passage) for passage in passages(mail.body)]
        by_key = {
            key_of(text): text for text in own[: 1 if stage == vectors.FIRST else None] if text
        }
        texts |= by_key
        keys[mail.message] = list(by_key)
    new = list(texts.keys() - vectors.passage_ids(db, texts))
    found: Iterable[NDArray[np.int8]] = (
        quantise(engine.run([manifest.passage_prefix + texts[key] for key in new])) if new else []
    )
    vectors.save(db, manifest.fingerprint, stage, keys, dict(zip(new, found, strict=True)))
